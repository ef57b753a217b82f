#include "cuda/graph_switch.h"

#include "abi/driver.h"
#include "os/os.h"

namespace gpuspan {
namespace {

// A graph's second launch goes by node, and then one in this many on average.
constexpr uint32_t kPeriod = 200;

// A launch may block until another thread's has been made, so no wait for one is without end.
constexpr uint64_t kPatience = kSecond;
constexpr uint64_t kNap = kMillisecond / 20;

uint64_t Scramble(uint64_t value) { return value * 0x9e3779b97f4a7c15 >> 32; }

}  // namespace

bool GraphSwitch::TurnOn() {
  if (cupti_.ActivityEnable(cupti::Kind::kGraph) == cupti::kSuccess) state_ = State::kWhole;
  return on();
}

void GraphSwitch::TurnOff() {
  const uint64_t deadline = Now() + kPatience / 2;
  sampling_ = false;
  while (on() && !Move(State::kWhole, State::kMoving)) AwaitRest();
  if (!on()) return;
  while (inside_ != 0 && !retired_ && Now() < deadline) Sleep(kNap);
  cupti_.ActivityDisable(cupti::Kind::kGraph);
  state_ = State::kOff;
}

void GraphSwitch::Retire() {
  retired_ = true;
  AwaitRest();
}

// Once a thread has given up waiting, it may instantiate a graph: so the switch stays off.
void GraphSwitch::AwaitRest() {
  const uint64_t deadline = Now() + kPatience;
  for (State state = state_; state == State::kMoving || state == State::kByNode; state = state_) {
    if (Now() > deadline && Move(state, State::kOff)) return;
    Sleep(kNap);
  }
}

void GraphSwitch::OnCall(const CallTable::Function& function, const cupti::CallData& call) {
  if (call.site != cupti::kEnter) {
    inside_--;
    if (by_node_ == pthread_self()) EndByNode();
    return;
  }
  inside_++;
  for (State state = state_; state == State::kMoving || state == State::kByNode; state = state_) {
    inside_--;
    AwaitRest();
    inside_++;
  }
  if (function.graph_use == CallTable::GraphUse::kDestroys) ScheduleOf(call).launches = 0;
  if (function.role != CallTable::Role::kGraphLaunch) return;
  Schedule& schedule = ScheduleOf(call);
  if (schedule.launches < 1) {
    schedule.launches++;
  } else if (sampling_ && inside_ == 1 && BeginByNode()) {
    schedule.launches = 2 - static_cast<int32_t>(kPeriod / 2 + Scramble(Now()) % kPeriod);
  }
}

bool GraphSwitch::BeginByNode() {
  if (!Move(State::kWhole, State::kMoving)) return false;
  if (inside_ != 1 || retired_ || cupti_.ActivityDisable(cupti::Kind::kGraph) != cupti::kSuccess) {
    Move(State::kMoving, State::kWhole);
    return false;
  }
  by_node_ = pthread_self();
  Move(State::kMoving, State::kByNode);
  return true;
}

void GraphSwitch::EndByNode() {
  by_node_ = 0;
  if (!Move(State::kByNode, State::kMoving)) return;
  Move(State::kMoving, cupti_.ActivityEnable(cupti::Kind::kGraph) == cupti::kSuccess ? State::kWhole : State::kOff);
}

// Graphs that find no schedule of their own share one, which only moves their samples.
GraphSwitch::Schedule& GraphSwitch::ScheduleOf(const cupti::CallData& call) {
  constexpr size_t kTries = 8;
  const void* graph = static_cast<const driver::GraphParameters*>(call.parameters)->graph;
  const size_t first = Scramble(reinterpret_cast<uintptr_t>(graph));
  for (size_t i = first; i < first + kTries; i++) {
    Schedule& schedule = schedules_[i % schedules_.size()];
    const void* holder = nullptr;
    if (schedule.graph.compare_exchange_strong(holder, graph) || holder == graph) return schedule;
  }
  return schedules_[first % schedules_.size()];
}

}  // namespace gpuspan
