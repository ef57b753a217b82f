#include "reporter.h"

#include <algorithm>
#include <exception>

#include "lifecycle.h"

namespace gpuspan {
namespace {

using wire::Type;

constexpr uint64_t kMarkerPeriod = 250 * kMillisecond;
constexpr uint64_t kDrainTime = kSecond;
constexpr uint64_t kAwaitTime = 3 * kSecond;

bool IsReported(const Event& event) {
  return event.type == Type::kProperty || (event.type == Type::kSpanEnd && event.values[2] != 0);
}

}  // namespace

Reporter::Reporter(OpenEvents& open_events)
    : open_events_(open_events), write_event_([this](const Event& event, std::string_view text) {
        if (IsReported(event)) events_.Write(event, text);
      }) {
  facts_.Read(nullptr);
  OpenSegment();
}

void Reporter::Run() {
  try {
    while (!ended_) {
      const uint64_t requested = requested_.load();
      // A process ends with its last thread, and ours must not keep it alive.
      Turn(finishing_.load() || IsLastThread());
      if (requested != served_.load()) Drain();
      if (ended_) break;
      served_ = requested;
      pump_bell.Wait(kMarkerPeriod);
    }
    Drain();
  } catch (const std::exception&) {
    Warn("requests are no longer reported: out of memory");
    ended_ = true;
  }
  const std::scoped_lock lock(setup_mutex);
  link_.Close();
  served_ = UINT64_MAX;
}

void Reporter::Turn(bool finishing) {
  const std::scoped_lock lock(setup_mutex);
  if (finishing) End();
  if (ended_) return;
  outbox_.Send();
  Mark(false);
  outbox_.Send();
}

void Reporter::End() {
  if (ended_.exchange(true)) return;
  outbox_.LastCall();
  outbox_.Send();
  Mark(true);
}

void Reporter::OpenSegment() {
  encoder_.OpenSegment();
  const ClockPair clock = ReadClocks();
  encoder_.Begin(Type::kClock).Unsigned(clock.steady).Signed(clock.wall).End();
  facts_.Write(encoder_);
  threads_.Repeat();
  open_events_.Repeat(write_event_);
}

void Reporter::Mark(bool final) {
  if (outbox_.Broken() && outbox_.HasRoom()) OpenSegment();
  complete_ = std::max(complete_, open_events_.Follow(write_event_));
  encoder_.Dropped(wire::Drop::kTooFast, ThreadLog::TakeDropped());
  encoder_.Counts();
  encoder_.Begin(Type::kMarker).Unsigned(complete_).Unsigned(0).Unsigned(0).Unsigned(final ? 1 : 0).End();
  encoder_.Seal();
}

void Reporter::Drain() {
  for (const uint64_t deadline = Now() + kDrainTime; Now() < deadline; Sleep(kMillisecond / 4)) {
    const std::scoped_lock lock(setup_mutex);
    outbox_.Send();
    if (!outbox_.Pending()) return;
  }
}

void Reporter::Await(bool finish) {
  if (finish) finishing_ = true;
  const uint64_t ticket = ++requested_;
  const uint64_t awaited = finish ? UINT64_MAX : ticket;
  pump_bell.Ring();
  for (const uint64_t deadline = Now() + kAwaitTime; served_.load() < awaited && Now() < deadline;) {
    Sleep(kMillisecond / 4);
  }
}

}  // namespace gpuspan
