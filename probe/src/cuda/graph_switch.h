#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "abi/cupti.h"
#include "cuda/call_table.h"

namespace gpuspan {

// CUPTI's switch between tracing graphs whole and by node. It has two traps, and each crashes the host:
// launching a graph whole that was instantiated with the switch off, and switching during another thread's launch.
// So it moves only while no other thread is in a call that uses a graph, and such calls wait until it is back.
class GraphSwitch {
 public:
  explicit GraphSwitch(const cupti::Functions& cupti) : cupti_(cupti) {}

  // Call it while CUDA initialises, or never. Returns whether CUPTI agrees.
  bool TurnOn();

  // For good.
  void TurnOff();

  // Whether graphs are traced whole, but for sampled launches.
  bool on() const { return state_ != State::kOff; }

  // Whether launches are now and then traced by node.
  void Sample(bool sampling) { sampling_ = sampling; }

  // Call it before the callbacks end: waits for a launch that is traced by node.
  void Retire();

  // From the callbacks of the functions that use a graph.
  void OnCall(const CallTable::Function& function, const cupti::CallData& call);

 private:
  enum class State : uint8_t { kOff, kWhole, kMoving, kByNode };

  // When to sample the launches of one graph.
  struct Schedule {
    std::atomic<const void*> graph{nullptr};
    std::atomic<int32_t> launches{0};  // it is due from 1 on
  };

  bool Move(State from, State to) { return state_.compare_exchange_strong(from, to); }
  Schedule& ScheduleOf(const cupti::CallData& call);
  bool BeginByNode();
  void EndByNode();
  void AwaitRest();

  const cupti::Functions& cupti_;
  std::atomic<State> state_{State::kOff};
  std::atomic<bool> sampling_{false}, retired_{false};
  std::atomic<int> inside_{0};  // calls that use a graph
  std::atomic<pthread_t> by_node_{0};
  std::array<Schedule, 4096> schedules_;
};

}  // namespace gpuspan
