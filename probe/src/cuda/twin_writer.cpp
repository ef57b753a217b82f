#include "cuda/twin_writer.h"

#include <algorithm>
#include <iterator>
#include <map>

namespace gpuspan {
namespace {

// Another thread's work on the stream can come between a twin and the copy of its stamps.
constexpr uint64_t kPatience = kSecond;

bool AwaitsStamps(const sampled::LaunchLog& log) { return log.twin != nullptr && !log.twin_block.IsFilled(); }

}  // namespace

void TwinWriter::WriteReady(bool final) {
  const bool is_launching = launcher_.is_launching();
  for (CountedLaunch& launch : launcher_.TakeSubmitted()) {
    const auto [place, is_new] = launches_.try_emplace(launch.correlation);
    if (!is_new) launcher_.Release(place->second);
    place->second = std::move(launch);
  }
  const uint64_t now = Now();
  const auto write = [&](const Waiting& record) {
    const auto found = record.graph.correlation != 0 ? launches_.find(record.graph.correlation) : launches_.end();
    CountedLaunch* launch = found != launches_.end() ? &found->second : nullptr;
    const bool is_early = launch != nullptr ? AwaitsStamps(*launch->log) : is_launching;
    if (is_early && !final && now - record.since < kPatience) return false;
    Write(record.graph, launch);
    if (launch != nullptr) {
      launcher_.Release(*launch);
      launches_.erase(found);
    }
    return true;
  };
  waiting_.erase(std::remove_if(waiting_.begin(), waiting_.end(), write), waiting_.end());
}

uint64_t TwinWriter::Settle(uint64_t complete) {
  for (const Waiting& record : waiting_) complete = std::min(complete, record.settled);
  settled_ = complete;
  // These launches failed, or their records were dropped.
  for (auto launch = launches_.begin(); launch != launches_.end();) {
    const bool is_overdue = launch->second.returned < complete;
    if (is_overdue) launcher_.Release(launch->second);
    launch = is_overdue ? launches_.erase(launch) : std::next(launch);
  }
  for (auto groups = groups_.begin(); groups != groups_.end();) {
    groups = groups->second.of.expired() ? groups_.erase(groups) : std::next(groups);
  }
  return complete;
}

void TwinWriter::Write(sampled::Work graph, const CountedLaunch* launch) {
  const bool ran_twin = launch != nullptr && launch->log->ran_twin;
  if (ran_twin) graph.graph = launch->graph;
  encoder_.Begin(wire::Type::kGraph).Delta(graph.start).Unsigned(graph.duration).Delta(graph.correlation);
  encoder_.Unsigned(graph.device).Unsigned(graph.stream).Unsigned(graph.graph);
  if (ran_twin) encoder_.Unsigned(1);
  encoder_.End();

  if (launch == nullptr || launch->log->partial) kernels_.WriteCounts(graph, {}, true);
  if (launch == nullptr || launch->log->nodes == nullptr) return;
  for (const auto& [origin, counts] : GroupsOf(launch->log->nodes).counts) {
    kernels_.WriteCounts(graph, counts, false, origins_.Name(origin));
  }
  if (launch->log->twin != nullptr) WriteTwin(graph, *launch);
}

const TwinWriter::Groups& TwinWriter::GroupsOf(const std::shared_ptr<const sampled::NodeList>& nodes) {
  Groups& groups = groups_[nodes.get()];
  if (!groups.of.expired()) return groups;
  std::map<Origins::Origin, std::vector<sampled::Shape*>> shapes;
  for (const sampled::KernelOfNode& node : *nodes) shapes[origins_.RangesOf(node.id)].push_back(node.shape);
  groups = {nodes, {}};
  for (auto& [origin, of_origin] : shapes) groups.counts.emplace_back(origin, sampled::Tally(std::move(of_origin)));
  return groups;
}

void TwinWriter::WriteTwin(const sampled::Work& graph, const CountedLaunch& launch) {
  const sampled::LaunchLog& log = *launch.log;
  const uint64_t end = graph.start + graph.duration;
  const auto write = [&](const sampled::TimedNode& node) {
    // The twin ends with its last stamp.
    const uint64_t last_stamp = log.twin_block.Stamp(log.twin->stamps - 1);
    const uint64_t before_end = std::max(last_stamp - node.start, node.duration);
    const uint64_t start = end - std::min(before_end, graph.duration);
    const uint64_t origin = origins_.Name(origins_.RangesOf(node.kernel.id));
    kernels_.WriteStamped(graph, {*node.kernel.shape, start, node.duration, graph.correlation, log.twin_weight,
                                  graph.graph << 32 | node.index, false, origin});
  };
  sampled::ReadTwin(log, launch.context->stamper->in_twins(), write);
}

}  // namespace gpuspan
