#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>

#include "cuda/graph_census.h"
#include "cuda/libraries.h"
#include "events/thread_log.h"

namespace gpuspan {

// CUPTI's switch between tracing graphs whole and by node. The program's own profiler needs it off. It has three traps.
//
// Switching during another thread's launch crashes the host. So the switch moves only while no thread is in a call that
// uses a graph, and such calls wait until it has.
//
// So does launching a graph whole that was instantiated with the switch off. GraphCensus rules that out.
//
// The third gives wrong times. A launch by node makes the graph write its nodes' times to one place, which CUPTI reads
// at a flush. Only another launch by node moves that place, so a whole launch before the flush overwrites the times.
class GraphSwitch {
 public:
  explicit GraphSwitch(const Libraries& libraries) : cupti_(libraries.cupti), census_(libraries) {}

  bool on() const { return on_; }

  // Whether Enter and Leave are around every call that uses a graph.
  bool counts() const;

  // On the program's threads. Enter waits while the switch moves. `log` is the thread's, or null if it has none.
  void Enter(ThreadLog* log);
  static void Leave(ThreadLog* log);

  // The thread has begun some other call, so it is in none that uses a graph.
  static void NoteElsewhere(ThreadLog& log);

  GraphCensus& census() { return census_; }

  // The rest is for whoever holds the tracer.

  // Call it while CUDA initialises, or never. Returns whether CUPTI agrees.
  bool TurnOn();

  // Returns false, and leaves it on, if another thread may be launching a graph all the while.
  // `waiting_thread` is known not to be, and is 0 for none.
  bool TurnOff(uint32_t waiting_thread);

  // Why the switch stays off. Only kNever is for good, and only kBusy has held the program up.
  enum class Obstacle : uint8_t { kNone, kNever, kNewGraphs, kUnseenCalls, kBusy };

  // `flush` must flush CUPTI and read its buffers.
  Obstacle TurnBackOn(const std::function<void()>& flush);

  // The callbacks have come on. If they are in the host's subscription, they last while its count of changes does.
  void Count(std::optional<uint32_t> host_changes);
  void StopCounting() { counts_ = false; }

  // From the record of a graph's launch. Without callbacks, only these tell who may launch.
  void NoteLauncher(uint32_t thread) { launcher_ = launcher_ == 0 || launcher_ == thread ? thread : kSeveral; }
  bool has_launcher() const { return launcher_ != 0; }

 private:
  // While it is kHolding, a thread that has waited too long may open it. kMoving waits for nothing.
  enum class Gate : uint8_t { kOpen, kHolding, kMoving };

  static constexpr uint32_t kSeveral = UINT32_MAX;
  static constexpr uint64_t kOwnSubscription = UINT64_MAX;

  bool MoveGate(Gate from, Gate to) { return gate_.compare_exchange_strong(from, to); }
  bool HoldCallsBack(uint32_t waiting_thread);
  void LetCallsGo();
  Obstacle TurnOnWhileHolding(const std::function<void()>& flush);

  const cupti::Functions& cupti_;
  GraphCensus census_;
  std::atomic<Gate> gate_{Gate::kOpen};
  std::atomic<int> held_calls_{0};
  std::atomic<bool> on_{false}, counts_{false};
  std::atomic<bool> has_missed_a_thread_{false};  // one that had no log
  std::atomic<uint64_t> host_changes_{kOwnSubscription};
  bool may_return_ = true;
  uint32_t launcher_ = 0;
};

}  // namespace gpuspan
