#include "light/device_clock.h"

#include <utility>

#include "light/api.h"
#include "os/os.h"

namespace gpuspan::light {
namespace {

constexpr uint64_t kRenewalPeriod = 250 * kMillisecond;
constexpr uint64_t kSpinTime = 100'000;
constexpr uint64_t kWatchTime = 3 * kMillisecond;
constexpr int kAttempts = 3;
constexpr uint64_t kSmallError = 10'000;

// Two crystals differ by less than a nanosecond in this many, which covers a float's rounding too.
constexpr uint64_t kDriftRatio = 10'000;

}  // namespace

bool DeviceClock::Prepare() {
  return (stream_ != 0 || api.StreamCreate(&stream_, kNonBlockingFlag) == kSuccess) &&
         (next_ != nullptr || api.EventCreate(&next_, 0) == kSuccess);
}

int DeviceClock::Watch() {
  for (;;) {
    const int result = api.EventQuery(next_);
    const uint64_t waited = Now() - recorded_;
    if (result != kNotReady || waited > kWatchTime) return result;
    if (waited > kSpinTime) Sleep(kSpinTime);
  }
}

bool DeviceClock::Update() {
  if (ready() && recorded_ == 0 && Now() - tried_ < kRenewalPeriod) return true;
  tried_ = Now();
  for (int attempt = 0; attempt < kAttempts && Now() - tried_ < kWatchTime; attempt++) {
    if (!Prepare()) return false;
    if (recorded_ == 0) {
      recorded_ = Now();
      if (api.EventRecord(next_, stream_) != kSuccess) {
        recorded_ = 0;
        return false;
      }
    }
    // Streams share the GPU's queues, so the anchor can be stuck behind the program's work.
    const int result = Watch();
    if (result == kNotReady) break;
    const uint64_t now = Now();
    const uint64_t error = (now - std::exchange(recorded_, 0)) / 2;
    if (result != kSuccess) return false;
    if (!ready() || error < Error(now)) next_ = std::exchange(anchor_, {next_, now - error, error}).event;
    if (error < kSmallError) break;
  }
  return true;
}

std::optional<uint64_t> DeviceClock::Place(void* event) const {
  int64_t distance = 0;
  if (Elapsed(anchor_.event, event, distance) != kSuccess) return std::nullopt;
  return anchor_.time + static_cast<uint64_t>(distance);
}

uint64_t DeviceClock::Error(uint64_t now) const { return anchor_.error + (now - anchor_.time) / kDriftRatio; }

}  // namespace gpuspan::light
