// A stand-in for libcuda.so.1: GPUs that each run their work in order, on paper.
//
// The machine has STANDIN_GPUS of them (4 unless set), and CUDA_VISIBLE_DEVICES picks among them by index.
// The UUID of GPU n is sixteen bytes of 0xa0 + n. The driver supports CUDA 13.0.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <sstream>
#include <thread>
#include <vector>

#include "abi/driver.h"
#include "cuda_graphs.h"
#include "os/os.h"
#include "standin.h"

namespace standin {
namespace {

using gpuspan::Now;
using gpuspan::driver::Attribute;

constexpr int kNotInitialized = 3;
constexpr int kInvalidDevice = 101;
constexpr uint32_t kIllegalAddress = 700;
constexpr uint64_t kLaunchDelay = 2000;

std::atomic<Tool*> tool{nullptr};
std::atomic<uint32_t> last_correlation{0};
std::atomic<bool> initialised{false};
std::atomic<bool> has_context{false}, faulted{false}, failing{false};
std::atomic<int> captures{0};
std::vector<int>& visible = *new std::vector<int>;

std::mutex timeline;
std::map<uint32_t, uint64_t>& busy_until = *new std::map<uint32_t, uint64_t>;

thread_local uint32_t current_device = 0;
thread_local bool in_runtime = false;
thread_local uint32_t runtime_call = 0;  // the correlation id of InRuntime's

void Queue(Work work) {
  {
    const std::scoped_lock lock(timeline);
    work.start = std::max(Now() + kLaunchDelay, busy_until[work.device]);
    faulted = faulted || work.faults;
    if (faulted) work.duration = UINT64_MAX - work.start;
    if (!faulted) busy_until[work.device] = work.start + work.duration;
  }
  if (Tool* watching = tool) watching->Queued(work);
}

void Synchronize(uint32_t device) {
  std::unique_lock lock(timeline);
  const uint64_t until = busy_until[device];
  lock.unlock();
  while (Now() < until) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void Perform(Function function, const Work& work) {
  if (function != kGetDevice) has_context = true;
  if (function <= kMemset) (graphs::Capturing() ? graphs::Capture : Queue)(work);
  if (function == kSynchronize) Synchronize(work.device);
  if (function == kBeginCapture) captures++;
  if (function == kBeginCapture) graphs::BeginCapture();
  if (function == kEndCapture) captures--;
  if (function == kEndCapture) graphs::EndCapture();
  if (function == kGraphAddNode) graphs::Capture(work);
  if (function == kInstantiate) graphs::Instantiate();
  if (function == kGraphUpdate) graphs::Update();
  if (function == kGraphLaunch) graphs::Launch(work, Queue);
  if (function == kGraphDestroy || function == kExecDestroy) graphs::Destroy(function);
  if (function == kModuleLoad) LoadModule(work.cubin);
}

template <class Body>
void Watched(Call call, const Body& body) {
  Tool* watching = tool;
  call.start = Now();
  if (watching != nullptr) watching->Enter(call);
  body();
  if (watching != nullptr) watching->Exit(call);
}

void Initialise() {
  const char* count = getenv("STANDIN_GPUS");
  if (const char* list = getenv("CUDA_VISIBLE_DEVICES")) {
    std::istringstream indexes(list);
    for (std::string index; std::getline(indexes, index, ',');) visible.push_back(std::stoi(index));
  } else {
    for (int i = 0; i < std::stoi(count != nullptr ? count : "4"); i++) visible.push_back(i);
  }
  const char* path = getenv("CUDA_INJECTION64_PATH");
  void* injected = path != nullptr ? dlopen(path, RTLD_NOW) : nullptr;
  if (void* entry = injected != nullptr ? dlsym(injected, "InitializeInjection") : nullptr) {
    reinterpret_cast<int (*)()>(entry)();
  }
  initialised = true;
}

// Through what dlsym gives, which may be a wrapper of the shim's.
void EnterGraphLaunch(const std::function<void()>& launch) {
  static void* const entry = dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), "cuGraphLaunch_ptds");
  reinterpret_cast<int (*)(const std::function<void()>*, void*)>(entry)(&launch, nullptr);
}

int Check(int device) {
  if (!initialised) return kNotInitialized;
  return device >= 0 && static_cast<size_t>(device) < visible.size() ? 0 : kInvalidDevice;
}

}  // namespace

void Attach(Tool* watching) {
  if (tool.exchange(watching) == nullptr || watching != nullptr) return;
  last_correlation = 0;
  graphs::ToolLeft();
}

Tool* Attached() { return tool; }
bool HasContext() { return has_context; }

