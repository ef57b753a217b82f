// A stand-in for libcupti.so.13, which watches the stand-in libcuda.
//
//   STANDIN_CUPTI_VERSION   what cuptiGetVersion says; 130001 unless set
//   STANDIN_CUPTI_REFUSES   if set, no activity can be enabled
//   STANDIN_CUPTI_STALLS    if set, the first record that finds a buffer waits until a flush has completed that buffer
//   STANDIN_CUPTI_SLOW      if set, it takes 150 ms to give a node's id, which keeps the probe's callback running
//   STANDIN_CUPTI_DROPS     if set, it drops each memset's record, and counts it
//
// From version 130000 on, a kernel's record has the first name that its function's handle ever had.
// Any call but a look-up attaches it. It aborts where the real one crashes or deadlocks: in a forked child, when it
// changes during another thread's launch of a graph, and when version 130000 disables kernels.
// It aborts if a callback returns after another subscriber has taken the place of its own.
// It aborts on a whole graph while copies between GPUs are asked for by their own kind, where XLA's graphs fault.
// It also aborts if a kind of call is disabled after single functions of it were, which can spoil correlation ids,
// and if a buffer that was promised to be zeroed is not.
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <string>

#include "abi/driver.h"
#include "activity.h"
#include "standin.h"

namespace standin {
namespace {

namespace cupti = gpuspan::cupti;
using cupti::Result;

constexpr Result kInvalidParameter = 1;
constexpr Result kNoMoreRecords = 12;
constexpr Result kNotCompatible = 14;
constexpr Result kMultipleSubscribers = 39;

uint32_t Version() {
  const char* version = getenv("STANDIN_CUPTI_VERSION");
  return version != nullptr ? static_cast<uint32_t>(std::stoul(version)) : 130001;
}

// Bits by activity kind, or by a callback's or function's id.
class Switches {
 public:
  void Set(uint32_t bit, bool on) { on ? bits_ |= 1ULL << bit : bits_ &= ~(1ULL << bit); }
  void SetAll(bool on) { bits_ = on ? UINT64_MAX : 0; }
  bool Has(uint32_t bit) const { return (bits_ >> bit & 1) != 0; }

 private:
  std::atomic<uint64_t> bits_{0};
};

class Cupti final : public Tool {
 public:
  Cupti() { activity.stalls = getenv("STANDIN_CUPTI_STALLS") != nullptr; }

  void Enter(const Call& call) override { Report(call, cupti::kEnter); }

  void Exit(const Call& call) override {
    Report(call, 1);
    if (call.nested || !Calls(call.domain).Has(call.function)) return;
    const auto thread =
        static_cast<uint32_t>(system_ids ? static_cast<pthread_t>(syscall(SYS_gettid)) : pthread_self());
    const Kind kind = call.domain == Domain::kDriver ? Kind::kDriver : Kind::kRuntime;
    activity.Add(cupti::Call{kind, call.function, 0, 0, 0, thread, call.correlation, call.result}, call.start,
                 gpuspan::Now());
  }

  void Queued(const Work& work) override {
    const bool stray = stuck && work.kind == Kind::kKernel && work.node != 0;
    const Kind asked_for = work.kind == Kind::kPeerMemcpy ? Kind::kMemcpy : work.kind;
    if (!kinds.Has(static_cast<uint32_t>(asked_for)) && !stray) return;
    if (work.kind == Kind::kGraph && kinds.Has(static_cast<uint32_t>(Kind::kPeerMemcpy))) abort();
    if (work.kind == Kind::kKernel) AddKernel(work);
    if (work.kind == Kind::kMemcpy) AddCopy<cupti::Memcpy>(work, 1, 2);           // host to device, from pinned memory
    if (work.kind == Kind::kPeerMemcpy) AddCopy<cupti::PeerMemcpy>(work, 10, 3);  // peer to peer, from the device
    if (work.kind == Kind::kMemset) AddMemset(work);
    if (work.kind == Kind::kGraph) {
      cupti::Graph graph{};
      graph.graph = static_cast<uint32_t>(work.node);
      Add(graph, work);
    }
  }

  void ModuleLoaded(std::string_view cubin) override {
    static std::atomic<uint32_t> latest{0};
    const cupti::ModuleData module{cubin.empty() ? latest.load() : ++latest, cubin.size(), cubin.data()};
    ReportResource(cubin.empty() ? cupti::kModuleUnloading : cupti::kModuleLoaded, &module);
  }

  void GraphMade(uint64_t id) override {
    const cupti::GraphData graph{&id, {}, {}, {}};
    ReportResource(cupti::kGraphCreated, &graph);
  }

  void GraphEnding(uint64_t id) override {
    const cupti::GraphData graph{&id, {}, {}, {}};
    ReportResource(cupti::kGraphDestroying, &graph);
  }

