#include "light/lanes.h"

#include <algorithm>
#include <new>
#include <string>
#include <string_view>

#include "light/api.h"
#include "light/ticks.h"
#include "os/os.h"

namespace gpuspan::light {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// An open interval holds the markers back.
constexpr uint64_t kMaxAge = 250 * kMillisecond;
constexpr uint64_t kQuietTime = 10 * kMillisecond;

// An end event is late if it follows the last launch by this much, and by this part of the interval.
constexpr uint64_t kLateTime = 50'000;
constexpr uint64_t kLatePart = 50;

constexpr uint64_t kBackOff = 2000;

enum class Capture : uint8_t { kNo, kYes, kUnknown };

Capture CaptureOn(uintptr_t stream) {
  int status = 0;
  if (api.StreamIsCapturing(stream, &status) != kSuccess) return Capture::kUnknown;
  return status == 0 ? Capture::kNo : Capture::kYes;
}

}  // namespace

Stream Stream::Of(const gpuspan_wrapped& wrapped, void* const* arguments) {
  Stream stream;
  const int place = wrapped.stream;
  if (place >= 0) stream.handle = reinterpret_cast<uintptr_t>(arguments[place]);
  if (place == gpuspan_configured_stream && arguments[0] != nullptr) {
    stream.handle = static_cast<const LaunchConfig*>(arguments[0])->stream;
  }
  if (stream.handle == 0) stream.handle = wrapped.per_thread != 0 ? kPerThreadStream : kLegacyStream;
  if (stream.handle <= kPerThreadStream) api.CtxGetCurrent(&stream.context);
  return stream;
}

Stream::Kind Stream::kind() const {
  if (handle == kLegacyStream) return Kind::kLegacy;
  unsigned flags = 0;
  if (handle != kPerThreadStream) api.StreamGetFlags(handle, &flags);
  return (flags & kNonBlocking) != 0 ? Kind::kNonBlocking : Kind::kBlocking;
}

bool Lanes::Lane::IsOn(const Stream& other) const {
  return since != 0 && stream.load(kRelaxed) == other.handle && context.load(kRelaxed) == other.context;
}

uint64_t Lanes::Lane::QuietTime() const {
  const uint64_t opened = since;
  const uint64_t ticks = Ticks();
  const auto quiet = static_cast<int64_t>(ticks - launch_ticks.load(kRelaxed));
  const auto whole = static_cast<int64_t>(ticks - since_ticks.load(kRelaxed));
  if (opened == 0 || quiet <= 0 || whole < quiet) return 0;
  const double share = static_cast<double>(quiet) / static_cast<double>(whole);
  return static_cast<uint64_t>(share * static_cast<double>(Now() - opened));
}

bool Lanes::Setup() {
  const std::string blocking = Environment("CUDA_LAUNCH_BLOCKING");
  launches_block_ = !blocking.empty() && blocking != "0";
  // The driver may have taken leave of an ending thread already, so its intervals are left for others to close.
  const auto release = [](void* mine) {
    auto* thread = static_cast<Thread*>(mine);
    for (Lane& lane : thread->lanes) lane.cut = true;
    thread->owned = false;
  };
  return pthread_key_create(&key_, release) == 0;
}

Lanes::Thread* Lanes::Mine() {
  if (void* mine = pthread_getspecific(key_)) return static_cast<Thread*>(mine);
  Thread* thread = threads_;
  while (thread != nullptr && (thread->owned || thread->owned.exchange(true))) thread = thread->next;
  if (thread == nullptr) {
    thread = new (std::nothrow) Thread;
    if (thread == nullptr) return nullptr;
    thread->next = threads_;
    while (!threads_.compare_exchange_weak(thread->next, thread)) {
    }
  }
  thread->id = ThreadId();
  pthread_setspecific(key_, thread);
  return thread;
}

std::atomic<const Lanes::Lane*>& Lanes::LastOn(uintptr_t stream) { return last_[stream % last_.size()]; }

int Lanes::Launch(const gpuspan_wrapped& wrapped, void* const* arguments) {
  Thread* thread = Mine();
  if (thread == nullptr) timings_.CountDrop(wire::Drop::kOverLimit);
  if (thread == nullptr || thread->launching) return gpuspan_pass_on(&wrapped, arguments);
  thread->launching = true;
  const Stream stream = Stream::Of(wrapped, arguments);
  const bool graph = wrapped.role == gpuspan_launches_graph;
  if (graph) CloseOn(stream);
  Lane* lane = graph ? nullptr : Continue(*thread, stream);
  if (lane == nullptr) lane = Open(*thread, stream, wrapped);
  const int result = gpuspan_pass_on(&wrapped, arguments);
  if (lane != nullptr) {
    if (graph) {
      lane->cut = true;
      if (result == kSuccess) lane->timing.graph = timings_.GraphId(arguments[0]);
    }
    Launched(*thread, *lane, result);
  }
  thread->launching = false;
  return result;
}

