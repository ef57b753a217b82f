// Functions, and the probe's own kernels. As in cuda_events.cpp, what would harm a real program aborts this one.
#include "cuda_kernels.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <set>

#include "cuda_events.h"
#include "os/os.h"

namespace standin {
namespace {

enum ProbeKernel : uint8_t { kGate = 11, kFinish, kStamp, kPublish, kEmpty, kEndOfProbeKernels };

constexpr int kInvalidHandle = 400, kUnknownError = 999;

// What a stamp adds to the kernel before it, and how long an empty kernel takes.
constexpr uint64_t kStampTime = 2700, kEmptyTime = 450;

struct Functions {
  std::mutex mutex;
  std::set<std::string> names, broken;
  std::set<uintptr_t> launched;
  uint32_t unloads = 0;
};
Functions& functions = *new Functions;
std::atomic<uint64_t> results{0}, gates{0};

// The gate that this thread has queued, until its stamp follows, and then until the thread's next launch.
struct PendingGate {
  uint64_t* reading = nullptr;
  const uint64_t* block = nullptr;
  uint64_t ticket = 0;
  bool is_finished = false;
};
thread_local PendingGate gate;

uint64_t* Words(uint64_t address) { return reinterpret_cast<uint64_t*>(address); }

size_t ParameterCount(uintptr_t kernel) {
  const std::map<uintptr_t, size_t> counts = {{kGate, 3}, {kFinish, 3}, {kStamp, 1}, {kPublish, 4}, {kEmpty, 0}};
  return counts.at(kernel);
}

int Name(const char** name, uintptr_t kernel) {
  const std::scoped_lock lock(functions.mutex);
  const std::string stem = kernel % 1000 == kCollectiveKernel ? "ncclDevKernel_" : "spin_";
  *name = functions.names.insert(stem + std::to_string(kernel / 1000) + "_" + std::to_string(functions.unloads))
              .first->c_str();
  if (kernel % 1000 == kTensorKernel) *name = "tensor";
  return 0;
}

int RunProbeKernel(uintptr_t kernel, uintptr_t stream, void** parameters) {
  if (IsBroken("cuLaunchKernel")) return kUnknownError;
  uint64_t values[4] = {};
  for (size_t i = 0; i < ParameterCount(kernel); i++) values[i] = *static_cast<uint64_t*>(parameters[i]);
  const bool holds = kernel == kGate || kernel == kEmpty;
  const int result = RunAt(stream, holds, [&](uint64_t start) { return Perform(kernel, values, start); });
  if (result == 0 && kernel == kGate) {
    gate = {Words(values[0]), Words(values[1]), values[2]};
    gates++;
  }
  if (kernel == kFinish) gate.is_finished = gate.block != nullptr;
  return result;
}

}  // namespace

bool IsProbeKernel(uintptr_t kernel) { return kernel >= kGate && kernel < kEndOfProbeKernels; }

Work KernelWork(uintptr_t kernel, uint32_t correlation) {
  Work work;
  work.name = "gpuspan_kernel";
  if (!IsProbeKernel(kernel)) Name(&work.name, kernel);
  work.function = const_cast<char*>(work.name);
  work.start = gpuspan::Now();
  work.duration = IsProbeKernel(kernel) ? kStampTime : kernel;
  work.correlation = correlation;
  return work;
}

uint64_t Perform(uintptr_t kernel, const uint64_t* parameters, uint64_t start) {
  if (kernel == kEmpty) return kEmptyTime;
  const uint64_t reading = start + kStampTime;
  if (kernel == kGate || kernel == kStamp) {
    *Words(parameters[0]) = reading;
    return kStampTime;
  }
  uint64_t* block = Words(parameters[1]);
  memcpy(block + 3, Words(parameters[0]), sizeof(uint64_t) * (kernel == kPublish ? parameters[3] : 1));
  if (kernel == kFinish) block[4] = reading;
  __atomic_store_n(block, parameters[2], __ATOMIC_RELEASE);
  return kStampTime;
}

int RunKernel(uintptr_t kernel, uintptr_t stream, void** parameters, bool is_slow, bool is_delicate) {
  if (gate.is_finished) {
    // A later ticket means that the block has been reused, and 0 in the first word that this is under way.
    const bool opened = __atomic_load_n(&gate.block[1], __ATOMIC_ACQUIRE) != 0;
    Require(opened || __atomic_load_n(&gate.block[0], __ATOMIC_ACQUIRE) != gate.ticket, "a gate was left shut");
    gate = {};
  }
  if (IsProbeKernel(kernel)) return RunProbeKernel(kernel, stream, parameters);
  const bool gated = gate.reading != nullptr;
  if (gated && is_slow) *gate.reading = 0;  // it has timed out
  {
    const std::scoped_lock lock(functions.mutex);
    const bool is_first = functions.launched.insert(kernel).second;
    Require(!gated || !is_first, "a kernel's first launch was gated");
  }
  Require(!gated || (!is_delicate && kernel % 1000 != kCollectiveKernel),
          "a launch that may wait for others was gated");
  const int result = Run(stream, kernel);
  if (result == 0) AddResult(kernel);
  return result;
}

void AddResult(uint64_t hash) {
  uint64_t before = results;
  while (!results.compare_exchange_weak(before, (before ^ hash) * 0x100000001b3)) {
  }
}

uint64_t Results() { return results; }
uint64_t GatesQueued() { return gates; }

void Break(const std::string& function) {
  const std::scoped_lock lock(functions.mutex);
  functions.broken.insert(function);
}

bool IsBroken(const char* function) {
  const std::scoped_lock lock(functions.mutex);
  return functions.broken.count(function) != 0;
}

extern "C" {

STANDIN_EXPORT int cuFuncGetName(const char** name, uintptr_t function) {
  return function % 1000 == kLibraryKernel ? kInvalidHandle : Name(name, function);
}

STANDIN_EXPORT int cuKernelGetName(const char** name, uintptr_t kernel) {
  return kernel % 1000 == kLibraryKernel ? Name(name, kernel) : kInvalidHandle;
}

STANDIN_EXPORT int cuKernelGetFunction(uintptr_t* function, uintptr_t kernel) {
  *function = kernel - kLibraryKernel;
  return 0;
}

STANDIN_EXPORT int cuFuncGetAttribute(int* value, int attribute, uintptr_t function) {
  *value = attribute == gpuspan::sampled::kRegisters ? 40 : 512;
  if (attribute == gpuspan::sampled::kRegisters && function % 1000 == kTensorKernel) *value = 16;
  return function % 1000 == kLibraryKernel ? kInvalidHandle : 0;
}

STANDIN_EXPORT int cuModuleLoadData(void** module, const void* image) {
  const bool is_probes = strstr(static_cast<const char*>(image), "gpuspan_gate") != nullptr;
  Require(!is_probes || !HasWork(), "the probe's kernels were loaded while the program's might run");
  if (is_probes) gate = {};  // its block went with an earlier context
  *module = &functions;
  return IsBroken("cuModuleLoadData") ? kUnknownError : 0;
}

STANDIN_EXPORT int cuModuleUnload(void* /*module*/) {
  const std::scoped_lock lock(functions.mutex);
  functions.unloads++;
  functions.launched.clear();
  return 0;
}

STANDIN_EXPORT int cuModuleGetFunction(uintptr_t* function, void* /*module*/, const char* name) {
  const std::map<std::string, uintptr_t> kernels = {{"gpuspan_gate", kGate},
                                                    {"gpuspan_finish", kFinish},
                                                    {"gpuspan_stamp", kStamp},
                                                    {"gpuspan_publish", kPublish},
                                                    {"gpuspan_empty", kEmpty}};
  *function = kernels.at(name);
  return 0;
}

STANDIN_EXPORT int cuMemAlloc_v2(void** address, size_t bytes) {
  return Observe(kMalloc, {}, [&](uint32_t /*correlation*/) {
    *address = calloc(1, bytes);
    return 0;
  });
}

STANDIN_EXPORT int cuMemGetInfo_v2(size_t* free, size_t* total) {
  *total = size_t{80} << 30;
  *free = IsBroken("memory") ? 1 << 20 : *total;
  return 0;
}

STANDIN_EXPORT int cuMemHostRegister_v2(void* /*memory*/, size_t /*bytes*/, unsigned /*flags*/) { return 0; }

STANDIN_EXPORT int cuMemHostGetDevicePointer_v2(void** address, void* memory, unsigned /*flags*/) {
  *address = memory;
  return 0;
}

}  // extern "C"
}  // namespace standin
