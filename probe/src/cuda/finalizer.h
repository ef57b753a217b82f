#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "abi/cupti.h"

namespace gpuspan {

// Calls cuptiFinalize from a callback, on a thread where that is safe.
//
// CUPTI rewrites each graph that it traces by node, and cuptiFinalize restores it. The graph faults on the GPU if it
// is being launched meanwhile, or if its last launch was with kernel activity off. So where one thread uses graphs,
// that thread finalises, with kernel activity still on; where none does, the probe's thread; and else no thread.
class Finalizer {
 public:
  explicit Finalizer(const cupti::Functions& cupti) : cupti_(cupti) {}

  // For the probe's thread.

  // Call it before attaching.
  void Reset();

  // How many threads have used graphs since then.
  enum class Users : uint8_t { kNone, kOne, kSeveral };
  Users users() const;

  // Has the graphs' one user finalise as a call returns, or the calling thread if none was known.
  // The callbacks of all calls must then be on, and no other thread may call CUPTI until Disarm.
  void Arm(Users known);

  // Whether waiting is of no use, or slows other threads down.
  bool Hopeless() const;

  // Waits if CUPTI is being finalised. Returns whether it was.
  bool Disarm();

  bool done() const { return state_ == State::kDone; }

  // From the callbacks.
  void OnCall(const cupti::CallData& call, bool uses_graph, bool nested);

 private:
  enum class State : uint8_t { kWatching, kArmed, kFinalizing, kDone };
  static constexpr pthread_t kSeveral = ~pthread_t{0};

  bool Move(State from, State to) { return state_.compare_exchange_strong(from, to); }
  void AwaitFinalizing() const;

  const cupti::Functions& cupti_;
  std::atomic<State> state_{State::kWatching};
  std::atomic<pthread_t> user_{0};

  // As of Arm.
  std::atomic<pthread_t> chosen_{0}, expected_user_{0};
  std::atomic<uint32_t> first_call_{0}, others_callbacks_{0};
};

}  // namespace gpuspan