// Returns the stream's open lane, held.
Lanes::Lane* Lanes::Continue(Thread& thread, const Stream& stream) {
  for (Lane& lane : thread.lanes) {
    if (!lane.IsOn(stream)) continue;
    if (auto none = Lane::Holder::kNone; lane.holder.compare_exchange_strong(none, Lane::Holder::kLauncher)) {
      if (lane.since != 0 && !lane.cut) return &lane;
      lane.holder = Lane::Holder::kNone;
    }
    Close(thread, lane);
  }
  return nullptr;
}

// Returns a new lane, held, or null if the launch goes untimed.
Lanes::Lane* Lanes::Open(Thread& thread, const Stream& stream, const gpuspan_wrapped& wrapped) {
  const Capture capture = CaptureOn(stream.handle);
  if (capture == Capture::kUnknown) timings_.CountDrop(wire::Drop::kNoTimes);
  if (capture != Capture::kNo) return nullptr;

  // An end event recorded later would wait for this launch, and on the legacy stream it would hold up others too.
  const Stream::Kind kind = stream.kind();
  if (kind == Stream::Kind::kLegacy) CloseKind(Stream::Kind::kBlocking);
  if (kind == Stream::Kind::kBlocking) CloseKind(Stream::Kind::kLegacy);

  Lane& lane = *std::min_element(thread.lanes.begin(), thread.lanes.end(),
                                 [](const Lane& a, const Lane& b) { return a.since < b.since; });
  Close(thread, lane);
  for (auto none = Lane::Holder::kNone; !lane.holder.compare_exchange_strong(none, Lane::Holder::kLauncher);) {
    none = Lane::Holder::kNone;
    Sleep(kBackOff);
  }
  Timing& timing = lane.timing;
  if (timings_.Begin(timing, stream.handle)) {
    timing.function = wrapped.function->name;
    timing.thread = thread.id;
    // A graph's first nodes run while the rest are launched, and a copy may block.
    timing.starts_on_return = !launches_block_ && std::string_view(timing.function).rfind("cuLaunch", 0) == 0;
    timing.call_start = Now();
    lane.since_ticks.store(Ticks(), kRelaxed);
    if (api.EventRecord(timing.events.begin, stream.handle) == kSuccess) {
      lane.cut = lane.old = false;
      lane.launches = 0;
      lane.stream.store(stream.handle, kRelaxed);
      lane.context.store(stream.context, kRelaxed);
      lane.kind.store(kind, kRelaxed);
      lane.launch_ticks.store(lane.since_ticks.load(kRelaxed), kRelaxed);
      lane.since = timing.call_start;
      thread.open++;
      open_[static_cast<size_t>(kind)]++;
      return &lane;
    }
    timings_.Abandon(timing);
  }
  lane.holder = Lane::Holder::kNone;
  return nullptr;
}

void Lanes::Launched(Thread& thread, Lane& lane, int result) {
  Timing& timing = lane.timing;
  if (lane.launches == 0) {
    timing.call_end = Now();
    timing.result = result;
  }
  if (result == kSuccess) {
    lane.launches++;
    lane.launch_ticks.store(Ticks(), kRelaxed);
    if (auto& last = LastOn(lane.stream.load(kRelaxed)); last.load(kRelaxed) != &lane) last.store(&lane, kRelaxed);
    lane.has_end = false;
  }
  if (lane.launches == 0 || lane.cut || (lane.old && result == kSuccess)) {
    Finish(thread, lane);
  } else if (!lane.has_end && foresight_.MayBeLast(lane.launches)) {
    lane.has_end = api.EventRecord(timing.events.end, lane.stream) == kSuccess;
  }
  lane.holder.store(Lane::Holder::kNone, std::memory_order_release);
}

// Whether this thread can put an event into the lane's stream. Its context must be current.
bool Lanes::Reaches(const Lane& lane) {
  return (lane.stream != kPerThreadStream || lane.timing.thread == ThreadId()) &&
         CaptureOn(lane.stream) == Capture::kNo;
}

