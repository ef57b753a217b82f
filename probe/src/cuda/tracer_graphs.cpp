// How the tracer has graphs traced by node for the host's own profiler, and whole again after it.
#include "cuda/host.h"
#include "cuda/tracer.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using Obstacle = GraphSwitch::Obstacle;

// Most threads soon make their next call, which shows that they are in no other.
constexpr uint64_t kUnseenPatience = kSecond;

// Each try that finds the program busy has held it up, and doubles the time to the next.
constexpr uint64_t kFirstRetryTime = 250 * kMillisecond;

constexpr const char* kByNode = "graphs are traced by node, which costs more";

}  // namespace

void Tracer::GiveUpWholeGraphs() {
  if (!graphs_.TurnOff(host::Claimant())) {
    notices_.Add(
        "the program's own profiler sees no kernels inside graphs: another thread was launching one as it started, "
        "and switching CUPTI then can crash the program; set graphs to nodes");
    return;
  }
  settings_.set_graphs(Graphs::kNodes);
  return_ = {};
}

void Tracer::ReturnToWholeGraphs(const std::function<void()>& read) {
  const uint64_t now = Now();
  if (graphs_.on() || wanted_graphs_ == Graphs::kNodes || !failure_.empty() || now < return_.next_try) return;
  if (return_.first_try == 0) return_.first_try = now;
  const auto flush = [&] {
    cupti_.ActivityFlushAll(0);
    read();
  };
  const auto stay = [this](const char* cause) { notices_.Add(std::string(kByNode) + cause); };
  const Obstacle obstacle = preloaded_ ? graphs_.TurnBackOn(flush) : Obstacle::kNever;
  switch (obstacle) {
    case Obstacle::kNone:
      settings_.set_graphs(wanted_graphs_);
      return;
    case Obstacle::kNever:
      stay(preloaded_ ? ": CUPTI cannot safely be switched to tracing them whole"
                      : ", since the program's own profiler has run; put libgpuspan_shim.so in LD_PRELOAD");
      return_.next_try = UINT64_MAX;
      return;
    case Obstacle::kNewGraphs:
      stay(
          ", while any graph exists that was made during the program's own profiler or since: tracing that graph whole "
          "would crash the program");
      break;
    case Obstacle::kUnseenCalls:
    case Obstacle::kBusy:
      if (now - return_.first_try < kUnseenPatience) break;
      stay(
          ", until every thread is known to be outside its calls on graphs and their work has run: switching CUPTI "
          "back after the program's own profiler is unsafe before that");
      break;
  }
  if (obstacle == Obstacle::kUnseenCalls) return;
  return_.next_try = Now() + (kFirstRetryTime << return_.busy_tries);
  if (obstacle == Obstacle::kBusy) return_.busy_tries++;
}

}  // namespace gpuspan
