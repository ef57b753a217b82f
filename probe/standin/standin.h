// What the stand-in libcuda offers to `play` and to the stand-in libcupti, beside a part of the driver API.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "abi/cupti.h"

#define STANDIN_EXPORT __attribute__((visibility("default")))

namespace standin {

using gpuspan::cupti::Domain;
using gpuspan::cupti::Kind;

// A runtime function and the driver function that it calls share an id, which indexes kNames.
enum Function : uint8_t {
  kLaunchKernel = 1,
  kMemcpy,
  kMemcpyPeer,
  kMemset,
  kSynchronize,
  kMalloc,
  kGetDevice,
  kBeginCapture,
  kEndCapture,
  kInstantiate,
  kGraphLaunch,
  kGraphAddNode,
  kGraphUpdate,
  kModuleLoad,
  kGetFunction,
  kGraphDestroy,
  kExecDestroy,
  kEventRecord,
  kFunctions,
};

struct Names {
  const char* runtime;
  const char* driver;
};

// As CUPTI spells them.
inline constexpr Names kNames[kFunctions] = {
    {"INVALID", "INVALID"},
    {"cudaLaunchKernel_v7000", "cuLaunchKernel"},
    {"cudaMemcpyAsync_ptsz_v7000", "cuMemcpyHtoDAsync_v2_ptsz"},
    {"cudaMemcpyPeerAsync_v4000", "cuMemcpyPeerAsync"},
    {"cudaMemsetAsync_v3020", "cuMemsetD8Async"},
    {"cudaDeviceSynchronize_v3020", "cuCtxSynchronize_v2"},
    {"cudaMalloc_v3020", "cuMemAlloc_v2"},
    {"cudaGetDevice_v3020", "cuCtxGetDevice"},
    {"cudaStreamBeginCapture_v10000", "cuStreamBeginCapture_v2"},
    {"cudaStreamEndCapture_v10000", "cuStreamEndCapture"},
    {"cudaGraphInstantiate_v12000", "cuGraphInstantiateWithFlags"},
    {"cudaGraphLaunch_v10000", "cuGraphLaunch"},
    {"cudaGraphAddNode_v12020", "cuGraphAddNode_v2"},
    {"cudaGraphExecUpdate_v10020", "cuGraphExecUpdate_v2"},
    {"cudaLibraryLoadData_v12060", "cuModuleLoadData"},
    {"cudaLibraryGetKernel_v12060", "cuModuleGetFunction"},
    {"cudaGraphDestroy_v10000", "cuGraphDestroy"},
    {"cudaGraphExecDestroy_v10000", "cuGraphExecDestroy"},
    {"cudaEventRecord_v3020", "cuEventRecord"},
};

// Times are on the steady clock.
struct Work {
  Kind kind = Kind::kKernel;
  const char* name = nullptr;  // never freed
  void* function = nullptr;    // these two handles are given out again after an unload
  void* module = nullptr;
  const void* graph = nullptr;  // a graph's handle, like a node's, points at its id
  std::string_view cubin;
  uint64_t blocks_for = 0;  // how long the launch of a graph takes to return
  uint32_t device = 0, registers = 32, grid = 4;
  uint64_t bytes = 0, duration = 1000;
  uint64_t start = 0, node = 0;
  uint32_t correlation = 0;
  bool faults = false;       // it and all later work never finish, and calls fail from the next wait on
  bool conditional = false;  // captured into the body of a conditional node
};

struct Call {
  Domain domain;
  Function function;
  uint32_t correlation, result;
  bool nested;
  uint64_t start;
  const Work* work;
};

// What CUPTI 13.2 added for a program's own profiler. The probe uses none of it.
struct SubscriberParameters {
  size_t size;
  const void* unread[3];
  bool allows_others;
};
using RequestBufferV2 = void (*)(uint8_t** buffer, size_t* size, size_t* max_records, void* info);
using CompleteBufferV2 = void (*)(uint8_t* buffer, size_t size, size_t valid, void* info);

// How libcupti watches libcuda.
class Tool {
 public:
  virtual void Enter(const Call& call) = 0;
  virtual void Exit(const Call& call) = 0;
  virtual void Queued(const Work& work) = 0;
  virtual void ModuleLoaded(std::string_view cubin) = 0;
  virtual void GraphMade(uint64_t graph) = 0;
  virtual void GraphEnding(uint64_t graph) = 0;
  virtual void NodeMade(uint64_t node, uint64_t original) = 0;
  virtual void NodeUpdated(uint64_t node, uint64_t source) = 0;
  virtual void NodeTimesOverwritten(uint32_t correlation) = 0;
  virtual bool TracesWholeGraphs() = 0;
  virtual bool TracesNodes() = 0;

 protected:
  ~Tool() = default;
};

// What the range profiler does to a kernel's record. The libcupti that has none lacks the function.
enum class Profiled : uint8_t { kNo, kWithHelper, kWithoutTimes };
__attribute__((weak)) Profiled Profile(const Work& kernel);

// Null detaches it, after which correlation ids start again.
STANDIN_EXPORT void Attach(Tool* tool);
STANDIN_EXPORT Tool* Attached();

STANDIN_EXPORT bool HasContext();

// Whether a thread is launching a graph, between the call's callbacks.
STANDIN_EXPORT bool GraphIsLaunching();
STANDIN_EXPORT uint64_t GraphLaunches();

// The second returns once the first has been called.
STANDIN_EXPORT void NoteFinalizing();
STANDIN_EXPORT void AwaitFinalizing();

// Makes a call, which initialises CUDA if need be. It fails with `result` unless that is 0.
STANDIN_EXPORT void Invoke(Domain domain, Function function, const Work& work, uint32_t result = 0);

// Shows a tool one of the calls of the driver's own interface. `call` is given its correlation id.
int Observe(Function function, const Work& work, const std::function<int(uint32_t)>& call);

// Makes calls of that interface inside a runtime call.
STANDIN_EXPORT void InRuntime(Function function, const std::function<void()>& calls);

// Sets what cuCtxGetDevice answers on this thread.
void SetDevice(uint32_t device);

// When that device will have finished the work that it has been given.
uint64_t BusyUntil();

// An empty cubin unloads the latest module instead.
STANDIN_EXPORT void LoadModule(std::string_view cubin);

}  // namespace standin

extern "C" STANDIN_EXPORT int cuInit(unsigned flags);
