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

constexpr uint64_t kTailPeriod = 10 * kMillisecond;

constexpr const char* kHiddenWork =
    "the program has loaded a kernel that can launch kernels or graphs from the GPU; CUDA does not report such work, "
    "so its time is part of its parent's, or is missing";

}  // namespace

std::string CuptiSource::Start() {
  complete_ = Now();
  const Settings& settings = parts_.settings;
  if (settings.mode() == Mode::kOnDemand) captures_.emplace(parts_, tracer_, [this] { return Collect(false); });
  if (settings.mode() == Mode::kContinuous && settings.graphs() == Graphs::kSampled) PrepareTwins();
  // Before CUPTI is loaded, which looks the driver's functions up too.
  if (settings.mode() == Mode::kContinuous && settings.graphs() != Graphs::kSampled) light::Wrappers::Decline();
  if (std::string problem = tracer_.Start(); !problem.empty()) return problem;
  if (tracer_.wanted_graphs() == Graphs::kSampled) StartTwins();
  return {};
}

void CuptiSource::PrepareTwins() {
  const std::string problem = TwinLauncher::Prepare(parts_.libraries, wrappers_);
  if (problem.empty()) return;
  parts_.settings.set_graphs(Graphs::kWhole);
  tracer_.notices().Add("kernels inside graphs are neither counted nor timed: " + problem);
}

void CuptiSource::StartTwins() {
  launcher_ = new TwinLauncher(parts_.libraries, wrappers_, tracer_.graphs(), parts_.settings.share());
  twins_.emplace(encoder_, shapes_, origins_, *launcher_);
  activity_.PassGraphsTo(*twins_);
}

// An update is told by `origin` records alone, since launches from before it may still be to come.
bool CuptiSource::Admit(const Event& event) {
  if (event.type == wire::Type::kLaunchFunction) {
    identities_.NoteLaunch(event);
    return false;
  }
  if (event.type == wire::Type::kNodeFunction) {
    identities_.NoteNode(event);
    return false;
  }
  if (event.type == wire::Type::kOwnCall) {
    own_calls_.Note(event);
    return false;
  }
  if (event.type != wire::Type::kGraphNode && event.type != wire::Type::kOwnNode) return true;
  origins_.Note(event);
  return event.type == wire::Type::kGraphNode && event.values[2] == 0;
}

void CuptiSource::Repeat() {
  if (const uint32_t version = parts_.libraries.cupti_version) {
    encoder_.Property(wire::Property::kFact, "cupti.version", std::to_string(version));
  }
  graphs_written_ = parts_.settings.graphs();
  tracer_.notices().Repeat();
  tracer_.pauses().Repeat();
  WriteState();
  shapes_.ForgetAll();
  origins_.NewSegment();
}

void CuptiSource::WriteState() {
  if (graphs_written_ != parts_.settings.graphs()) {
    graphs_written_ = parts_.settings.graphs();
    parts_.settings.Write(encoder_);
  }
  for (const std::string& text : profiler_.profiled_calls().Notices()) tracer_.notices().Add(text);
  if (code_.launches_from_device()) tracer_.notices().Add(kHiddenWork);
  tracer_.notices().WriteNew(encoder_);
  tracer_.pauses().WriteNew(encoder_);
}

uint64_t CuptiSource::Read() {
  tracer_.Negotiate([this] { ReadBuffers(); }, complete_);
  uint64_t patience = UINT64_MAX;
  if (captures_) patience = captures_->Step();
  // Updates go unseen until CUPTI next attaches.
  if (tracer_.detached()) origins_.ForgetGraphs();
  profiler_.ServeFlush([this] { tracer_.FlushForced(); });
  if (launcher_ != nullptr) launcher_->Step(tracer_.notices());
  WriteState();
  // Between the markers, each flush costs every busy thread a new buffer.
  const uint64_t flush_period = tracer_.tail().lasts() ? kTailPeriod : UINT64_MAX;
  if (Now() - flushed_ >= flush_period) {
    Collect(false);
  } else {
    ReadBuffers();
  }
  tracer_.EndTailIfRead();
  if (tracer_.is_negotiating()) patience = std::min(patience, kMillisecond / 10);
  return std::min(patience, flush_period);
}

void CuptiSource::ReadBuffers() {
  // Once the buffers are in hand: so modules and graph nodes come before the kernels that ran them.
  const auto before = [this] {
    parts_.read_events();
    code_.Update();
    functions_.Update();
    activity_.BeginBatch(tracer_.cut());
  };
  if (tracer_.attached()) {
    buffers::Read(before, [this](const cupti::Activity& record) { activity_.Write(record); });
  } else {
    before();
  }
  if (twins_) twins_->WriteReady(false);
}

// A launch reserves its work's records before it returns, and a call's record is written as it returns.
// So what is still missing lies in a buffer that CUPTI holds, and is no older than that buffer.
uint64_t CuptiSource::Collect(bool final) {
  const uint64_t flushed = Now();
  flushed_ = flushed;
  encoder_.Dropped(Drop::kByCupti, tracer_.Flush());
  if (final) tracer_.FlushForced();
  ReadBuffers();
  if (final && twins_) twins_->WriteReady(true);
  encoder_.Dropped(Drop::kByCupti, buffers::TakeLateRecords());
  if (!tracer_.attached()) {
    complete_ = flushed;
    return complete_;
  }
  const uint64_t missing_from = std::min(flushed, buffers::OldestHandout());
  encoder_.Dropped(Drop::kQueueFull, buffers::TakeDropped());
  complete_ = final ? flushed : std::max(complete_, missing_from - std::min(missing_from, kRecordingDelay));
  if (twins_) complete_ = twins_->Settle(complete_);
  identities_.Settle(complete_);
  own_calls_.Settle(complete_);
  return complete_;
}

uint64_t CuptiSource::Flush(bool final) {
  // Exit goes on to destroy what cuptiFinalize works on.
  if (final) tracer_.StopLettingGo();
  Collect(final);
  WriteState();
  if (!final && tracer_.attached()) WriteUnfinished(encoder_, parts_.libraries.cupti, calls_, own_calls_, identities_);
  return complete_;
}

}  // namespace gpuspan
