#include "cuda/tracer.h"

#include "cuda/buffers.h"
#include "cuda/clock.h"
#include "cuda/host.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using Reason = Pauses::Reason;

// How long the host's profiler waits for work that the probe was tracing.
constexpr uint64_t kDrainTime = kSecond;

// How long the host must have been done with CUPTI before the probe takes it back.
constexpr uint64_t kQuietTime = 200 * kMillisecond;

constexpr const char* kUnsubscribed = "machine code, nested driver calls and the origin of graph nodes are missing";
constexpr const char* kHostSubscribes = " while the program's own profiler has CUPTI's one subscription";
constexpr const char* kHostHasCupti = "the program's own profiler has CUPTI; turn it off";

}  // namespace

Tracer::Tracer(Libraries& libraries, Settings& settings, CallTable& calls, CodeTable& code, Profiler& profiler)
    : libraries_(libraries),
      cupti_(libraries.cupti),
      settings_(settings),
      calls_(calls),
      code_(code),
      profiler_(profiler) {}

std::string Tracer::Start() {
  preloaded_ = libraries_.shim != nullptr;
  if (!preloaded_) {
    host::Intercept(libraries_);
    buffers::ExpectStrangers();
  }
  if (settings_.mode() == Mode::kOnDemand) {
    profiler_.Setup(settings_, preloaded_);
    settings_.set_graphs(Graphs::kNodes);
    pauses_.Begin(Reason::kIdle, Now());
    return {};
  }
  if (std::string problem = Load(); !problem.empty()) return problem;
  profiler_.Setup(settings_, preloaded_);
  if (!preloaded_) notices_.Add(std::string(kUnsubscribed) + "; put libgpuspan_shim.so in LD_PRELOAD");
  attachment_ = Attachment::kAttached;
  recording_ = settings_.mode() == Mode::kContinuous || settings_.share() == 1;
  host::Watch(libraries_.shim);
  // CUDA may be initialising inside the host's own call of CUPTI.
  if (!host::activity.Take()) {
    pauses_.Begin(Reason::kProfiler, Now());
    profiler_.GiveUp(kHostHasCupti);
    code_.MissedModules();
    GiveUpWholeGraphs();
    return {};
  }
  calls_.Load(cupti_, settings_.api());
  TakeSubscription();
  cupti::Result result = activity_.Register();
  if (result == cupti::kSuccess) result = Apply();
  if (result != cupti::kSuccess) return Fail(Refusal(result));
  if (settings_.graphs() != Graphs::kNodes && !graphs_.TurnOn()) GiveUpWholeGraphs();
  if (settings_.graphs() == Graphs::kSampled && !host::subscription.held()) {
    settings_.set_graphs(Graphs::kWhole);
    notices_.Add("no launch of a graph is traced by node: that needs CUPTI's subscription, and so the shim");
  }
  clock_is_watched_ = !preloaded_ && cupti_clock::InUse(cupti_);
  return {};
}

std::string Tracer::Load() {
  if (loaded_) return {};
  if (std::string problem = libraries_.LoadCupti(); !problem.empty()) return problem;
  if (settings_.mode() != Mode::kContinuous && libraries_.cupti_version == cupti::kVersion13_0) {
    return "this CUPTI can deadlock when tracing is turned off; use mode continuous, or set GPUSPAN_CUPTI to the "
           "libcupti of CUDA 13.0 Update 1 or later";
  }
  if (!buffers::Setup(cupti_)) return "no address space for CUPTI's buffers; raise `ulimit -v`";
  cupti_clock::Setup();
  loaded_ = true;
  return {};
}

std::string Tracer::Refusal(cupti::Result result) const {
  return "CUPTI refuses to trace (" + libraries_.Describe(result) +
         "); stop any other profiler, or set GPUSPAN_CUPTI to a libcupti that fits this driver and GPU";
}

// A window starts once all is on, and ends before anything is off: so whatever is launched in it is recorded.
cupti::Result Tracer::Apply() {
  if (!host::activity.held()) return cupti::kSuccess;
  const bool nests = host::subscription.held() && settings_.api() == Api::kAll;
  if (recording_) {
    if (const cupti::Result result = activity_.SetWork(true)) return result;
    activity_.SetCalls(true);
    if (nests) subscription_.Nest(true);
    graphs_.Sample(settings_.graphs() == Graphs::kSampled);
    pauses_.End(Now());
  } else {
    pauses_.Begin(settings_.mode() == Mode::kSampled ? Reason::kSampled : Reason::kIdle, Now());
    graphs_.Sample(false);
    if (nests) subscription_.Nest(false);
    activity_.SetCalls(activity_.KeepsCalls());
    if (!cut_) activity_.SetWork(false);
  }
  return cupti::kSuccess;
}

std::string Tracer::Record() {
  recording_ = true;
  const cupti::Result result = Apply();
  if (result == cupti::kSuccess) return {};
  return Fail(Refusal(result));
}

void Tracer::Rest() {
  recording_ = false;
  Apply();
}

