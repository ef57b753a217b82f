#include "sampled/detail.h"

#include <algorithm>
#include <functional>

#include "os/os.h"

namespace gpuspan::sampled {
namespace {

using wire::Type;

constexpr size_t kTraceIdSize = 16;
constexpr uint64_t kUnsampledTrace = 1;
constexpr uint64_t kRangeKeys = 1ULL << 62;

// What one choice may cost, and the age from which a trace is too long to be a request.
constexpr uint64_t kMaxDetailTime = kSecond;
constexpr uint64_t kLongTrace = 30 * kSecond;

// Each choice counts as this much at once, since its true time is known only later.
constexpr uint64_t kDeposit = 10 * kMillisecond;

struct Scope {
  uint64_t trace, region, range;  // keys, or 0
};
thread_local Scope scope{};

uint64_t TraceKey(std::string_view context) {
  if (context.size() < wire::kContextSize) return 0;
  if ((context[wire::kContextSize - 1] & 1) == 0) return kUnsampledTrace;
  return std::hash<std::string_view>()(context.substr(0, kTraceIdSize)) | 1ULL << 63;
}

uint64_t Step() { return scope.region != 0 ? scope.region : scope.range; }

}  // namespace

// The first choice waits a while, since a program's start says little about it.
Detail::Detail(double share) : share_(share), first_choice_(Now() + PlainTimeFor(2 * kDeposit)) {}

void Detail::OnEvent(const Event& event, std::string_view text) {
  const auto outermost = [this](uint64_t region) -> auto& { return outermost_[region % outermost_.size()]; };
  switch (event.type) {
    case Type::kContext:
      scope.trace = TraceKey(text);
      break;
    case Type::kRegionStart:
      outermost(event.id) = event.values[0] != 0 ? outermost(event.values[0]).load() : event.id;
      break;
    case Type::kRegion:
      scope.region = event.id != 0 ? outermost(event.id).load() : 0;
      break;
    case Type::kPush:
      if (event.id == 1 && event.domain == nullptr) scope.range = kRangeKeys + ++last_range_;
      break;
    case Type::kPop:
      if (event.id == 1 && event.domain == nullptr) scope.range = 0;
      break;
    case Type::kLend:
      lent_trace_ = scope.trace;
      lent_step_ = Step();
      break;
    case Type::kLendEnd:
      lent_trace_ = 0;
      lent_step_ = 0;
      break;
    default:
      break;
  }
}

const Detail::Seen& Detail::Meet(uint64_t key, uint64_t now) {
  Seen& seen = seen_[key % seen_.size()];
  if (seen.key == key) return seen;
  seen = {key, now, now >= first_choice_ && owed_ == 0};
  if (seen.chosen) owed_ += PlainTimeFor(kDeposit);
  return seen;
}

bool Detail::Covers(uint64_t now) {
  const bool has_own = scope.trace != 0 || Step() != 0;
  const uint64_t trace = has_own ? scope.trace : lent_trace_.load(std::memory_order_relaxed);
  const uint64_t step = has_own ? Step() : lent_step_.load(std::memory_order_relaxed);
  if (trace == kUnsampledTrace || (trace == 0 && step == 0)) return false;
  if (share_ == 1) return true;
  const auto covers = [&](const Seen& seen) { return seen.chosen && now < seen.since + kMaxDetailTime; };
  const std::scoped_lock lock(mutex_);
  if (trace != 0) {
    const Seen& seen = Meet(trace, now);
    if (now < seen.since + kLongTrace) return covers(seen);
  }
  return step != 0 && covers(Meet(step, now));
}

uint64_t Detail::PlainTimeFor(uint64_t detailed_time) const {
  constexpr double kMaxTime = 1e15;
  return static_cast<uint64_t>(std::min(static_cast<double>(detailed_time) * (1 - share_) / share_, kMaxTime));
}

// Only the probe's thread subtracts, so nothing is taken twice.
void Detail::Account(uint64_t duration, bool detailed) {
  if (detailed) {
    owed_ += PlainTimeFor(duration);
  } else {
    owed_ -= std::min(duration, owed_.load());
  }
}

}  // namespace gpuspan::sampled
