#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "events/thread_log.h"

namespace gpuspan {

// The events that are still in force, which a new segment repeats: contexts, ranges, regions, loans,
// thread names and the resource. Past its memory budget it keeps no more, and counts them.
class OpenEvents {
 public:
  // Reads the threads' logs, and passes each event on to `handle` if there is one.
  // Returns a time before which no event is missing.
  uint64_t Follow(const EventHandler& handle);

  // Passes on what is open, oldest first.
  void Repeat(const EventHandler& handle) const;

  // Passes on the ranges and regions that are open on a thread, outermost first, or none if too many are open to tell.
  void Around(uint32_t thread, const EventHandler& handle) const;

  // In a forked child: keeps what the forking thread had open, under its new id.
  void KeepThread(uint32_t before, uint32_t after);

  // How many events did not fit since the last call. No segment will repeat them.
  uint64_t TakeRefused();

 private:
  struct Kept {
    Event event;  // its time is 0 while the slot is empty
    std::string text;
    uint64_t order = 0;
  };
  struct Thread {
    Kept context, region, borrow;
    std::vector<Kept> pushes;
  };

  void Apply(const Event& event, std::string_view text);
  void Set(Kept& slot, const Event& event, std::string_view text, bool open);
  bool Admit(std::string_view text);
  void Pop(std::vector<Kept>& pushes, const Event& pop);
  void DropThread(uint32_t thread);

  std::unordered_map<uint32_t, Thread> threads_;
  std::unordered_map<uint64_t, Kept> started_;  // ranges, regions and loans, which share their ids
  std::vector<uint64_t> ended_;
  std::unordered_map<uint64_t, Kept> names_;
  std::map<std::string, Kept> resource_;
  uint64_t order_ = 0, refused_ = 0;
  size_t bytes_ = 0;
};

}  // namespace gpuspan
