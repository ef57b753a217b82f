#include "sampled/twin.h"

#include <unordered_map>
#include <utility>
#include <vector>

#include "light/api.h"
#include "sampled/graph_contents.h"

namespace gpuspan::sampled {
namespace {

using light::kSuccess;

constexpr uint32_t kNoStamp = UINT32_MAX;
constexpr uint32_t kEmptyKernels = 4;

struct Node {
  void* handle = nullptr;
  Shape* shape = nullptr;  // only of a kernel that is timed
  std::vector<size_t> predecessors;
  size_t successors = 0;
  uint32_t before = kNoStamp, after = kNoStamp;
  bool owns_before = false;  // or else it is the stamp after its predecessor
};

struct Edges {
  std::vector<void*> from, to;
  std::vector<EdgeData> data;

  void Add(void* source, void* target, EdgeData kind = 0) {
    from.push_back(source);
    to.push_back(target);
    data.push_back(kind);
  }
};

bool HasFlag(void* node, AttributeId id) {
  AttributeValue value{};
  return api.GraphKernelNodeGetAttribute(node, id, &value) == kSuccess && value.flag != 0;
}

class Builder {
 public:
  Builder(void* graph, Stamper& stamper) : graph_(graph), stamper_(stamper) {}

  bool ReadNodes(uint32_t context, KernelTable& table);
  bool ReadEdges();
  TwinLayout Plan();
  bool Insert(const TwinLayout& layout, uint64_t memory);
  size_t nodes() const { return nodes_.size(); }

 private:
  void* AddKernel(void* function, uint64_t address);

