// `graphs: sampled` on the probe's thread: writes each of CUPTI's records of a graph with the kernels that it ran.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

#include "cuda/origins.h"
#include "cuda/shapes.h"
#include "cuda/twin_launcher.h"
#include "os/os.h"
#include "sampled/kernel_writer.h"

namespace gpuspan {

class TwinWriter {
 public:
  TwinWriter(Encoder& encoder, Shapes& shapes, Origins& origins, TwinLauncher& launcher)
      : encoder_(encoder), origins_(origins), launcher_(launcher), kernels_(encoder, shapes) {}

  // Takes a record of CUPTI's, which WriteReady writes.
  void Add(const sampled::Work& graph) { waiting_.push_back({graph, Now(), settled_}); }

  // A record can come before its launch has returned, or before its twin's stamps. It then waits, unless this is final.
  void WriteReady(bool final);

  // Takes the time up to which CUPTI's records are complete, and returns that up to which the written ones are.
  uint64_t Settle(uint64_t complete);

 private:
  struct Waiting {
    sampled::Work graph;
    uint64_t since;
    uint64_t settled;  // what was complete without it
  };

  // A graph's kernels, by the ranges in which they were captured.
  struct Groups {
    std::weak_ptr<const sampled::NodeList> of;
    std::vector<std::pair<Origins::Origin, std::vector<sampled::Count>>> counts;
  };

  void Write(sampled::Work graph, const CountedLaunch* launch);
  const Groups& GroupsOf(const std::shared_ptr<const sampled::NodeList>& nodes);
  void WriteTwin(const sampled::Work& graph, const CountedLaunch& launch);

  Encoder& encoder_;
  Origins& origins_;
  TwinLauncher& launcher_;
  sampled::KernelWriter kernels_;
  std::unordered_map<uint32_t, CountedLaunch> launches_;  // by correlation id
  std::vector<Waiting> waiting_;
  std::unordered_map<const sampled::NodeList*, Groups> groups_;
  uint64_t settled_ = 0;
};

}  // namespace gpuspan
