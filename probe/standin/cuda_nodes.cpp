// Graphs that have nodes and edges. A launch runs them on paper, each node as soon as its dependencies allow.
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <sstream>
#include <utility>
#include <vector>

#include "cuda_events.h"
#include "cuda_graphs.h"
#include "cuda_kernels.h"

namespace standin {
namespace {

using gpuspan::sampled::AttributeId;
using gpuspan::sampled::AttributeValue;
using gpuspan::sampled::EdgeData;
using gpuspan::sampled::KernelNode;
using gpuspan::sampled::NodeType;

constexpr int kInvalidValue = 1, kNotSupported = 801, kUnknownError = 999;
constexpr auto kHostNode = static_cast<NodeType>(3), kAllocationNode = static_cast<NodeType>(10);

constexpr EdgeData kProgrammaticEdge = 0x010001, kLaunchOrderEdge = 2;

struct Graph;

// As in the other two, its id comes first.
struct Node {
  uint64_t id = 0;
  size_t index = 0;
  NodeType type = NodeType::kKernel;
  char kind = 0;  // its letter
  uintptr_t kernel = 0;
  uint64_t parameter = 0;
  Graph* child = nullptr;
  bool enabled = true;
  std::map<size_t, EdgeData> dependencies;
};

struct Graph {
  uint64_t id = graphs::NewId();
  std::deque<Node> nodes;
  bool is_clone = false, is_destroyed = false;
  // When the last launch of it or of any of its clones ends. Each of the program's graphs is instantiated once.
  std::shared_ptr<uint64_t> family_busy_until = std::make_shared<uint64_t>(0);
};

struct Executable {
  Graph graph;
  uint64_t flags = 0, busy_until = 0;
  bool may_be_traced_whole = false;
};

struct Graphs {
  std::recursive_mutex mutex;
  std::deque<Graph> all;
  std::set<const void*> executables;
  uint64_t twin_launches = 0;
};
Graphs& state = *new Graphs;

Graph& Live(Graph* graph) {
  Require(!graph->is_destroyed, "a destroyed graph was used");
  return *graph;
}

void AddNode(Graph& graph, const std::string& text) {
  const std::map<char, NodeType> others = {{'m', NodeType::kMemset},
                                           {'h', kHostNode},
                                           {'a', kAllocationNode},
                                           {'i', NodeType::kConditional},
                                           {'g', NodeType::kChildGraph}};
  Node node;
  node.index = graph.nodes.size();
  node.kind = text[0] > '9' ? text[0] : '\0';
  const std::string number = text.substr(node.kind != 0 ? 1 : 0);
  if (others.count(node.kind) != 0) node.type = others.at(node.kind);
  if (node.kind == 'g') node.child = static_cast<Graph*>(MakeGraph(number));
  if (!number.empty()) node.kernel = 1000 * std::stoull(number) + (node.kind == 'c' ? kCollectiveKernel : 0);
  for (const Node& earlier : graph.nodes) {
    for (const auto& [index, data] : earlier.dependencies) node.dependencies.erase(index);
    node.dependencies[earlier.index] = node.kind == 'p' ? kProgrammaticEdge : (node.kind == 'l' ? kLaunchOrderEdge : 0);
  }
  if (node.kind == 'f') node.dependencies = graph.nodes.back().dependencies;
  node.id = graph.id << 32 | node.index;
  graph.nodes.push_back(node);
  Observe(kGraphAddNode, {}, [&](uint32_t /*correlation*/) {
    if (Tool* tool = Attached()) tool->NodeMade(node.id, 0);
    return 0;
  });
}

Graph CopyOf(const Graph& graph) {
  Graph copy = graph;
  copy.id = graphs::NewId();
  for (Node& node : copy.nodes) {
    const uint64_t original = std::exchange(node.id, copy.id << 32 | node.index);
    graphs::Clone(node.id, original);
  }
  return copy;
}

int ObserveOn(const void* graph, Function function, const std::function<int(uint32_t)>& call) {
  Work work;
  work.graph = graph;
  return Observe(function, work, call);
}

void ShowTool(const Executable& executable, uint64_t start, uint32_t correlation) {
  Tool* tool = Attached();
  if (tool == nullptr) return;
  if (tool->TracesWholeGraphs()) {
    Require(executable.may_be_traced_whole, "a graph was traced whole that was not instantiated for it");
    Work work;
    work.kind = Kind::kGraph;
    work.node = executable.graph.id;
    work.start = start;
    work.duration = executable.busy_until - start;
    work.correlation = correlation;
    tool->Queued(work);
    return;
  }
  for (const Node& node : executable.graph.nodes) {
    Work work = KernelWork(node.kernel, correlation);
    work.node = node.id;
    if (node.type == NodeType::kKernel && node.enabled) tool->Queued(work);
  }
}

// Works out one launch.
class Launch {
 public:
  Launch(const Graph& graph, uint64_t start) : end_(start), graph_(graph), start_(start) {
    for (const Node& node : graph.nodes) Visit(node);
  }

  uint64_t end() const { return end_; }
  uint64_t hash() const { return hash_; }

