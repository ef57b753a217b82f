#include "cuda/call_table.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

namespace gpuspan {
namespace {

// CUDA 13.1 has 846 ids for the driver and 550 for the runtime.
constexpr uint32_t kMaxId = 2048;

// cudaMemcpyAsync_ptsz_v7000 is cudaMemcpyAsync, and __cudaLaunchKernel is cudaLaunchKernel.
std::string_view Unversioned(std::string_view name) {
  name.remove_prefix(std::min(name.find_first_not_of('_'), name.size()));
  return name.substr(0, std::min({name.find("_v"), name.find("_ptsz"), name.find("_ptds")}));
}

bool HasAny(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto part) { return name.find(part) != std::string_view::npos; });
}

// Whether it queues work on a stream, rather than edit a graph (cuGraphAddMemcpyNode).
bool Queues(std::string_view name) { return HasAny(name, {"Launch", "Memcpy", "Memset"}) && !HasAny(name, {"Node"}); }

// Whether it can add device work to a graph: under capture, by an update, or outright, as XLA builds its graphs.
bool AddsNode(std::string_view name) {
  if (!HasAny(name, {"Graph"})) return Queues(name);
  return HasAny(name, {"GraphAddNode", "GraphAddKernelNode", "GraphAddMemcpyNode", "GraphAddMemsetNode",
                       "GraphAddChildGraphNode", "GraphExecUpdate"});
}

bool InLaunches(std::string_view name) {
  if (AddsNode(name)) return true;
  if (HasAny(name, {"Node", "Allocation", "Allocator"})) return false;
  return Queues(name) || HasAny(name, {"GraphUpload", "Synchronize", "BeginCapture", "EndCapture", "Malloc", "Alloc",
                                       "Free", "MemCreate", "MemRelease", "MemMap", "MemUnmap"});
}

// From a count of PyTorch's calls: these are over 90% of them, nested ones included.
bool Asks(std::string_view name) {
  constexpr std::string_view kQuestions[] = {"cudaGetDevice",   "cudaGetLastError",    "cudaPeekAtLastError",
                                             "cuCtxGetDevice",  "cuCtxGetCurrent",     "cuDevicePrimaryCtxGetState",
                                             "cuKernelGetName", "cuKernelGetAttribute"};
  return std::find(std::begin(kQuestions), std::end(kQuestions), name) != std::end(kQuestions);
}

// Whether it only asks, and never takes long. cudaEventQuery is no such call: a loop of those is how some programs
// wait.
bool IsQuestion(std::string_view name) {
  return Asks(name) || HasAny(name, {"IsCapturing", "GetCaptureInfo", "GetError", "GetProcAddress", "GetVersion",
                                     "GetLimit", "DeviceGetAttribute", "PointerGetAttribute"});
}

bool IsTraced(std::string_view name, Api api, cupti::Domain domain) {
  return CallTable::TracesAll(api, domain) || InLaunches(name) || (api == Api::kActions && !IsQuestion(name));
}

CallTable::Role RoleOf(std::string_view name) {
  using Role = CallTable::Role;
  if (name == "cuLaunchKernel" || name == "cuLaunchCooperativeKernel") return Role::kLaunch;
  if (name == "cuLaunchKernelEx") return Role::kLaunchEx;
  if (name == "cuGraphLaunch" || name == "cudaGraphLaunch") return Role::kGraphLaunch;
  if (HasAny(name, {"BeginCapture"})) return Role::kBeginCapture;
  if (HasAny(name, {"EndCapture"})) return Role::kEndCapture;
  return Queues(name) ? Role::kQueue : Role::kOther;
}

bool UsesGraph(std::string_view name) {
  return HasAny(name, {"GraphInstantiate", "GraphLaunch", "GraphUpload", "GraphExec", "GraphNodeSetEnabled"});
}

// test/abi_functions.cpp holds the indexes against NVIDIA's headers.
CallTable::KernelArgument KernelArgumentOf(std::string_view name, std::string_view versioned) {
  using Use = CallTable::KernelUse;
  if (versioned == "cuGraphAddNode") return {Use::kAddsNode, 4, true};
  const std::pair<std::string_view, CallTable::KernelArgument> table[] = {
      {"cuModuleLoad", {Use::kLoads}},
      {"cuModuleLoadData", {Use::kLoads}},
      {"cuModuleLoadDataEx", {Use::kLoads}},
      {"cuModuleLoadFatBinary", {Use::kLoads}},
      {"cuLibraryLoadData", {Use::kLoads}},
      {"cuLibraryLoadFromFile", {Use::kLoads}},
      {"cuModuleGetFunction", {Use::kLooksUp}},
      {"cuLibraryGetKernel", {Use::kLooksUp}},
      {"cuLibraryGetModule", {Use::kDerives}},
      {"cuKernelGetFunction", {Use::kDerives}},
      {"cuLaunchKernel", {Use::kLaunches, 0}},
      {"cuLaunchCooperativeKernel", {Use::kLaunches, 0}},
      {"cuLaunchKernelEx", {Use::kLaunches, 1}},
      {"cuGraphAddKernelNode", {Use::kAddsNode, 4}},
      {"cuGraphAddNode", {Use::kAddsNode, 5, true}},
      {"cuGraphKernelNodeSetParams", {Use::kSetsNode, 1}},
      {"cuGraphNodeSetParams", {Use::kSetsNode, 1, true}},
      {"cuGraphExecKernelNodeSetParams", {Use::kSetsInstance, 2}},
      {"cuGraphExecNodeSetParams", {Use::kSetsInstance, 2, true}},
  };
  for (const auto& [function, argument] : table) {
    if (function == name) return argument;
  }
  return {};
}

}  // namespace

void CallTable::Load(const cupti::Functions& cupti, Api api) {
  if (!driver_.empty()) return;
  for (const cupti::Domain domain : {cupti::Domain::kDriver, cupti::Domain::kRuntime}) {
    std::vector<Function>& functions = domain == cupti::Domain::kDriver ? driver_ : runtime_;
    for (uint32_t id = 1; id < kMaxId; id++) {
      const char* versioned = nullptr;
      if (cupti.GetCallbackName(domain, id, &versioned) != cupti::kSuccess || versioned == nullptr) continue;
      const std::string_view name = Unversioned(versioned);
      functions.resize(id + 1);
      functions[id] = {std::string(name), IsTraced(name, api, domain),
                       AddsNode(name),    api == Api::kActions ? IsQuestion(name) : Asks(name),
                       InLaunches(name),  RoleOf(name),
                       UsesGraph(name),   KernelArgumentOf(name, versioned)};
    }
  }
}

const CallTable::Function& CallTable::Find(cupti::Domain domain, uint64_t id) const {
  const std::vector<Function>& functions = Of(domain);
  return id < functions.size() ? functions[id] : unknown_;
}

}  // namespace gpuspan
