#include "pump.h"

#include <algorithm>
#include <exception>

#include "cuda/cupti_source.h"
#include "light/light_source.h"
#include "python/sdk_check.h"
#include "sites/capture.h"

namespace gpuspan {
namespace {

using wire::Drop;
using wire::Type;

constexpr uint64_t kOfferTime = 100 * kMillisecond;
constexpr uint64_t kMarkerPeriod = 250 * kMillisecond;
constexpr uint64_t kPollPeriod = 50 * kMillisecond;

// A smaller change in the wall clock's offset is the error of reading it.
constexpr uint64_t kClockStep = 20'000;

// How long the end of the process waits for a collector that takes nothing, and for the probe in all.
constexpr uint64_t kStallTime = kSecond;
constexpr uint64_t kDrainTime = 8 * kSecond;
constexpr uint64_t kAwaitTime = 10 * kSecond;

constexpr const char* kNoSdk =
    "Python runs without gpuspan's SDK, so GPU work gets no span, step or op; -I, -E, -S or a changed PYTHONPATH "
    "keeps it from loading, and gpuspan.instrument() loads it";

constexpr const char* kBesideNsight = "GPU work has no span, region or range while Nsight Systems runs the program";

constexpr const char* kUnknownPython =
    "calls have no Python stacks, which need CPython 3.9 to 3.14 with the GIL; turn stacks off to silence this";

// Nsight Compute replays kernels, so no mode has true times beside it.
const char* Nsight(const Settings& settings) {
  if (settings.uses_cupti() && IsUnderNsightSystems()) return "Nsight Systems";
  return Environment("NV_COMPUTE_PROFILER_PERFWORKS_DIR").empty() ? nullptr : "Nsight Compute";
}

}  // namespace

std::string Pump::Start() {
  if (std::string problem = settings_.ReadEnvironment(); !problem.empty()) return problem;
  if (const char* tool = Nsight(settings_)) {
    return std::string(tool) + " is profiling this program, and CUPTI serves one tool";
  }
  if (IsUnderNsightSystems()) notices_.Add(kBesideNsight);
  if (std::string problem = libraries_.LoadDriver(); !problem.empty()) return problem;
  if (link_.Connect() && !settings_.Complete()) settings_.Accept(link_.ReadOffer(Now() + kOfferTime));
  facts_.Read(&libraries_);
  clock_ = ReadClocks();
  activity_complete_ = clock_.steady;
  events_complete_ = clock_.steady;
  python::AskWhetherSdkIsLoaded();
  sites::Enable(settings_.stacks(), settings_.shapes());
  source_ = MakeSource();
  return source_->Start();
}

std::unique_ptr<Source> Pump::MakeSource() {
  const auto read_events = [this] { ReadEvents(); };
  const auto open_segment = [this] { OpenSegment(); };
  const auto mark = [this] { Mark(false); };
  const Source::Parts parts{libraries_,   settings_, encoder_,    threads_,     devices_, outbox_,
                            open_events_, sites_,    read_events, open_segment, mark};
  if (!settings_.uses_cupti()) return std::make_unique<LightSource>(parts);
  return std::make_unique<CuptiSource>(parts, calls_);
}

void Pump::Run() {
  try {
    Loop();
    if (const std::string complaint = outbox_.Complaint(); !complaint.empty()) Warn(complaint);
  } catch (const std::exception&) {
    Warn("tracing has stopped: out of memory");
    Stop();
  }
  link_.Close();
  served_ = UINT64_MAX;
}

void Pump::Loop() {
  OpenSegment();
  encoder_.Seal();
  for (uint64_t next_marker = Now(), last_moved = Now();;) {
    const uint64_t requested = requested_.load();
    const bool finishing = finishing_.load();
    const bool asked = finishing || requested != served_.load();
    if (finishing) outbox_.LastCall();
    if (outbox_.Send()) last_moved = Now();
    if (outbox_.Broken() && outbox_.HasRoom()) OpenSegment();

    const uint64_t patience = finishing ? 0 : source_->Read();
    WatchClock();
    if (asked || Now() >= next_marker) {
      next_marker = Now() + kMarkerPeriod;
      Mark(finishing);
    }
    if (asked) {
      Drain();
      if (finishing) return;
      served_ = requested;
    }
    if (outbox_.Send()) last_moved = Now();

    const uint64_t now = Now();
    const bool flowing = outbox_.Pending() && now - last_moved < kPollPeriod;
    pump_bell.Wait(
        std::min({flowing ? kMillisecond : kPollPeriod, patience, next_marker - std::min(next_marker, now)}));
  }
}

void Pump::OpenSegment() {
  encoder_.OpenSegment();
  sites_.NewSegment();
  WriteClock();
  facts_.Write(encoder_);
  settings_.Write(encoder_);
  source_->Repeat();
  notices_.Repeat();
  devices_.Repeat();
  threads_.Repeat();
  open_events_.Repeat(write_event_);
}

void Pump::WriteClock() { encoder_.Begin(Type::kClock).Unsigned(clock_.steady).Signed(clock_.wall).End(); }

void Pump::WatchClock() {
  const ClockPair clock = ReadClocks();
  const uint64_t change = clock.Offset() - clock_.Offset();
  if (std::min(change, 0 - change) < kClockStep) return;
  clock_ = clock;
  WriteClock();
}

void Pump::ReadEvents() {
  events_complete_ = std::max(events_complete_, open_events_.Follow(write_event_));
  sites_.WriteErrors();
}

void Pump::Mark(bool final) {
  const uint64_t complete = source_->Flush(final);
  if (python::SdkIsMissing() && !IsUnderNsightSystems()) notices_.Add(kNoSdk);
  if (sites::InterpreterIsUnknown()) notices_.Add(kUnknownPython);
  notices_.WriteNew(encoder_);
  encoder_.Dropped(Drop::kTooFast, ThreadLog::TakeDropped());
  encoder_.Dropped(Drop::kOverLimit, open_events_.TakeRefused());

  activity_complete_ = std::max(activity_complete_, std::min(complete, events_complete_));
  const uint64_t lag = events_complete_ - activity_complete_;
  encoder_.Counts();
  encoder_.Begin(Type::kMarker).Unsigned(events_complete_).Unsigned(lag).Unsigned(lag).Unsigned(final ? 1 : 0).End();
  encoder_.Seal();
}

void Pump::Drain() {
  const uint64_t start = Now();
  for (uint64_t last_moved = start;; Sleep(kMillisecond / 4)) {
    if (outbox_.Send()) last_moved = Now();
    if (!outbox_.Pending() || Now() - last_moved > kStallTime || Now() - start > kDrainTime) return;
  }
}

void Pump::Await(Request request) {
  if (request == Request::kFinish) finishing_ = true;
  const uint64_t ticket = ++requested_;
  const uint64_t awaited = request == Request::kFinish ? UINT64_MAX : ticket;
  pump_bell.Ring();
  for (const uint64_t deadline = Now() + kAwaitTime; served_.load() < awaited && Now() < deadline;) {
    Sleep(kMillisecond / 4);
  }
}

}  // namespace gpuspan
