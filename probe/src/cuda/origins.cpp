#include "cuda/origins.h"

#include <algorithm>
#include <utility>

#include "events/event_writer.h"

namespace gpuspan {
namespace {

constexpr size_t kMaxDepth = 16;
constexpr size_t kMaxUpdates = 32;  // of one node
constexpr size_t kUpdatesCost = 80 + 24 * kMaxUpdates;
constexpr size_t kMaxStackBytes = 4 << 20;
constexpr size_t kMaxGraphBytes = 24 << 20;
constexpr size_t kMaxNodes = 1 << 18;  // of one graph
constexpr uint64_t kMadeUpGraph = UINT32_MAX;

// A node's id is its graph's id, then 32 bits of its index in that graph.
uint32_t GraphOf(uint64_t node) { return static_cast<uint32_t>(node >> 32); }
uint32_t IndexOf(uint64_t node) { return static_cast<uint32_t>(node); }

}  // namespace

void Origins::Note(const Event& event) {
  const auto [call, original, is_update] = event.values;
  if (is_update != 0) {
    const Node source = Find(original);
    NoteUpdate(event.id, {static_cast<uint32_t>(call), source.origin, source.function});
  } else if (original != 0) {
    Put(event.id, Find(original));
    NoteCopy(event.id);
  } else {
    Put(event.id, {Current(event.thread, static_cast<uint32_t>(call)), segment_, {}});
    copies_.clear();
  }
  if (graph_bytes_ > kMaxGraphBytes) Evict();
}

Origins::Origin Origins::Current(uint32_t thread, uint32_t correlation) {
  Stack stack;
  auto& ranges = stack.ranges;
  // Sites are many, and must not crowd the ranges out.
  if (stack_bytes_ < kMaxStackBytes / 2) stack.site = sites_.OfCall(correlation);
  bool fits = true;
  open_events_.Around(thread, [&](const Event& event, std::string_view name) {
    const wire::Origin form = Normalise(event, name);
    auto known = names_.find(name);
    if (known == names_.end() && stack_bytes_ < kMaxStackBytes) {
      known = names_.emplace(name).first;
      stack_bytes_ += 80 + name.size();
    }
    fits = fits && known != names_.end();
    if (fits) ranges.emplace_back(&*known, form);
  });
  if (ranges.size() > kMaxDepth) ranges.erase(ranges.begin(), ranges.end() - kMaxDepth);
  return fits ? Intern(std::move(stack)) : 0;
}

Origins::Origin Origins::Intern(Stack stack) {
  if (const auto known = origins_.find(stack); known != origins_.end()) return known->second;
  if (stack_bytes_ >= kMaxStackBytes) return 0;
  stack_bytes_ += 112 + stack.ranges.capacity() * sizeof stack.ranges[0];
  const auto added = origins_.emplace(std::move(stack), static_cast<Origin>(stacks_.size())).first;
  stacks_.push_back(&added->first);
  return added->second;
}

Origins::Graph* Origins::FindGraph(uint64_t node) {
  const auto found = graphs_.find(GraphOf(node));
  if (found == graphs_.end()) return nullptr;
  found->second.used = ++uses_;
  return &found->second;
}

Origins::Node Origins::Find(uint64_t node) {
  const Graph* graph = FindGraph(node);
  return graph != nullptr && IndexOf(node) < graph->nodes.size() ? graph->nodes[IndexOf(node)] : Node{};
}

void Origins::Put(uint64_t id, Node node) {
  if (IndexOf(id) >= kMaxNodes) return;
  if (graphs_.try_emplace(GraphOf(id)).second) graph_bytes_ += sizeof(Graph);
  Graph& graph = *FindGraph(id);
  Grow(graph, IndexOf(id) + 1);
  graph.nodes[IndexOf(id)] = node;
}

void Origins::Grow(Graph& graph, size_t nodes) {
  graph_bytes_ -= graph.nodes.capacity() * sizeof(Node);
  graph.nodes.resize(std::max(nodes, graph.nodes.size()));
  graph_bytes_ += graph.nodes.capacity() * sizeof(Node);
}

// If the node holds a child graph, the child's nodes were copied just before it, into graphs of later ids.
void Origins::NoteCopy(uint64_t id) {
  if (Graph* graph = FindGraph(id)) {
    for (auto copy = copies_.rbegin(); copy != copies_.rend() && GraphOf(*copy) > GraphOf(id); ++copy) {
      graph->inner.push_back(*copy);
      graph_bytes_ += sizeof id;
    }
  }
  if (copies_.size() == kMaxNodes) copies_.clear();
  copies_.push_back(id);
}

// Child graphs' nodes run under ids that no callback names: after the graph's own, in order of their former ids.
// CUPTI adds nodes of its own to a graph that it can trace whole, and they are then not known.
void Origins::Flatten(Graph& graph) {
  if (graph.named != 0) return;
  graph.named = graph.nodes.size();
  std::sort(graph.inner.begin(), graph.inner.end());
  if (!shifted_) {
    Grow(graph, graph.named + graph.inner.size());
    std::transform(graph.inner.begin(), graph.inner.end(), graph.nodes.end() - static_cast<long>(graph.inner.size()),
                   [this](uint64_t id) { return Find(id); });
  }
  graph_bytes_ -= graph.inner.size() * sizeof(uint64_t);
  graph.inner = std::vector<uint64_t>();
}

void Origins::NoteUpdate(uint64_t id, Update update) {
  copies_.clear();
  Graph* graph = FindGraph(id);
  if (graph == nullptr) return;
  Flatten(*graph);
  // The callbacks need not name its child graphs' nodes, which the update changes too.
  if (graph->updated_by != update.correlation) {
    graph->updated_by = update.correlation;
    for (size_t index = graph->named; index < graph->nodes.size(); index++) {
      Append(*graph, static_cast<uint32_t>(index), {update.correlation, 0, {}});
    }
  }
  if (IndexOf(id) < graph->nodes.size()) Append(*graph, IndexOf(id), update);
}

// Launches from before an update are still to be reported, so a node keeps its latest few origins.
void Origins::Append(Graph& graph, uint32_t index, Update update) {
  const auto [entry, is_new] = graph.updates.try_emplace(index);
  std::vector<Update>& updates = entry->second;
  if (is_new) {
    graph_bytes_ += kUpdatesCost;
    updates.push_back({0, graph.nodes[index].origin, graph.nodes[index].function});
  }
  if (updates.back().origin == update.origin && updates.back().function == update.function) return;
  if (updates.size() == kMaxUpdates) {
    updates.erase(updates.begin());
    updates.front() = {};
  }
  updates.push_back(update);
}

Origins::Update Origins::InForce(const std::vector<Update>& updates, uint32_t correlation) {
  // The body of a conditional node has no correlation id to tell its launch by.
  if (correlation == 0 && updates.size() > 1) return {};
  return *std::find_if(updates.rbegin(), updates.rend() - 1, [&](const Update& update) {
    return static_cast<int32_t>(correlation - update.correlation) > 0;
  });
}

void Origins::NoteFunction(uint64_t id, Function function, uint32_t correlation) {
  Graph* graph = FindGraph(id);
  if (graph == nullptr || IndexOf(id) >= graph->nodes.size()) return;
  Node& node = graph->nodes[IndexOf(id)];
  if (correlation == 0) {
    node.function = function;
    return;
  }
  const auto entry = graph->updates.find(IndexOf(id));
  const bool is_updated = entry != graph->updates.end();
  if (!is_updated && node.function == function) return;
  Append(*graph, IndexOf(id), {correlation, is_updated ? entry->second.back().origin : node.origin, function});
  if (graph_bytes_ > kMaxGraphBytes) Evict();
}

Function Origins::FunctionOf(uint64_t id, uint32_t correlation) {
  Graph* graph = FindGraph(id);
  if (graph == nullptr) return {};
  Flatten(*graph);
  const auto entry = graph->updates.find(IndexOf(id));
  return entry != graph->updates.end() ? InForce(entry->second, correlation).function : Find(id).function;
}

void Origins::Restate(uint64_t id, uint32_t correlation) {
  Graph* graph = id != 0 ? FindGraph(id) : nullptr;
  if (graph == nullptr || IndexOf(id) >= kMaxNodes) return;
  Flatten(*graph);
  Grow(*graph, IndexOf(id) + 1);
  Node& node = graph->nodes[IndexOf(id)];
  if (const auto entry = graph->updates.find(IndexOf(id)); entry != graph->updates.end()) {
    const Origin origin = InForce(entry->second, correlation).origin;
    if (origin != node.origin) node = {origin, 0, node.function};
  }
  if (node.told_in == segment_) return;
  node.told_in = segment_;
  Write(id, node.origin);
}

Origins::Origin Origins::RangesOf(uint64_t id) { return Intern({stacks_[Find(id).origin]->ranges, {}}); }

uint64_t Origins::Name(Origin origin) {
  if (origin == 0) return 0;
  const uint64_t id = kMadeUpGraph << 32 | origin;
  if (std::exchange(named_in_[origin], segment_) != segment_) Write(id, origin);
  return id;
}

void Origins::Write(uint64_t id, Origin origin) {
  const Stack& stack = *stacks_[origin];
  const uint64_t site = sites_.Define(stack.site);
  encoder_.Begin(wire::Type::kOrigin).Unsigned(id).Unsigned(stack.ranges.size());
  for (const auto& [name, form] : stack.ranges) {
    encoder_.Text(*name, Names::kRanges).Unsigned(static_cast<uint64_t>(form));
  }
  if (site != 0) encoder_.Unsigned(site);
  encoder_.End();
}

void Origins::ForgetGraphs() {
  graphs_.clear();
  copies_.clear();
  graph_bytes_ = 0;
}

// Forgets the half of the graphs that were used longest ago.
void Origins::Evict() {
  std::vector<std::pair<uint64_t, uint32_t>> by_use;
  by_use.reserve(graphs_.size());
  for (const auto& [id, graph] : graphs_) by_use.emplace_back(graph.used, id);
  std::sort(by_use.begin(), by_use.end());
  by_use.resize((by_use.size() + 1) / 2);
  for (const auto& [used, id] : by_use) {
    const Graph& graph = graphs_[id];
    graph_bytes_ -= sizeof graph + graph.nodes.capacity() * sizeof(Node) + graph.inner.size() * sizeof(uint64_t) +
                    graph.updates.size() * kUpdatesCost;
    graphs_.erase(id);
  }
}

}  // namespace gpuspan
