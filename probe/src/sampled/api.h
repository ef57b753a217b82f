// What `mode: sampled` needs of the driver, beyond light/api.h. test/abi_sampled.cpp holds it against cuda.h.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "shim.h"

namespace gpuspan::sampled {

// The grid, the block and the dynamic shared memory of a launch.
using Dimensions = std::array<uint32_t, 7>;

// The upper half of a 32-bit argument's word is undefined.
inline uint32_t Low(void* word) { return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(word)); }

constexpr int kStaticSharedMemory = 1;
constexpr int kRegisters = 4;
constexpr unsigned kMappedForDevice = 2;
constexpr unsigned kEventWithoutTimes = 2;
constexpr uint64_t kUploadAtOnce = 2;
constexpr uint64_t kUseNodePriority = 8;

enum class NodeType : int { kKernel = 0, kMemcpy = 1, kMemset = 2, kChildGraph = 4, kEmpty = 5, kConditional = 13 };

enum class AttributeId : int {
  kIgnored = 0,
  kAccessPolicy = 1,
  kCooperative = 2,
  kCluster = 4,
  kClusterScheduling = 5,
  kProgrammatic = 6,
  kPriority = 8,
  kMemoryDomainMap = 9,
  kMemoryDomain = 10,
  kPreferredCluster = 11,
  kDeviceUpdatable = 13,
  kCarveout = 14,
  kPortableCluster = 17,
  kSharedMemoryMode = 18,
};

// CUlaunchAttributeValue. Each attribute that is read here is a flag in its first word.
struct alignas(8) AttributeValue {
  int flag;
  char unread[60];
};

struct Attribute {
  AttributeId id;
  AttributeValue value;
};

struct LaunchConfig {
  Dimensions dimensions;
  uintptr_t stream;
  const Attribute* attributes;
  unsigned attribute_count;
};

// CUDA_KERNEL_NODE_PARAMS. Its first version ends before `kernel`, and always has a function.
struct KernelNode {
  void* function;
  Dimensions dimensions;
  void** parameters;
  void** extra;
  void* kernel;
  void* context;
};

// CUgraphNodeParams.
struct AnyNode {
  NodeType type;
  int unread[3];
  KernelNode kernel;
};

// CUgraphEdgeData, which is 0 for an ordinary dependency.
using EdgeData = uint64_t;

// Its third byte is its type, and its first the port that it leaves from: the kernel's end, or its own signal.
constexpr bool IsProgrammatic(EdgeData edge) { return edge == 0x010000 || edge == 0x010001; }

struct Api {
  int (*FuncGetName)(const char**, void*);
  int (*FuncGetAttribute)(int*, int, void*);
  int (*KernelGetName)(const char**, void*);
  int (*KernelGetFunction)(void**, void*);
  int (*ModuleLoadData)(void**, const void*);
  int (*ModuleGetFunction)(void**, void*, const char*);
  int (*MemAlloc)(uint64_t*, size_t);
  int (*MemGetInfo)(size_t*, size_t*);
  int (*MemHostRegister)(void*, size_t, unsigned);
  int (*MemHostGetDevicePointer)(uint64_t*, void*, unsigned);
  int (*LaunchKernel)(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, uintptr_t, void**,
                      void**);
  int (*StreamWaitEvent)(uintptr_t, void*, unsigned);
  int (*EventDestroy)(void*);
  int (*GraphClone)(void**, void*);
  int (*GraphDestroy)(void*);
  int (*GraphGetNodes)(void*, void**, size_t*);
  int (*GraphGetEdges)(void*, void**, void**, EdgeData*, size_t*);
  int (*GraphNodeGetType)(void*, NodeType*);
  int (*GraphKernelNodeGetParams)(void*, KernelNode*);
  int (*GraphKernelNodeGetAttribute)(void*, AttributeId, AttributeValue*);
  int (*GraphChildGraphNodeGetGraph)(void*, void**);
  int (*GraphAddKernelNode)(void**, void*, void* const*, size_t, const KernelNode*);
  int (*GraphAddDependencies)(void*, void* const*, void* const*, const EdgeData*, size_t);
  int (*GraphRemoveDependencies)(void*, void* const*, void* const*, const EdgeData*, size_t);
  int (*GraphInstantiateWithFlags)(void**, void*, uint64_t);
  int (*GraphExecGetFlags)(void*, uint64_t*);
  int (*GraphExecDestroy)(void*);
  int (*GraphLaunch)(void*, uintptr_t);
};

// The driver's own functions, never the shim's wrappers.
extern Api api;

// Fills `api`. Returns the name of a function that the driver lacks, or null.
const char* BindApi(const gpuspan_shim& shim);

}  // namespace gpuspan::sampled
