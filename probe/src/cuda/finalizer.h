#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

#include "abi/cupti.h"
#include "cuda/call_table.h"

namespace gpuspan {

// Calls cuptiFinalize from a callback, on a thread where that is safe.
//
// Any use of a graph meanwhile can crash the program. So where one thread uses graphs, that thread finalises; where
// none does, the probe's thread; and else no thread. The launch gate holds back a thread that starts to use one.
// A graph that was traced by node also faults later, unless kernel activity was still on at its last launch.
class Finalizer {
 public:
  explicit Finalizer(const cupti::Functions& cupti) : cupti_(cupti) {}

  // For the probe's thread.

  // Call it before attaching.
  void Reset();

  // How many threads have used graphs since then. A launch that went round the gate counts as several.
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
  void OnCall(const CallTable::Function& function, bool in_driver, bool nested, const cupti::CallData& call);

 private:
  enum class State : uint8_t { kWatching, kArmed, kFinalizing, kDone };
  static constexpr pthread_t kSeveral = ~pthread_t{0};

  bool Move(State from, State to) { return state_.compare_exchange_strong(from, to); }
  void Finalize();

  const cupti::Functions& cupti_;
  std::atomic<State> state_{State::kWatching};
  std::atomic<pthread_t> user_{0};

  // As of Arm.
  std::atomic<pthread_t> chosen_{0}, expected_user_{0};
  std::atomic<uint32_t> first_call_{0}, others_callbacks_{0};
};

}  // namespace gpuspan
