// `mode: sampled` on the application's threads: it counts every kernel, and times some.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "code/code_table.h"
#include "driver.h"
#include "light/timings.h"
#include "os/hints.h"
#include "sampled/detail.h"
#include "sampled/graph_calls.h"
#include "sampled/kernel_table.h"
#include "sampled/launch_log.h"
#include "sampled/schedule.h"

namespace gpuspan::sampled {

// Never destroyed, like the timer that it belongs to.
class Sampler {
 public:
  Sampler(light::Timings& timings, const gpuspan_shim& shim, const gpuspan_shim_driver& wrappers, double share);

  // Gives a new interval or graph launch its log, before its first launch.
  void Begin(light::Timing& timing) noexcept;

  // The usual launch is of a known shape, and is not timed. This gives its shape, and null for any other launch.
  // The caller then makes the launch, and calls Count if it succeeds. Both are part of light/launch_path.h.
  Shape* FindUntimed(const gpuspan_wrapped& wrapped, void* const* arguments, const LaunchLog& log) {
    if (Rarely(log.detailed)) return nullptr;
    Shape* shape = table_.Find(KeyOfLaunch(wrapped, arguments, log.context));
    return shape != nullptr && Schedule::Skips(*shape) ? shape : nullptr;
  }
  void Count(LaunchLog& log, Shape& shape) {
    if (Rarely(!log.Add(shape))) timings_.CountDrop(wire::Drop::kOverLimit);
  }

  // Each makes the program's launch. `timing` is that of the interval or graph, or null if it has none.
  int LaunchKernel(const gpuspan_wrapped& wrapped, void* const* arguments, uintptr_t stream, light::Timing& timing);
  int LaunchGraph(const gpuspan_wrapped& wrapped, void* const* arguments, uintptr_t stream, light::Timing* timing);

  // Makes any call that loads or unloads code, or that makes, changes or destroys an executable graph.
  int OnOtherCall(const gpuspan_wrapped& wrapped, void* const* arguments);

  // The rest is for the probe's thread, but for detail() and graphs().

  // Takes a log back.
  void Recycle(std::unique_ptr<LaunchLog> log);

  bool has_yielded() const { return has_yielded_; }
  bool launches_block() const { return launches_block_; }
  Detail& detail() { return detail_; }
  GraphCalls& graph_calls() { return graph_calls_; }
  Graphs& graphs() { return graph_calls_.graphs(); }
  CodeTable& code() { return code_; }

 private:
  struct Launch {
    const gpuspan_wrapped& wrapped;
    void* const* arguments;
    uintptr_t stream;
    light::Timing& timing;
  };

  int LaunchTimed(const Launch& launch, Shape& shape, uint32_t weight);
  bool MayTime(const Launch& launch, const Shape& shape);
  bool YieldsToProfiler();
  static void Calibrate(Stamper& stamper, uintptr_t stream, LaunchLog& log);

  KernelTable table_;
  Schedule schedule_;
  light::Timings& timings_;
  const gpuspan_shim& shim_;
  const bool launches_block_, is_under_nsight_;
  GraphCalls graph_calls_;
  Detail detail_;
  CodeTable code_;
  std::atomic<uint32_t> last_module_{0};
  std::atomic<bool> has_yielded_{false};

  std::mutex mutex_;
  std::vector<std::unique_ptr<LaunchLog>> spare_logs_;
};

}  // namespace gpuspan::sampled
