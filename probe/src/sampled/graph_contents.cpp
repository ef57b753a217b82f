#include "sampled/graph_contents.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "light/api.h"

namespace gpuspan::sampled {
namespace {

using light::kSuccess;

constexpr int kMaxDepth = 32;

}  // namespace

uint32_t (*get_node_id)(void*, uint64_t*) = nullptr;

uint64_t IdOfNode(void* node) {
  uint64_t id = 0;
  return get_node_id != nullptr && get_node_id(node, &id) == 0 ? id : 0;
}

std::vector<Count> Tally(std::vector<Shape*> shapes) {
  std::sort(shapes.begin(), shapes.end(), std::less());
  std::vector<Count> counts;
  for (Shape* shape : shapes) {
    if (counts.empty() || counts.back().shape != shape) counts.push_back({shape, 0});
    counts.back().launches++;
  }
  return counts;
}

ShapeKey KeyOf(const KernelNode& node, uint32_t context) {
  return {node.function != nullptr ? node.function : node.kernel, node.dimensions, context};
}

bool ListNodes(void* graph, std::vector<void*>& nodes) {
  size_t count = 0;
  if (api.GraphGetNodes(graph, nullptr, &count) != kSuccess) return false;
  nodes.resize(count);
  return count == 0 || api.GraphGetNodes(graph, nodes.data(), &count) == kSuccess;
}

GraphContents GraphContents::Read(void* graph, uint32_t context, KernelTable& table) {
  GraphContents contents;
  contents.Add(graph, context, table, 0);
  std::sort(contents.kernels_.begin(), contents.kernels_.end(),
            [](const Kernel& a, const Kernel& b) { return std::less()(a.node, b.node); });
  return contents;
}

void GraphContents::Add(void* graph, uint32_t context, KernelTable& table, int depth) {
  std::vector<void*> nodes;
  if (depth == kMaxDepth || !ListNodes(graph, nodes)) {
    partial_ = true;
    return;
  }
  nodes_ += nodes.size();
  void* current = nullptr;
  light::api.CtxGetCurrent(&current);
  for (void* node : nodes) {
    NodeType type{};
    // The GPU decides how often a conditional node's body runs.
    if (api.GraphNodeGetType(node, &type) != kSuccess || type == NodeType::kConditional) {
      partial_ = true;
    } else if (type == NodeType::kKernel) {
      KernelNode kernel{};
      const bool known = api.GraphKernelNodeGetParams(node, &kernel) == kSuccess;
      Shape* shape = known ? table.Add(KeyOf(kernel, context)) : nullptr;
      kernels_.push_back({node, shape, IdOfNode(node), true});
      if (shape == nullptr) partial_ = true;
      if (shape != nullptr && shape->function->communicates) plain_ = false;
      if (kernel.context != nullptr && kernel.context != current) plain_ = false;
    } else if (type == NodeType::kChildGraph) {
      plain_ = false;
      void* child = nullptr;
      if (api.GraphChildGraphNodeGetGraph(node, &child) != kSuccess) partial_ = true;
      if (child != nullptr) Add(child, context, table, depth + 1);
    } else if (type != NodeType::kMemcpy && type != NodeType::kMemset && type != NodeType::kEmpty) {
      plain_ = false;
    }
  }
}

const std::shared_ptr<const NodeList>& GraphContents::Nodes() {
  if (enabled_ != nullptr) return enabled_;
  NodeList nodes;
  std::vector<Shape*> shapes;
  for (const Kernel& kernel : kernels_) {
    if (!kernel.enabled || kernel.shape == nullptr) continue;
    nodes.push_back({kernel.shape, kernel.id});
    shapes.push_back(kernel.shape);
  }
  counts_ = Tally(std::move(shapes));
  enabled_ = std::make_shared<const NodeList>(std::move(nodes));
  return enabled_;
}

const std::vector<Count>& GraphContents::Counts() {
  Nodes();
  return counts_;
}

GraphContents::Kernel* GraphContents::Find(void* node) {
  const auto found = std::partition_point(kernels_.begin(), kernels_.end(),
                                          [&](const Kernel& kernel) { return std::less()(kernel.node, node); });
  return !renamed_ && found != kernels_.end() && found->node == node ? &*found : nullptr;
}

void GraphContents::SetKernel(void* node, Shape* shape) {
  Kernel* kernel = Find(node);
  if (kernel == nullptr || shape == nullptr) {
    Forget();
  } else if (kernel->shape != shape) {
    kernel->shape = shape;
    enabled_ = nullptr;
  }
}

void GraphContents::SetEnabled(void* node, bool enabled) {
  if (!enabled) disabled_++;
  if (Kernel* kernel = Find(node)) {
    kernel->enabled = enabled;
    enabled_ = nullptr;
  } else if (renamed_ && disabled_ > 0) {
    lost_ = true;
    Forget();
  }
}

// The program goes on naming nodes by the graph that it instantiated, and nodes that are off stay off.
// The driver does not say how it paired the nodes of another graph with those.
void GraphContents::Update(GraphContents updated) {
  const auto same_node = [](const Kernel& a, const Kernel& b) { return a.node == b.node; };
  updated.renamed_ = renamed_ || !std::equal(kernels_.begin(), kernels_.end(), updated.kernels_.begin(),
                                             updated.kernels_.end(), same_node);
  updated.disabled_ = disabled_;
  updated.lost_ = lost_ || (updated.renamed_ && disabled_ > 0);
  for (size_t i = 0; !updated.renamed_ && i < kernels_.size(); i++) updated.kernels_[i].enabled = kernels_[i].enabled;
  *this = std::move(updated);
  if (lost_) Forget();
}

void GraphContents::Forget() {
  kernels_.clear();
  enabled_ = nullptr;
  partial_ = true;
  renamed_ = true;
}

}  // namespace gpuspan::sampled
