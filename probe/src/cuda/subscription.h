#pragma once

#include <atomic>

#include "code/code_table.h"
#include "counters/profiler.h"
#include "cuda/call_table.h"
#include "cuda/finalizer.h"
#include "cuda/graph_switch.h"
#include "cuda/libraries.h"
#include "settings.h"

namespace gpuspan {

// CUPTI's callbacks, which tell what activity records do not: machine code, the driver calls inside runtime calls,
// and which call made a graph's node. They also drive the profiler, the graph switch and the finalizer.
// They run on the application's threads.
class Subscription {
 public:
  struct Driven {
    CodeTable& code;
    Profiler& profiler;
    GraphSwitch& graphs;
    Finalizer& finalizer;
  };

  Subscription(const Libraries& libraries, const CallTable& calls, Driven driven)
      : libraries_(libraries), cupti_(libraries.cupti), calls_(calls), driven_(driven) {}

  cupti::Result Take(const Settings& settings);
  void Release();

  // Whether the driver calls inside runtime calls are reported, but for mere questions.
  void Nest(bool on);

  // Turns on the callbacks of all calls, or leaves only those that are needed.
  void WatchAll(bool on);

  // Makes a call and returns its correlation id, which is later than those of all the calls that have begun.
  // The callbacks of all calls must be on.
  uint32_t NextCorrelation();

 private:
  // The calls that have callbacks, beyond those that always need them.
  struct Watched {
    bool all = false, nested = false;
  };

  static void Dispatch(void* self, cupti::Domain domain, uint32_t id, const void* data);
  bool Needs(const CallTable::Function& function) const;
  bool Wants(Watched watched, cupti::Domain domain, const CallTable::Function& function) const;
  void Watch(bool Watched::* which, bool on);
  void OnCall(cupti::Domain domain, uint32_t id, const cupti::CallData& call);
  void OnResource(uint32_t id, const cupti::ResourceData& resource) const;
  void OnNode(uint32_t id, const cupti::GraphData& graph) const;

  const Libraries& libraries_;
  const cupti::Functions& cupti_;
  const CallTable& calls_;
  const Driven driven_;
  cupti::Subscriber subscriber_ = nullptr;
  std::atomic<bool> by_node_{false}, profiles_{false}, switches_{false}, finalizes_{false}, nests_{false};
  Watched watched_;
  std::atomic<pthread_t> asking_{0};
  uint32_t answer_ = 0;
};

}  // namespace gpuspan