  // A node's handle points at its id.
  void NodeMade(uint64_t node, uint64_t original) override {
    const cupti::GraphData graph{{}, {}, &node, &original};
    ReportResource(original == 0 ? cupti::kGraphNodeCreated : cupti::kGraphNodeCloned, &graph);
  }

  void NodeUpdated(uint64_t node, uint64_t source) override {
    const cupti::GraphData graph{{}, {}, &source, &node};
    ReportResource(cupti::kGraphNodeUpdated, &graph);
  }

  void NodeTimesOverwritten(uint32_t correlation) override { activity.Overwrite(correlation); }

  bool TracesNodes() override { return kinds.Has(static_cast<uint32_t>(Kind::kKernel)); }
  bool TracesWholeGraphs() override { return kinds.Has(static_cast<uint32_t>(Kind::kGraph)); }

  bool HasSubtracted(Domain domain) { return !Calls(domain).Has(kGetDevice); }
  Switches& Calls(Domain domain) { return calls_[static_cast<size_t>(domain)]; }
  Switches& Callbacks(Domain domain) { return callbacks_[static_cast<size_t>(domain)]; }

  Activity activity;
  Switches kinds;
  std::atomic<bool> system_ids{false};
  std::atomic<bool> has_disabled_calls{false};
  // If kernels were on when the context was made, the first disabling leaves those of graphs on.
  std::atomic<bool> early{false}, stuck{false};
  std::atomic<size_t> dropped{0};
  std::atomic<cupti::Callback> subscriber{nullptr};
  std::atomic<void*> user{nullptr};
  std::atomic<int> subscriptions{0};
  // Each lasts until CUPTI is finalised.
  std::atomic<bool> had_lone_subscriber{false};
  std::atomic<RequestBufferV2> request_v2{nullptr};
  std::atomic<CompleteBufferV2> complete_v2{nullptr};
  const pid_t process = getpid();

 private:
  void Notify(Domain domain, uint32_t id, const void* data) {
    const cupti::Callback callback = subscriber;
    if (callback == nullptr || !Callbacks(domain).Has(id)) return;
    const int its_subscription = subscriptions;
    callback(user, domain, id, data);
    if (subscriber != nullptr && subscriptions != its_subscription) abort();
  }

  void Report(const Call& call, uint32_t site) {
    const gpuspan::driver::LaunchParameters launch{call.work->function, {call.work->grid, 2, 1, 128, 1, 1, 1024}};
    void* context = &contexts_[call.work->device % std::size(contexts_)];
    const gpuspan::driver::GraphParameters graph{call.work->graph};
    const gpuspan::driver::AnyNode node{gpuspan::driver::kKernelNode, {}, {call.work->function, {}, {}, nullptr}};
    // What the calls that load a module, find a function and add a node take, each in its place.
    void* const* result = call.function == kModuleLoad ? &call.work->module : &call.work->function;
    const void* const others[] = {
        static_cast<const void*>(result), call.work->module, call.work->name, nullptr, nullptr, &node};
    const void* parameters = static_cast<const void*>(others);
    if (call.function == kLaunchKernel) parameters = &launch;
    if (call.function == kGraphLaunch) parameters = &graph;
    const cupti::CallData data{site, {}, parameters, &call.result, call.work->name, context, {}, call.correlation};
    Notify(call.domain, call.function, &data);
  }

  void ReportResource(uint32_t id, const void* descriptor) {
    const cupti::ResourceData data{{}, {}, descriptor};
    Notify(Domain::kResource, id, &data);
  }

  template <class Record>
  void Add(Record& record, const Work& work) {
    record.kind = work.kind;
    record.device = work.device;
    record.stream = 7;
    record.correlation = work.correlation;
    const bool is_node = work.node != 0 && work.kind != Kind::kGraph;
    activity.Add(record, work.start, work.start + work.duration, is_node ? work.correlation : 0);
  }

  const char* RecordedName(const Work& work) {
    if (Version() < cupti::kVersion13_0) return work.name;
    const std::scoped_lock lock(names_mutex_);
    return first_names_.try_emplace(work.function, work.name).first->second;
  }

  void AddKernel(const Work& work) {
    cupti::Kernel kernel{};
    kernel.name = RecordedName(work);
    kernel.registers = static_cast<uint16_t>(work.registers);
    const uint32_t shape[] = {work.grid, 2, 1, 128, 1, 1};
    memcpy(kernel.grid, shape, sizeof kernel.grid);
    memcpy(kernel.block, shape + 3, sizeof kernel.block);
    kernel.static_shared = 256;
    kernel.dynamic_shared = 1024;
    kernel.shared_configured = 32768;
    kernel.node = work.node;
    const Profiled profiled = Profile != nullptr ? Profile(work) : Profiled::kNo;
    Work recorded = work;
    if (profiled == Profiled::kWithoutTimes) {
      recorded.duration = UINT64_MAX - work.start;
      kernel.shared_configured = 8192;
    }
    Add(kernel, recorded);
    kernel.name = "WaitNs";
    if (profiled == Profiled::kWithHelper) Add(kernel, work);
  }

