#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "stream/encoder.h"

namespace gpuspan {

// The times in which nothing is traced. They never overlap.
class Pauses {
 public:
  // As the stream numbers them.
  enum class Reason : uint8_t { kProfiler, kSampled, kIdle };

  // Ends a pause that has another reason.
  void Begin(Reason reason, uint64_t time) {
    if (lasting() && latest_.reason == reason) return;
    End(time);
    latest_ = {std::max(time, latest_.end), 0, reason};
    unwritten_.push_back(latest_);
  }

  void End(uint64_t time) {
    if (!lasting()) return;
    latest_.end = std::max(time, latest_.start + 1);
    unwritten_.push_back(latest_);
    if (ended_.size() == kMaxEnded) ended_.pop_front();
    ended_.push_back(latest_);
  }

  // Whether a time lies in a pause, or is too long ago to tell.
  bool Cover(uint64_t time) const {
    if (lasting() && time >= latest_.start) return true;
    const auto pause =
        std::partition_point(ended_.begin(), ended_.end(), [&](const Pause& p) { return p.end <= time; });
    return pause != ended_.end() && (pause->start <= time || (pause == ended_.begin() && ended_.size() == kMaxEnded));
  }

  void WriteNew(Encoder& encoder) {
    for (const Pause& pause : unwritten_) {
      encoder.Begin(wire::Type::kPause).Unsigned(pause.start).Unsigned(pause.end);
      encoder.Unsigned(static_cast<uint64_t>(pause.reason)).End();
    }
    unwritten_.clear();
  }

  void Repeat() {
    if (unwritten_.empty() && latest_.start != 0) unwritten_.push_back(latest_);
  }

 private:
  struct Pause {
    uint64_t start = 0, end = 0;
    Reason reason = Reason::kProfiler;
  };

  bool lasting() const { return latest_.start != 0 && latest_.end == 0; }

  static constexpr size_t kMaxEnded = 4096;

  Pause latest_;
  std::deque<Pause> ended_;
  std::vector<Pause> unwritten_;
};

}  // namespace gpuspan
