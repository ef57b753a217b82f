#include <algorithm>
#include <tuple>

#include "events/open_events.h"

namespace gpuspan {

void OpenEvents::Around(uint32_t thread, const EventHandler& handle) const {
  // Ranges that were started are not kept by thread, and this runs for each node of a graph.
  constexpr size_t kMaxStarted = 4096;
  if (started_.size() > kMaxStarted) return;

  std::vector<const Kept*> open;
  for (const auto& [id, range] : started_) {
    if (range.event.type != wire::Type::kRangeStart || range.event.thread != thread) continue;
    if (std::find(ended_.begin(), ended_.end(), id) == ended_.end()) open.push_back(&range);
  }
  if (const auto found = threads_.find(thread); found != threads_.end()) {
    for (const Kept& push : found->second.pushes) open.push_back(&push);
    auto region = started_.find(found->second.region.event.id);
    for (size_t depth = 0; region != started_.end() && depth < started_.size(); depth++) {
      open.push_back(&region->second);
      region = started_.find(region->second.event.values[0]);
    }
  }
  std::sort(open.begin(), open.end(), [](const Kept* a, const Kept* b) {
    return std::tie(a->event.time, a->order) < std::tie(b->event.time, b->order);
  });
  for (const Kept* range : open) handle(range->event, range->text);
}

}  // namespace gpuspan
