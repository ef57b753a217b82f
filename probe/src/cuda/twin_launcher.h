// `graphs: sampled` on the program's threads. CUPTI traces every launch of a graph whole. This notes the kernels that
// each launch runs, and now and then launches the graph's twin in its place, as `mode: sampled` does.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "cuda/graph_switch.h"
#include "cuda/notices.h"
#include "light/open_intervals.h"
#include "light/wrappers.h"
#include "sampled/graph_calls.h"

namespace gpuspan {

// One launch of a graph, which awaits CUPTI's record of it.
struct CountedLaunch {
  uint32_t correlation = 0;
  uint32_t graph = 0;  // the program's, by CUPTI's id, if a twin took its place. Otherwise 0
  uint64_t returned = 0;
  std::shared_ptr<light::Context> context;
  std::unique_ptr<sampled::LaunchLog> log;
};

// Never destroyed once it is hooked in: threads may be inside it until the process is gone.
class TwinLauncher {
 public:
  // Readies the wrappers and the driver's functions. Returns the cause and the fix if there can be no twins.
  static std::string Prepare(const Libraries& libraries, light::Wrappers& wrappers);

  // Hooks itself in. CUPTI must be loaded.
  TwinLauncher(const Libraries& libraries, light::Wrappers& wrappers, GraphSwitch& graph_switch, double share);

  // The rest is for the probe's thread.

  // Wraps new files' imports, and makes the twins that are wanted.
  void Step(Notices& notices);

  // Whether some launch has yet to be submitted. Ask before TakeSubmitted.
  bool is_launching() const { return launching_ != 0; }
  std::vector<CountedLaunch> TakeSubmitted();

  // Each launch that was taken must come back.
  void Release(CountedLaunch& launch);

 private:
  static int OnCall(const gpuspan_wrapped* wrapped, void* const* arguments);
  int OnOtherCall(const gpuspan_wrapped& wrapped, void* const* arguments, ThreadLog& log);
  void LoadStamper(const gpuspan_wrapped& wrapped, void* const* arguments, ThreadLog& log) noexcept;
  int LaunchGraph(const gpuspan_wrapped& wrapped, void* const* arguments, ThreadLog& log);
  bool Begin(light::Timing& timing, uintptr_t stream) noexcept;
  void Submit(CountedLaunch launch) noexcept;
  bool IsTracing() const;

  const Libraries& libraries_;
  light::Wrappers& wrappers_;
  GraphSwitch& switch_;
  light::Timings contexts_{true};  // none of its events is ever made
  sampled::KernelTable table_;
  sampled::Schedule schedule_;
  sampled::GraphCalls calls_{contexts_, table_, schedule_, wrappers_.shim(), /*under_cupti=*/true};

  std::atomic<bool> stopped_{false};
  std::atomic<uint32_t> destructions_{0};  // calls that may have destroyed a context
  std::atomic<int> stamper_error_{0};
  std::atomic<uint32_t> launching_{0}, unreleased_{0};

  std::mutex mutex_;
  std::vector<CountedLaunch> submitted_;
};

}  // namespace gpuspan
