#include "cuda/subscription.h"

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

#include "cuda/own_calls.h"
#include "events/thread_log.h"
#include "lifecycle.h"
#include "os/os.h"
#include "sites/capture.h"
#include "sites/ops.h"
#include "sites/shape_windows.h"

namespace gpuspan {
namespace {

using cupti::Domain;
using Owner = ThreadLog::Calls::Owner;
using KernelUse = CallTable::KernelUse;

constexpr uint32_t kNodeCallbacks[] = {cupti::kGraphNodeCreated, cupti::kGraphNodeCloned, cupti::kGraphNodeUpdated,
                                       cupti::kGraphNodeSet};

// A correlation id that is further behind than this has started again, or wrapped round.
constexpr uint32_t kMostOvertaking = 1 << 10;

constexpr uint64_t kLongestCallback = kSecond;

// The shim passes no pointer with the host's callbacks.
std::atomic<Subscription*> sharing{nullptr};

// CUPTI makes no activity record of a driver call inside a runtime call, so none is reported twice.
void OnNestedCall(ThreadLog& log, uint32_t id, const cupti::CallData& call) {
  ThreadLog::Calls& inside = log.calls();
  if (call.site == cupti::kEnter) {
    if (inside.nested == 0) inside.nested_start = Now();
    inside.nested++;
    return;
  }
  if (inside.nested == 0) return;
  inside.nested--;
  if (inside.nested == 0) {
    Event event = MakeEvent(wire::Type::kNestedCall, call.correlation);
    event.values[0] = inside.nested_start;
    event.values[1] = id;
    event.values[2] = call.result != nullptr ? *static_cast<const uint32_t*>(call.result) : 0;
    log.Write(event);
  }
}

}  // namespace

void Subscription::Serve(Graphs wanted) {
  switches_ = wanted != Graphs::kNodes;
  has_twins_ = wanted == Graphs::kSampled;
}

cupti::Result Subscription::Take(const Settings& settings, bool from_start) {
  if (const cupti::Result result = cupti_.Subscribe(&subscriber_, Dispatch, this)) return result;
  finalizes_ = settings.mode() == Mode::kOnDemand;
  profiles_ = driven_.profiler.on();
  takes_census_ = switches_ && !from_start;
  EnableNeeded(settings);
  if (switches_) driven_.graphs.Count(std::nullopt);
  return cupti::kSuccess;
}

void Subscription::Share(const Settings& settings, cupti::Subscriber host_subscriber, uint32_t host_changes,
                         gpuspan_shim& shim) {
  subscriber_ = host_subscriber;
  finalizes_ = false;
  profiles_ = false;
  takes_census_ = switches_.load();
  sharing = this;
  __atomic_store_n(&shim.on_callback, &DispatchShared, __ATOMIC_SEQ_CST);
  EnableNeeded(settings);
  if (switches_) driven_.graphs.Count(host_changes);
}

void Subscription::EnableNeeded(const Settings& settings) {
  by_node_ = settings.graphs() != Graphs::kWhole;
  nests_ = false;
  takes_sites_ = settings.stacks() || settings.shapes();
  watched_ = {};
  // A launch's callback costs about a microsecond. With these settings nothing else switches it, so it can come on
  // late.
  const bool may_wait = settings.api() == Api::kLaunches && settings.mode() != Mode::kOnDemand;
  watches_launches_ = !may_wait || driven_.functions.needs_launches();

  const auto enable = [this](uint32_t id) { cupti_.EnableCallback(1, subscriber_, Domain::kResource, id); };
  enable(cupti::kModuleLoaded);
  enable(cupti::kModuleUnloading);
  if (profiles_) enable(cupti::kContextEnding);
  if (takes_census_) enable(cupti::kGraphDestroying);
  if (takes_census_ && has_twins_) enable(cupti::kGraphCreated);
  for (const uint32_t id : kNodeCallbacks) {
    if (by_node_) enable(id);
  }
  const auto& functions = calls_.Of(Domain::kDriver);
  for (uint32_t id = 0; id < functions.size(); id++) {
    if (Needs(functions[id])) cupti_.EnableCallback(1, subscriber_, Domain::kDriver, id);
  }
}

void Subscription::WatchLaunchesIfNeeded() {
  if (watches_launches_ || !driven_.functions.needs_launches()) return;
  watches_launches_ = true;
  const auto& functions = calls_.Of(Domain::kDriver);
  for (uint32_t id = 0; id < functions.size(); id++) {
    if (functions[id].kernel.use == KernelUse::kLaunches) cupti_.EnableCallback(1, subscriber_, Domain::kDriver, id);
  }
}

// CUPTI frees a subscriber at once, even while another thread runs its callback. When that callback returns, CUPTI 13.2
// looks for the next subscriber in the freed memory, unless there is none at all. So nobody may subscribe before then.
void Subscription::Release() {
  driven_.graphs.StopCounting();
  cupti_.Unsubscribe(subscriber_);
  // The first and last instructions of a callback are not counted, so the count must stay at 0 for a while.
  const uint64_t deadline = Now() + kLongestCallback;
  for (int quiet_looks = 0; quiet_looks < 3 && Now() < deadline;) {
    Sleep(kMillisecond);
    quiet_looks = running_callbacks_ == 0 ? quiet_looks + 1 : 0;
  }
}

// Only driver functions: a runtime call shares its correlation id with the driver call that does its work.
bool Subscription::Needs(const CallTable::Function& function) const {
  if (takes_sites_ && function.has_site) return true;
  if (has_twins_ && function.traced) return true;
  const KernelUse use = function.kernel.use;
  const bool edits_graph =
      use == KernelUse::kAddsNode || use == KernelUse::kSetsNode || use == KernelUse::kSetsInstance;
  const bool is_put_off = use == KernelUse::kLaunches && !watches_launches_;
  if (use != KernelUse::kNone && !is_put_off && (by_node_ || !edits_graph)) return true;
  const bool launches_graph = function.role == CallTable::Role::kGraphLaunch;
  return (by_node_ && (function.adds_node || launches_graph)) ||
         (profiles_ && function.role != CallTable::Role::kOther) || ((switches_ || finalizes_) && function.uses_graph);
}

// A callback slows its call, and the questions are most of all calls.
bool Subscription::Wants(Watched watched, Domain domain, const CallTable::Function& function) const {
  return watched.all || (watched.nested && !function.asks) || (domain == Domain::kDriver && Needs(function));
}

// One by one, so that those that stay on miss no call.
void Subscription::Watch(bool Watched::* which, bool on) {
  if (watched_.*which == on) return;
  const Watched before = watched_;
  watched_.*which = on;
  for (const Domain domain : {Domain::kRuntime, Domain::kDriver}) {
    const auto& functions = calls_.Of(domain);
    for (uint32_t id = 0; id < functions.size(); id++) {
      const CallTable::Function& function = functions[id];
      if (function.name.empty() || Wants(before, domain, function) == Wants(watched_, domain, function)) continue;
      cupti_.EnableCallback(on ? 1 : 0, subscriber_, domain, id);
    }
  }
}

void Subscription::Nest(bool on) {
  nests_ = on;
  Watch(&Watched::nested, on);
}

void Subscription::WatchAll(bool on) { Watch(&Watched::all, on); }

uint32_t Subscription::NextCorrelation() {
  int count = 0;
  asking_ = pthread_self();
  libraries_.driver.DeviceGetCount(&count);
  asking_ = 0;
  return answer_;
}

void Subscription::Dispatch(void* self, Domain domain, uint32_t id, const void* data) {
  if (!ProbeIsLive()) return;
  const int application_errno = errno;
  auto& subscription = *static_cast<Subscription*>(self);
  subscription.running_callbacks_++;
  try {
    if (domain == Domain::kResource) {
      subscription.OnResource(id, *static_cast<const cupti::ResourceData*>(data));
    } else {
      subscription.OnCall(domain, id, *static_cast<const cupti::CallData*>(data));
    }
  } catch (const std::bad_alloc&) {
    subscription.driven_.profiler.Abandon();
  }
  errno = application_errno;
  subscription.running_callbacks_--;
}

// The host may have turned on the callbacks of other domains.
void Subscription::DispatchShared(uint32_t domain, uint32_t id, const void* data) {
  const auto known = static_cast<Domain>(domain);
  if (known == Domain::kDriver || known == Domain::kResource) Dispatch(sharing, known, id, data);
}

// Threads can come here in another order than that of their ids.
void Subscription::NoteGraphLaunch(uint32_t correlation) {
  uint32_t latest = latest_graph_launch_;
  const auto is_overtaken = [&] { return latest - correlation < kMostOvertaking; };
  while (!is_overtaken() && !latest_graph_launch_.compare_exchange_weak(latest, correlation)) {
  }
}

void Subscription::WatchGraphs(const CallTable::Function& function, bool in_driver, const cupti::CallData& call,
                               ThreadLog* log) const {
  GraphSwitch& graphs = driven_.graphs;
  // That wrapper has entered the switch itself.
  if (log != nullptr && log->calls().owner == Owner::kProbeButForGraphLaunch) return;
  if (!in_driver || !function.uses_graph) {
    if (log != nullptr) GraphSwitch::NoteElsewhere(*log);
  } else if (call.site == cupti::kEnter) {
    graphs.Enter(log);
  } else {
    GraphSwitch::Leave(log);
  }
}

// Returns whether a driver call is the probe's own. A twin's launch stands for the program's, unless it fails.
bool Subscription::TakeOwnCall(uint32_t id, const CallTable::Function& function, const cupti::CallData& call,
                               ThreadLog& log) const {
  ThreadLog::Calls& inside = log.calls();
  if (inside.owner == Owner::kProgram) return false;
  const bool entering = call.site == cupti::kEnter;
  if (inside.owner == Owner::kProbeButForGraphLaunch && function.role == CallTable::Role::kGraphLaunch) {
    inside.graph_launch = call.correlation;
    const bool is_twin = static_cast<const driver::GraphParameters*>(call.parameters)->graph != inside.graph;
    if (is_twin && !entering && !cupti::Succeeded(call)) OwnCalls::Report(log, id, function, call.correlation);
    return false;
  }
  if (entering && function.traced) OwnCalls::Report(log, id, function, call.correlation);
  // Its kernel must not run while another's counters are read, and has none read itself.
  if (function.role == CallTable::Role::kLaunch) driven_.profiler.OnCall(CallTable::Role::kQueue, call, inside);
  return true;
}

void Subscription::OnCall(Domain domain, uint32_t id, const cupti::CallData& call) {
  const bool entering = call.site == cupti::kEnter;
  const bool in_driver = domain == Domain::kDriver;
  const CallTable::Function& function = calls_.Find(domain, id);
  ThreadLog* log = ThreadLog::Mine();
  if (switches_) WatchGraphs(function, in_driver, call, log);
  if (in_driver && log != nullptr && TakeOwnCall(id, function, call, *log)) return;
  if (entering && function.role == CallTable::Role::kGraphLaunch) NoteGraphLaunch(call.correlation);
  if (in_driver && !entering && takes_sites_) {
    if (function.role == CallTable::Role::kBeginCapture && cupti::Succeeded(call)) sites::BeginCapture();
    if (function.role == CallTable::Role::kEndCapture) sites::shape_windows.EndCapture();
  }

  bool nested = in_driver;  // for all that a thread with no log can tell
  if (log != nullptr) {
    ThreadLog::Calls& inside = log->calls();
    nested = in_driver && inside.runtime != 0 && inside.runtime == call.correlation;
    if (in_driver) {
      if (entering && function.has_site && takes_sites_) sites::NoteCall(call.correlation, *log);
      if (function.kernel.use != KernelUse::kNone) driven_.functions.OnCall(function.kernel, call, *log);
      if (function.role != CallTable::Role::kOther) driven_.profiler.OnCall(function.role, call, inside);
      if (function.adds_node) inside.launch = entering ? call.correlation : 0;
      if (nested && nests_ && !function.asks) OnNestedCall(*log, id, call);
    } else {
      inside.runtime = entering ? call.correlation : 0;
      inside.nested = 0;
    }
  }
  if (!finalizes_) return;
  if (asking_ == pthread_self()) answer_ = call.correlation;
  driven_.finalizer.OnCall(function, in_driver, nested, call);
}

void Subscription::OnResource(uint32_t id, const cupti::ResourceData& resource) {
  if (id == cupti::kContextEnding) driven_.profiler.OnContextEnd(resource.context);
  if (resource.descriptor == nullptr) return;
  const auto* module = static_cast<const cupti::ModuleData*>(resource.descriptor);
  if (id == cupti::kModuleLoaded) driven_.functions.OnModuleLoaded(*module);
  if (id == cupti::kModuleUnloading) driven_.functions.OnModuleUnloading(*module);
  WatchLaunchesIfNeeded();
  const bool is_of_node =
      std::find(std::begin(kNodeCallbacks), std::end(kNodeCallbacks), id) != std::end(kNodeCallbacks);
  const auto* graph = static_cast<const cupti::GraphData*>(resource.descriptor);
  if (is_of_node && by_node_) OnNode(id, *graph);
  if (takes_census_ && (id == cupti::kGraphDestroying || (id == cupti::kGraphCreated && IsCloning()))) {
    driven_.graphs.census().StrikeOff(graph->graph);
  }
}

// While the switch is off, the probe makes no twins, and the only graphs of its own are the clones for later ones.
bool Subscription::IsCloning() const {
  ThreadLog* log = ThreadLog::Mine();
  return !driven_.graphs.on() && log != nullptr && log->calls().owner == Owner::kProbe;
}

// An update's event has a third value of 1.
void Subscription::OnNode(uint32_t id, const cupti::GraphData& graph) const {
  ThreadLog* log = ThreadLog::Mine();
  if (log == nullptr) return;
  const bool is_own = log->calls().owner != Owner::kProgram;
  Event event = MakeEvent(is_own ? wire::Type::kOwnNode : wire::Type::kGraphNode);
  auto& [call, original, is_update] = event.values;
  if (id == cupti::kGraphNodeSet) {
    if (cupti_.GetGraphNodeId(graph.node, &event.id) == cupti::kSuccess) driven_.functions.OnNodeSet(event.id, *log);
    return;
  }
  if (id != cupti::kGraphNodeCloned) {
    // Instantiating a graph creates each node too, before it reports it as a clone.
    call = log->calls().launch;
    if (call == 0) return;
  }
  if (id != cupti::kGraphNodeCreated && cupti_.GetGraphNodeId(graph.original_node, &original) != cupti::kSuccess)
    return;
  if (cupti_.GetGraphNodeId(graph.node, &event.id) != cupti::kSuccess) return;
  if (id == cupti::kGraphNodeUpdated) {
    // Here CUPTI's original is the node that changes.
    std::swap(event.id, original);
    is_update = 1;
  }
  log->Write(event);
  if (id == cupti::kGraphNodeCreated) driven_.functions.OnNodeCreated(event.id, *log);
}

}  // namespace gpuspan
