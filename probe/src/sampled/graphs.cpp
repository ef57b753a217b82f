#include "sampled/graphs.h"

#include <algorithm>
#include <new>
#include <utility>

#include "light/api.h"
#include "os/os.h"

namespace gpuspan::sampled {
namespace {

using light::kSuccess;

constexpr size_t kMaxGraphs = 1 << 16;

// A graph gets a twin after so many launches with no change.
constexpr uint64_t kOften = 8;

// A graph that is updated all the time is not cloned each time.
constexpr uint32_t kFreeUpdates = 2;

// Clones take host memory, and twins the GPU's too.
constexpr size_t kMaxClonedNodes = 1 << 17;
constexpr size_t kMaxTwinNodes = 1 << 15;
constexpr size_t kMinFreeBytes = 512 << 20;

// The probe's thread has records to send too.
constexpr uint64_t kMakingTime = 25 * kMillisecond;

uint32_t IdOf(const light::Context& context) { return static_cast<uint32_t>(context.id); }

bool WasTimed(const std::vector<Count>& counts) {
  return std::all_of(counts.begin(), counts.end(), [](const Count& count) { return count.shape->twinned.load(); });
}

}  // namespace

std::shared_ptr<Graphs::Graph> Graphs::Find(void* executable) {
  const std::scoped_lock lock(mutex_);
  const auto found = graphs_.find(executable);
  return found != graphs_.end() ? found->second : nullptr;
}

void Graphs::Instantiated(void* executable, void* graph) noexcept {
  Destroying(executable);  // in case its context took an earlier graph of this handle with it
  try {
    auto made = std::make_shared<Graph>();
    made->context = timings_.CurrentContext();
    if (made->context == nullptr) return;
    const std::scoped_lock graph_lock(made->mutex);
    made->doubts = doubts_.load();
    made->contents = GraphContents::Read(graph, IdOf(*made->context), table_);
    if (api.GraphExecGetFlags(executable, &made->flags) != kSuccess) made->flags = UINT64_MAX;
    made->flags &= ~kUploadAtOnce;
    {
      const std::scoped_lock lock(mutex_);
      if (graphs_.size() == kMaxGraphs) return;
      graphs_[executable] = made;
    }
    KeepClone(*made, graph);
  } catch (const std::bad_alloc&) {
    return;  // its launches are marked as partial
  }
}

// The program may destroy its graph as soon as this returns, so the clone cannot wait until a twin is wanted.
void Graphs::KeepClone(Graph& graph, void* source) {
  // The GPU itself may launch or change a graph with other flags. Freeing on launch concerns only memory nodes.
  constexpr uint64_t kFreeOnLaunch = 1;
  const bool has_plain_flags = (graph.flags & ~(kUseNodePriority | kFreeOnLaunch)) == 0;
  if (!graph.contents.plain() || graph.contents.HasDisabled() || !has_plain_flags) return;
  const size_t nodes = graph.contents.nodes();
  if (cloned_nodes_ + nodes > kMaxClonedNodes) {
    short_of_room_ = true;
    return;
  }
  void* clone = nullptr;
  if (api.GraphClone(&clone, source) != kSuccess) return;
  cloned_nodes_ += nodes;
  const std::scoped_lock lock(graph.source_mutex);
  graph.clone = {clone, graph.flags, nodes};
}

void Graphs::Updated(void* executable, void* graph) noexcept {
  const std::shared_ptr<Graph> known = Find(executable);
  if (known == nullptr) return;
  const std::scoped_lock lock(known->mutex);
  Refresh(*known);
  const bool may_last = known->launches >= kOften || known->updates < kFreeUpdates;
  if (known->launches < kOften) known->updates++;
  Retire(*known);
  try {
    known->contents.Update(GraphContents::Read(graph, IdOf(*known->context), table_));
    if (!WasTimed(known->contents.Counts())) known->renewal_countdown = 0;
    if (may_last) KeepClone(*known, graph);
  } catch (const std::bad_alloc&) {
    known->contents.Forget();
  }
}

void Graphs::Changed(void* executable, void* node, const Change& apply) noexcept {
  const std::shared_ptr<Graph> known = Find(executable);
  if (known == nullptr) return;
  const std::scoped_lock lock(known->mutex);
  Retire(*known);
  apply(known->contents, node, IdOf(*known->context));
}

void Graphs::Destroying(void* executable) noexcept {
  const std::shared_ptr<Graph> known = Find(executable);
  if (known == nullptr) return;
  {
    const std::scoped_lock lock(mutex_);
    graphs_.erase(executable);
  }
  // A twin that is being made holds the graph's user objects, and uses memory that the program may free next.
  const std::scoped_lock making(making_);
  const std::scoped_lock lock(known->mutex);
  Retire(*known);
  Refresh(*known);
  if (known->twin_done != nullptr && known->context->alive) api.EventDestroy(known->twin_done);
  known->twin_done = nullptr;
}

void Graphs::ForgetDestroyed() {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto gone =
        std::find_if(graphs_.begin(), graphs_.end(), [](const auto& entry) { return !entry.second->context->alive; });
    if (gone == graphs_.end()) return;
    void* executable = gone->first;
    lock.unlock();
    Destroying(executable);
  }
}

