#pragma once

#include <atomic>

#include "counters/profiler.h"
#include "cuda/call_table.h"
#include "cuda/finalizer.h"
#include "cuda/function_watch.h"
#include "cuda/graph_switch.h"
#include "cuda/libraries.h"
#include "settings.h"

namespace gpuspan {

// CUPTI's callbacks, which tell what activity records do not: machine code, which function a launch runs, the driver
// calls inside runtime calls, and which call made a graph's node. They also drive the profiler, the graph switch and
// the finalizer. They run on the application's threads.
class Subscription {
 public:
  struct Driven {
    const FunctionWatch& functions;
    Profiler& profiler;
    GraphSwitch& graphs;
    Finalizer& finalizer;
  };

  Subscription(const Libraries& libraries, const CallTable& calls, Driven driven)
      : libraries_(libraries), cupti_(libraries.cupti), calls_(calls), driven_(driven) {}

  // Call it first, with the setting that graphs have whenever the host's profiler allows.
  void Serve(Graphs wanted);

  // `from_start` is whether CUDA is initialising, so that no call is under way.
  cupti::Result Take(const Settings& settings, bool from_start);

  // When it returns, another client may subscribe.
  void Release();

  // Turns on, in the host's subscription, the callbacks that read no counters. The shim passes them on.
  // `host_changes` is host::CallbackChanges() from before.
  void Share(const Settings& settings, cupti::Subscriber host_subscriber, uint32_t host_changes, gpuspan_shim& shim);

  // Whether the driver calls inside runtime calls are reported, but for mere questions.
  void Nest(bool on);

  // Turns on the callbacks of all calls, or leaves only those that are needed.
  void WatchAll(bool on);

  // Makes a call and returns its correlation id, which is later than those of all the calls that have begun.
  // The callbacks of all calls must be on.
  uint32_t NextCorrelation();

  // The correlation id of the latest launch of a graph that has begun, while graphs are traced by node.
  uint32_t latest_graph_launch() const { return latest_graph_launch_; }

 private:
  // The calls that have callbacks, beyond those that always need them.
  struct Watched {
    bool all = false, nested = false;
  };

  static void Dispatch(void* self, cupti::Domain domain, uint32_t id, const void* data);
  static void DispatchShared(uint32_t domain, uint32_t id, const void* data);
  void EnableNeeded(const Settings& settings);
  void WatchLaunchesIfNeeded();
  bool Needs(const CallTable::Function& function) const;
  bool Wants(Watched watched, cupti::Domain domain, const CallTable::Function& function) const;
  void Watch(bool Watched::* which, bool on);
  void NoteGraphLaunch(uint32_t correlation);
  void WatchGraphs(const CallTable::Function& function, bool in_driver, const cupti::CallData& call,
                   ThreadLog* log) const;
  bool TakeOwnCall(uint32_t id, const CallTable::Function& function, const cupti::CallData& call, ThreadLog& log) const;
  void OnCall(cupti::Domain domain, uint32_t id, const cupti::CallData& call);
  void OnResource(uint32_t id, const cupti::ResourceData& resource);
  bool IsCloning() const;
  void OnNode(uint32_t id, const cupti::GraphData& graph) const;

  const Libraries& libraries_;
  const cupti::Functions& cupti_;
  const CallTable& calls_;
  const Driven driven_;
  cupti::Subscriber subscriber_ = nullptr;
  std::atomic<bool> by_node_{false}, profiles_{false}, switches_{false}, finalizes_{false}, nests_{false};
  std::atomic<bool> watches_launches_{false}, takes_sites_{false}, takes_census_{false}, has_twins_{false};
  std::atomic<int> running_callbacks_{0};
  Watched watched_;
  std::atomic<pthread_t> asking_{0};
  std::atomic<uint32_t> latest_graph_launch_{0};
  uint32_t answer_ = 0;
};

}  // namespace gpuspan
