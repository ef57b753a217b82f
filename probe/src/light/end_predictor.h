#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace gpuspan::light {

// Guesses which launches need an end event straight away.
//
// An event after each launch costs too much, so an interval's end event waits until the interval is over. But if the
// thread dawdles and the stream runs dry meanwhile, the end of the work is lost. Programs repeat themselves, so this
// remembers the lengths of the intervals that ended so. After a new length, it suspects all such launches for a while:
// an interval's first few, or else its later ones.
class EndPredictor {
 public:
  bool MayBeLast(uint32_t launches) {
    if (std::atomic<int>& suspicion = SuspicionAt(launches); suspicion.load(std::memory_order_relaxed) > 0) {
      suspicion--;
      return true;
    }
    return (remainders_.load(std::memory_order_relaxed) & BitOf(launches)) != 0 && Knows(launches);
  }

  void RanDry(uint32_t launches) {
    if (Knows(launches)) return;
    lengths_[next_++ % lengths_.size()] = launches;
    remainders_ |= BitOf(launches);
    SuspicionAt(launches) = kSuspectedLaunches;
  }

 private:
  static constexpr uint32_t kFewLaunches = 32;
  static constexpr int kSuspectedLaunches = 1024;

  static uint64_t BitOf(uint32_t launches) { return uint64_t{1} << (launches % 64); }

  std::atomic<int>& SuspicionAt(uint32_t launches) { return launches <= kFewLaunches ? of_first_ : of_later_; }

  bool Knows(uint32_t launches) const {
    return std::any_of(lengths_.begin(), lengths_.end(),
                       [&](const auto& length) { return length.load(std::memory_order_relaxed) == launches; });
  }

  std::atomic<int> of_first_{kSuspectedLaunches}, of_later_{0};
  std::atomic<uint64_t> remainders_{0};  // has the bit of each length that was ever known, which spares most searches
  std::atomic<uint32_t> next_{0};
  std::array<std::atomic<uint32_t>, 8> lengths_{};
};

}  // namespace gpuspan::light