// Whether an event recorded now would still come straight after the lane's work.
bool Lanes::IsRunning(const Lane& lane) {
  if (!lane.timing.context->alive || LastOn(lane.stream).load(kRelaxed) != &lane) return false;
  const InContext current(lane.timing.context->handle);
  const BesideCaptures relaxed;
  return Reaches(lane) && api.StreamQuery(lane.stream) == kNotReady;
}

// Returns whether the end event marks the end of the lane's work.
bool Lanes::End(Lane& lane) {
  const Timing& timing = lane.timing;
  // A launcher comes straight from its launch, whatever kept it from its processor.
  const bool late = lane.holder == Lane::Holder::kCloser &&
                    lane.QuietTime() > std::max(kLateTime, (Now() - timing.call_start) / kLatePart);
  if (late && !IsRunning(lane)) {
    foresight_.RanDry(lane.launches);
    return lane.has_end;
  }
  if (lane.has_end || !timing.context->alive) return lane.has_end;
  const InContext current(timing.context->handle);
  return Reaches(lane) && api.EventRecord(timing.events.end, lane.stream) == kSuccess;
}

// Closes a lane that the caller holds.
void Lanes::Finish(Thread& thread, Lane& lane) {
  Timing& timing = lane.timing;
  timing.launches = lane.launches;
  timing.launches == 0 || End(lane) ? timings_.Submit(timing) : timings_.Abandon(timing);
  open_[static_cast<size_t>(lane.kind.load())]--;
  thread.open--;
  lane.since = 0;
}

// When it returns, no other closer is still at the lane's stream.
void Lanes::Close(Thread& thread, Lane& lane) {
  while (lane.since != 0) {
    auto holder = Lane::Holder::kNone;
    if (lane.holder.compare_exchange_strong(holder, Lane::Holder::kCloser)) {
      if (lane.since != 0) Finish(thread, lane);
      lane.holder = Lane::Holder::kNone;
      return;
    }
    if (holder == Lane::Holder::kLauncher) {
      lane.cut = true;
      return;
    }
    Sleep(kBackOff);
  }
}

template <class Matches>
void Lanes::CloseWhere(const Matches& matches) {
  for (Thread* thread = threads_; thread != nullptr; thread = thread->next) {
    if (thread->open == 0) continue;
    for (Lane& lane : thread->lanes) {
      if (lane.since != 0 && matches(*thread, lane)) Close(*thread, lane);
    }
  }
}

void Lanes::CloseMine() {
  auto* thread = static_cast<Thread*>(pthread_getspecific(key_));
  if (thread == nullptr || thread->open == 0) return;
  for (Lane& lane : thread->lanes) Close(*thread, lane);
}

void Lanes::CloseAll() {
  const void* mine = pthread_getspecific(key_);
  CloseWhere([&](const Thread& thread, Lane& lane) {
    if (&thread == mine || lane.stream != kPerThreadStream) return true;
    lane.cut = true;
    return false;
  });
}

void Lanes::CloseEvery() {
  CloseWhere([](const Thread& /*thread*/, const Lane& /*lane*/) { return true; });
}

void Lanes::CloseOn(const Stream& stream) {
  const void* mine = pthread_getspecific(key_);
  CloseWhere([&](const Thread& thread, const Lane& lane) {
    return lane.IsOn(stream) && (stream.handle != kPerThreadStream || &thread == mine);
  });
}

void Lanes::CloseKind(Stream::Kind kind) {
  if (open_[static_cast<size_t>(kind)] == 0) return;
  CloseWhere([&](const Thread& /*thread*/, const Lane& lane) { return lane.kind == kind; });
}

void Lanes::CloseStale() {
  const uint64_t now = Now();
  CloseWhere([&](Thread& thread, Lane& lane) {
    if (lane.since + kMaxAge < now) lane.old = true;
    const uint64_t quiet = lane.QuietTime();
    if (quiet > kMaxAge) return true;
    // One whose end is lost already stays open a while, since another launch would give it a new end.
    auto none = Lane::Holder::kNone;
    if (quiet > kQuietTime && lane.holder.compare_exchange_strong(none, Lane::Holder::kCloser)) {
      if (lane.since != 0 && (lane.has_end || IsRunning(lane))) Finish(thread, lane);
      lane.holder = Lane::Holder::kNone;
    }
    return false;
  });
}

uint64_t Lanes::Oldest() const {
  uint64_t oldest = UINT64_MAX;
  for (const Thread* thread = threads_; thread != nullptr; thread = thread->next) {
    for (const Lane& lane : thread->lanes) {
      if (const uint64_t since = lane.since; since != 0) oldest = std::min(oldest, since);
    }
  }
  return oldest;
}

}  // namespace gpuspan::light
