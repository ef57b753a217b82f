// Writes the records of kernels that were counted or stamped, on the probe's thread.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cuda/shapes.h"
#include "sampled/calibration.h"
#include "sampled/launch_log.h"
#include "stream/encoder.h"

namespace gpuspan::sampled {

// The interval or the launch of a graph that kernels ran in.
struct Work {
  uint64_t start, duration;
  uint32_t correlation;
  uint64_t device, stream;
  uint64_t graph;  // 0 for an interval
};

class KernelWriter {
 public:
  KernelWriter(Encoder& encoder, Shapes& shapes) : encoder_(encoder), shapes_(shapes) {}

  // An origin is the node of an `origin` record, or 0.
  void WriteCounts(const Work& work, const std::vector<Count>& counts, bool partial, uint64_t origin = 0);

  struct Stamped {
    Shape& shape;
    uint64_t start, duration;
    uint32_t correlation, weight;
    uint64_t node;
    bool detailed;
    uint64_t origin;
  };
  void WriteStamped(const Work& work, const Stamped& kernel);

 private:
  uint64_t IdOf(Shape& shape);

  Encoder& encoder_;
  Shapes& shapes_;
  std::string pairs_;
};

// One of the program's kernels in a launch of a twin.
struct TimedNode {
  const TwinLayout::Kernel& kernel;
  uint64_t index;  // among the twin's
  uint64_t start;  // on the GPU's clock
  uint64_t duration;
};

// Passes on the kernels that a log's twin has timed, once its empty ones have renewed the calibration.
void ReadTwin(const LaunchLog& log, Calibration& calibration, const std::function<void(const TimedNode&)>& take);

// A kernel is put midway between its stamps.
inline uint64_t StartBetween(uint64_t before, uint64_t after, uint64_t duration) {
  return before + (after - before) / 2 - duration / 2;
}

// The notice for a stamper that has failed with an error of the driver's.
std::string StamperNotice(int error);

}  // namespace gpuspan::sampled
