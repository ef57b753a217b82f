// Chooses the traces and steps of which every launch is timed.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string_view>

#include "events/event.h"

namespace gpuspan::sampled {

// A step is an outermost region or range, on a thread that has no trace or a very long one.
// Either is chosen at its first launch or never, and only while the time in detail so far is within the share.
// That is a share of the time with GPU work. Of all the time, it would be most of a quiet service's requests.
class Detail {
 public:
  explicit Detail(double share);

  // Follows the calling thread's trace and step.
  void OnEvent(const Event& event, std::string_view text);

  // Whether the interval or graph that the calling thread is starting belongs to a chosen one.
  bool Covers(uint64_t now);

  // Takes the device time of each interval and graph, and whether it was covered.
  void Account(uint64_t duration, bool detailed);

 private:
  struct Seen {
    uint64_t key = 0, since = 0;
    bool chosen = false;
  };

  const Seen& Meet(uint64_t key, uint64_t now);
  uint64_t PlainTimeFor(uint64_t detailed_time) const;

  const double share_;
  const uint64_t first_choice_;
  std::atomic<uint64_t> owed_{0};  // device time that must pass with no detail before the next choice
  std::atomic<uint64_t> last_range_{0};
  std::array<std::atomic<uint64_t>, 1024> outermost_{};  // by a hash of a region's id
  // A thread's trace and step, while it lends them to the threads of a backward pass.
  std::atomic<uint64_t> lent_trace_{0}, lent_step_{0};

  std::mutex mutex_;
  std::array<Seen, 2048> seen_{};
};

}  // namespace gpuspan::sampled
