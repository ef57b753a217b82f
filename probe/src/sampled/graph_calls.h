// Takes the program's calls that concern executable graphs from the shim's wrappers, and keeps Graphs in step.
#pragma once

#include <atomic>
#include <cstdint>

#include "cuda/notices.h"
#include "driver.h"
#include "sampled/graphs.h"

namespace gpuspan::sampled {

class GraphCalls {
 public:
  GraphCalls(light::Timings& timings, KernelTable& table, Schedule& schedule, const gpuspan_shim_driver& wrappers,
             bool under_cupti = false)
      : table_(table), wrappers_(wrappers), graphs_(timings, table, schedule, under_cupti) {}

  // Comes before and after any call that is no launch. The second is only for one that has succeeded.
  void Before(const gpuspan_wrapped& wrapped, void* const* arguments);
  void After(const gpuspan_wrapped& wrapped, void* const* arguments);

  // Makes a call that unloads code.
  int Unload(const gpuspan_wrapped& wrapped, void* const* arguments);

  // Whether every way to change a graph has a wrapper. A twin would lack a change that was made in another way.
  bool SeesChanges() const;

  // All files up to this count of loads have had their imports wrapped. So many of those can change a graph.
  // This and AddNotices are for the probe's thread.
  void NoteWrapped(uint64_t loads, size_t graph_changers);

  // Says why graphs have no twins.
  void AddNotices(Notices& notices) const;

  Graphs& graphs() { return graphs_; }

 private:
  bool MayMissChanges() const;

  KernelTable& table_;
  const gpuspan_shim_driver& wrappers_;
  Graphs graphs_;
  std::atomic<uint64_t> wrapped_loads_{0};
  size_t graph_changers_ = 0;
};

}  // namespace gpuspan::sampled
