#include "cuda/graph_filter.h"

#include <iterator>
#include <utility>

namespace gpuspan {
namespace {

// A kernel that never ends keeps anything from being complete.
constexpr size_t kMaxHalves = 1 << 16;

}  // namespace

bool GraphFilter::Admit(const cupti::Graph& graph, uint64_t now) {
  const auto [half, is_new] = halves_.try_emplace(graph.correlation, Half{graph, now});
  return !is_new && !half->second.graph;
}

std::optional<cupti::Graph> GraphFilter::Claim(uint32_t correlation, uint64_t now) {
  return std::exchange(halves_[correlation], Half{std::nullopt, now}).graph;
}

void GraphFilter::Expire(uint64_t complete) {
  const bool crowded = halves_.size() > kMaxHalves;
  for (auto half = halves_.begin(); half != halves_.end();) {
    half = crowded || half->second.heard < complete ? halves_.erase(half) : std::next(half);
  }
}

}  // namespace gpuspan
