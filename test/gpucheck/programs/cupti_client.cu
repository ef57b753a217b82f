// cupti_client LIBCUPTI STEP...: a program with a profiler of its own. It prints what that saw, and then launches the
// kernel `after` 10 times.
#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "spin_kernels.h"

constexpr uint32_t kMemsetActivity = 2, kKernelActivity = 10, kOwnRecordsAttribute = 11;
constexpr size_t kBufferSize = 1 << 20;

void* cupti;
void* subscriber;
std::mutex mutex;
std::set<uint8_t*> buffers;
int kernels, memsets, strangers, errors;
bool has_own_records;

template <class... Arguments>
int Try(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(cupti, name))(arguments...);
}

template <class... Arguments>
void Call(const char* name, Arguments... arguments) {
  if (const int result = Try(name, arguments...)) printf("%s: %d\n", name, result), errors++;
}

void Request(uint8_t** buffer, size_t* size, size_t* max_records) {
  const std::scoped_lock lock(mutex);
  *buffer = static_cast<uint8_t*>(calloc(1, kBufferSize));
  *size = kBufferSize;
  *max_records = 0;
  buffers.insert(*buffer);
}

void Complete(uint8_t* buffer, size_t, size_t valid) {
  const std::scoped_lock lock(mutex);
  if (buffers.erase(buffer) == 0) strangers++;
  if (has_own_records) {
    // Such a record is its kind and two times.
    const auto* words = reinterpret_cast<const uint32_t*>(buffer);
    kernels += std::count(words, words + valid / sizeof *words, kKernelActivity);
    return;
  }
  for (uint32_t* record = nullptr; valid != 0 && Try("cuptiActivityGetNextRecord", buffer, valid, &record) == 0;) {
    if (*record == kKernelActivity) kernels++;
    if (*record == kMemsetActivity) memsets++;
  }
}

void CompleteV1(void*, uint32_t, uint8_t* buffer, size_t size, size_t valid) { Complete(buffer, size, valid); }

template <class Value>
void SetAttribute(uint32_t attribute, Value value) {
  size_t size = sizeof value;
  Call("cuptiActivitySetAttribute_v2", subscriber, attribute, &size, &value);
}

void SubscribeV2(bool allows_others) {
  uint64_t parameters[5] = {sizeof parameters, 0, 0, 0, allows_others};
  Call("cuptiSubscribe_v2", &subscriber, nullptr, nullptr, &parameters[0]);
}

void BeginV2(const void* configuration) {
  Call("cuptiActivityRegisterCallbacks_v2", subscriber, Request, Complete);
  Call("cuptiActivityEnable_v2", subscriber, kKernelActivity, configuration);
}

// As PyTorch's monitor does: records of chosen fields. CUPTI writes to their description.
void BeginOwnRecords() {
  static int kind_start_and_end[] = {0, 7, 8};
  static uint64_t configuration[] = {32, 24, 3, reinterpret_cast<uint64_t>(kind_start_and_end)};
  has_own_records = true;
  SetAttribute<uint8_t>(kOwnRecordsAttribute, 1);
  BeginV2(configuration);
}

void BeginV1() {
  Call("cuptiSubscribe", &subscriber, nullptr, nullptr);
  Call("cuptiActivityRegisterCallbacks", Request, CompleteV1);
  Call("cuptiActivityEnable", kKernelActivity);
}

// Beside other threads' launches, the count of kernels differs from run to run.
void End(bool counts_kernels = true) {
  Call("cuptiActivityFlushAll", 1);
  Call("cuptiUnsubscribe", subscriber);
  const std::scoped_lock lock(mutex);
  printf("%d kernels, %d foreign buffers, %d errors\n", counts_kernels ? kernels : 0, strangers, errors);
  kernels = 0;
}