  void* graph_;
  Stamper& stamper_;
  std::vector<Node> nodes_;
  std::unordered_map<void*, size_t> places_;
  Edges edges_;
};

bool Builder::ReadNodes(uint32_t context, KernelTable& table) {
  std::vector<void*> handles;
  if (!ListNodes(graph_, handles)) return false;
  for (void* handle : handles) {
    places_[handle] = nodes_.size();
    Node& node = nodes_.emplace_back();
    node.handle = handle;
    NodeType type{};
    if (api.GraphNodeGetType(handle, &type) != kSuccess) return false;
    if (type != NodeType::kKernel) continue;
    KernelNode kernel{};
    if (api.GraphKernelNodeGetParams(handle, &kernel) != kSuccess) return false;
    // Code on the GPU can change such a node, and would change only the program's.
    if (HasFlag(handle, AttributeId::kDeviceUpdatable)) return false;
    if (!HasFlag(handle, AttributeId::kCooperative)) node.shape = table.Add(KeyOf(kernel, context));
  }
  return true;
}

bool Builder::ReadEdges() {
  size_t count = 0;
  if (api.GraphGetEdges(graph_, nullptr, nullptr, nullptr, &count) != kSuccess) return false;
  if (count == 0) return true;
  edges_ = {std::vector<void*>(count), std::vector<void*>(count), std::vector<EdgeData>(count)};
  if (api.GraphGetEdges(graph_, edges_.from.data(), edges_.to.data(), edges_.data.data(), &count) != kSuccess) {
    return false;
  }
  for (size_t i = 0; i < count; i++) {
    const size_t source = places_.at(edges_.from[i]);
    Node& target = nodes_[places_.at(edges_.to[i])];
    nodes_[source].successors++;
    target.predecessors.push_back(source);
    // A kernel that may start early is not timed. The one before it is, as on a stream: CUDA allows the two to overlap,
    // and does not promise it. Any other special edge is left as it is.
    if (edges_.data[i] != 0) target.shape = nullptr;
    if (edges_.data[i] != 0 && !IsProgrammatic(edges_.data[i])) nodes_[source].shape = nullptr;
  }
  return true;
}

// In a chain, one stamp ends a kernel and starts the next. The empty kernels follow all the program's nodes.
TwinLayout Builder::Plan() {
  TwinLayout layout;
  for (Node& node : nodes_) {
    if (node.shape != nullptr) node.after = layout.stamps++;
  }
  if (layout.stamps == 0) return layout;
  for (Node& node : nodes_) {
    if (node.shape == nullptr) continue;
    const Node* only = node.predecessors.size() == 1 ? &nodes_[node.predecessors[0]] : nullptr;
    node.owns_before = only == nullptr || only->shape == nullptr || only->successors != 1;
    node.before = node.owns_before ? layout.stamps++ : only->after;
    layout.kernels.push_back({node.shape, node.before, node.after, IdOfNode(node.handle)});
  }
  for (uint32_t i = 0; i < kEmptyKernels; i++)
    layout.kernels.push_back({nullptr, layout.stamps + i, layout.stamps + i + 1, 0});
  layout.stamps += kEmptyKernels + 1;
  return layout;
}

void* Builder::AddKernel(void* function, uint64_t address) {
  void* parameters[] = {&address};
  const KernelNode kernel{function, {1, 1, 1, 1, 1, 1, 0}, address != 0 ? parameters : nullptr, nullptr, nullptr,
                          nullptr};
  void* node = nullptr;
  return api.GraphAddKernelNode(&node, graph_, nullptr, 0, &kernel) == kSuccess ? node : nullptr;
}

bool Builder::Insert(const TwinLayout& layout, uint64_t memory) {
  std::vector<void*> stamps;
  for (uint32_t i = 0; i < layout.stamps; i++) {
    stamps.push_back(AddKernel(stamper_.stamp_kernel(), memory + i * sizeof(uint64_t)));
    if (stamps.back() == nullptr) return false;
  }
  const auto entry = [&](const Node& node) { return node.owns_before ? stamps[node.before] : node.handle; };
  const auto exit = [&](const Node& node) { return node.shape != nullptr ? stamps[node.after] : node.handle; };

  Edges removed;
  Edges added;
  for (size_t i = 0; i < edges_.from.size(); i++) {
    const Node& source = nodes_[places_.at(edges_.from[i])];
    const Node& target = nodes_[places_.at(edges_.to[i])];
    if (exit(source) == source.handle && entry(target) == target.handle) continue;
    removed.Add(source.handle, target.handle, edges_.data[i]);
    added.Add(exit(source), entry(target));
  }
  for (const Node& node : nodes_) {
    if (entry(node) != node.handle) added.Add(entry(node), node.handle);
    if (exit(node) != node.handle) added.Add(node.handle, exit(node));
    if (node.successors == 0) added.Add(exit(node), stamps[layout.stamps - kEmptyKernels - 1]);
  }
  for (const TwinLayout::Kernel& kernel : layout.kernels) {
    if (kernel.shape != nullptr) continue;
    void* empty = AddKernel(stamper_.empty_kernel(), 0);
    if (empty == nullptr) return false;
    added.Add(stamps[kernel.before], empty);
    added.Add(empty, stamps[kernel.after]);
  }
  const auto apply = [&](auto change, const Edges& edges) {
    return edges.from.empty() ||
           change(graph_, edges.from.data(), edges.to.data(), edges.data.data(), edges.from.size()) == kSuccess;
  };
  return apply(api.GraphRemoveDependencies, removed) && apply(api.GraphAddDependencies, added);
}

}  // namespace

Twin MakeTwin(const Clone& clone, uint32_t context, KernelTable& table, Stamper& stamper) {
  Builder builder(clone.graph, stamper);
  if (!builder.ReadNodes(context, table) || !builder.ReadEdges()) return {};
  Twin twin;
  twin.layout = std::make_shared<const TwinLayout>(builder.Plan());
  twin.nodes = builder.nodes() + twin.layout->stamps + kEmptyKernels;
  twin.stamps = twin.layout->stamps != 0 ? stamper.Reserve(twin.layout->stamps) : 0;
  if (twin.stamps == 0) return {};
  if (builder.Insert(*twin.layout, twin.stamps) &&
      api.GraphInstantiateWithFlags(&twin.executable, clone.graph, clone.flags) == kSuccess) {
    return twin;
  }
  stamper.Unreserve(twin.stamps);
  return {};
}

}  // namespace gpuspan::sampled
