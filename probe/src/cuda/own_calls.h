// The calls that the probe makes for twins on the program's threads, which CUPTI reports like any other.
#pragma once

#include <cstdint>
#include <iterator>
#include <unordered_map>
#include <utility>

#include "abi/cupti.h"
#include "cuda/call_table.h"
#include "events/thread_log.h"
#include "os/os.h"

namespace gpuspan {

// Says whose the thread's calls are, for as long as it lives.
class CallOwner {
 public:
  using Owner = ThreadLog::Calls::Owner;

  CallOwner(ThreadLog& log, Owner owner) : owner_(log.calls().owner), before_(std::exchange(owner_, owner)) {}
  ~CallOwner() { owner_ = before_; }
  CallOwner(const CallOwner&) = delete;
  CallOwner& operator=(const CallOwner&) = delete;

 private:
  Owner& owner_;
  const Owner before_;
};

// Tells which of CUPTI's records are of those calls, or of their kernels.
// A call inside one of the program's runtime calls shares its correlation id, so the id alone does not tell.
class OwnCalls {
 public:
  // From the call's callback, before its record exists.
  static void Report(ThreadLog& log, uint32_t id, const CallTable::Function& function, uint32_t correlation) {
    Event event = MakeEvent(wire::Type::kOwnCall, correlation);
    event.values[0] = id;
    event.values[1] = function.role == CallTable::Role::kLaunch ? 1 : 0;
    event.values[2] = function.asks ? 0 : kLongestCall;
    log.Write(event);
  }

  // The rest is for the probe's thread.

  void Note(const Event& event) {
    const auto [function, launches, duration] = event.values;
    returned_by_[Key(event.id, function)] = event.time + duration;
    if (launches != 0) returned_by_[Key(event.id, kItsKernel)] = event.time + duration;
  }

  bool Has(const cupti::Call& call) const {
    return call.kind == cupti::Kind::kDriver && Has(Key(call.correlation, call.function));
  }
  bool Has(const cupti::Kernel& kernel) const { return kernel.node == 0 && Has(Key(kernel.correlation, kItsKernel)); }

  // Says that nothing from before a time is still to come.
  void Settle(uint64_t complete) {
    for (auto call = returned_by_.begin(); call != returned_by_.end();) {
      call = call->second < complete ? returned_by_.erase(call) : std::next(call);
    }
  }

 private:
  // A call that queues something blocks while the GPU's queue is full.
  static constexpr uint64_t kLongestCall = 30 * kSecond;
  static constexpr uint64_t kItsKernel = 0;  // no function has this id

  static uint64_t Key(uint64_t correlation, uint64_t function) { return correlation << 32 | function; }
  bool Has(uint64_t key) const { return !returned_by_.empty() && returned_by_.count(key) != 0; }

  std::unordered_map<uint64_t, uint64_t> returned_by_;
};

}  // namespace gpuspan
