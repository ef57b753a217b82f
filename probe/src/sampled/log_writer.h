// Turns the logs of `mode: sampled` into records, on the probe's thread.
#pragma once

#include <cstdint>

#include "cuda/notices.h"
#include "cuda/shapes.h"
#include "light/timings.h"
#include "sampled/kernel_writer.h"
#include "sampled/sampler.h"
#include "stream/encoder.h"

namespace gpuspan::sampled {

class LogWriter {
 public:
  LogWriter(Encoder& encoder, Sampler& sampler) : encoder_(encoder), sampler_(sampler) {}

  // Follows the timing's call. It takes the log.
  void Write(light::Timing& timing);

  // Writes what is new of what the mode cannot do.
  void WriteNotices();

  // For a new segment.
  void Repeat();

 private:
  void WriteGated(const light::Timing& timing);
  void WriteTwin(const light::Timing& timing);

  struct Stamped {
    Shape& shape;
    uint64_t start;  // on the GPU's clock
    uint64_t duration;
    uint64_t call_start;
    uint32_t correlation, weight;
    uint64_t node;
  };
  void WriteStamped(const light::Timing& timing, const Stamped& kernel);

  Encoder& encoder_;
  Sampler& sampler_;
  Shapes shapes_{encoder_, sampler_.code()};
  KernelWriter kernels_{encoder_, shapes_};
  Notices notices_;
};

}  // namespace gpuspan::sampled
