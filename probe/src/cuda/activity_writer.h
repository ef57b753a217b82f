#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "abi/cupti.h"
#include "counters/profiled_calls.h"
#include "cuda/call_table.h"
#include "cuda/clock.h"
#include "cuda/devices.h"
#include "cuda/graph_switch.h"
#include "cuda/kernel_identities.h"
#include "cuda/origins.h"
#include "cuda/own_calls.h"
#include "cuda/shapes.h"
#include "cuda/twin_writer.h"
#include "cuda/work_tail.h"
#include "sites/site_writer.h"
#include "stream/encoder.h"
#include "stream/thread_names.h"

namespace gpuspan {

// Turns CUPTI's activity records into the stream's.
class ActivityWriter {
 public:
  ActivityWriter(Encoder& encoder, ThreadNames& threads, const CallTable& calls, Devices& devices, Shapes& shapes,
                 Origins& origins, KernelIdentities& identities, GraphSwitch& graphs, const WorkTail& tail,
                 ProfiledCalls& profiled_calls, const OwnCalls& own_calls, sites::SiteWriter& sites)
      : encoder_(encoder),
        threads_(threads),
        calls_(calls),
        devices_(devices),
        shapes_(shapes),
        origins_(origins),
        identities_(identities),
        graphs_(graphs),
        tail_(tail),
        profiled_calls_(profiled_calls),
        own_calls_(own_calls),
        sites_(sites) {}

  // Call it on the probe's thread, after the records of a batch have completed and before writing them.
  // Work whose correlation id is later than `cut` is left out.
  void BeginBatch(std::optional<uint32_t> cut);

  void Write(const cupti::Activity& record);

  // From now on it leaves the records of whole graphs to `twins`.
  void PassGraphsTo(TwinWriter& twins) { twins_ = &twins; }

 private:
  bool IsCut(uint32_t correlation) const;
  void WriteCall(cupti::Domain domain, const cupti::Call& call);
  void WriteGraph(const cupti::Graph& graph);
  void WriteKernel(cupti::Kernel kernel);
  void WriteProfiledKernel(cupti::Kernel kernel, uint32_t module, const ProfiledCalls::Entry& entry);

  template <class Copy>
  void WriteCopy(const Copy& copy);

  template <class Work>
  void DropUntimed(const Work& work);

  // Nothing if the work is left out, or dropped for having no times.
  template <class Work>
  std::optional<cupti_clock::Interval> TimeOf(const Work& work);

  // Begins a record with the fields of device work, unless that has no times.
  template <class Work>
  bool BeginWork(wire::Type type, const Work& work);

  Encoder& encoder_;
  ThreadNames& threads_;
  const CallTable& calls_;
  Devices& devices_;
  Shapes& shapes_;
  Origins& origins_;
  KernelIdentities& identities_;
  GraphSwitch& graphs_;
  const WorkTail& tail_;
  ProfiledCalls& profiled_calls_;
  const OwnCalls& own_calls_;
  sites::SiteWriter& sites_;
  TwinWriter* twins_ = nullptr;
  std::optional<uint32_t> cut_;
  // The shared memory configured for each profiled kernel, by its name, its threads and its dynamic shared memory.
  std::map<std::tuple<std::string, uint32_t, uint32_t>, uint32_t> configured_;
  std::set<std::pair<uint32_t, uint32_t>> stopped_streams_;  // by device and stream
  uint32_t own_thread_ = 0;
  uint64_t now_ = 0;
};

}  // namespace gpuspan
