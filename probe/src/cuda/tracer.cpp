#include "cuda/tracer.h"

#include "cuda/buffers.h"
#include "cuda/clock.h"
#include "cuda/cupti_faults.h"
#include "cuda/host.h"
#include "cuda/late_records.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using Reason = Pauses::Reason;

// How long the host's profiler waits for work that the probe was tracing.
constexpr uint64_t kDrainTime = kSecond;

// How long the host must have been done with CUPTI before the probe takes it back.
constexpr uint64_t kQuietTime = 200 * kMillisecond;

constexpr const char* kUnsubscribed = "machine code, nested driver calls and the origin of graph nodes are missing";
constexpr const char* kNoSites = "calls have no stacks or shapes; put libgpuspan_shim.so in LD_PRELOAD";
constexpr const char* kStaleNames = ", and a kernel that is loaded after another is unloaded may get its name";
constexpr const char* kHostSubscribes = " while the program's own profiler has CUPTI's one subscription";
constexpr const char* kHostHasCupti = "the program's own profiler has CUPTI; turn it off";

}  // namespace

Tracer::Tracer(Libraries& libraries, Settings& settings, CallTable& calls, CodeTable& code, FunctionTable& functions,
               Profiler& profiler)
    : libraries_(libraries),
      cupti_(libraries.cupti),
      settings_(settings),
      calls_(calls),
      code_(code),
      profiler_(profiler),
      function_watch_(libraries.cupti, code, functions) {}

