#include "cuda/cupti_source.h"

#include <algorithm>

#include "cuda/buffers.h"
#include "cuda/unfinished.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using wire::Drop;

// CUPTI reads a call's end time, and only then asks for a buffer to put it in.
// This allows for the thread losing its processor in between.
constexpr uint64_t kRecordingDelay = 100 * kMillisecond;

}  // namespace

std::string CuptiSource::Start() {
  if (std::string problem = parts_.libraries.LoadCupti(); !problem.empty()) return problem;
  complete_ = Now();
  return tracer_.Start();
}

void CuptiSource::Repeat() {
  encoder_.Property(wire::Property::kFact, "cupti.version", std::to_string(parts_.libraries.cupti_version));
  notices_written_ = 0;
  WriteState();
  shapes_.ForgetAll();
}

void CuptiSource::WriteState() {
  for (const auto& notices = tracer_.notices(); notices_written_ < notices.size(); notices_written_++) {
    encoder_.Property(wire::Property::kFact, "notice", notices[notices_written_]);
  }
  const Tracer::Pause pause = tracer_.pause();
  if (pause.start != 0) encoder_.Begin(wire::Type::kPause).Unsigned(pause.start).Unsigned(pause.end).End();
}

uint64_t CuptiSource::Read() {
  if (tracer_.Negotiate([this] { ReadBuffers(); }, complete_)) {
    parts_.settings.Write(encoder_);
    WriteState();
  }
  profiler_.ServeFlush([this] { tracer_.FlushForced(); });
  if (tracer_.TakeNotices()) WriteState();
  ReadBuffers();
  return UINT64_MAX;
}

void CuptiSource::ReadBuffers() {
  // Once the buffers are in hand: so modules and graph nodes come before the kernels that ran them.
  const auto before = [this] {
    parts_.read_events();
    code_.Update();
    activity_.BeginBatch();
  };
  buffers::Read(before, [this](const cupti::Activity& record) { activity_.Write(record); });
}

// A launch reserves its work's records before it returns, and a call's record is written as it returns.
// So what is still missing lies in a buffer that CUPTI holds, and is no older than that buffer.
uint64_t CuptiSource::Flush(bool final) {
  const uint64_t flushed = Now();
  encoder_.Dropped(Drop::kByCupti, tracer_.Flush());
  if (final) tracer_.FlushForced();
  ReadBuffers();
  const uint64_t missing_from = std::min(flushed, buffers::OldestHandout());
  encoder_.Dropped(Drop::kQueueFull, buffers::TakeDropped());
  if (tracer_.TakeNotices()) WriteState();
  if (final) return flushed;
  WriteUnfinished(encoder_, parts_.libraries.cupti, calls_);
  complete_ = std::max(complete_, missing_from - std::min(missing_from, kRecordingDelay));
  return complete_;
}

}  // namespace gpuspan
