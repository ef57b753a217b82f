#include "light/light_source.h"

#include <algorithm>

#include "light/api.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using light::Timing;
using wire::Drop;
using wire::Type;

constexpr uint64_t kExitPatience = 20 * kMillisecond;
constexpr uint64_t kUnfinishedAge = 500 * kMillisecond;
constexpr size_t kMaxUnfinished = 16;

}  // namespace

std::string LightSource::Start() {
  mode_ = parts_.settings.mode() == Mode::kSampled ? "mode sampled" : "mode light";
  if (const std::string problem = wrappers_.Find(); !problem.empty()) return mode_ + problem;
  if (const char* missing = light::BindApi(*parts_.libraries.shim)) {
    return std::string("the NVIDIA driver lacks ") + missing + "; install release 525 or later";
  }
  MakeTimer();
  if (std::string problem = WrapAll(); !problem.empty()) return problem;
  return light::Hook(*timer_, wrappers_.shim()) ? "" : "out of memory, or of keys for thread-local data";
}

void LightSource::MakeTimer() {
  Settings& settings = parts_.settings;
  const char* missing = settings.mode() == Mode::kSampled ? sampled::BindApi(*parts_.libraries.shim) : nullptr;
  if (missing != nullptr) {
    shortfall_ = std::string("mode sampled runs as light, with no kernels, since the NVIDIA driver lacks ") + missing +
                 "; install release 550 or later, or use mode continuous";
    settings.set_mode(Mode::kLight);
  }
  const bool samples = settings.mode() == Mode::kSampled;
  timer_ = new light::Timer(samples);
  if (!samples) return;
  timer_->sampler =
      std::make_unique<sampled::Sampler>(timer_->timings, *parts_.libraries.shim, wrappers_.shim(), settings.share());
  logs_.emplace(encoder_, *timer_->sampler);
}

std::string LightSource::WrapAll() {
  sampled::Sampler* sampler = timer_->sampler.get();
  const std::string problem = wrappers_.WrapNewFiles(sampler != nullptr ? &sampler->graph_calls() : nullptr);
  return problem.empty() ? problem : mode_ + problem;
}

void LightSource::Repeat() {
  if (logs_) logs_->Repeat();
  if (!shortfall_.empty()) encoder_.Property(wire::Property::kFact, "notice", shortfall_);
  if (!stopped_.empty()) encoder_.Property(wire::Property::kFact, "notice", "timing has stopped: " + stopped_);
}

uint64_t LightSource::Read() {
  parts_.read_events();
  if (!stopped_.empty()) return UINT64_MAX;
  if (stopped_ = WrapAll(); !stopped_.empty()) {
    Stop();
    Repeat();
    return UINT64_MAX;
  }
  timer_->intervals.CloseStale();
  timer_->timings.Collect([this](Timing& timing) { Write(timing); });
  if (timer_->sampler != nullptr) timer_->sampler->graphs().MakeTwins();
  return UINT64_MAX;
}

uint64_t LightSource::Flush(bool final) {
  const uint64_t now = Now();
  uint64_t complete = now;
  const auto write = [this](Timing& timing) { Write(timing); };
  if (stopped_.empty()) {
    if (final) timer_->intervals.CloseEvery();
    // In this order, since a timing passes from the intervals to the timings.
    complete = std::min(complete, timer_->intervals.Oldest());
    complete = std::min(complete, timer_->timings.Collect(write, final ? kExitPatience : 0));
  }
  if (final) Stop();
  if (final || !stopped_.empty()) timer_->timings.GiveUp(write);
  if (logs_) logs_->WriteNotices();
  parts_.read_events();
  for (const Drop reason : {Drop::kQueueFull, Drop::kNoTimes, Drop::kOverLimit}) {
    encoder_.Dropped(reason, timer_->timings.TakeDropped(reason));
  }
  if (final) return now;
  if (now - complete > kUnfinishedAge) WriteUnfinished();
  return complete;
}

void LightSource::Write(Timing& timing) {
  parts_.devices.Discover();
  parts_.threads.Mention(timing.thread, timing.call_start);
  encoder_.Begin(Type::kCall).Delta(timing.call_start).Unsigned(timing.call_end - timing.call_start);
  encoder_.Delta(timing.thread).Delta(timing.correlation).Text(timing.function, Names::kFunctions);
  encoder_.Unsigned(static_cast<uint64_t>(timing.result)).End();
  if (timing.launches != 0 && timing.has_times) WriteWork(timing);
  if (timing.log != nullptr && logs_) logs_->Write(timing);
}

void LightSource::WriteWork(const Timing& timing) {
  encoder_.Begin(timing.graph != 0 ? Type::kGraph : Type::kInterval).Delta(timing.start).Unsigned(timing.duration);
  encoder_.Delta(timing.correlation).Unsigned(static_cast<uint64_t>(timing.context->device)).Unsigned(timing.stream);
  encoder_.Unsigned(timing.graph != 0 ? timing.graph : timing.launches).End();
}

void LightSource::WriteUnfinished() {
  constexpr uint64_t kKernel = 0;
  constexpr uint64_t kGraph = 3;
  const uint64_t now = Now();
  size_t written = 0;
  parts_.devices.Discover();
  timer_->timings.EachStuck([&](const Timing& timing) {
    if (timing.call_start + kUnfinishedAge > now || written == kMaxUnfinished) return;
    written++;
    encoder_.Begin(Type::kUnfinished).Unsigned(timing.call_start).Unsigned(timing.graph != 0 ? kGraph : kKernel);
    encoder_.Unsigned(timing.correlation).Unsigned(static_cast<uint64_t>(timing.context->device));
    encoder_.Unsigned(timing.stream).Bytes({}).Bytes(timing.function).Unsigned(timing.thread).End();
  });
}

}  // namespace gpuspan