 private:
  struct Outcome {
    uint64_t end;
    std::set<uint64_t> hashes;  // of the program's nearest nodes, up to and including this one
  };

  const Outcome& Visit(const Node& node) {
    if (const auto known = outcomes_.find(node.index); known != outcomes_.end()) return known->second;
    Outcome outcome{start_, {}};
    uint64_t hash = node.index * 977 + (node.enabled ? node.kernel : 0);
    for (const auto& [index, data] : node.dependencies) {
      const Outcome& before = Visit(graph_.nodes[index]);
      outcome.end = std::max(outcome.end, before.end);
      outcome.hashes.insert(before.hashes.begin(), before.hashes.end());
      if (data != kProgrammaticEdge) hash += data;  // which allows an overlap, and promises none
    }
    if (IsProbeKernel(node.kernel)) {
      outcome.end += Perform(node.kernel, &node.parameter, outcome.end);
    } else {
      outcome.end += node.enabled ? node.kernel : 0;
      for (const uint64_t before : outcome.hashes) hash = (hash ^ before) * 0x100000001b3;
      outcome.hashes = {hash};
      hash_ += hash;
    }
    end_ = std::max(end_, outcome.end);
    return outcomes_[node.index] = outcome;
  }

  uint64_t end_, hash_ = 0;
  const Graph& graph_;
  const uint64_t start_;
  std::map<size_t, Outcome> outcomes_;
};

bool Has(const Graph& graph, const std::string& kinds) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                     [&](const Node& node) { return node.kind != 0 && kinds.find(node.kind) != std::string::npos; });
}

Executable& Live(const void* executable) {
  Require(state.executables.count(executable) != 0, "a destroyed executable graph was used");
  return *static_cast<Executable*>(const_cast<void*>(executable));
}

}  // namespace

void* MakeGraph(const std::string& nodes, void* into) {
  const std::scoped_lock lock(state.mutex);
  Graph& graph = into != nullptr ? *static_cast<Graph*>(into) : state.all.emplace_back();
  std::istringstream list(nodes);
  for (std::string text; std::getline(list, text, ',');) AddNode(graph, text);
  return &graph;
}

void* NodeOf(void* graph, size_t index) { return &static_cast<Graph*>(graph)->nodes.at(index); }

bool HasNodes(const void* executable) {
  const std::scoped_lock lock(state.mutex);
  return state.executables.count(executable) != 0;
}

int RunGraph(const void* handle, uintptr_t stream) {
  return ObserveOn(handle, kGraphLaunch, [&](uint32_t correlation) {
    const graphs::Launching under_way;
    while (IsBroken("queue") && UseByProbe().twins == 0) usleep(1000);
    const std::scoped_lock lock(state.mutex);
    Executable& executable = Live(handle);
    if (executable.graph.is_clone && IsBroken("cuGraphLaunch")) return kUnknownError;
    if (executable.graph.is_clone) state.twin_launches++;
    uint64_t start = 0;
    const int result = RunAt(stream, false, [&](uint64_t queued) {
      start = std::max(queued, executable.busy_until);
      Require(start >= *executable.graph.family_busy_until, "two launches of one graph overlapped");
      const Launch launch(executable.graph, start);
      AddResult(launch.hash());
      executable.busy_until = launch.end();
      *executable.graph.family_busy_until = launch.end();
      return launch.end() - queued;
    });
    if (result == 0) ShowTool(executable, start, correlation);
    return result;
  });
}

// Its memory stays, so that its handle is not given out again and a later use is found out.
void DestroyExecutable(const void* executable) {
  ObserveOn(executable, kExecDestroy, [&](uint32_t /*correlation*/) {
    const std::scoped_lock lock(state.mutex);
    if (Tool* tool = Attached(); tool != nullptr && HasNodes(executable)) tool->GraphEnding(Live(executable).graph.id);
    state.executables.erase(executable);
    return 0;
  });
}

ProbeUse UseByProbe() {
  const std::scoped_lock lock(state.mutex);
  ProbeUse use{GatesQueued(), state.twin_launches, 0, 0};
  for (const void* executable : state.executables) use.twins += Live(executable).graph.is_clone ? 1 : 0;
  for (const Graph& graph : state.all) use.clones += graph.is_clone && !graph.is_destroyed ? 1 : 0;
  return use;
}

