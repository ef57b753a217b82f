#pragma once

#include <bitset>
#include <cstdint>
#include <mutex>

#include "cuda/libraries.h"

namespace gpuspan {

// Tells whether any graph that the program has made since some moment may still exist.
//
// Callbacks alone cannot, since there are none for a while each time that the subscription changes hands. But the
// driver numbers all of a process's graphs in one row from 1, the two inside each executable graph too. So a new
// graph's id says how many have been made, and each of those must be struck off. A missed callback can only make the
// answer yes.
class GraphCensus {
 public:
  explicit GraphCensus(const Libraries& libraries) : libraries_(libraries) {}

  // On any thread, for a graph that is being destroyed, or that is the probe's own and no executable one. Returns its
  // id.
  uint32_t StrikeOff(void* graph);

  // The rest is for the probe's thread. These two call the driver, while no thread may be instantiating a graph.

  // Counts from now on, and not from the process's start. Returns false if the driver fails.
  bool Begin();
  bool FindsLiveGraphs();

  // Whether FindsLiveGraphs is sure to, since some that it last found have yet to be struck off.
  bool KnowsOfLiveGraphs() const;

 private:
  // Later graphs are never struck off.
  static constexpr uint32_t kMaxGraphs = 1 << 16;

  uint32_t MakeOwnGraph();

  const Libraries& libraries_;
  uint32_t made_ = 0;  // from the first id on, at the last search

  mutable std::mutex mutex_;  // never held while calling CUPTI
  uint32_t first_ = 1;        // the lowest id that counts
  std::bitset<kMaxGraphs> struck_off_;
};

}  // namespace gpuspan
