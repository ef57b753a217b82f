#include "cuda/twin_launcher.h"

#include <new>
#include <utility>

#include "cuda/host.h"
#include "cuda/own_calls.h"
#include "lifecycle.h"
#include "light/api.h"
#include "light/destruction.h"
#include "os/os.h"
#include "sampled/kernel_writer.h"

namespace gpuspan {
namespace {

using light::kSuccess;
using Owner = CallOwner::Owner;

constexpr uint32_t kMaxUnreleased = 1 << 16;

constexpr const char* kSetting = "the setting graphs: sampled";

std::atomic<TwinLauncher*> hooked{nullptr};

}  // namespace

std::string TwinLauncher::Prepare(const Libraries& libraries, light::Wrappers& wrappers) {
  if (const std::string problem = wrappers.Find(); !problem.empty()) return kSetting + problem;
  if (gpuspan_environment_wants_wrappers() == 0) {
    return "with GPUSPAN_MODE=continuous, the collector's graphs: sampled comes too late for the shim; "
           "set GPUSPAN_GRAPHS=sampled too, or neither";
  }
  const char* missing = light::BindApi(*libraries.shim);
  if (missing == nullptr) missing = sampled::BindApi(*libraries.shim);
  if (missing == nullptr) return {};
  return std::string("the NVIDIA driver lacks ") + missing + "; install release 550 or later, or set graphs to nodes";
}

TwinLauncher::TwinLauncher(const Libraries& libraries, light::Wrappers& wrappers, GraphSwitch& graph_switch,
                           double share)
    : libraries_(libraries), wrappers_(wrappers), switch_(graph_switch), schedule_(share) {
  sampled::get_node_id = libraries.cupti.GetGraphNodeId;
  hooked = this;
  // A problem shows again at the first Step.
  stopped_ = !wrappers_.WrapNewFiles(&calls_).empty();
  __atomic_store_n(&wrappers_.shim().on_call, &OnCall, __ATOMIC_SEQ_CST);
}

int TwinLauncher::OnCall(const gpuspan_wrapped* wrapped, void* const* arguments) {
  TwinLauncher& self = *hooked.load(std::memory_order_acquire);
  if (!ProbeIsLive() || self.stopped_) return gpuspan_pass_on(wrapped, arguments);
  ThreadLog* log = ThreadLog::Mine();
  // This call may change a graph or destroy a context, so none can be trusted after it.
  if (log == nullptr) self.stopped_ = true;
  // Another interposer can put one wrapper inside another.
  if (log == nullptr || log->calls().owner != Owner::kProgram) return gpuspan_pass_on(wrapped, arguments);
  const bool launches = wrapped->role >= gpuspan_launches && wrapped->role <= gpuspan_launches_graph;
  if (!launches) return self.OnOtherCall(*wrapped, arguments, *log);
  self.LoadStamper(*wrapped, arguments, *log);
  if (wrapped->role == gpuspan_launches_graph) return self.LaunchGraph(*wrapped, arguments, *log);
  return gpuspan_pass_on(wrapped, arguments);
}

int TwinLauncher::OnOtherCall(const gpuspan_wrapped& wrapped, void* const* arguments, ThreadLog& log) {
  if (wrapped.role == gpuspan_unloads_code) return calls_.Unload(wrapped, arguments);
  const auto call = [&] {
    const CallOwner program(log, Owner::kProgram);
    return gpuspan_pass_on(&wrapped, arguments);
  };
  const CallOwner probe(log, Owner::kProbe);
  if (light::MayDestroyContext(wrapped.role)) {
    const int result = light::AroundDestruction(wrapped, arguments, contexts_, &calls_.graphs(), call);
    destructions_++;
    return result;
  }
  calls_.Before(wrapped, arguments);
  const int result = call();
  if (result == kSuccess) calls_.After(wrapped, arguments);
  return result;
}

// Stamper::Load says why this cannot wait until the context has a graph.
void TwinLauncher::LoadStamper(const gpuspan_wrapped& wrapped, void* const* arguments, ThreadLog& log) noexcept {
  const CallOwner probe(log, Owner::kProbe);
  std::pair<void*, uint32_t> current{nullptr, destructions_.load(std::memory_order_relaxed)};
  if (light::api.CtxGetCurrent(&current.first) != kSuccess || current.first == nullptr) return;
  if (current == log.calls().stamped_context) return;
  if (light::CaptureOn(light::Stream::Of(wrapped, arguments).handle) != light::Capture::kNo) return;
  try {
    const std::shared_ptr<light::Context> context = contexts_.CurrentContext();
    if (context == nullptr) return;
    if (!context->stamper->Load(context->handle)) stamper_error_ = context->stamper->error();
    log.calls().stamped_context = current;
  } catch (const std::bad_alloc&) {
    stopped_ = true;
  }
}

// Whether the probe will get the record of a whole launch, and can tell its own calls from the program's.
// Another profiler would show a twin's kernels as the program's.
bool TwinLauncher::IsTracing() const {
  return switch_.on() && switch_.counts() && host::activity.held() && !host::Traces();
}

int TwinLauncher::LaunchGraph(const gpuspan_wrapped& wrapped, void* const* arguments, ThreadLog& log) {
  ThreadLog::Calls& inside = log.calls();
  const CallOwner probe(log, Owner::kProbeButForGraphLaunch);
  inside.graph = arguments[0];
  inside.graph_launch = 0;
  // The switch must not move between the choice of a twin and its launch.
  switch_.Enter(&log);
  launching_++;

  const uintptr_t stream = light::Stream::Of(wrapped, arguments).handle;
  light::Timing timing;
  const bool is_counted = IsTracing() && unreleased_ < kMaxUnreleased && Begin(timing, stream);
  const auto may_use_twin = [this] { return calls_.SeesChanges(); };
  const int result = calls_.graphs().Launch(wrapped, arguments, stream, is_counted ? &timing : nullptr, may_use_twin);
  if (is_counted) {
    CountedLaunch launch{inside.graph_launch, 0, Now(), std::move(timing.context), std::move(timing.log)};
    if (launch.log->ran_twin) libraries_.cupti.GetGraphExecId(arguments[0], &launch.graph);
    Submit(std::move(launch));
  }

  launching_--;
  GraphSwitch::Leave(&log);
  return result;
}

// The context is left null unless it is both the thread's and the stream's, and no twin is then launched.
bool TwinLauncher::Begin(light::Timing& timing, uintptr_t stream) noexcept {
  if (light::CaptureOn(stream) != light::Capture::kNo) return false;
  try {
    void* handle = nullptr;
    if (light::api.StreamGetCtx(stream, &handle) == kSuccess &&
        light::api.StreamGetId(stream, &timing.stream) == kSuccess) {
      timing.context = contexts_.CurrentContext();
    }
    if (timing.context != nullptr && timing.context->handle != handle) timing.context = nullptr;
    timing.log = std::make_unique<sampled::LaunchLog>();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void TwinLauncher::Submit(CountedLaunch launch) noexcept {
  unreleased_++;
  try {
    const std::scoped_lock lock(mutex_);
    submitted_.emplace_back();
    submitted_.back() = std::move(launch);
  } catch (const std::bad_alloc&) {
    Release(launch);
  }
}

std::vector<CountedLaunch> TwinLauncher::TakeSubmitted() {
  std::vector<CountedLaunch> taken;
  const std::scoped_lock lock(mutex_);
  taken.swap(submitted_);
  return taken;
}

void TwinLauncher::Release(CountedLaunch& launch) {
  launch.log->Clear();
  unreleased_--;
}

void TwinLauncher::Step(Notices& notices) {
  if (const std::string problem = wrappers_.WrapNewFiles(&calls_); !problem.empty()) {
    stopped_ = true;
    notices.Add(kSetting + problem);
  }
  if (stopped_) {
    notices.Add("kernels inside CUDA graphs are no longer counted or timed");
    return;
  }
  if (const int error = stamper_error_) notices.Add(sampled::StamperNotice(error));
  calls_.AddNotices(notices);
  ThreadLog* log = ThreadLog::Mine();
  // A twin that was instantiated with the switch off could never be launched. Only this thread moves the switch.
  if (log == nullptr || !IsTracing()) return;
  const CallOwner probe(*log, Owner::kProbe);
  calls_.graphs().MakeTwins();
}

}  // namespace gpuspan
