// Chooses the launches that are timed.
#pragma once

#include <atomic>
#include <cstdint>

#include "os/hints.h"
#include "sampled/kernel_table.h"

namespace gpuspan::sampled {

// Each shape has a countdown of its own. So a rare kernel is timed too, and each timed launch has a known number of
// launches to stand for. Gaps are random, so that they cannot keep step with a program's loop.
class Schedule {
 public:
  explicit Schedule(double share);

  // Counts a launch down and returns true, unless it is the shape's turn to be timed.
  // Two threads may race here, which only moves a gap by a launch.
  static bool Skips(Shape& shape) {
    const uint32_t left = shape.countdown.load(std::memory_order_relaxed);
    if (Rarely(left <= 1)) return false;
    shape.countdown.store(left - 1, std::memory_order_relaxed);
    return true;
  }

  // Counts a launch down. Returns how many launches it stands for if it is to be timed, and otherwise 0.
  uint32_t Next(Shape& shape) { return Skips(shape) ? 0 : Restart(shape); }

  // The launches from one of a graph's twin to the next, after so many.
  uint32_t TwinGap(uint32_t earlier);

  // The fewest launches from one twin of a graph that is being updated to its next, after so many twins.
  uint32_t RenewalGap(uint32_t earlier);

  // On the probe's thread: takes a timed launch's duration into account.
  static void Observe(Shape& shape, uint64_t duration);

 private:
  uint32_t Restart(Shape& shape);
  uint32_t Draw(double mean);
  bool AffordsExtra();

  const double period_;        // launches for each that is timed
  const double graph_period_;  // the same for graphs
  const double kernel_time_;   // or nanoseconds of one shape's kernels, if that comes sooner
  const uint64_t extra_time_;  // for each launch that is timed only because its shape is new
  std::atomic<uint64_t> extras_paid_until_{0};
  std::atomic<uint64_t> draws_{0};
};

}  // namespace gpuspan::sampled
