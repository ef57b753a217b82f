// Verbs that use the driver's own interface, which is what the shim's wrappers see. Of these, CUPTI sees only
// cuLaunchKernel, the recording of events, and graphs that have nodes.
//   on:DEVICE (first, on each thread)    retain    release    reset (then `on` again)
//   via:runtime|per-thread|dlsym|link (how the thread finds cuLaunchKernel)    library:FILE:FUNCTION
//   stream:NAME[:blocking] (made at its first use; no name is the default stream)    stream-destroy:NAME
//   run[:COUNT[:MICROSECONDS]]    run-ex:MICROSECONDS    run-loading:MILLISECONDS    run-bad    run-fault
//   copy:BYTES (these print any error)
//   await    record    wait-for (that event)    hold    let-go    events (prints how many the stream has had)
//   graph-begin    graph-end (prints its microseconds)    graph-run[:COUNT]    graph-destroy
//   run-kind:COUNT:MICROSECONDS:collective|library|tensor|cooperative|ID (of a launch attribute)    run-grids:COUNT
//   load-code:CUBIN    unload-code    break:FUNCTION    results (prints a hash of all work)    probe-use (prints it)
//   nodes:LIST[:FLAGS] (instantiates the graph that MakeGraph gives)    nodes-update:LIST    nodes-run[:COUNT]
//   nodes-part:LIST (the next graph begins with these)    nodes-run-nested[:COUNT] (inside cudaGraphLaunch)
//   nodes-destroy    node-set:INDEX:MICROSECONDS[:FUNCTION]    node-enable:INDEX:0|1
#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <mutex>
#include <utility>

#include "cuda_events.h"
#include "cuda_kernels.h"
#include "light/api.h"
#include "play.h"