// Takes in what the probe's thread has done.
void Graphs::Refresh(Graph& graph) {
  if (const uint32_t doubts = doubts_; graph.doubts != doubts) {
    Retire(graph);
    graph.doubts = doubts;
  }
  if (!graph.has_made) return;
  if (graph.made_version == graph.version) {
    graph.twin = std::exchange(graph.made, {});
    graph.twin_launches = 0;
    graph.gap = 1;
    graph.countdown = 1;
    graph.renewal_countdown = schedule_.RenewalGap(graph.twins);
    graph.twins++;
  }
  Dispose(graph.made, *graph.context);
  graph.has_made = false;
}

void Graphs::Retire(Graph& graph) {
  std::unique_lock lock(graph.source_mutex);
  graph.version++;
  graph.wants_twin = false;
  Clone clone = std::exchange(graph.clone, {});
  lock.unlock();
  graph.launches = 0;
  Dispose(clone, *graph.context);
  Dispose(graph.twin, *graph.context);
}

// What belonged to a context that is gone is not touched.
void Graphs::Dispose(Clone& clone, const light::Context& context) {
  if (clone.graph != nullptr && context.alive) api.GraphDestroy(clone.graph);
  cloned_nodes_ -= std::exchange(clone, {}).nodes;
}

// A launch that is in flight runs to its end.
void Graphs::Dispose(Twin& twin, const light::Context& context) {
  if (twin.executable == nullptr) return;
  if (context.alive) {
    const light::BesideCaptures relaxed;
    api.GraphExecDestroy(twin.executable);
  }
  context.stamper->Unreserve(twin.stamps);
  twin_nodes_ -= std::exchange(twin, {}).nodes;
}

int Graphs::Launch(const gpuspan_wrapped& wrapped, void* const* arguments, uintptr_t stream, light::Timing* timing,
                   const std::function<bool()>& may_use_twin) {
  LaunchLog* log = timing != nullptr ? timing->log.get() : nullptr;
  const std::shared_ptr<Graph> graph = Find(arguments[0]);
  if (graph == nullptr || !graph->context->alive) {
    if (log != nullptr) log->partial = true;
    return gpuspan_pass_on(&wrapped, arguments);
  }
  const std::scoped_lock lock(graph->mutex);
  Refresh(*graph);

  // CUDA runs one graph's launches in order, whatever their streams, but knows nothing of its twin.
  // So a twin is launched only behind the last launch, and a launch on another stream waits for it.
  const uint64_t stream_id = timing != nullptr ? timing->stream : 0;
  const bool same_stream = stream_id != 0 && stream_id == graph->last_stream;
  const bool captured = timing == nullptr && light::CaptureOn(stream) != light::Capture::kNo;
  if (captured) return gpuspan_pass_on(&wrapped, arguments);
  if (graph->twin_is_pending && !same_stream) api.StreamWaitEvent(stream, graph->twin_done, 0);

  const bool in_place = log != nullptr && same_stream && timing->context == graph->context;
  const uint32_t weight = in_place ? TwinWeight(*graph, *log) : 0;
  const bool replaced =
      weight != 0 && graph->context->IsCurrent() && may_use_twin() && LaunchTwin(*graph, stream, weight, *log);
  if (!replaced) {
    if (const int result = gpuspan_pass_on(&wrapped, arguments); result != kSuccess) return result;
    graph->twin_is_pending = false;
  }
  graph->last_stream = stream_id;
  if (log != nullptr) Note(graph, *log);
  return kSuccess;
}

// How many launches the twin would stand for if it were launched now, or 0 if it is not its turn.
uint32_t Graphs::TwinWeight(Graph& graph, const LaunchLog& log) {
  if (graph.twin.executable == nullptr) return 0;
  if (log.detailed) return 1;
  if (--graph.countdown != 0) return 0;
  graph.countdown = schedule_.TwinGap(graph.twin_launches);
  return std::exchange(graph.gap, graph.countdown);
}

