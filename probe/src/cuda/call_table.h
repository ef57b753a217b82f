#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "abi/cupti.h"
#include "settings.h"

namespace gpuspan {

// CUDA's functions by CUPTI's id for them. The ids are read from CUPTI, so a new release's functions are covered.
class CallTable {
 public:
  // What a driver function means for reading counters.
  enum class Role : uint8_t { kOther, kQueue, kLaunch, kLaunchEx, kGraphLaunch, kBeginCapture, kEndCapture };

  // What a driver function does with a kernel. FunctionWatch acts on it.
  enum class KernelUse : uint8_t { kNone, kLoads, kLooksUp, kDerives, kLaunches, kAddsNode, kSetsNode, kSetsInstance };

  struct KernelArgument {
    KernelUse use = KernelUse::kNone;
    uint8_t index = 0;      // of the kernel, or of the parameters of its node
    bool any_node = false;  // those are for a node of any type
  };

  struct Function {
    std::string name;        // without version suffixes; empty if the id is unknown
    bool traced = false;     // under the setting `api`
    bool adds_node = false;  // to a graph
    bool asks = false;       // one of the questions that frameworks put many times for each launch
    bool has_site = false;   // it launches, waits or allocates, so it matters where the program called it
    Role role = Role::kOther;
    bool uses_graph = false;  // an executable one
    KernelArgument kernel;
  };

  // Does nothing the second time. After the first the table is constant, and any thread may read it.
  void Load(const cupti::Functions& cupti, Api api);

  const Function& Find(cupti::Domain domain, uint64_t id) const;

  // Indexed by id. Empty before Load.
  const std::vector<Function>& Of(cupti::Domain domain) const {
    return domain == cupti::Domain::kDriver ? driver_ : runtime_;
  }

  // Whether every function of the domain is traced.
  static bool TracesAll(Api api, cupti::Domain domain) {
    return api == Api::kAll || api == (domain == cupti::Domain::kDriver ? Api::kDriver : Api::kRuntime);
  }

 private:
  std::vector<Function> driver_, runtime_;
  Function unknown_;
};

}  // namespace gpuspan