std::string Tracer::Start() {
  preloaded_ = libraries_.shim != nullptr;
  if (!libraries_.shim_sees_dlsym) {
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
  if (!preloaded_) {
    const bool stale = cupti_faults::KeepsStaleNames(libraries_.cupti_version);
    notices_.Add(std::string(kUnsubscribed) + (stale ? kStaleNames : "") + "; put libgpuspan_shim.so in LD_PRELOAD");
    if (settings_.stacks() || settings_.shapes()) notices_.Add(kNoSites);
  }
  if (settings_.graphs() != Graphs::kNodes && cupti_faults::CrashesOnGraphs(libraries_.cupti_version)) {
    settings_.set_graphs(Graphs::kNodes);
    notices_.Add(
        "graphs are traced by node, which costs more: before CUDA 12.5, CUPTI can crash as it traces them whole");
  }
  wanted_graphs_ = settings_.graphs();
  subscription_.Serve(wanted_graphs_);
  attachment_ = Attachment::kAttached;
  recording_ = true;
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
  TakeSubscription(true);
  cupti::Result result = activity_.Register();
  if (result == cupti::kSuccess) result = Apply();
  if (result != cupti::kSuccess) return Fail(Refusal(result));
  if (wanted_graphs_ != Graphs::kNodes && !graphs_.TurnOn()) GiveUpWholeGraphs();
  clock_is_watched_ = !libraries_.shim_sees_dlsym && cupti_clock::InUse(cupti_);
  return {};
}

std::string Tracer::Load() {
  if (loaded_) return {};
  if (std::string problem = libraries_.LoadCupti(); !problem.empty()) return problem;
  if (cupti_faults::CrashesOnFlush(libraries_.cupti_version)) {
    return "the CUPTI of CUDA 13.0 before Update 1 can crash or deadlock the program; install nvidia-cuda-cupti "
           "13.0.85 "
           "or later, set GPUSPAN_CUPTI to such a libcupti if the program loads none, or use mode sampled";
  }
  if (!buffers::Setup(cupti_)) return "no address space for CUPTI's buffers; raise `ulimit -v`";
  if (!late_records::Guard(cupti_)) {
    return "libcupti's imports cannot be changed, without which a flush can crash the program; allow mprotect, or use "
           "mode sampled";
  }
  cupti_clock::Setup();
  loaded_ = true;
  return {};
}

std::string Tracer::Refusal(cupti::Result result) const {
  return "CUPTI refuses to trace (" + libraries_.Describe(result) +
         "); stop any other profiler, or set GPUSPAN_CUPTI to a libcupti that fits this driver and GPU";
}

// A capture starts once all is on, and ends before anything is off: so whatever is launched in it is recorded.
cupti::Result Tracer::Apply() {
  if (!host::activity.held()) return cupti::kSuccess;
  const bool nests = host::subscription.held() && settings_.nests();
  if (recording_) {
    tail_.Cancel();
    if (const cupti::Result result = activity_.SetWork(true)) return result;
    activity_.SetCalls(true);
    if (nests) subscription_.Nest(true);
    pauses_.End(Now());
  } else {
    pauses_.Begin(Reason::kIdle, Now());
    if (nests) subscription_.Nest(false);
    activity_.SetCalls(false);
    if (!cut_) StopWorkAfterTail();
  }
  return cupti::kSuccess;
}

void Tracer::StopWork() {
  activity_.SetWork(false);
  tail_.End(subscription_.latest_graph_launch());
}

void Tracer::StopWorkAfterTail() {
  // Only in a capture do the callbacks tell that no graph was launched.
  const bool had_no_graphs =
      settings_.mode() == Mode::kOnDemand && host::subscription.held() && finalizer_.users() == Finalizer::Users::kNone;
  if (graphs_.on() || had_no_graphs || !activity_.work_is_on()) {
    StopWork();
  } else if (!tail_.lasts()) {
    tail_.Begin(subscription_.latest_graph_launch());
  }
}

void Tracer::EndTailIfRead() {
  if (!tail_.MayEnd()) return;
  // Without the callbacks nothing tells which launches were in the tail, so work stays on unless the host needs it off.
  if (!preloaded_ && graphs_.has_launcher() && !host::activity.wanted()) {
    tail_.Cancel();
  } else {
    StopWork();
  }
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

void Tracer::TakeSubscription(bool from_start) {
  // Held for good, it would be denied to a profiler that comes unseen.
  if (refused_subscription_ || (!preloaded_ && settings_.mode() != Mode::kOnDemand)) return;
  if (!host::subscription.Take()) {
    profiler_.GiveUp(kHostHasCupti);
    code_.MissedModules();
    NoteHostSubscribes();
  } else if (const cupti::Result result = subscription_.Take(settings_, from_start)) {
    host::subscription.Release();
    refused_subscription_ = true;
    profiler_.GiveUp("CUPTI refuses a subscription; stop any other profiler");
    notices_.Add(std::string(kUnsubscribed) + ": CUPTI refuses a subscription (" + libraries_.Describe(result) + ")");
  }
}

void Tracer::ReleaseSubscription() {
  if (!host::subscription.held()) return;
  subscription_.Release();
  host::subscription.Release();
  code_.MissedModules();
}

bool Tracer::SharesSubscription() const {
  return preloaded_ && settings_.mode() != Mode::kOnDemand && failure_.empty();
}

void Tracer::NoteHostSubscribes() {
  if (!SharesSubscription()) {
    notices_.Add(std::string(kUnsubscribed) + kHostSubscribes);
  } else if (settings_.nests()) {
    notices_.Add(std::string("nested driver calls are missing") + kHostSubscribes);
  }
}

bool Tracer::is_negotiating() const {
  return attached() && SharesSubscription() && !host::subscription.held() &&
         (host::IsCalling() || host::SharedChanges() != host::CallbackChanges());
}

// Shares the host's subscription while it has one, and takes one again once it has left.
void Tracer::RegainCallbacks() {
  const uint32_t changes = host::CallbackChanges();
  if (changes != host::SharedChanges() && host::subscriber.Take()) {
    host_busy_at_ = Now();
    code_.MissedModules();
    calls_.Load(cupti_, settings_.api());
    if (const cupti::Subscriber theirs = host::Subscriber())
      subscription_.Share(settings_, theirs, changes, *libraries_.shim);
    host::NoteShared(changes);
    host::subscriber.Release();
  }
  if (host::Subscribes() || !host::activity.held() || refused_subscription_ || !HostIsQuiet()) return;
  TakeSubscription();
  Apply();
}

void Tracer::YieldActivity(const std::function<void()>& read) {
  const uint64_t start = Now();
  pauses_.Begin(Reason::kProfiler, start);
  if (host::subscription.held()) subscription_.Nest(false);
  // Left on, it would hide the kernels of graphs from the host. Without callbacks, records tell who launches them.
  if (graphs_.on() && !graphs_.counts()) {
    cupti_.ActivityFlushAll(0);
    read();
  }
  GiveUpWholeGraphs();
  StopWorkAfterTail();
  while (tail_.lasts() && Now() - start < kDrainTime) {
    cupti_.ActivityFlushAll(0);
    read();
    EndTailIfRead();
    Sleep(kMillisecond);
  }
  StopWork();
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
  tail_.Cancel();
  graphs_.TurnOff(0);
  ReleaseSubscription();
  // Retires the probe's buffers, so that no more of the host's records go into them.
  cupti_.ActivityFlushAll(0);
  host::activity.Release();
  host::RouteBuffers(false);
  read();
  // What was not yet flushed goes to the host.
  pauses_.Begin(Reason::kProfiler, recording_ ? complete : Now());
  buffers::Abandon();
  notices_.Add(failure_);
}

bool Tracer::HostIsQuiet() const { return Now() - host_busy_at_ >= kQuietTime; }

void Tracer::Resume(const std::function<void()>& read) {
  if (host::Traces() || host::IsCalling()) host_busy_at_ = Now();
  if (!failure_.empty() || !HostIsQuiet() || !host::activity.Take()) return;
  calls_.Load(cupti_, settings_.api());
  if (!host::subscription.held() && (recording_ || settings_.mode() != Mode::kOnDemand)) TakeSubscription();
  // A graph whose nodes CUPTI went on recording may have taken a buffer after the probe had let go.
  buffers::Abandon();
  cupti::Result result = activity_.Register();
  // Before work is on, there are no nodes' times to wait for.
  if (result == cupti::kSuccess) ReturnToWholeGraphs(read);
  if (result == cupti::kSuccess) result = Apply();
  if (result == cupti::kSuccess) return;
  Fail("tracing cannot resume after the program's own profiler: " + libraries_.Describe(result));
}

void Tracer::Negotiate(const std::function<void()>& read, uint64_t complete) {
  activity_.BeLate();
  if (!libraries_.shim_sees_dlsym) host::Intercept(libraries_);
  WatchLettingGo();
  host::PromiseToShare(attached() && SharesSubscription());
  if (!attached()) return;
  if (clock_is_watched_ && host::activity.held() && !cupti_clock::InUse(cupti_)) NoteTakeover(read, complete);
  if (host::Traces() || host::Subscribes()) {
    shared_ = true;
    profiler_.Retire(kHostHasCupti);
  }
  if (host::activity.wanted()) YieldActivity(read);
  if (host::subscription.wanted()) {
    // The host may go on to trace, and only the callbacks make it safe to move the switch.
    GiveUpWholeGraphs();
    ReleaseSubscription();
    host_busy_at_ = Now();
    NoteHostSubscribes();
  }
  if (host::WasRefused()) {
    notices_.Add(
        "CUPTI refused the second of two profilers that the program ran at once; it allows that in mode light");
  }
  if (!host::activity.held()) Resume(read);
  if (!host::subscription.held() && SharesSubscription()) RegainCallbacks();
  if (host::activity.held() && HostIsQuiet()) ReturnToWholeGraphs(read);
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
  failure_ = problem;
  return failure_;
}

void Tracer::Stop() {
  StopLettingGo();
  failure_ = "stopped";  // short enough to need no memory
  profiler_.Retire("tracing has stopped");
  if (host::activity.held()) {
    graphs_.TurnOff(0);
    StopWork();
    activity_.SetCalls(false);
    activity_.PromiseZeroes(false);
  }
  ReleaseSubscription();
  host::activity.Release();
  host::Unwatch();
}

}  // namespace gpuspan