bool Graphs::LaunchTwin(Graph& graph, uintptr_t stream, uint32_t weight, LaunchLog& log) {
  Stamper& stamper = *graph.context->stamper;
  const Twin& twin = graph.twin;
  const Block block = stamper.TakeBlock(twin.layout->stamps);
  if (!block) return false;
  if (api.GraphLaunch(twin.executable, stream) != kSuccess) {
    block.Cancel();
    Retire(graph);
    return false;
  }
  log.ran_twin = true;
  if (stamper.Publish(twin.stamps, twin.layout->stamps, block, stream)) {
    log.twin = twin.layout;
    log.twin_block = block;
    // Its first launch uploads it, and finds every cache cold.
    log.twin_weight = graph.twin_launches == 0 ? 0 : weight + std::exchange(graph.passed_over, 0);
  }
  graph.twin_launches++;
  light::api.EventRecord(graph.twin_done, stream);
  graph.twin_is_pending = true;
  return true;
}

void Graphs::Note(const std::shared_ptr<Graph>& graph, LaunchLog& log) noexcept {
  graph->launches++;
  if (graph->renewal_countdown != 0) graph->renewal_countdown--;
  graph->unloads = table_.unloads();
  try {
    log.partial = true;
    if (under_cupti_) {
      log.nodes = graph->contents.Nodes();
    } else {
      log.counts = graph->contents.Counts();
    }
    log.partial = graph->contents.partial();
    if (log.twin != nullptr && log.twin_weight != 0) {
      for (const Count& count : graph->contents.Counts()) count.shape->twinned.store(true, std::memory_order_relaxed);
    }
    if (graph->launches < kOften || graph->twin.executable != nullptr) return;
    if (graph->renewal_countdown != 0 && !log.detailed) {
      graph->passed_over++;
      return;
    }
    const std::scoped_lock source_lock(graph->source_mutex);
    if (graph->clone.graph == nullptr || graph->wants_twin) return;
    const std::scoped_lock lock(mutex_);
    wanted_.push_back(graph);
    graph->wants_twin = true;
  } catch (const std::bad_alloc&) {
    return;
  }
}

void Graphs::MakeTwins() {
  std::vector<std::weak_ptr<Graph>> wanted;
  {
    const std::scoped_lock lock(mutex_);
    wanted.swap(wanted_);
  }
  const uint64_t deadline = Now() + kMakingTime;
  const auto is_done = [&](const std::weak_ptr<Graph>& candidate) {
    // Destroying a context takes as long as its work does.
    const std::unique_lock making(making_, std::try_to_lock);
    const std::shared_ptr<Graph> graph = candidate.lock();
    if (graph == nullptr || !graph->context->alive || !graph->context->stamper->ready()) return true;
    // The last twin that was made has yet to be taken in.
    if (!making || Now() >= deadline || graph->has_made) return false;
    Make(*graph);
    return true;
  };
  wanted.erase(std::remove_if(wanted.begin(), wanted.end(), is_done), wanted.end());
  const std::scoped_lock lock(mutex_);
  wanted_.insert(wanted_.end(), wanted.begin(), wanted.end());
}

bool Graphs::HasRoom(const Clone& clone) const {
  constexpr size_t kMostNodesForEach = 3;
  size_t free = 0;
  size_t total = 0;
  return twin_nodes_ + kMostNodesForEach * clone.nodes <= kMaxTwinNodes && api.MemGetInfo(&free, &total) == kSuccess &&
         free >= kMinFreeBytes;
}

void Graphs::Make(Graph& graph) {
  light::Context& context = *graph.context;
  const light::InContext current(context.handle);
  const light::BesideCaptures relaxed;
  std::unique_lock lock(graph.source_mutex);
  // Only a launch proves that an unload has left the graph's kernels in place. The next one asks again.
  if (!std::exchange(graph.wants_twin, false) || graph.unloads != table_.unloads() || graph.doubts != doubts_) return;
  Clone clone = std::exchange(graph.clone, {});
  graph.made_version = graph.version;
  lock.unlock();

  if (!HasRoom(clone)) {
    short_of_room_ = true;
  } else if (graph.twin_done != nullptr || light::api.EventCreate(&graph.twin_done, kEventWithoutTimes) == kSuccess) {
    graph.made = MakeTwin(clone, IdOf(context), table_, *context.stamper);
    twin_nodes_ += graph.made.nodes;
    graph.has_made = true;
  }
  Dispose(clone, context);
}

}  // namespace gpuspan::sampled
