#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

#include "os/hints.h"
#include "os/memory.h"

namespace gpuspan::light {

// Guesses which launches need an end event straight away.
//
// An event after each launch costs too much, so an interval's end event waits until the interval is over. But if the
// thread dawdles and the stream runs dry meanwhile, the end of the work is lost. Programs repeat themselves, so this
// remembers the lengths of the intervals that ended so. After a new length, it suspects all such launches for a while:
// an interval's first few, or else its later ones.
//
// Longer intervals pass through those lengths too, and many lengths come only at start-up. So it also learns at which
// places an interval always goes on, and spares the event there. Threads may race for its tables, which at worst costs
// a few events or one end.
class EndPredictor {
 public:
  // A launch as it recurs: its number in its interval, and its kernel or else its function.
  struct Place {
    uint32_t launches = 0;
    const void* launched = nullptr;
  };

  bool MayBeLast(Place place) {
    if (std::atomic<int>& suspicion = SuspicionAt(place.launches); Rarely(suspicion.load(kRelaxed) > 0)) {
      suspicion--;
      return true;
    }
    return Knows(place.launches) && !AlwaysGoesOn(place);
  }

  // Whether RanDry has nothing to learn of this length.
  bool Knows(uint32_t launches) const {
    return Rarely(remainders_[launches % remainders_.size()].load(kRelaxed)) && HasLength(launches);
  }

  void RanDry(Place place) {
    if (!Knows(place.launches)) {
      lengths_[next_++ % lengths_.size()] = place.launches;
      remainders_[place.launches % remainders_.size()] = true;
      SuspicionAt(place.launches) = kSuspectedLaunches;
    }
    Ended(place);
  }

  // An interval has ended there, in whatever way.
  void Ended(Place place) {
    if (!Knows(place.launches)) return;
    const uint64_t key = KeyOf(place);
    SlotOf(key).store(key | kHasEnded, kRelaxed);
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;
  static constexpr uint32_t kFewLaunches = 32;
  static constexpr int kSuspectedLaunches = 1024;

  // A slot has a place's key. Its last byte counts the passes up to kEnoughPasses, or is kHasEnded.
  static constexpr uint64_t kEnoughPasses = 64;
  static constexpr uint64_t kHasEnded = 0xff;

  static uint64_t KeyOf(Place place) {
    const uint64_t launched = Mix(0, reinterpret_cast<uintptr_t>(place.launched));
    return Mix(launched, place.launches) & ~kHasEnded;
  }

  std::atomic<uint64_t>& SlotOf(uint64_t key) { return places_[(key >> 48) % places_.size()]; }
  std::atomic<int>& SuspicionAt(uint32_t launches) { return launches <= kFewLaunches ? of_first_ : of_later_; }

  [[gnu::noinline]] bool HasLength(uint32_t launches) const {
    return std::any_of(lengths_.begin(), lengths_.end(),
                       [&](const auto& length) { return length.load(kRelaxed) == launches; });
  }

  // Counts a pass. A place that loses its slot to another starts again.
  [[gnu::noinline]] bool AlwaysGoesOn(Place place) {
    const uint64_t key = KeyOf(place);
    std::atomic<uint64_t>& slot = SlotOf(key);
    const uint64_t held = slot.load(kRelaxed);
    const uint64_t passes = (held & ~kHasEnded) == key ? held & kHasEnded : 0;
    if (passes < kEnoughPasses) slot.store(key | (passes + 1), kRelaxed);
    return passes == kEnoughPasses;
  }

  std::atomic<int> of_first_{kSuspectedLaunches}, of_later_{0};
  // Marks each length that was ever known, which spares most searches.
  std::array<std::atomic<bool>, 512> remainders_{};
  std::atomic<uint32_t> next_{0};
  std::array<std::atomic<uint32_t>, 8> lengths_{};
  std::array<std::atomic<uint64_t>, 1024> places_{};
};

}  // namespace gpuspan::light