  template <class Copy>
  void AddCopy(const Work& work, uint8_t direction, uint8_t source) {
    Copy copy{};
    copy.direction = direction;
    copy.source = source;
    copy.destination = 3;
    copy.bytes = work.bytes;
    copy.node = work.node;
    Add(copy, work);
  }

  void AddMemset(const Work& work) {
    if (getenv("STANDIN_CUPTI_DROPS") != nullptr) {
      dropped++;
      return;
    }
    cupti::Memset memset{};
    memset.bytes = work.bytes;
    memset.node = work.node;
    Add(memset, work);
  }

  std::mutex names_mutex_;
  std::map<void*, const char*> first_names_;
  char contexts_[16] = {};
  Switches calls_[3], callbacks_[4];
};

Cupti& State() {
  static auto& state = *new Cupti;
  if (state.process != getpid()) abort();
  Attach(&state);
  return state;
}

Result Switch(Kind kind, bool on) {
  if (getenv("STANDIN_CUPTI_REFUSES") != nullptr) return kNotCompatible;
  if (kind == Kind::kGraph && on != State().TracesWholeGraphs() && GraphIsLaunching()) abort();
  if (kind == Kind::kKernel && !on && Version() == cupti::kVersion13_0) abort();
  if (kind == Kind::kKernel && on) State().early = !HasContext();
  if (kind == Kind::kKernel) State().stuck = !on && State().early && HasContext();
  const bool was_on = State().kinds.Has(static_cast<uint32_t>(kind));
  State().kinds.Set(static_cast<uint32_t>(kind), on);
  if (kind != Kind::kDriver && kind != Kind::kRuntime) return 0;
  const Domain domain = kind == Kind::kDriver ? Domain::kDriver : Domain::kRuntime;
  if (!on && State().HasSubtracted(domain) && was_on) abort();
  State().Calls(domain).SetAll(on);
  if (!on) State().has_disabled_calls = true;
  return 0;
}

// As with the real one, enabling a single function works only for the first client, and before there is a context.
Result SwitchCall(Domain domain, uint32_t id, uint8_t on) {
  if (on == 0 || !(State().has_disabled_calls || HasContext())) State().Calls(domain).Set(id, on != 0);
  return 0;
}

// Once there has been a subscriber that allows no others, CUPTI refuses one that does.
Result Subscribe(cupti::Subscriber* subscriber, cupti::Callback callback, void* user, bool allows_others) {
  if (State().subscriber != nullptr || (allows_others && State().had_lone_subscriber)) return kMultipleSubscribers;
  if (!allows_others) State().had_lone_subscriber = true;
  State().subscriptions++;
  State().user = user;
  State().subscriber = callback;
  *subscriber = &State();
  return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

Result cuptiGetVersion(uint32_t* version) {
  *version = Version();
  return 0;
}

Result cuptiGetResultString(Result result, const char** text) {
  *text = result == kNotCompatible ? "CUPTI_ERROR_NOT_COMPATIBLE" : "CUPTI_ERROR_UNKNOWN";
  return 0;
}

Result cuptiGetTimestamp(uint64_t* time) {
  *time = State().activity.Timestamp();
  return 0;
}

Result cuptiGetCallbackName(Domain domain, uint32_t id, const char** name) {
  if (id >= kFunctions) return kInvalidParameter;
  *name = domain == Domain::kDriver ? kNames[id].driver : kNames[id].runtime;
  return 0;
}

Result cuptiGetGraphId(const uint64_t* graph, uint32_t* id) {
  *id = static_cast<uint32_t>(*graph);
  return 0;
}

Result cuptiGetGraphExecId(const uint64_t* graph, uint32_t* id) { return cuptiGetGraphId(graph, id); }

Result cuptiGetGraphNodeId(void* node, uint64_t* id) {
  static const bool is_slow = getenv("STANDIN_CUPTI_SLOW") != nullptr;
  if (is_slow) usleep(150'000);
  *id = *static_cast<uint64_t*>(node);
  return 0;
}

Result cuptiGetThreadIdType(uint32_t* type) {
  *type = State().system_ids ? cupti::kSystemThreadIds : cupti::kPthreadIds;
  return 0;
}

Result cuptiSetThreadIdType(uint32_t type) {
  State().system_ids = type == cupti::kSystemThreadIds;
  return 0;
}

Result cuptiSubscribe(cupti::Subscriber* subscriber, cupti::Callback callback, void* user) {
  return Subscribe(subscriber, callback, user, false);
}

Result cuptiSubscribe_v2(cupti::Subscriber* subscriber, cupti::Callback callback, void* user,
                         const SubscriberParameters* parameters) {
  return Subscribe(subscriber, callback, user, parameters->allows_others);
}

Result cuptiUnsubscribe(cupti::Subscriber /*subscriber*/) {
  for (const Domain domain : {Domain::kDriver, Domain::kRuntime, Domain::kResource}) {
    State().Callbacks(domain).SetAll(false);
  }
  State().subscriber = nullptr;
  return 0;
}

Result cuptiEnableCallback(uint32_t on, cupti::Subscriber /*subscriber*/, Domain domain, uint32_t id) {
  State().Callbacks(domain).Set(id, on != 0);
  return 0;
}

Result cuptiActivityRegisterCallbacks(cupti::RequestBuffer request, cupti::CompleteBuffer complete) {
  // The real one reports success too, and goes on with the newer callbacks.
  if (State().request_v2 != nullptr) return 0;
  State().activity.request = request;
  State().activity.complete = complete;
  return 0;
}

Result cuptiActivityRegisterCallbacks_v2(cupti::Subscriber /*subscriber*/, RequestBufferV2 request,
                                         CompleteBufferV2 complete) {
  State().request_v2 = request;
  State().complete_v2 = complete;
  State().activity.request = [](uint8_t** buffer, size_t* size, size_t* max_records) {
    State().request_v2.load()(buffer, size, max_records, nullptr);
  };
  State().activity.complete = [](void* /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t size, size_t valid) {
    State().complete_v2.load()(buffer, size, valid, nullptr);
  };
  return 0;
}

Result cuptiActivityRegisterTimestampCallback(cupti::Timestamp clock) {
  State().activity.clock = clock;
  return 0;
}

Result cuptiActivityGetAttribute(uint32_t attribute, size_t* /*size*/, void* value) {
  if (attribute != cupti::kZeroedBuffers) return kInvalidParameter;
  *static_cast<uint8_t*>(value) = State().activity.zeroed ? 1 : 0;
  return 0;
}

Result cuptiActivitySetAttribute(uint32_t attribute, size_t* /*size*/, void* value) {
  if (attribute == cupti::kZeroedBuffers) {
    State().activity.zeroed = *static_cast<uint8_t*>(value) != 0;
    return 0;
  }
  if (attribute != cupti::kPerThreadBuffers || Version() < cupti::kVersion12_3) return kInvalidParameter;
  State().activity.per_thread = *static_cast<uint8_t*>(value) != 0;
  return 0;
}

Result cuptiActivityEnable(Kind kind) { return Switch(kind, true); }
Result cuptiActivityDisable(Kind kind) { return Switch(kind, false); }
Result cuptiActivityEnable_v2(cupti::Subscriber, Kind kind, void* /*fields*/) { return Switch(kind, true); }
Result cuptiActivityDisable_v2(cupti::Subscriber, Kind kind, void* /*fields*/) { return Switch(kind, false); }
Result cuptiActivityEnableRuntimeApi(uint32_t id, uint8_t on) { return SwitchCall(Domain::kRuntime, id, on); }
Result cuptiActivityEnableDriverApi(uint32_t id, uint8_t on) { return SwitchCall(Domain::kDriver, id, on); }

Result cuptiActivityFlushAll(uint32_t flags) {
  State().activity.Deliver(flags == cupti::kFlushForced ? Activity::Flush::kForced : Activity::Flush::kPlain);
  return 0;
}

Result cuptiActivityGetNextRecord(uint8_t* buffer, size_t valid, cupti::Activity** record) {
  uint8_t* next = *record == nullptr ? buffer : reinterpret_cast<uint8_t*>(*record) + Activity::kRecordSize;
  if (next >= buffer + valid) return kNoMoreRecords;
  *record = reinterpret_cast<cupti::Activity*>(next);
  return 0;
}

Result cuptiActivityGetNumDroppedRecords(void* /*context*/, uint32_t /*stream*/, size_t* dropped) {
  *dropped = State().dropped.exchange(0);
  return 0;
}

Result cuptiFinalize() {
  Cupti& state = State();
  const uint64_t launches = GraphLaunches();
  if (GraphIsLaunching()) abort();
  NoteFinalizing();
  usleep(20'000);
  if (GraphLaunches() != launches) abort();
  cuptiUnsubscribe(&state);
  state.kinds.SetAll(false);
  for (const Domain domain : {Domain::kDriver, Domain::kRuntime}) state.Calls(domain).SetAll(false);
  state.stuck = state.has_disabled_calls = state.system_ids = false;
  state.activity.Deliver(Activity::Flush::kForced);
  state.had_lone_subscriber = false;
  state.request_v2 = nullptr;
  Attach(nullptr);
  return 0;
}

}  // extern "C"
#pragma GCC visibility pop
}  // namespace standin
