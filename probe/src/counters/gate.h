#pragma once

#include <atomic>
#include <cstdint>

#include "os/os.h"

namespace gpuspan {

// Keeps other threads from giving the GPU work while CUPTI must have it alone. No wait is without end:
// a profiled kernel may itself be waiting for what another thread is about to launch.
class Gate {
 public:
  explicit constexpr Gate(uint64_t wait_time = 3 * kSecond) : wait_time_(wait_time) {}

  // Each Enter is followed by a Leave on its thread. Returns whether it was held up.
  bool Enter() {
    const uint64_t deadline = Now() + wait_time_;
    for (bool waited = false;; waited = true) {
      inside_++;
      if (!closed_) return waited;
      if (breached_ || Now() > deadline) {
        breached_ = true;
        return true;
      }
      inside_--;
      Sleep(kMillisecond / 4);
    }
  }

  void Leave() { inside_--; }
  bool in_use() const { return inside_ != 0; }

  // For a thread that is outside. Fails if another thread stays inside, or keeps it closed.
  bool Close() {
    for (const uint64_t deadline = Now() + wait_time_; closed_.exchange(true); Sleep(kMillisecond / 4)) {
      if (Now() > deadline) return false;
    }
    for (const uint64_t deadline = Now() + kClearTime; inside_ != 0; Sleep(kMillisecond / 4)) {
      if (Now() <= deadline) continue;
      Open();
      return false;
    }
    breached_ = false;
    return true;
  }

  // Whether a thread has given up waiting since it closed.
  bool breached() const { return breached_; }

  void Open() {
    breached_ = false;
    closed_ = false;
  }

 private:
  static constexpr uint64_t kClearTime = 200 * kMillisecond;

  const uint64_t wait_time_;
  std::atomic<uint32_t> inside_{0};
  std::atomic<bool> closed_{false}, breached_{false};
};

}  // namespace gpuspan