void Tracer::TakeSubscription() {
  // Held for good, it would be denied to a profiler that comes unseen.
  if (refused_subscription_ || (!preloaded_ && settings_.mode() != Mode::kOnDemand)) return;
  if (!host::subscription.Take()) {
    profiler_.GiveUp(kHostHasCupti);
    code_.MissedModules();
    notices_.Add(std::string(kUnsubscribed) + kHostSubscribes);
  } else if (const cupti::Result result = subscription_.Take(settings_)) {
    host::subscription.Release();
    refused_subscription_ = true;
    profiler_.GiveUp("CUPTI refuses a subscription; stop any other profiler");
    notices_.Add(std::string(kUnsubscribed) + ": CUPTI refuses a subscription (" + libraries_.Describe(result) + ")");
  }
}

void Tracer::ReleaseSubscription() {
  if (!host::subscription.held()) return;
  graphs_.Retire();
  subscription_.Release();
  host::subscription.Release();
  code_.MissedModules();
}

void Tracer::GiveUpWholeGraphs() {
  graphs_.TurnOff();
  if (settings_.graphs() == Graphs::kNodes) return;
  settings_.set_graphs(Graphs::kNodes);
  notices_.Add(
      "graphs are traced by node, which costs more: CUPTI can trace them whole only from the start, with no break");
}

void Tracer::YieldActivity(const std::function<void()>& read) {
  const uint64_t start = Now();
  pauses_.Begin(Reason::kProfiler, start);
  if (host::subscription.held()) subscription_.Nest(false);
  // Left on, it would hide the kernels of graphs from the host.
  GiveUpWholeGraphs();
  activity_.SetWork(false);
  activity_.SetCalls(false);
  // A buffer that is still out would be completed to the host's callback. A call under way may yet ask for one.
  for (int quiet_looks = 0;; Sleep(2 * kMillisecond)) {
    const bool late = Now() - start > kDrainTime;
    cupti_.ActivityFlushAll(late ? cupti::kFlushForced : 0);
    read();
    quiet_looks = buffers::OldestHandout() == UINT64_MAX ? quiet_looks + 1 : 0;
    if (late || quiet_looks == 3) break;
  }
  buffers::Abandon();
  activity_.HandOver(*libraries_.shim);
  host::activity.Release();
  host_busy_at_ = Now();
  notices_.Add("nothing is traced while the program's own profiler runs");
}

// Nothing says when a profiler that came unseen has ended.
void Tracer::NoteTakeover(const std::function<void()>& read, uint64_t complete) {
  clock_is_watched_ = false;
  failure_ = "the program's own profiler took CUPTI over; put libgpuspan_shim.so in LD_PRELOAD to trace on after it";
  graphs_.TurnOff();
  ReleaseSubscription();
  // Retires the probe's buffers, so that no more of the host's records go into them.
  cupti_.ActivityFlushAll(0);
  host::activity.Release();
  read();
  // What was not yet flushed goes to the host.
  pauses_.Begin(Reason::kProfiler, recording_ ? complete : Now());
  buffers::Abandon();
  notices_.Add(failure_);
}

void Tracer::Resume() {
  if (host::Traces() || host::IsCalling()) host_busy_at_ = Now();
  if (!failure_.empty() || Now() - host_busy_at_ < kQuietTime || !host::activity.Take()) return;
  calls_.Load(cupti_, settings_.api());
  if (!host::subscription.held() && (recording_ || settings_.mode() != Mode::kOnDemand)) TakeSubscription();
  cupti::Result result = activity_.Register();
  if (result == cupti::kSuccess) result = Apply();
  if (result == cupti::kSuccess) return;
  Fail("tracing cannot resume after the program's own profiler: " + libraries_.Describe(result));
}

void Tracer::Negotiate(const std::function<void()>& read, uint64_t complete) {
  activity_.BeLate();
  if (!preloaded_) host::Intercept(libraries_);
  WatchLettingGo();
  if (!attached()) return;
  if (clock_is_watched_ && host::activity.held() && !cupti_clock::InUse(cupti_)) NoteTakeover(read, complete);
  if (host::activity.held() && !graphs_.on()) GiveUpWholeGraphs();
  if (host::Traces() || host::Subscribes()) {
    shared_ = true;
    profiler_.Retire(kHostHasCupti);
  }
  if (host::activity.wanted()) YieldActivity(read);
  if (host::subscription.wanted()) {
    // The host may go on to trace, and only the callbacks make it safe to move the switch.
    GiveUpWholeGraphs();
    ReleaseSubscription();
    notices_.Add(std::string(kUnsubscribed) + kHostSubscribes);
  }
  if (!host::activity.held()) Resume();
}

uint64_t Tracer::Flush() {
  if (!attached() || !host::activity.held()) return 0;
  if (buffers::OldestHandout() != UINT64_MAX) cupti_.ActivityFlushAll(0);
  return activity_.TakeDropped();
}

void Tracer::FlushForced() {
  if (attached() && host::activity.held()) cupti_.ActivityFlushAll(cupti::kFlushForced);
}

std::string Tracer::Fail(const std::string& problem) {
  Stop();
  notices_.Add(problem);
  return failure_ = problem;
}

void Tracer::Stop() {
  StopLettingGo();
  failure_ = "stopped";  // short enough to need no memory
  profiler_.Retire("tracing has stopped");
  if (host::activity.held()) {
    graphs_.TurnOff();
    activity_.SetWork(false);
    activity_.SetCalls(false);
    activity_.PromiseZeroes(false);
  }
  ReleaseSubscription();
  host::activity.Release();
  host::Unwatch();
}

}  // namespace gpuspan
