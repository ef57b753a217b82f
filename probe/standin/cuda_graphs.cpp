#include "cuda_graphs.h"

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>
#include <vector>

namespace standin {
namespace {

std::atomic<uint32_t> last_graph{0};
std::atomic<int> launching{0};
std::atomic<uint64_t> launches{0};
std::atomic<bool> finalizing{false};
std::atomic<uint32_t> era{1};  // goes up when a tool leaves

struct Source {
  bool capturing = false;
  uint64_t id = 0, body_id = 0;
  std::vector<Work> nodes, body;  // the body is that of a conditional node, which comes last
};

struct Instance {
  uint64_t id = 0;
  std::vector<Work> nodes;
  // Eras, or 0. A tool rewrites a graph to trace it, and may fail to restore it when it leaves.
  uint32_t traced_whole_in = 0, rewritten_in = 0, spoilt_in = 0;
  // The last launch by node. Any launch that is not by node writes its times to the same place.
  uint32_t by_node_launch = 0;
};

thread_local Source source;
thread_local Instance instance;

void QueueNodes(const Work& launch, void (*queue)(Work)) {
  for (Work work : instance.nodes) {
    work.correlation = work.conditional ? 0 : launch.correlation;
    queue(work);
  }
}

}  // namespace

bool GraphIsLaunching() { return launching != 0; }
uint64_t GraphLaunches() { return launches; }
void NoteFinalizing() { finalizing = true; }

void AwaitFinalizing() {
  while (!finalizing) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

namespace graphs {

void BeginCapture() { source = {true, ++last_graph, 0, {}, {}}; }
void EndCapture() { source.capturing = false; }
bool Capturing() { return source.capturing; }
void ToolLeft() { era++; }
const void* Handle() { return &instance.id; }

void Destroy(Function function) {
  if (Tool* tool = Attached()) tool->GraphEnding(function == kGraphDestroy ? source.id : instance.id);
}

uint64_t NewId() {
  const uint64_t id = ++last_graph;
  if (Tool* tool = Attached()) tool->GraphMade(id);
  return id;
}

Launching::Launching() {
  launching++;
  launches++;
}

Launching::~Launching() { launching--; }

void Clone(uint64_t node, uint64_t original) {
  if (Tool* tool = Attached()) {
    tool->NodeMade(node, 0);
    tool->NodeMade(node, original);
  }
}

void Capture(Work work) {
  if (work.conditional && source.body_id == 0) source.body_id = ++last_graph;
  std::vector<Work>& nodes = work.conditional ? source.body : source.nodes;
  work.node = (work.conditional ? source.body_id : source.id) << 32 | nodes.size();
  nodes.push_back(work);
  if (Tool* tool = Attached()) tool->NodeMade(work.node, 0);
}

void Instantiate() {
  Tool* tool = Attached();
  const bool whole = tool != nullptr && tool->TracesWholeGraphs();
  instance = {++last_graph, source.nodes, whole ? era.load() : 0, 0, whole ? era.load() : 0, 0};
  uint64_t next = instance.id << 32;
  for (Work& work : instance.nodes) {
    Clone(next, work.node);
    work.node = next++;
  }
  if (source.body.empty()) return;
  uint64_t copy = uint64_t{++last_graph} << 32;
  for (const Work& work : source.body) Clone(copy++, work.node);
  Clone(next++, source.id << 32 | source.nodes.size());
  // The body runs under ids that no callback names, after a node of the tool's if it traces graphs whole.
  if (whole) next++;
  for (const Work& work : source.body) instance.nodes.emplace_back(work).node = next++;
}

void Update() {
  for (size_t i = 0; i < source.nodes.size(); i++) {
    const uint64_t node = instance.nodes.at(i).node;
    instance.nodes[i] = source.nodes[i];
    instance.nodes[i].node = node;
    if (Tool* tool = Attached()) tool->NodeUpdated(node, source.nodes[i].node);
  }
}

void Launch(Work launch, void (*queue)(Work)) {
  const Launching under_way;
  std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::nanoseconds(launch.blocks_for));
  Tool* tool = Attached();
  const bool by_node = tool != nullptr && tool->TracesNodes() && !tool->TracesWholeGraphs();
  const uint32_t last_by_node = std::exchange(instance.by_node_launch, by_node ? launch.correlation : 0);
  if (tool != nullptr && !by_node && last_by_node != 0) tool->NodeTimesOverwritten(last_by_node);
  if (instance.spoilt_in != 0 && instance.spoilt_in != era) abort();
  if (tool != nullptr && tool->TracesWholeGraphs()) {
    if (instance.traced_whole_in != era) abort();
    launch.kind = Kind::kGraph;
    launch.node = instance.id;
    launch.duration = 0;
    for (const Work& work : instance.nodes) launch.duration += work.duration;
    queue(launch);
  } else {
    if (tool != nullptr && tool->TracesNodes()) {
      instance.rewritten_in = era;
      instance.spoilt_in = instance.traced_whole_in;
    } else if (instance.rewritten_in == era) {
      instance.spoilt_in = era;
    }
    QueueNodes(launch, queue);
  }
}

}  // namespace graphs

}  // namespace standin