namespace play {
namespace {

using Launch = decltype(&cuLaunchKernel);

void* Symbol(const char* name) { return dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name); }

// As CUDA's runtime does: through the cuGetProcAddress that cuGetProcAddress gives.
void* Address(const char* name, uint64_t flags) {
  using Get = decltype(&cuGetProcAddress_v2);
  void* code = Symbol("cuGetProcAddress_v2");
  reinterpret_cast<Get>(code)("cuGetProcAddress", &code, 12000, 0, nullptr);
  reinterpret_cast<Get>(code)(name, &code, 13000, flags, nullptr);
  return code;
}

thread_local std::string route = "runtime";
thread_local uintptr_t stream = 0;
thread_local int device = 0;
std::atomic<void*> event{nullptr};
uint64_t graph = 0;
void *source = nullptr, *executable = nullptr;  // the graph that has nodes
void* begun = nullptr;

std::mutex streams_mutex;
std::map<std::string, uintptr_t>& streams = *new std::map<std::string, uintptr_t>;

// The runtime has looked everything up before it calls cuInit.
void* Function(const char* name) {
  static const auto& found = *[] {
    auto* all = new std::map<std::pair<std::string, bool>, void*>;
    for (const char* each : {"cuLaunchKernel", "cuLaunchKernelEx", "cuMemcpyDtoHAsync", "cuGraphLaunch",
                             "cuGraphExecDestroy", "cuStreamSynchronize", "cuStreamWaitEvent", "cuStreamBeginCapture",
                             "cuStreamDestroy", "cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxReset"}) {
      (*all)[{each, false}] = Address(each, 1);
      (*all)[{each, true}] = Address(each, 2);
    }
    cuInit(0);
    return all;
  }();
  return found.at({name, route == "per-thread"});
}

void Report(int result) {
  if (result != 0) printf("error %d\n", result);
}

template <class... Values>
void Call(const char* name, Values... values) {
  Report(reinterpret_cast<int (*)(Values...)>(Function(name))(values...));
}

void Run(uint64_t count, uintptr_t kernel, unsigned blocks, unsigned shared = 0) {
  const bool linked = route == "link";
  const auto launch =
      reinterpret_cast<Launch>(route == "dlsym" ? Symbol("cuLaunchKernel") : Function("cuLaunchKernel"));
  void* parameters[2] = {};
  for (; count > 0; count--) {
    Report(linked ? cuLaunchKernel(kernel, blocks, 1, 1, 1, 1, 1, shared, stream, parameters, parameters + 1)
                  : launch(kernel, blocks, 1, 1, 1, 1, 1, shared, stream, parameters, parameters + 1));
  }
}

void Retain() {
  Function("cuLaunchKernel");
  void* context = nullptr;
  cuDevicePrimaryCtxRetain(&context, device);
  cuCtxSetCurrent(context);
}

void UseStream(const Arguments& arguments) {
  const std::scoped_lock lock(streams_mutex);
  uintptr_t& named = streams[arguments.Text(0)];
  if (named == 0 && !arguments.Text(0).empty()) cuStreamCreate(&named, arguments.Text(1) == "blocking" ? 0 : 1);
  stream = named;
}

void DestroyStream(const Arguments& arguments) {
  const std::scoped_lock lock(streams_mutex);
  Call("cuStreamDestroy", streams.extract(arguments.Text(0)).mapped());
}

void Record(const Arguments& /*arguments*/) {
  constexpr unsigned kDisableTiming = 2;
  void* made = nullptr;
  cuEventCreate(&made, kDisableTiming);
  cuEventRecord(made, stream);
  event = made;
}

uintptr_t Explicit() { return stream == 0 && route == "per-thread" ? gpuspan::light::kPerThreadStream : stream; }

// Looks the function up only now, as a library that is loaded late would.
template <class... Values>
void CallNew(const std::string& name, Values... values) {
  Report(reinterpret_cast<int (*)(Values...)>(Address(name.c_str(), 1))(values...));
}

void RunKind(const Arguments& arguments) {
  namespace sampled = gpuspan::sampled;
  const uint64_t count = arguments.Number(0, 1);
  const uintptr_t kernel = arguments.Number(1, 1) * 1000;
  const std::string kind = arguments.Text(2);
  if (kind == "collective") return Run(count, kernel + standin::kCollectiveKernel, 1);
  if (kind == "tensor") return Run(count, kernel + standin::kTensorKernel, 1);
  if (kind == "library") return Run(count, kernel + standin::kLibraryKernel, 1);
  for (uint64_t left = count; left > 0; left--) {
    if (kind == "cooperative") {
      CallNew("cuLaunchCooperativeKernel", kernel, 1, 1, 1, 1, 1, 1, 0, stream, nullptr);
      continue;
    }
    const sampled::Attribute attribute{static_cast<sampled::AttributeId>(std::stoi(kind)), {1, {}}};
    const sampled::LaunchConfig config{{2, 3, 4, 5, 6, 7, 8}, stream, &attribute, 1};
    Call("cuLaunchKernelEx", &config, kernel, nullptr, nullptr);
  }
}

void AddKernelVerbs(Verbs& verbs) {
  verbs["run-kind"] = RunKind;
  verbs["run-grids"] = [](auto& a) {
    for (uint64_t blocks = a.Number(0, 1); blocks > 0; blocks--) Run(1, 1000, static_cast<unsigned>(blocks));
  };
  verbs["load-code"] = [](auto& a) {
    std::ifstream file(a.Text(0));
    const std::string image(std::istreambuf_iterator<char>(file), {});
    void* module = nullptr;
    CallNew("cuModuleLoadData", &module, image.c_str());
  };
  verbs["unload-code"] = [](auto&) { CallNew("cuModuleUnload", nullptr); };
  verbs["break"] = [](auto& a) { standin::Break(a.Text(0)); };
  verbs["results"] = [](auto&) { printf("results %lx\n", standin::Results()); };
  verbs["probe-use"] = [](auto&) {
    const standin::ProbeUse use = standin::UseByProbe();
    printf("gates %lu twin-launches %lu twins %lu clones %lu\n", use.gates, use.twin_launches, use.twins, use.clones);
  };
}

void AddNodeVerbs(Verbs& verbs) {
  // As PyTorch does, it destroys the graph at once.
  verbs["nodes"] = [](auto& a) {
    source = standin::MakeGraph(a.Text(0), std::exchange(begun, nullptr));
    CallNew("cuGraphInstantiateWithFlags", &executable, source, a.Number(1, 0));
    CallNew("cuGraphDestroy", source);
  };
  verbs["nodes-part"] = [](auto& a) { begun = standin::MakeGraph(a.Text(0), begun); };
  verbs["nodes-update"] = [](auto& a) {
    void* updated = standin::MakeGraph(a.Text(0));
    CallNew("cuGraphExecUpdate", executable, updated, nullptr);
    CallNew("cuGraphDestroy", updated);
  };
  verbs["nodes-run"] = [](auto& a) {
    for (uint64_t left = a.Number(0, 1); left > 0; left--) Call("cuGraphLaunch", executable, stream);
  };
  verbs["nodes-run-nested"] = [](auto& a) {
    const auto launch = [] { Call("cuGraphLaunch", executable, stream); };
    for (uint64_t left = a.Number(0, 1); left > 0; left--) standin::InRuntime(standin::kGraphLaunch, launch);
  };
  verbs["nodes-destroy"] = [](auto&) { Call("cuGraphExecDestroy", executable); };
  verbs["node-set"] = [](auto& a) {
    gpuspan::sampled::KernelNode kernel{};
    kernel.function = reinterpret_cast<void*>(a.Number(1, 1) * 1000);
    const std::string function = a.Text(2).empty() ? "cuGraphExecKernelNodeSetParams" : a.Text(2);
    CallNew(function, executable, standin::NodeOf(source, a.Number(0, 0)), &kernel);
  };
  verbs["node-enable"] = [](auto& a) {
    CallNew("cuGraphNodeSetEnabled", executable, standin::NodeOf(source, a.Number(0, 0)), a.Number(1, 0));
  };
}

}  // namespace

