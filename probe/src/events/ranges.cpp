#include "events/ranges.h"

#include <atomic>
#include <mutex>
#include <new>
#include <set>

#include "abi/nvtx.h"
#include "events/thread_log.h"
#include "lifecycle.h"
#include "light/hooks.h"

namespace gpuspan {
namespace {

constexpr size_t kMaxRegisteredBytes = 8 << 20;

}  // namespace

void Emit(const Event& event, std::string_view text, std::string_view more_text) {
  light::OnEvent(event, text);
  if (ThreadLog* log = ThreadLog::Mine()) log->Write(event, text, more_text);
}

int Push(const std::string* domain, std::string_view name, wire::Origin origin) {
  ThreadLog* log = ThreadLog::Mine();
  uint32_t* depth = log != nullptr ? log->Depth(domain) : nullptr;
  if (depth == nullptr) return nvtx::kNoPushPopTracking;
  const uint32_t level = *depth;
  *depth = level + 1;
  if (light::hooked != nullptr) light::OnEvent(MakeRangeEvent(wire::Type::kPush, domain, level + 1, origin));
  log->WritePush(domain, level + 1, origin, name);
  return static_cast<int>(level);
}

int Pop(const std::string* domain) {
  ThreadLog* log = ThreadLog::Mine();
  uint32_t* depth = log != nullptr ? log->Depth(domain) : nullptr;
  if (depth == nullptr) return nvtx::kNoPushPopTracking;
  const uint32_t open = *depth;
  if (open > 0) *depth = open - 1;
  if (light::hooked != nullptr) light::OnEvent(MakeRangeEvent(wire::Type::kPop, domain, open));
  log->WritePop(domain, open);
  return static_cast<int>(open) - 1;
}

uint64_t NextId() {
  static std::atomic<uint64_t> last{0};
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

const std::string* Register(std::string_view text) {
  try {
    const std::scoped_lock lock(setup_mutex);
    static auto& copies = *new std::set<std::string, std::less<>>;
    static size_t bytes = 0;
    text = text.substr(0, kMaxEventText);
    if (const auto known = copies.find(text); known != copies.end()) return &*known;
    if (bytes >= kMaxRegisteredBytes) return &*copies.emplace("(too many names)").first;
    bytes += 80 + text.size();
    return &*copies.emplace(text).first;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

}  // namespace gpuspan
