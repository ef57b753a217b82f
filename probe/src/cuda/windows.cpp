#include "cuda/windows.h"

#include <unistd.h>

#include <algorithm>

#include "os/os.h"

namespace gpuspan {
namespace {

// The least length of a window, and the least mean of a pause. Each switch takes CUPTI about a millisecond.
constexpr double kShortest = 50 * kMillisecond;
constexpr double kLongest = 86400.0 * kSecond;

uint64_t Bounded(double time) { return static_cast<uint64_t>(std::min(time, kLongest)); }

}  // namespace

Windows::Windows(Tracer& tracer, double share)
    : tracer_(tracer),
      odds_((1 - share) / share),
      length_(Bounded(kShortest / std::min(odds_, 1.0))),
      random_(static_cast<uint32_t>(Now()) ^ static_cast<uint32_t>(getpid())) {
  next_ = Now() + PauseAfter(length_, 0, 1);
}

uint64_t Windows::PauseAfter(uint64_t window, double least, double most) {
  return Bounded(static_cast<double>(window) * odds_ * std::uniform_real_distribution(least, most)(random_));
}

uint64_t Windows::Step() {
  if (Now() >= next_ && opened_ == 0) {
    tracer_.Record();
    opened_ = Now();
    next_ = opened_ + length_;
  } else if (Now() >= next_) {
    // By the window's true length, so that the share holds when this thread is late.
    next_ = Now() + PauseAfter(Now() - opened_, 0.5, 1.5);
    opened_ = 0;
    tracer_.Rest();
  }
  return next_ - std::min(next_, Now());
}

}  // namespace gpuspan
