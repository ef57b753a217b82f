#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <new>
#include <vector>

#include "os/hints.h"
#include "sampled/block_ring.h"
#include "sampled/kernel_table.h"

namespace gpuspan::sampled {

// A launch between a gate and a stamp.
struct GatedLaunch {
  Shape* shape = nullptr;  // null for the empty kernel
  Block block;
  uint32_t weight = 0;  // how many launches it stands for, or 0 if its time says nothing
  uint32_t correlation = 0;
  const char* function = nullptr;
  uint64_t call_start = 0, call_end = 0;
};

// One kernel of a graph. The id is CUPTI's for its node, in the graph that the program built or in a clone of that.
struct KernelOfNode {
  Shape* shape;
  uint64_t id;
};
using NodeList = std::vector<KernelOfNode>;

// Which of a twin's stamps are around which kernel.
struct TwinLayout {
  struct Kernel {
    Shape* shape;  // null for the empty kernel
    uint32_t before, after;
    uint64_t id;  // of its node, as in KernelOfNode
  };
  std::vector<Kernel> kernels;
  uint32_t stamps = 0;
};

// The kernels of one interval, or of one launch of a graph. Logs are reused, so that their vectors seldom grow.
struct LaunchLog {
  std::vector<Count> counts;  // a shape may come more than once
  std::vector<GatedLaunch> gated;
  uint32_t context = 0;  // its id
  bool detailed = false;
  bool partial = false;  // the graph may have run kernels that are not counted

  std::shared_ptr<const NodeList> nodes;  // in place of `counts`, under `graphs: sampled`

  bool ran_twin = false;
  // If its stamps will come too.
  std::shared_ptr<const TwinLayout> twin;
  Block twin_block;
  uint32_t twin_weight = 0;

  // Returns false if memory has run out.
  bool Add(Shape& shape) noexcept {
    uint16_t& place = places_[shape.index % places_.size()];
    if (Rarely(place >= counts.size()) || Rarely(counts[place].shape != &shape)) return Append(shape, place);
    counts[place].launches++;
    return true;
  }

  // Releases its blocks too.
  void Clear() {
    for (const GatedLaunch& launch : gated) launch.block.Release();
    if (twin_block) twin_block.Release();
    counts.clear();
    gated.clear();
    nodes = nullptr;
    ran_twin = false;
    twin = nullptr;
    twin_block = {};
    detailed = false;
    partial = false;
  }

 private:
  [[gnu::noinline]] bool Append(Shape& shape, uint16_t& place) noexcept {
    try {
      place = static_cast<uint16_t>(counts.size());
      counts.push_back({&shape, 1});
      return true;
    } catch (const std::bad_alloc&) {
      return false;
    }
  }

  std::array<uint16_t, 512> places_{};  // where each shape probably is in `counts`
};

}  // namespace gpuspan::sampled