extern "C" {

STANDIN_EXPORT int cuGraphCreate(void** graph, unsigned /*flags*/) {
  *graph = MakeGraph({});
  return 0;
}

STANDIN_EXPORT int cuGraphDestroy(Graph* graph) {
  return ObserveOn(graph, kGraphDestroy, [&](uint32_t /*correlation*/) {
    const std::scoped_lock lock(state.mutex);
    Live(graph).is_destroyed = true;
    if (Tool* tool = Attached()) tool->GraphEnding(graph->id);
    return 0;
  });
}

STANDIN_EXPORT int cuGraphClone(Graph** clone, Graph* graph) {
  const std::scoped_lock lock(state.mutex);
  if (Has(Live(graph), "ai") || IsBroken("cuGraphClone")) return kNotSupported;
  *clone = &state.all.emplace_back(CopyOf(*graph));
  (*clone)->is_clone = true;
  return 0;
}

STANDIN_EXPORT int cuGraphGetNodes(Graph* graph, Node** nodes, size_t* count) {
  for (size_t i = 0; nodes != nullptr && i < *count; i++) nodes[i] = &graph->nodes.at(i);
  *count = Live(graph).nodes.size();
  return 0;
}

STANDIN_EXPORT int cuGraphGetEdges_v2(Graph* graph, Node** from, Node** to, EdgeData* data, size_t* count) {
  *count = 0;
  for (Node& node : Live(graph).nodes) {
    for (const auto& [index, kind] : node.dependencies) {
      const size_t edge = (*count)++;
      if (from == nullptr) continue;
      from[edge] = &graph->nodes[index];
      to[edge] = &node;
      data[edge] = kind;
    }
  }
  return 0;
}

STANDIN_EXPORT int cuGraphNodeGetType(const Node* node, NodeType* type) {
  *type = node->type;
  return 0;
}

STANDIN_EXPORT int cuGraphKernelNodeGetParams_v2(const Node* node, KernelNode* parameters) {
  *parameters = {reinterpret_cast<void*>(node->kernel), {1, 1, 1, 1, 1, 1, 0}, nullptr, nullptr, nullptr, nullptr};
  return node->type == NodeType::kKernel ? 0 : kInvalidValue;
}

STANDIN_EXPORT int cuGraphKernelNodeGetAttribute(const Node* node, AttributeId id, AttributeValue* value) {
  value->flag = node->kind == (id == AttributeId::kCooperative ? 'v' : 'u') ? 1 : 0;
  return 0;
}

STANDIN_EXPORT int cuGraphChildGraphNodeGetGraph(const Node* node, Graph** child) {
  *child = node->child;
  return 0;
}

STANDIN_EXPORT int cuGraphAddKernelNode_v2(Node** added, Graph* graph, void*, size_t, const KernelNode* parameters) {
  Require(Live(graph).is_clone, "the program's own graph was changed");
  *added = &graph->nodes.emplace_back();
  (*added)->index = graph->nodes.size() - 1;
  (*added)->id = graph->id << 32 | (*added)->index;
  (*added)->kernel = reinterpret_cast<uintptr_t>(parameters->function);
  if (parameters->parameters != nullptr) (*added)->parameter = *static_cast<uint64_t*>(parameters->parameters[0]);
  return 0;
}

STANDIN_EXPORT int cuGraphAddDependencies_v2(Graph*, Node** from, Node** to, const EdgeData* data, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (!to[i]->dependencies.emplace(from[i]->index, data[i]).second) return kInvalidValue;
  }
  return 0;
}

STANDIN_EXPORT int cuGraphRemoveDependencies_v2(Graph*, Node** from, Node** to, const EdgeData* data, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const auto edge = to[i]->dependencies.extract(from[i]->index);
    if (!edge || edge.mapped() != data[i]) return kInvalidValue;
  }
  return 0;
}

STANDIN_EXPORT int cuGraphInstantiateWithFlags(Executable** executable, Graph* graph, uint64_t flags) {
  return ObserveOn(graph, kInstantiate, [&](uint32_t /*correlation*/) {
    const std::scoped_lock lock(state.mutex);
    Require(!Live(graph).is_clone || !Has(*graph, "chug"), "a twin was made of a graph that is in doubt");
    if (graph->is_clone && IsBroken("cuGraphInstantiate")) return kUnknownError;
    *executable = new Executable{CopyOf(*graph), flags, 0, Attached() != nullptr && Attached()->TracesWholeGraphs()};
    state.executables.insert(*executable);
    return 0;
  });
}

STANDIN_EXPORT int cuGraphExecGetFlags(const Executable* executable, uint64_t* flags) {
  *flags = executable->flags;
  return 0;
}

STANDIN_EXPORT int cuGraphExecUpdate_v2(Executable* executable, Graph* graph, void* /*result*/) {
  std::deque<Node>& nodes = executable->graph.nodes;
  if (Live(graph).nodes.size() != nodes.size()) return kInvalidValue;
  for (Node& node : nodes) node.kernel = graph->nodes[node.index].kernel;
  graph->family_busy_until = executable->graph.family_busy_until;
  return 0;
}

STANDIN_EXPORT int cuGraphExecKernelNodeSetParams_v2(Executable* executable, const Node* node, const KernelNode* to) {
  executable->graph.nodes.at(node->index).kernel = reinterpret_cast<uintptr_t>(to->function);
  return 0;
}

// No release of CUDA has it, so the shim cannot know it.
STANDIN_EXPORT int cuGraphExecSetLater(Executable* executable, const Node* node, const KernelNode* to) {
  return cuGraphExecKernelNodeSetParams_v2(executable, node, to);
}

STANDIN_EXPORT int cuGraphNodeSetEnabled(Executable* executable, const Node* node, unsigned enabled) {
  executable->graph.nodes.at(node->index).enabled = enabled != 0;
  return 0;
}

}  // extern "C"
}  // namespace standin
