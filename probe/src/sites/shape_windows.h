#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

namespace gpuspan::sites {

// Decides when shapes are taken. They cost about half a microsecond for each op, which matters where the host sets the
// pace, and a loop only repeats them. So they are taken in windows of ops, with pauses between.
//
// Threads count without a lock. A count that is lost only makes a window longer.
class ShapeWindows {
 public:
  // Opens a window, or keeps it open: the program has come to a new place.
  void Want() { wanted_.store(true, std::memory_order_relaxed); }

  // A graph's ops run only once, so its whole capture is in a window.
  void BeginCapture() {
    captures_++;
    Want();
  }
  void EndCapture() { captures_--; }

  void CountAllocation(uint64_t bytes) { allocated_.fetch_add(bytes, std::memory_order_relaxed); }

  // Returns whether shapes are taken from now on, if that has changed.
  std::optional<bool> CountOp() {
    const int64_t left = left_.load(std::memory_order_relaxed) - 1;
    left_.store(left, std::memory_order_relaxed);
    const bool open = open_.load(std::memory_order_relaxed);
    if (left > 0 && (open || !wanted_.load(std::memory_order_relaxed))) return std::nullopt;

    const bool wanted = wanted_.exchange(false);
    const bool has_large_tensors = allocated_.exchange(0) >= kWindow * kLargeMean;
    const bool opens = !open || wanted || has_large_tensors || captures_ > 0;
    left_ = opens ? kWindow : kPause;
    return open_.exchange(opens) != opens ? std::optional(opens) : std::nullopt;
  }

 private:
  static constexpr int64_t kWindow = 10'000, kPause = 190'000;
  // Ops that allocate this much on average mostly wait for the GPU, and are the ones that fill its memory.
  static constexpr uint64_t kLargeMean = 512 << 10;

  std::atomic<int64_t> left_{2 * kWindow};
  std::atomic<uint64_t> allocated_{0};
  std::atomic<int> captures_{0};
  std::atomic<bool> open_{true}, wanted_{false};
};

inline ShapeWindows shape_windows;

}  // namespace gpuspan::sites
