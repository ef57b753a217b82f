#include "cuda/buffers.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "os/block_pool.h"
#include "os/os.h"

namespace gpuspan::buffers {
namespace {

constexpr size_t kSize = 64 << 10;
constexpr size_t kSmallSize = 4 << 10;
constexpr size_t kSpareSize = kSize - 8;  // tells a spare from another client's buffer
constexpr uint32_t kCount = 16384;
constexpr size_t kMaxBacklog = 32 << 20;

// Past some 2,000 buffers a second CUPTI's own thread never rests, and a flush then blocks until the program does.
// So a program that has been faster than kFastRate for kFastTime gets large ones.
constexpr size_t kLargeSize = 1 << 20;
constexpr uint32_t kLargeCount = 256;
constexpr uint64_t kFastRate = 32 << 20;  // bytes a second
constexpr uint64_t kFastTime = 50 * kMillisecond;

struct Slot {
  std::atomic<uint64_t> handout{0};       // 0 while the buffer is free
  std::atomic<uint8_t*> buffer{nullptr};  // its block of the pool, or one from malloc
  size_t valid = 0;
  Slot* next = nullptr;
};

const cupti::Functions* functions = nullptr;
BlockPool<kSize, kCount> pool;
Slot slots[kCount];
BlockPool<kLargeSize, kLargeCount> large_pool;
Slot large_slots[kLargeCount];
std::atomic<uint64_t> filled_at{0};  // when kFastRate would have filled all that was handed out
std::atomic<size_t> offered{kSize};
std::atomic<bool> from_malloc{false};
std::atomic<Slot*> completed{nullptr};
std::atomic<size_t> backlog{0};
std::atomic<uint64_t> dropped{0};

template <class Handler>
void ForEachRecord(uint8_t* buffer, size_t valid, const Handler& handle) {
  cupti::Activity* record = nullptr;
  while (valid > 0 && functions->ActivityGetNextRecord(buffer, valid, &record) == cupti::kSuccess) handle(*record);
}

void Drop(uint8_t* buffer, size_t valid) {
  uint64_t records = 0;
  ForEachRecord(buffer, valid, [&](const cupti::Activity& /*record*/) { records++; });
  dropped += records;
}

template <class Handler>
void ForEachSlot(const Handler& handle) {
  std::for_each_n(slots, pool.Touched(), handle);
  std::for_each_n(large_slots, large_pool.Touched(), handle);
}

size_t Size(const Slot& slot) {
  if (large_pool.Holds(slot.buffer)) return kLargeSize;
  return from_malloc ? kSmallSize : kSize;
}

// Decides for one buffer, and counts it. Threads that race here can only misjudge a size.
bool WantsLarge(uint64_t now) {
  const uint64_t ahead = std::max(filled_at.load(std::memory_order_relaxed), now) - now;
  const bool large = ahead > kFastTime;
  const uint64_t filling = (large ? kLargeSize : kSize) * kSecond / kFastRate;
  filled_at.store(now + std::min(ahead + filling, 2 * kFastTime), std::memory_order_relaxed);
  return large;
}

// Null unless the buffer is one of the probe's.
Slot* Find(const uint8_t* buffer, size_t size) {
  if (pool.Holds(buffer)) return &slots[pool.Index(buffer)];
  if (large_pool.Holds(buffer)) return &large_slots[large_pool.Index(buffer)];
  if (!from_malloc || size != kSmallSize) return nullptr;
  Slot* end = slots + pool.Touched();
  Slot* found = std::find_if(slots, end, [&](const Slot& slot) { return slot.handout != 0 && slot.buffer == buffer; });
  return found != end ? found : nullptr;
}

void Free(Slot& slot) {
  memset(slot.buffer, 0, std::min(slot.valid, Size(slot)));
  slot.handout = 0;
  if (large_pool.Holds(slot.buffer)) {
    large_pool.Give(slot.buffer);
  } else {
    pool.Give(pool.Block(static_cast<uint32_t>(&slot - slots)));
  }
}

void Release(Slot& completed_slot) {
  backlog -= completed_slot.valid;
  Free(completed_slot);
}

}  // namespace

bool Setup(const cupti::Functions& cupti) {
  functions = &cupti;
  return pool.Reserve() && large_pool.Reserve();
}

void KeepSmall() { offered = kSmallSize; }

void ExpectStrangers() {
  KeepSmall();
  from_malloc = true;
}

void Request(uint8_t** buffer, size_t* size, size_t* max_records) {
  *max_records = 0;
  *size = offered.load(std::memory_order_relaxed);
  const uint64_t now = Now();
  if (uint8_t* block = *size == kSize && WantsLarge(now) ? large_pool.Take() : nullptr) {
    Slot& slot = large_slots[large_pool.Index(block)];
    *buffer = slot.buffer = block;
    *size = kLargeSize;
    slot.handout = now;
    return;
  }
  if (uint8_t* block = pool.Take()) {
    Slot& slot = slots[pool.Index(block)];
    if (slot.buffer == nullptr) slot.buffer = from_malloc ? static_cast<uint8_t*>(calloc(1, kSmallSize)) : block;
    *buffer = slot.buffer;
    if (*buffer != nullptr) {
      slot.handout = now;
      return;
    }
    pool.Give(block);
  }
  // Refusing a buffer crashes CUPTI before 12.9. What it puts in this spare is counted and dropped.
  *size = kSpareSize;
  *buffer = static_cast<uint8_t*>(malloc(kSpareSize));
}

void Complete(void* /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t size, size_t valid) {
  Slot* const found = Find(buffer, size);
  if (found == nullptr) {
    if (size != kSpareSize) return;
    Drop(buffer, valid);
    free(buffer);
    return;
  }
  Slot& slot = *found;
  slot.valid = valid;
  if (backlog.load() > kMaxBacklog) {
    Drop(buffer, valid);
    Free(slot);
    return;
  }
  backlog += valid;
  slot.next = completed.load();
  while (!completed.compare_exchange_weak(slot.next, &slot)) {
  }
  pump_bell.Ring();
}

void Read(const std::function<void()>& before, const std::function<void(const cupti::Activity&)>& handle) {
  Slot* oldest = nullptr;
  for (Slot* slot = completed.exchange(nullptr); slot != nullptr;) {
    Slot* older = std::exchange(slot->next, oldest);
    oldest = std::exchange(slot, older);
  }
  before();
  while (oldest != nullptr) {
    Slot* slot = std::exchange(oldest, oldest->next);
    ForEachRecord(slot->buffer, slot->valid, handle);
    Release(*slot);
  }
}

void Discard() {
  for (Slot* next = completed.exchange(nullptr); next != nullptr;) Release(*std::exchange(next, next->next));
  dropped = 0;
}

uint64_t OldestHandout() {
  uint64_t oldest = UINT64_MAX;
  ForEachSlot([&](const Slot& slot) {
    if (const uint64_t handout = slot.handout.load()) oldest = std::min(oldest, handout);
  });
  return oldest;
}

std::vector<Held> Oldest(size_t count) {
  std::vector<Held> held;
  ForEachSlot([&](const Slot& slot) {
    if (const uint64_t handout = slot.handout.load()) held.push_back({slot.buffer, Size(slot), handout});
  });
  std::sort(held.begin(), held.end(), [](const Held& a, const Held& b) { return a.handout < b.handout; });
  held.resize(std::min(held.size(), count));
  return held;
}

void Abandon() {
  ForEachSlot([](Slot& slot) { slot.handout = 0; });
}

uint64_t TakeDropped() { return dropped.exchange(0); }

}  // namespace gpuspan::buffers
