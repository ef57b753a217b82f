#include "cuda/graph_census.h"

namespace gpuspan {

uint32_t GraphCensus::StrikeOff(void* graph) {
  uint32_t id = 0;
  if (graph == nullptr || libraries_.cupti.GetGraphId(graph, &id) != cupti::kSuccess) return 0;
  const std::scoped_lock lock(mutex_);
  // An older graph's index wraps round.
  const uint32_t index = id - first_;
  if (index < kMaxGraphs) struck_off_[index] = true;
  return id;
}

// Returns its id, or 0.
uint32_t GraphCensus::MakeOwnGraph() {
  void* graph = nullptr;
  if (libraries_.driver.GraphCreate(&graph, 0) != driver::kSuccess) return 0;
  const uint32_t id = StrikeOff(graph);
  libraries_.driver.GraphDestroy(graph);
  return id;
}

bool GraphCensus::Begin() {
  const uint32_t id = MakeOwnGraph();
  const std::scoped_lock lock(mutex_);
  struck_off_.reset();
  first_ = id + 1;
  made_ = 0;
  return id != 0;
}

bool GraphCensus::FindsLiveGraphs() {
  const uint32_t id = MakeOwnGraph();
  made_ = id >= first_ ? id - first_ : UINT32_MAX;
  return KnowsOfLiveGraphs();
}

bool GraphCensus::KnowsOfLiveGraphs() const {
  if (made_ > kMaxGraphs) return true;
  const std::scoped_lock lock(mutex_);
  for (uint32_t index = 0; index < made_; index++) {
    if (!struck_off_[index]) return true;
  }
  return false;
}

}  // namespace gpuspan
