#include "sampled/schedule.h"

#include <algorithm>

#include "os/os.h"

namespace gpuspan::sampled {
namespace {

// At a share of 0.02 these give one launch of a kernel in 392, one for each 2 ms that it runs, one launch of a graph in
// 196, and 200 extra launches a second.
constexpr double kLaunchesPerOdds = 8;
constexpr double kNanosecondsPerLaunch = 5000;
constexpr double kGraphLaunchesPerOdds = 4;
constexpr double kExtraNanosecondsPerOdds = 100'000;

constexpr uint32_t kMaxDoublings = 30;
constexpr uint64_t kExtrasAtOnce = 2000;
constexpr double kMaxOdds = 1e6;

double OddsAgainst(double share) { return std::min((1 - share) / share, kMaxOdds); }

// A new shape is timed at gaps that double.
double EarlyGap(uint32_t earlier) { return 1U << std::min(earlier, kMaxDoublings); }

// One launch of a twin times all its kernels, and many graphs are short-lived. So its early gaps grow 16-fold.
double EarlyTwinGap(uint32_t earlier) { return EarlyGap(4 * earlier); }

}  // namespace

Schedule::Schedule(double share)
    : period_(std::max(1.0, kLaunchesPerOdds * OddsAgainst(share))),
      graph_period_(std::max(1.0, kGraphLaunchesPerOdds * OddsAgainst(share))),
      kernel_time_(period_ * kNanosecondsPerLaunch),
      extra_time_(static_cast<uint64_t>(kExtraNanosecondsPerOdds * OddsAgainst(share))),
      draws_(Now()) {}

// Evenly from 1 to twice the mean.
uint32_t Schedule::Draw(double mean) {
  uint64_t bits = draws_.fetch_add(0x9e3779b97f4a7c15, std::memory_order_relaxed);
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  bits = (bits ^ (bits >> 32)) * 0xd6e8feb86659fd93;
  const double fraction = static_cast<double>(bits >> 11) * 0x1p-53;
  return 1 + static_cast<uint32_t>(fraction * (2 * std::max(mean, 1.0) - 1));
}

// A program whose shapes never repeat would otherwise have every launch timed.
bool Schedule::AffordsExtra() {
  const uint64_t now = Now();
  const uint64_t paid_until = std::max(extras_paid_until_.load(std::memory_order_relaxed), now);
  if (paid_until - now > kExtrasAtOnce * extra_time_) return false;
  extras_paid_until_.store(paid_until + extra_time_, std::memory_order_relaxed);
  return true;
}

uint32_t Schedule::Restart(Shape& shape) {
  const uint64_t typical = shape.typical.load(std::memory_order_relaxed);
  const double steady = typical == 0 ? period_ : std::min(period_, kernel_time_ / static_cast<double>(typical));
  const uint32_t earlier = shape.draws.load(std::memory_order_relaxed);
  const bool is_new = EarlyGap(earlier) < steady;
  const bool affordable = !is_new || AffordsExtra();
  const uint32_t gap = Draw(is_new && affordable ? EarlyGap(earlier) : steady);
  if (is_new) shape.draws.store(earlier + 1, std::memory_order_relaxed);
  shape.countdown.store(gap, std::memory_order_relaxed);
  const uint32_t weight = shape.gap.exchange(gap, std::memory_order_relaxed);
  return affordable || earlier > 0 ? weight : 0;
}

uint32_t Schedule::TwinGap(uint32_t earlier) { return Draw(std::min(EarlyTwinGap(earlier), graph_period_)); }

// Making a twin, its first launch and its destruction cost as much as about ten later launches of it.
uint32_t Schedule::RenewalGap(uint32_t earlier) {
  constexpr double kPeriods = 4;
  return Draw(std::min(EarlyTwinGap(earlier), kPeriods * graph_period_));
}

void Schedule::Observe(Shape& shape, uint64_t duration) {
  const uint64_t typical = shape.typical.load(std::memory_order_relaxed);
  shape.typical.store(typical == 0 ? duration : (7 * typical + duration) / 8, std::memory_order_relaxed);
}

}  // namespace gpuspan::sampled
