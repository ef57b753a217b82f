#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "abi/cupti.h"

namespace gpuspan {

// CUPTI reports whole graphs in the pauses of `mode: sampled` too, since that must stay on. Their calls are kept only
// in the windows, so this keeps the graphs that have one. Either may come first.
class GraphFilter {
 public:
  // Whether its call has come. If not, it is held.
  bool Admit(const cupti::Graph& graph, uint64_t now);

  // Returns the graph that was held for a launch, if any.
  std::optional<cupti::Graph> Claim(uint32_t correlation, uint64_t now);

  // Forgets what was heard of before a time by which all is complete.
  void Expire(uint64_t complete);

 private:
  struct Half {
    std::optional<cupti::Graph> graph;  // else it is the call
    uint64_t heard;
  };

  std::unordered_map<uint32_t, Half> halves_;
};

}  // namespace gpuspan