// Another thread launches a graph all the while. A long kernel before it makes one of those launches block.
// That thread's first work in the session is a few memsets, which the profiler must get too.
void BeginBesideLaunches(uint64_t blocked_for) {
  const Kernel kernel("node");
  const CUgraphExec graph = Capture(kernel.function, 10);
  CUdeviceptr memory;
  MUST(cuMemAlloc(&memory, 1));
  std::atomic<bool> begun{false};
  std::thread launcher([&] {
    MUST(cuCtxSetCurrent(context));
    Launch(kernel.function, 1, blocked_for);
    while (!begun) MUST(cuGraphLaunch(graph, stream));
    for (int i = 0; i < 5; i++) MUST(cuMemsetD8Async(memory, 0, 1, stream));
  });
  usleep(300'000);
  BeginV1();
  Call("cuptiActivityEnable", kMemsetActivity);
  begun = true;
  launcher.join();
  Synchronize();
  Call("cuptiActivityDisable", kKernelActivity);
  Call("cuptiActivityDisable", kMemsetActivity);
  Call("cuptiActivityFlushAll", 1);
  printf("%d memsets\n", memsets);
  kernels = 0;
  Call("cuptiActivityEnable", kKernelActivity);
  MUST(cuGraphLaunch(graph, stream));
}

// Made before any session. `late` is launched only by the last step, so its kernel shows how graphs are traced by then.
CUfunction node;
CUgraph source;
CUgraphNode first_node;
CUgraphExec early, late, added;
std::vector<std::thread> launchers;
std::atomic<bool> ending{false};

CUgraph CaptureSource() {
  CUgraph graph;
  MUST(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
  Launch(node, 10);
  MUST(cuStreamEndCapture(stream, &graph));
  return graph;
}

void MakeGraphs() {
  node = Kernel("node").function;
  source = CaptureSource();
  size_t count = 1;
  MUST(cuGraphGetRootNodes(source, &first_node, &count));
  MUST(cuGraphInstantiate(&early, source, 0));
  late = Capture(Kernel("late").function, 1);
}

void Replay(CUgraphExec graph, int times) {
  for (int i = 0; i < times; i++) {
    MUST(cuGraphLaunch(graph, stream));
    Synchronize();
    usleep(5000);
  }
}

void Update() {
  const CUgraph graph = CaptureSource();
  CUgraphExecUpdateResultInfo outcome;
  MUST(cuGraphExecUpdate(early, graph, &outcome));
  MUST(cuGraphDestroy(graph));
}

void ChangeNode() {
  uint64_t nanoseconds = 4000;
  void* arguments[] = {&nanoseconds};
  const CUDA_KERNEL_NODE_PARAMS parameters{node, 2, 1, 1, 1, 1, 1, 0, arguments};
  MUST(cuGraphExecKernelNodeSetParams(early, first_node, &parameters));
  MUST(cuGraphNodeSetEnabled(early, first_node, 0));
  MUST(cuGraphNodeSetEnabled(early, first_node, 1));
}

// Each has a graph and a stream of its own, and waits after every so many launches.
void StartLaunchers() {
  const CUfunction function = Kernel("beside").function;
  for (const int queued : {1, 10, 100}) {
    launchers.emplace_back([queued, graph = Capture(function, 10)] {
      MUST(cuCtxSetCurrent(context));
      CUstream own;
      MUST(cuStreamCreate(&own, CU_STREAM_NON_BLOCKING));
      while (!ending) {
        for (int i = 0; i < queued; i++) MUST(cuGraphLaunch(graph, own));
        MUST(cuStreamSynchronize(own));
        usleep(1000);
      }
    });
  }
}

void EndWithGraphs() {
  Replay(late, 5);
  ending = true;
  for (std::thread& launcher : launchers) launcher.join();
}

int main(int count, char** words) {
  cupti = dlopen(words[1], RTLD_NOW);
  const std::map<std::string, std::function<void()>> steps = {
      {"cuda", StartCuda},
      {"with-others", [] { SubscribeV2(true); }},
      {"alone", [] { SubscribeV2(false); }},
      {"begin-v2", [] { BeginV2(nullptr); }},
      {"begin-own-records", BeginOwnRecords},
      {"end-v2", [] { Call("cuptiActivityDisable_v2", subscriber, kKernelActivity, nullptr), End(); }},
      {"begin", BeginV1},
      {"begin-beside-launches", [] { BeginBesideLaunches(0); }},
      {"begin-beside-a-blocked-launch", [] { BeginBesideLaunches(2'000'000'000); }},
      {"end", [] { Synchronize(), Call("cuptiActivityDisable", kKernelActivity), End(); }},
      {"work", [] { Launch(Kernel("inside").function, 7), Synchronize(); }},
      {"end-quietly", [] { Synchronize(), Call("cuptiActivityDisable", kKernelActivity), End(false); }},
      {"graphs", MakeGraphs},
      {"replay", [] { Replay(early, 1); }},
      {"replays", [] { Replay(early, 300); }},
      {"update", Update},
      {"change-node", ChangeNode},
      {"capture", [] { added = Capture(node, 10); }},
      {"instantiate", [] { MUST(cuGraphInstantiate(&added, source, 0)); }},
      {"replay-added", [] { Replay(added, 1); }},
      {"destroy-added", [] { MUST(cuGraphExecDestroy(added)); }},
      {"launchers", StartLaunchers},
      {"last-graph", EndWithGraphs},
      {"rest", [] { sleep(1); }},
  };
  for (int i = 2; i < count; i++) steps.at(words[i])();
  sleep(1);
  Launch(Kernel("after").function, 10);
  Synchronize();
}
