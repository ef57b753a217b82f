// The part of the CUDA driver's interface that the probe uses. test/abi.cpp holds it against cuda.h.
#pragma once

#include <cstdint>

namespace gpuspan::driver {

constexpr int kSuccess = 0;
constexpr int kNotReady = 600;
constexpr unsigned kEventWithoutTimes = 2;
constexpr uint32_t kKernelNode = 0;

enum class Attribute : uint32_t {
  kMultiprocessors = 16,
  kMemoryClock = 36,
  kMemoryBusWidth = 37,
  kL2Size = 38,
  kThreads = 39,
  kMajor = 75,
  kMinor = 76,
  kSharedMemory = 81,
  kRegisters = 82,
  kBlocks = 106,
  kReservedSharedMemory = 111,
};

struct Uuid {
  uint8_t bytes[16];
};

// What CUPTI's callbacks show of a launch. A shape is the grid, the block and the dynamic shared memory.
struct LaunchParameters {
  void* function;
  uint32_t shape[7];
};

struct LaunchExParameters {
  const uint32_t* shape;
};

// CUDA_KERNEL_NODE_PARAMS. The first version ends before `kernel`, and always has a function.
struct KernelNode {
  const void* function;
  uint32_t unread0[8];
  const void* unread1[2];
  const void* kernel;
};

// CUgraphNodeParams.
struct AnyNode {
  uint32_t type;
  uint32_t unread[3];
  KernelNode kernel;
};

// What they show of cuGraphLaunch.
struct GraphParameters {
  const void* graph;
};

struct Functions {
  int (*DriverGetVersion)(int*);
  int (*DeviceGetCount)(int*);
  int (*DeviceGet)(int*, int);
  int (*DeviceGetName)(char*, int, int);
  int (*DeviceGetAttribute)(int*, Attribute, int);
  int (*DeviceGetUuid)(Uuid*, int);
  int (*DeviceGetUuid_v2)(Uuid*, int);
  int (*CtxGetDevice)(int*);
  int (*CtxSynchronize)();
  int (*CtxPushCurrent)(void*);
  int (*CtxPopCurrent)(void**);
  int (*GraphCreate)(void**, unsigned);
  int (*GraphDestroy)(void*);
  // For counters alone. The first is null before CUDA 12.5.
  int (*CtxRecordEvent)(void*, void*);
  int (*EventCreate)(void**, unsigned);
  int (*EventQuery)(void*);
  int (*EventDestroy)(void*);
};

}  // namespace gpuspan::driver