void AddStreamVerbs(Verbs& verbs) {
  AddKernelVerbs(verbs);
  AddNodeVerbs(verbs);
  verbs["on"] = [](auto& a) {
    device = static_cast<int>(a.Number(0, 0));
    Retain();
  };
  verbs["retain"] = [](auto&) { Retain(); };
  verbs["release"] = [](auto&) { Call("cuDevicePrimaryCtxRelease", device); };
  verbs["reset"] = [](auto&) { Call("cuDevicePrimaryCtxReset", device); };
  verbs["via"] = [](auto& a) { route = a.Text(0); };
  verbs["library"] = [](auto& a) {
    reinterpret_cast<void (*)()>(dlsym(dlopen(a.Text(0).c_str(), RTLD_LAZY), a.Text(1).c_str()))();
  };
  verbs["stream"] = UseStream;
  verbs["stream-destroy"] = DestroyStream;
  verbs["run"] = [](auto& a) { Run(a.Number(0, 1), a.Number(1, 1) * 1000, 1); };
  verbs["run-loading"] = [](auto& a) { Run(1, 1000, 1, static_cast<unsigned>(a.Number(0, 1))); };
  verbs["run-bad"] = [](auto&) { Run(1, 1000, 0); };
  verbs["run-fault"] = [](auto&) { Run(1, standin::kFaultingKernel, 1); };
  verbs["run-ex"] = [](auto& a) {
    const gpuspan::sampled::LaunchConfig config{{}, stream, nullptr, 0};
    Call("cuLaunchKernelEx", &config, a.Number(0, 1) * 1000, nullptr, nullptr);
  };
  verbs["copy"] = [](auto& a) { Call("cuMemcpyDtoHAsync", nullptr, uint64_t{0}, a.Number(0, 0), stream); };
  verbs["await"] = [](auto&) { Call("cuStreamSynchronize", stream); };
  verbs["record"] = Record;
  verbs["wait-for"] = [](auto&) { Call("cuStreamWaitEvent", stream, event.load(), 0U); };
  verbs["hold"] = [](auto&) { standin::Hold(Explicit()); };
  verbs["let-go"] = [](auto&) { standin::Release(); };
  verbs["events"] = [](auto&) { printf("events %lu\n", standin::EventsOn(Explicit())); };
  verbs["graph-begin"] = [](auto&) { Call("cuStreamBeginCapture", stream, 0); };
  verbs["graph-end"] = [](auto&) {
    cuStreamEndCapture(stream, &graph);
    printf("captured %lu\n", graph / 1000);
  };
  verbs["graph-run"] = [](auto& a) {
    for (uint64_t left = a.Number(0, 1); left > 0; left--) Call("cuGraphLaunch", &graph, stream);
  };
  verbs["graph-destroy"] = [](auto&) { Call("cuGraphExecDestroy", &graph); };
}

}  // namespace play
