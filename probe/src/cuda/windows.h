#pragma once

#include <cstdint>
#include <random>

#include "cuda/tracer.h"

namespace gpuspan {

// Opens and closes the windows of `mode: sampled`. The pauses are of random length, and so is the first window's
// place, so that every phase of a periodic program is as likely to be traced as any other.
class Windows {
 public:
  Windows(Tracer& tracer, double share);

  // Returns how long the next call may wait.
  uint64_t Step();

 private:
  uint64_t PauseAfter(uint64_t window, double least, double most);

  Tracer& tracer_;
  const double odds_;  // of being in a pause
  const uint64_t length_;
  std::minstd_rand random_;
  uint64_t opened_ = 0;  // 0 in a pause
  uint64_t next_ = 0;
};

}  // namespace gpuspan
