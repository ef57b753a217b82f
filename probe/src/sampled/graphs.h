// The program's executable graphs: what each holds, and its twin.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "driver.h"
#include "light/timings.h"
#include "sampled/graph_contents.h"
#include "sampled/schedule.h"
#include "sampled/twin.h"

namespace gpuspan::sampled {

class Graphs {
 public:
  // `under_cupti` is for `graphs: sampled`.
  Graphs(light::Timings& timings, KernelTable& table, Schedule& schedule, bool under_cupti)
      : timings_(timings), table_(table), schedule_(schedule), under_cupti_(under_cupti) {}

  // Each follows a call of the program's that succeeded. The context must be the current one.
  void Instantiated(void* executable, void* graph) noexcept;
  void Updated(void* executable, void* graph) noexcept;

  // Any other change ends the twin. `apply` makes the same change to the contents.
  using Change = std::function<void(GraphContents&, void* node, uint32_t context)>;
  void Changed(void* executable, void* node, const Change& apply) noexcept;

  // Comes before the program's call, after which the handle may be given out again.
  void Destroying(void* executable) noexcept;

  // Follows a call that may have destroyed a context, and its graphs with it.
  void ForgetDestroyed();

  // Launches the graph or its twin. `timing` is null if the launch is neither counted nor timed.
  // A twin is launched only if `may_use_twin` agrees, which is asked last.
  int Launch(const gpuspan_wrapped& wrapped, void* const* arguments, uintptr_t stream, light::Timing* timing,
             const std::function<bool()>& may_use_twin);

  // On the probe's thread: makes the twins that are wanted.
  void MakeTwins();

  // Ends every twin, and every chance of one, since the graphs may have been changed unseen.
  void Distrust() { doubts_++; }

  // Held by whoever makes a twin, and by whoever takes away code or a context that a twin could be made from.
  std::recursive_mutex& making() { return making_; }

  // Whether a twin was refused for the bound on memory.
  bool short_of_room() const { return short_of_room_; }

 private:
  struct Graph {
    // Held across a launch. CUDA does not let two threads use one graph at once, and the probe's thread never takes it.
    std::mutex mutex;
    std::shared_ptr<light::Context> context;
    GraphContents contents;
    uint64_t flags = 0;
    uint32_t updates = 0;
    uint64_t launches = 0;  // since the last change

    // What a twin is made from has a mutex of its own, since a program that queues much work is nearly always in a
    // launch. It is taken after the other, and never held while calling the driver.
    std::mutex source_mutex;
    Clone clone;
    bool wants_twin = false;
    uint64_t version = 0;              // goes up with each change
    std::atomic<uint32_t> doubts{0};   // their count when it was last in step
    std::atomic<uint32_t> unloads{0};  // the table's count at the last launch

    Twin twin;
    uint32_t twin_launches = 0, gap = 1, countdown = 1;

    // An update ends the twin. llama.cpp updates its graph for each request, and a new twin each time would add 2% to a
    // short request.
    uint32_t twins = 0;              // that it has had
    uint32_t renewal_countdown = 0;  // of launches, until it may have the next
    uint32_t passed_over = 0;        // the launches that had none for that reason, for which the next timed one stands

    // The probe's thread leaves a twin here, since a launch that holds the mutex may block for any time.
    Twin made;
    uint64_t made_version = 0;
    std::atomic<bool> has_made{false};

    uint64_t last_stream = 0;  // its id, or 0 if unknown
    // Follows the twin's last launch, and is pending until the graph's own next launch is queued behind it.
    void* twin_done = nullptr;
    bool twin_is_pending = false;
  };

  std::shared_ptr<Graph> Find(void* executable);
  void KeepClone(Graph& graph, void* source);
  void Retire(Graph& graph);
  void Dispose(Clone& clone, const light::Context& context);
  void Dispose(Twin& twin, const light::Context& context);
  uint32_t TwinWeight(Graph& graph, const LaunchLog& log);
  bool LaunchTwin(Graph& graph, uintptr_t stream, uint32_t weight, LaunchLog& log);
  void Note(const std::shared_ptr<Graph>& graph, LaunchLog& log) noexcept;
  void Refresh(Graph& graph);
  void Make(Graph& graph);
  bool HasRoom(const Clone& clone) const;

  light::Timings& timings_;
  KernelTable& table_;
  Schedule& schedule_;
  const bool under_cupti_;
  std::recursive_mutex making_;  // another interposer can put one wrapper inside another
  std::atomic<size_t> cloned_nodes_{0}, twin_nodes_{0};
  std::atomic<uint32_t> doubts_{0};
  std::atomic<bool> short_of_room_{false};

  std::mutex mutex_;  // never held while calling the driver, or before a graph's
  std::unordered_map<void*, std::shared_ptr<Graph>> graphs_;
  std::vector<std::weak_ptr<Graph>> wanted_;
};

}  // namespace gpuspan::sampled
