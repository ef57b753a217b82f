#include "light/open_intervals.h"

#include <algorithm>
#include <new>

#include "light/api.h"
#include "light/launch_path.h"
#include "light/registers.h"
#include "os/os.h"
#include "sampled/sampler.h"

namespace gpuspan::light {
namespace {

// An open interval holds the markers back.
constexpr uint64_t kMaxAge = 250 * kMillisecond;
constexpr uint64_t kQuietTime = 10 * kMillisecond;

// An end event is late if it follows the last launch by this much, and by this part of the interval.
constexpr uint64_t kLateTime = 50'000;
constexpr uint64_t kLatePart = 50;

constexpr uint64_t kBackOff = 2000;

}  // namespace

Stream::Kind Stream::kind() const {
  if (handle == kLegacyStream) return Kind::kLegacy;
  unsigned flags = 0;
  if (handle != kPerThreadStream) api.StreamGetFlags(handle, &flags);
  return (flags & kNonBlockingFlag) != 0 ? Kind::kNonBlocking : Kind::kBlocking;
}

uint64_t OpenIntervals::Interval::QuietTime() const {
  const uint64_t opened = since;
  const uint64_t ticks = Ticks();
  const auto quiet = static_cast<int64_t>(ticks - launch_ticks.load(kRelaxed));
  const auto whole = static_cast<int64_t>(ticks - since_ticks.load(kRelaxed));
  if (opened == 0 || quiet <= 0 || whole < quiet) return 0;
  const double share = static_cast<double>(quiet) / static_cast<double>(whole);
  return static_cast<uint64_t>(share * static_cast<double>(Now() - opened));
}

bool OpenIntervals::Setup(sampled::Sampler* sampler) {
  sampler_ = sampler;
  launches_block_ = LaunchesBlock();
  // The driver may have taken leave of an ending thread already, so its intervals are left for others to close.
  const auto release = [](void* mine) {
    auto* thread = static_cast<Thread*>(mine);
    for (Interval& interval : thread->intervals) interval.cut = true;
    thread->pointer = 0;
    thread->owned = false;
  };
  return pthread_key_create(&key_, release) == 0;
}

// Returns the calling thread's state, or null if memory has run out.
OpenIntervals::Thread* OpenIntervals::FindThread() {
  auto* thread = static_cast<Thread*>(pthread_getspecific(key_));
  if (thread == nullptr) thread = Adopt();
  if (thread != nullptr) ShortcutOf(ThreadPointer()).store(thread, std::memory_order_release);
  return thread;
}

// Gives the calling thread its state, at its first launch.
OpenIntervals::Thread* OpenIntervals::Adopt() {
  Thread* thread = threads_;
  while (thread != nullptr && (thread->owned || thread->owned.exchange(true))) thread = thread->next;
  if (thread == nullptr) {
    thread = new (std::nothrow) Thread;
    if (thread == nullptr) {
      timings_.CountDrop(wire::Drop::kOverLimit);
      return nullptr;
    }
    thread->latest = thread->intervals.data();
    thread->next = threads_;
    while (!threads_.compare_exchange_weak(thread->next, thread)) {
    }
  }
  thread->id = ThreadId();
  // Only the key's destructor takes the pointer away again.
  if (pthread_setspecific(key_, thread) == 0) thread->pointer = ThreadPointer();
  return thread;
}

std::atomic<const OpenIntervals::Interval*>& OpenIntervals::LastOn(uintptr_t stream) {
  return last_[stream % last_.size()];
}

int OpenIntervals::LaunchGraph(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped, void* const* arguments) {
  CloseOn(stream);
  Interval* interval = Open(thread, stream, wrapped);
  Timing* timing = interval != nullptr ? &interval->timing : nullptr;
  const int result = sampler_ != nullptr ? sampler_->LaunchGraph(wrapped, arguments, stream.handle, timing)
                                         : gpuspan_pass_on(&wrapped, arguments);
  if (interval == nullptr) return result;
  interval->cut = true;
  if (result == kSuccess) timing->graph = timings_.GraphId(arguments[0]);
  Launched(thread, *interval, wrapped.function, result);
  return result;
}

int OpenIntervals::Sample(const gpuspan_wrapped& wrapped, void* const* arguments, Stream stream, Interval& interval) {
  MarkLast(interval);
  std::vector<sampled::GatedLaunch>& gated = interval.timing.log->gated;
  const size_t earlier = gated.size();
  const int result = sampler_->LaunchKernel(wrapped, arguments, stream.handle, interval.timing);
  if (gated.size() != earlier && IsShared(interval, stream)) {
    for (size_t i = earlier; i < gated.size(); i++) gated[i].weight = 0;
  }
  return result;
}

// Whether another thread has launched on the stream since MarkLast, or is at it. Its work may be between the stamps.
bool OpenIntervals::IsShared(const Interval& interval, const Stream& stream) {
  if (stream.handle == kPerThreadStream) return false;
  const Interval* last = LastOn(stream.handle).load();
  if (last != &interval && last->stream == stream.handle && last->context == stream.context) return true;
  for (const Thread* thread = threads_; thread != nullptr; thread = thread->next) {
    if (thread->open == 0) continue;
    for (const Interval& other : thread->intervals) {
      if (&other != &interval && other.IsOn(stream) && other.holder == Interval::Holder::kLauncher) return true;
    }
  }
  return false;
}

// Returns the stream's interval, held, or null if the launch goes untimed.
OpenIntervals::Interval* OpenIntervals::ContinueOrOpen(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped) {
  for (Interval& interval : thread.intervals) {
    if (!interval.IsOn(stream)) continue;
    if (interval.HoldForLaunch()) {
      thread.latest = &interval;
      return &interval;
    }
    Close(thread, interval);
  }
  return Open(thread, stream, wrapped);
}

// Returns a new interval, held, or null if the launch goes untimed.
OpenIntervals::Interval* OpenIntervals::Open(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped) {
  const Capture capture = CaptureOn(stream.handle);
  if (capture == Capture::kUnknown) timings_.CountDrop(wire::Drop::kNoTimes);
  if (capture != Capture::kNo) return nullptr;

  // An end event recorded later would wait for this launch, and on the legacy stream it would hold up others too.
  const Stream::Kind kind = stream.kind();
  if (kind == Stream::Kind::kLegacy) CloseKind(Stream::Kind::kBlocking);
  if (kind == Stream::Kind::kBlocking) CloseKind(Stream::Kind::kLegacy);

  Interval& interval = *std::min_element(thread.intervals.begin(), thread.intervals.end(),
                                         [](const Interval& a, const Interval& b) { return a.since < b.since; });
  Close(thread, interval);
  for (auto none = Interval::Holder::kNone;
       !interval.holder.compare_exchange_strong(none, Interval::Holder::kLauncher);) {
    none = Interval::Holder::kNone;
    Sleep(kBackOff);
  }
  Timing& timing = interval.timing;
  if (timings_.Begin(timing, stream.handle)) {
    if (sampler_ != nullptr) sampler_->Begin(timing);
    timing.function = wrapped.function->name;
    timing.thread = thread.id;
    // A graph's first nodes run while the rest are launched, and a copy may block.
    timing.starts_on_return = !launches_block_ && LaunchesKernel(wrapped);
    timing.call_start = Now();
    interval.since_ticks.store(Ticks(), kRelaxed);
    if (!timing.events.exists() || api.EventRecord(timing.events.begin, stream.handle) == kSuccess) {
      interval.cut = interval.old = false;
      interval.place = {};
      interval.last_on_stream = &LastOn(stream.handle);
      interval.stream.store(stream.handle, kRelaxed);
      interval.context.store(stream.context, kRelaxed);
      interval.kind.store(kind, kRelaxed);
      interval.launch_ticks.store(interval.since_ticks.load(kRelaxed), kRelaxed);
      interval.since = timing.call_start;
      thread.latest = &interval;
      thread.open++;
      open_[static_cast<size_t>(kind)]++;
      return &interval;
    }
    timings_.Abandon(timing);
  }
  interval.holder = Interval::Holder::kNone;
  return nullptr;
}

// Whether this thread can put an event into the interval's stream. Its context must be current.
bool OpenIntervals::Reaches(const Interval& interval) {
  return (interval.stream != kPerThreadStream || interval.timing.thread == ThreadId()) &&
         CaptureOn(interval.stream) == Capture::kNo;
}

// Whether an event recorded now would still come straight after the interval's work.
bool OpenIntervals::IsRunning(const Interval& interval) {
  if (!interval.timing.context->alive || LastOn(interval.stream).load(kRelaxed) != &interval) return false;
  const InContext current(interval.timing.context->handle);
  const BesideCaptures relaxed;
  return Reaches(interval) && api.StreamQuery(interval.stream) == kNotReady;
}

// Returns whether the end event marks the end of the interval's work.
bool OpenIntervals::End(Interval& interval) {
  const Timing& timing = interval.timing;
  if (!timing.events.exists()) return false;
  end_predictor_.Ended(interval.place);
  // Asking the driver whether the stream has run dry takes longer than an event does.
  if (interval.has_end && end_predictor_.Knows(interval.place.launches)) return true;
  // A launcher comes straight from its launch, whatever kept it from its processor.
  const bool late = interval.holder == Interval::Holder::kCloser &&
                    interval.QuietTime() > std::max(kLateTime, (Now() - timing.call_start) / kLatePart);
  if (late && !IsRunning(interval)) {
    end_predictor_.RanDry(interval.place);
    return interval.has_end;
  }
  if (interval.has_end || !timing.context->alive) return interval.has_end;
  const InContext current(timing.context->handle);
  return Reaches(interval) && api.EventRecord(timing.events.end, interval.stream) == kSuccess;
}

// Closes an interval that the caller holds.
void OpenIntervals::Finish(Thread& thread, Interval& interval) {
  Timing& timing = interval.timing;
  timing.launches = interval.place.launches;
  if (timing.launches == 0 || End(interval)) {
    timings_.Submit(timing);
  } else {
    timings_.Abandon(timing);
  }
  open_[static_cast<size_t>(interval.kind.load())]--;
  thread.open--;
  interval.since = 0;
}

// When it returns, no other closer is still at the interval's stream.
void OpenIntervals::Close(Thread& thread, Interval& interval) {
  while (interval.since != 0) {
    auto holder = Interval::Holder::kNone;
    if (interval.holder.compare_exchange_strong(holder, Interval::Holder::kCloser)) {
      if (interval.since != 0) Finish(thread, interval);
      interval.holder = Interval::Holder::kNone;
      return;
    }
    if (holder == Interval::Holder::kLauncher) {
      interval.cut = true;
      return;
    }
    Sleep(kBackOff);
  }
}

template <class Matches>
void OpenIntervals::CloseWhere(const Matches& matches) {
  for (Thread* thread = threads_; thread != nullptr; thread = thread->next) {
    if (thread->open == 0) continue;
    for (Interval& interval : thread->intervals) {
      if (interval.since != 0 && matches(*thread, interval)) Close(*thread, interval);
    }
  }
}

void OpenIntervals::CloseMine() {
  auto* thread = static_cast<Thread*>(pthread_getspecific(key_));
  if (thread == nullptr || thread->open == 0) return;
  for (Interval& interval : thread->intervals) Close(*thread, interval);
}

void OpenIntervals::CloseAll() {
  const void* mine = pthread_getspecific(key_);
  CloseWhere([&](const Thread& thread, Interval& interval) {
    if (&thread == mine || interval.stream != kPerThreadStream) return true;
    interval.cut = true;
    return false;
  });
}

void OpenIntervals::CloseEvery() {
  CloseWhere([](const Thread& /*thread*/, const Interval& /*interval*/) { return true; });
}

void OpenIntervals::CloseOn(const Stream& stream) {
  const void* mine = pthread_getspecific(key_);
  CloseWhere([&](const Thread& thread, const Interval& interval) {
    return interval.IsOn(stream) && (stream.handle != kPerThreadStream || &thread == mine);
  });
}

void OpenIntervals::CloseKind(Stream::Kind kind) {
  if (open_[static_cast<size_t>(kind)] == 0) return;
  CloseWhere([&](const Thread& /*thread*/, const Interval& interval) { return interval.kind == kind; });
}

void OpenIntervals::CloseStale() {
  const uint64_t now = Now();
  CloseWhere([&](Thread& thread, Interval& interval) {
    if (interval.since + kMaxAge < now) interval.old = true;
    const uint64_t quiet = interval.QuietTime();
    if (quiet > kMaxAge) return true;
    // One whose end is lost already stays open a while, since another launch would give it a new end.
    auto none = Interval::Holder::kNone;
    if (quiet > kQuietTime && interval.holder.compare_exchange_strong(none, Interval::Holder::kCloser)) {
      if (interval.since != 0 && (interval.has_end || IsRunning(interval))) Finish(thread, interval);
      interval.holder = Interval::Holder::kNone;
    }
    return false;
  });
}

uint64_t OpenIntervals::Oldest() const {
  uint64_t oldest = UINT64_MAX;
  for (const Thread* thread = threads_; thread != nullptr; thread = thread->next) {
    for (const Interval& interval : thread->intervals) {
      if (const uint64_t since = interval.since; since != 0) oldest = std::min(oldest, since);
    }
  }
  return oldest;
}

}  // namespace gpuspan::light