void Invoke(Domain domain, Function function, const Work& work, uint32_t result) {
  cuInit(0);
  current_device = work.device;
  in_runtime = domain == Domain::kRuntime;
  if (faulted && function == kSynchronize && !failing.exchange(true)) Synchronize(work.device);
  if (failing) result = kIllegalAddress;
  Work queued = work;
  queued.correlation = ++last_correlation;
  queued.graph = graphs::Handle();
  const bool nested = domain == Domain::kRuntime;
  const std::function<void()> past_entry = [&] {
    Watched({Domain::kDriver, function, queued.correlation, result, nested, 0, &queued}, [&] {
      if (result == 0) Perform(function, queued);
    });
  };
  const auto in_driver = [&] { function == kGraphLaunch ? EnterGraphLaunch(past_entry) : past_entry(); };
  if (nested) {
    Watched({Domain::kRuntime, function, queued.correlation, result, false, 0, &queued}, in_driver);
  } else {
    in_driver();
  }
}

int Observe(Function function, const Work& work, const std::function<int(uint32_t)>& call) {
  Tool* watching = tool;
  if (watching == nullptr) return call(0);
  const bool nested = runtime_call != 0;
  Call seen{Domain::kDriver, function, nested ? runtime_call : ++last_correlation, 0, nested, Now(), &work};
  watching->Enter(seen);
  seen.result = static_cast<uint32_t>(call(seen.correlation));
  watching->Exit(seen);
  return static_cast<int>(seen.result);
}

void InRuntime(Function function, const std::function<void()>& calls) {
  const Work work;
  runtime_call = ++last_correlation;
  Watched({Domain::kRuntime, function, runtime_call, 0, false, 0, &work}, calls);
  runtime_call = 0;
}

void SetDevice(uint32_t device) { current_device = device; }

uint64_t BusyUntil() {
  const std::scoped_lock lock(timeline);
  return busy_until[current_device];
}

void LoadModule(std::string_view cubin) {
  cuInit(0);
  if (Tool* watching = tool) watching->ModuleLoaded(cubin);
}

extern "C" {

STANDIN_EXPORT int cuGraphLaunch_ptds(const std::function<void()>* launch, void* /*stream*/) {
  (*launch)();
  return 0;
}

STANDIN_EXPORT int cuDriverGetVersion(int* version) {
  *version = 13000;
  return 0;
}

STANDIN_EXPORT int cuDeviceGetCount(int* count) {
  if (!initialised) return kNotInitialized;
  *count = static_cast<int>(visible.size());
  Invoke(Domain::kDriver, kGetDevice, {});
  return 0;
}

STANDIN_EXPORT int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return Check(ordinal);
}

STANDIN_EXPORT int cuDeviceGetName(char* name, int size, int device) {
  snprintf(name, static_cast<size_t>(size), "Stand-in H100");
  return Check(device);
}

STANDIN_EXPORT int cuDeviceGetAttribute(int* value, Attribute attribute, int device) {
  const std::map<Attribute, int> h100 = {
      {Attribute::kMajor, 9},
      {Attribute::kMinor, 0},
      {Attribute::kMultiprocessors, 132},
      {Attribute::kMemoryClock, 2619000},
      {Attribute::kMemoryBusWidth, 5120},
      {Attribute::kL2Size, 50 << 20},
      {Attribute::kThreads, 2048},
      {Attribute::kBlocks, 32},
      {Attribute::kRegisters, 65536},
      {Attribute::kSharedMemory, 233472},
      {Attribute::kReservedSharedMemory, 1024},
  };
  *value = h100.at(attribute);
  return Check(device);
}

STANDIN_EXPORT int cuDeviceGetUuid(gpuspan::driver::Uuid* uuid, int device) {
  if (Check(device) == 0) memset(uuid, 0xa0 + visible[static_cast<size_t>(device)], sizeof *uuid);
  return Check(device);
}

STANDIN_EXPORT int cuDeviceGetUuid_v2(gpuspan::driver::Uuid* uuid, int device) { return cuDeviceGetUuid(uuid, device); }

STANDIN_EXPORT int cuCtxGetDevice(int* device) {
  *device = static_cast<int>(current_device);
  return 0;
}

// For a tool's callbacks. It is recorded unless it is inside a runtime call, and it ruins a capture.
STANDIN_EXPORT int cuCtxSynchronize() {
  if (captures > 0) abort();
  Work wait;
  wait.device = current_device;
  in_runtime ? Synchronize(current_device) : Invoke(Domain::kDriver, kSynchronize, wait);
  return 0;
}

STANDIN_EXPORT int cuCtxPushCurrent_v2(void* /*context*/) { return 0; }
STANDIN_EXPORT int cuCtxPopCurrent_v2(void** /*context*/) { return 0; }

}  // extern "C"
}  // namespace standin

int cuInit(unsigned /*flags*/) {
  static std::once_flag once;
  std::call_once(once, standin::Initialise);
  return 0;
}
