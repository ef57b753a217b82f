// The path of the usual launch, which continues an interval and is not timed.
//
// It is all inline, and has no jump but the calls of the driver: os/hints.h says why. Whatever is rare is a call of a
// function in open_intervals.cpp.
#pragma once

#include "light/api.h"
#include "light/open_intervals.h"
#include "light/registers.h"
#include "os/hints.h"
#include "os/memory.h"
#include "os/os.h"
#include "sampled/sampler.h"

namespace gpuspan::light {

inline bool LaunchesKernel(const gpuspan_wrapped& wrapped) {
  return wrapped.role == gpuspan_launches_kernel || wrapped.role == gpuspan_launches_cooperatively;
}

inline bool OpenIntervals::Interval::IsOn(const Stream& other) const {
  return Usually(since != 0) && Usually(stream.load(kRelaxed) == other.handle) &&
         Usually(context.load(kRelaxed) == other.context);
}

inline bool OpenIntervals::Interval::HoldForLaunch() {
  auto none = Holder::kNone;
  if (Rarely(!holder.compare_exchange_strong(none, Holder::kLauncher))) return false;
  if (Usually(since != 0) && Usually(!cut)) return true;
  holder = Holder::kNone;
  return false;
}

inline std::atomic<OpenIntervals::Thread*>& OpenIntervals::ShortcutOf(uintptr_t thread_pointer) {
  return shortcuts_[Mix(0, thread_pointer) % shortcuts_.size()];
}

template <bool kSamples>
int OpenIntervals::Launch(const gpuspan_wrapped& wrapped, void* const* arguments) {
  Thread* thread = ShortcutOf(ThreadPointer()).load(std::memory_order_acquire);
  if (Rarely(thread == nullptr) || Rarely(thread->pointer.load(kRelaxed) != ThreadPointer())) thread = FindThread();
  if (Rarely(thread == nullptr) || Rarely(thread->launching)) return gpuspan_pass_on(&wrapped, arguments);
  thread->launching = true;
  const Stream stream = Stream::Of(wrapped, arguments);
  const int result = Rarely(wrapped.role == gpuspan_launches_graph)
                         ? LaunchGraph(*thread, stream, wrapped, arguments)
                         : LaunchInInterval<kSamples>(*thread, stream, wrapped, arguments);
  thread->launching = false;
  return result;
}

template <bool kSamples>
int OpenIntervals::LaunchInInterval(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped,
                                    void* const* arguments) {
  Interval* interval = thread.latest;
  if (Rarely(!interval->IsOn(stream)) || Rarely(!interval->HoldForLaunch())) {
    interval = ContinueOrOpen(thread, stream, wrapped);
    if (interval == nullptr) return gpuspan_pass_on(&wrapped, arguments);
  }
  const bool launches_kernel = Usually(LaunchesKernel(wrapped));
  const bool is_counted = kSamples && launches_kernel && Usually(interval->timing.log != nullptr);
  const int result =
      is_counted ? LaunchCounted(wrapped, arguments, stream, *interval) : gpuspan_pass_on(&wrapped, arguments);
  const void* launched = launches_kernel ? sampled::HandleOfLaunch(wrapped, arguments) : wrapped.function;
  Launched(thread, *interval, launched, result);
  return result;
}

inline int OpenIntervals::LaunchCounted(const gpuspan_wrapped& wrapped, void* const* arguments, Stream stream,
                                        Interval& interval) {
  sampled::LaunchLog& log = *interval.timing.log;
  sampled::Shape* untimed = sampler_->FindUntimed(wrapped, arguments, log);
  if (Rarely(untimed == nullptr)) return Sample(wrapped, arguments, stream, interval);
  const int result = gpuspan_pass_on(&wrapped, arguments);
  if (Usually(result == kSuccess)) sampler_->Count(log, *untimed);
  return result;
}

inline void OpenIntervals::MarkLast(const Interval& interval) {
  std::atomic<const Interval*>& last = *interval.last_on_stream;
  if (Rarely(last.load(kRelaxed) != &interval)) last.store(&interval, kRelaxed);
}

inline void OpenIntervals::Launched(Thread& thread, Interval& interval, const void* launched, int result) {
  Timing& timing = interval.timing;
  EndPredictor::Place& place = interval.place;
  if (Rarely(place.launches == 0)) {
    timing.call_end = Now();
    timing.result = result;
  }
  if (Usually(result == kSuccess)) {
    place = {place.launches + 1, launched};
    interval.launch_ticks.store(Ticks(), kRelaxed);
    MarkLast(interval);
    interval.has_end = false;
  }
  if (Rarely(place.launches == 0) || Rarely(interval.cut) || (Rarely(interval.old) && result == kSuccess)) {
    Finish(thread, interval);
  } else if (Usually(!interval.has_end) && Rarely(end_predictor_.MayBeLast(place)) && timing.events.exists()) {
    interval.has_end = api.EventRecord(timing.events.end, interval.stream) == kSuccess;
  }
  interval.holder.store(Interval::Holder::kNone, std::memory_order_release);
}

}  // namespace gpuspan::light
