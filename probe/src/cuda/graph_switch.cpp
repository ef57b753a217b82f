#include "cuda/graph_switch.h"

#include "cuda/buffers.h"
#include "cuda/host.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using Place = ThreadLog::GraphUser::Place;

// A launch may block until another thread's has been made, so no wait for one is without end.
constexpr uint64_t kHoldBackTime = 100 * kMillisecond;
constexpr uint64_t kReadingTime = 250 * kMillisecond;
constexpr uint64_t kLongestWait = kSecond;
constexpr uint64_t kTurnOffTime = 3 * kSecond;
constexpr uint64_t kNap = kMillisecond / 20;

bool AnyThreadIs(Place place, uint32_t except_thread = 0) {
  bool found = false;
  ThreadLog::EachGraphUser([&](const ThreadLog::GraphUser& user) {
    found = found || (user.place == place && user.thread != except_thread);
  });
  return found;
}

}  // namespace

bool GraphSwitch::counts() const {
  const uint64_t changes = host_changes_;
  return counts_ && !has_missed_a_thread_ && (changes == kOwnSubscription || changes == host::CallbackChanges());
}

// A thread may have entered a call while the callbacks were off, and a launch can block for any time.
void GraphSwitch::Count(std::optional<uint32_t> host_changes) {
  ThreadLog::EachGraphUser([](ThreadLog::GraphUser& user) {
    Place place = user.place;
    while (place != Place::kNoUser && !user.place.compare_exchange_weak(place, Place::kUnknown)) {
    }
  });
  // The probe's thread makes twins, and so may be among them.
  if (ThreadLog* log = ThreadLog::Mine()) NoteElsewhere(*log);
  host_changes_ = host_changes ? *host_changes : kOwnSubscription;
  counts_ = true;
}

void GraphSwitch::Enter(ThreadLog* log) {
  if (log == nullptr) {
    has_missed_a_thread_ = true;
    return;
  }
  std::atomic<Place>& place = log->graph_user().place;
  for (place = Place::kInside; gate_ != Gate::kOpen; place = Place::kInside) {
    held_calls_++;
    place = Place::kOutside;
    for (const uint64_t deadline = Now() + kLongestWait; gate_ != Gate::kOpen; Sleep(kNap)) {
      if (Now() > deadline) MoveGate(Gate::kHolding, Gate::kOpen);
    }
    held_calls_--;
  }
}

void GraphSwitch::Leave(ThreadLog* log) {
  if (log != nullptr) log->graph_user().place = Place::kOutside;
}

void GraphSwitch::NoteElsewhere(ThreadLog& log) {
  std::atomic<Place>& place = log.graph_user().place;
  if (place.load(std::memory_order_relaxed) == Place::kUnknown) place = Place::kOutside;
}

// Holds new calls back, and returns whether those under way have returned. The caller must open the gate.
bool GraphSwitch::HoldCallsBack(uint32_t waiting_thread) {
  gate_ = Gate::kHolding;
  const auto is_in_use = [&] { return AnyThreadIs(Place::kUnknown, waiting_thread) || AnyThreadIs(Place::kInside); };
  for (const uint64_t deadline = Now() + kHoldBackTime; is_in_use(); Sleep(kNap)) {
    if (Now() > deadline) return false;
  }
  return true;
}

// The calls were held inside a callback, whose subscription must last until they have left it. Subscription::Release
// says why.
void GraphSwitch::LetCallsGo() {
  gate_ = Gate::kOpen;
  for (const uint64_t deadline = Now() + kLongestWait; held_calls_ != 0 && Now() < deadline;) Sleep(kNap);
  Sleep(kMillisecond);
}

bool GraphSwitch::TurnOn() {
  on_ = cupti_.ActivityEnable(cupti::Kind::kGraph) == cupti::kSuccess;
  may_return_ = on_;
  return on_;
}

bool GraphSwitch::TurnOff(uint32_t waiting_thread) {
  if (on() && !counts() && launcher_ != 0 && launcher_ != waiting_thread) return false;
  for (const uint64_t deadline = Now() + kTurnOffTime; on() && Now() < deadline;) {
    if (HoldCallsBack(waiting_thread)) {
      // Without callbacks, a graph that has its id already may still be being instantiated.
      may_return_ = counts() && census_.Begin();
      if (MoveGate(Gate::kHolding, Gate::kMoving)) {
        cupti_.ActivityDisable(cupti::Kind::kGraph);
        on_ = false;
      }
    }
    LetCallsGo();
  }
  return !on();
}

GraphSwitch::Obstacle GraphSwitch::TurnBackOn(const std::function<void()>& flush) {
  if (!may_return_) return Obstacle::kNever;
  if (census_.KnowsOfLiveGraphs()) return Obstacle::kNewGraphs;
  if (!counts() || AnyThreadIs(Place::kUnknown)) return Obstacle::kUnseenCalls;
  // The subscription may be the host's.
  if (!host::subscriber.Take()) return Obstacle::kUnseenCalls;
  const Obstacle obstacle = HoldCallsBack(0) ? TurnOnWhileHolding(flush) : Obstacle::kBusy;
  LetCallsGo();
  host::subscriber.Release();
  return obstacle;
}

GraphSwitch::Obstacle GraphSwitch::TurnOnWhileHolding(const std::function<void()>& flush) {
  if (census_.FindsLiveGraphs()) return Obstacle::kNewGraphs;
  for (const uint64_t held = Now(); buffers::OldestHandout() <= held; Sleep(kMillisecond)) {
    if (Now() - held > kReadingTime) return Obstacle::kBusy;
    flush();
  }
  if (!counts() || host::IsCalling() || !MoveGate(Gate::kHolding, Gate::kMoving)) return Obstacle::kBusy;
  return TurnOn() ? Obstacle::kNone : Obstacle::kNever;
}

}  // namespace gpuspan
