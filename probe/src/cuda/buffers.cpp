#include "cuda/buffers.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cuda/late_records.h"
#include "os/block_pool.h"
#include "os/os.h"

namespace gpuspan::buffers {
namespace {

constexpr size_t kSize = 64 << 10;
constexpr size_t kSmallSize = 4 << 10;
constexpr size_t kSpareSize = kSize - 8;  // tells a spare from another client's buffer
constexpr uint32_t kCount = 16384;
constexpr size_t kMaxBacklog = 32 << 20;

// Each buffer costs the launching thread some 50 µs. And past some 2,000 a second CUPTI's own thread never rests,
// and a flush then blocks until the program does. So there are large ones too: a few for any program, and more for
// one that has been using ordinary ones at kFastRate for kFastTime.
constexpr size_t kLargeFactor = 16;
constexpr uint32_t kLargeCount = 256;
constexpr int kFewLarge = 8;
constexpr uint64_t kFastRate = 512;  // a second
constexpr uint64_t kFastTime = 50 * kMillisecond;

// A buffer waits for a late record for so many ticks. They are counted, since the whole process can be stopped.
constexpr uint64_t kTick = 200 * kMillisecond;
constexpr uint64_t kTicksToWait = 5;
// One that has got such a record waits on, in case CUPTI writes its times.
constexpr uint64_t kTicksAfterRecord = 300;

struct Slot {
  std::atomic<uint64_t> handout{0};       // 0 while the buffer is free
  std::atomic<uint8_t*> buffer{nullptr};  // its block of the pool, or one from malloc
  size_t valid = 0, unread = 0;           // in bytes
  Slot* next = nullptr;
  // While it waits for a late record.
  std::atomic<void*> cuptis_block{nullptr};
  uint64_t last_tick = 0;
  bool has_late_record = false;
};

const cupti::Functions* functions = nullptr;
BlockPool<kSize, kCount> pool;
Slot slots[kCount];
BlockPool<kLargeFactor * kSize, kLargeCount> large_pool;
Slot large_slots[kLargeCount];
std::atomic<uint64_t> filled_at{0};  // when kFastRate would have filled all that was handed out
std::atomic<int> large_out{0};
std::atomic<bool> kept_small{false}, from_malloc{false};
std::atomic<Slot*> completed{nullptr};
std::atomic<size_t> backlog{0};
std::atomic<uint64_t> dropped{0};
Slot* waiting = nullptr;
uint64_t ticks = 0, ticked_at = 0, late_count = 0;

// Returns false if the buffer ends in a record that its thread had not finished, as CUPTI 13.2's can.
template <class Handler>
bool ForEachRecord(uint8_t* buffer, size_t valid, const Handler& handle) {
  if (valid == 0) return true;
  for (cupti::Activity* record = nullptr;; handle(*record)) {
    const cupti::Result result = functions->ActivityGetNextRecord(buffer, valid, &record);
    if (result != cupti::kSuccess) return result != cupti::kInvalidKind;
  }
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

bool IsLarge(const Slot& slot) { return &slot >= std::begin(large_slots) && &slot < std::end(large_slots); }

size_t Size(const Slot& slot) {
  return (kept_small || from_malloc ? kSmallSize : kSize) * (IsLarge(slot) ? kLargeFactor : 1);
}

// Decides for one buffer, and counts it. Threads that race here can only misjudge a size.
bool WantsLarge(uint64_t now) {
  if (kept_small) return false;
  const uint64_t ahead = std::max(filled_at.load(std::memory_order_relaxed), now) - now;
  const bool fast = ahead > kFastTime;
  if (!fast && !from_malloc && large_out < kFewLarge) return true;
  const uint64_t filling = (fast ? kLargeFactor : 1) * kSecond / kFastRate;
  filled_at.store(now + std::min(ahead + filling, 2 * kFastTime), std::memory_order_relaxed);
  return fast;
}

// Null if there is none left.
template <class Pool>
Slot* Take(Pool& from, Slot* its_slots) {
  uint8_t* block = from.Take();
  if (block == nullptr) return nullptr;
  Slot& slot = its_slots[from.Index(block)];
  if (slot.buffer == nullptr) slot.buffer = from_malloc ? static_cast<uint8_t*>(calloc(1, Size(slot))) : block;
  if (slot.buffer != nullptr) return &slot;
  from.Give(block);
  return nullptr;
}

// Null unless the buffer is one of the probe's.
Slot* Find(const uint8_t* buffer, size_t size) {
  if (pool.Holds(buffer)) return &slots[pool.Index(buffer)];
  if (large_pool.Holds(buffer)) return &large_slots[large_pool.Index(buffer)];
  if (!from_malloc) return nullptr;
  Slot* found = nullptr;
  ForEachSlot([&](Slot& slot) {
    if (slot.handout != 0 && slot.buffer == buffer && Size(slot) == size) found = &slot;
  });
  return found;
}

bool MayGetLateRecord(const Slot& slot) { return !kept_small && late_records::MayCome(Size(slot), slot.valid); }

void MarkRead(Slot& slot) {
  slot.handout = 0;
  if (IsLarge(slot)) large_out--;
}

void Free(Slot& slot) {
  free(slot.cuptis_block.exchange(nullptr));
  memset(slot.buffer, 0, slot.has_late_record ? Size(slot) : std::min(slot.valid, Size(slot)));
  slot.has_late_record = false;
  if (IsLarge(slot)) {
    large_pool.Give(large_pool.Block(static_cast<uint32_t>(&slot - large_slots)));
  } else {
    pool.Give(pool.Block(static_cast<uint32_t>(&slot - slots)));
  }
}

void NoteLateRecord(Slot& slot) {
  late_count++;
  slot.has_late_record = true;
  slot.last_tick = ticks + kTicksAfterRecord;
}

void Release(Slot& completed_slot) {
  backlog -= completed_slot.unread;
  MarkRead(completed_slot);
  if (!completed_slot.has_late_record && !MayGetLateRecord(completed_slot)) {
    Free(completed_slot);
    return;
  }
  completed_slot.last_tick = std::max(completed_slot.last_tick, ticks + kTicksToWait);
  completed_slot.next = waiting;
  waiting = &completed_slot;
}

}  // namespace

bool Setup(const cupti::Functions& cupti) {
  functions = &cupti;
  return pool.Reserve() && large_pool.Reserve();
}

void KeepSmall() { kept_small = true; }

void ExpectStrangers() { from_malloc = true; }
bool ExpectsStrangers() { return from_malloc; }

void Request(uint8_t** buffer, size_t* size, size_t* max_records) {
  *max_records = 0;
  const uint64_t now = Now();
  Slot* slot = WantsLarge(now) ? Take(large_pool, large_slots) : nullptr;
  if (slot != nullptr) large_out++;
  if (slot == nullptr) slot = Take(pool, slots);
  if (slot != nullptr) {
    *buffer = slot->buffer;
    *size = Size(*slot);
    slot->handout = now;
    return;
  }
  // Refusing a buffer crashes CUPTI before 12.9. What it puts in this spare is counted and dropped.
  *size = kSpareSize;
  *buffer = static_cast<uint8_t*>(calloc(1, kSpareSize));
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
  slot.unread = valid;
  const bool may_get_late_record = MayGetLateRecord(slot);
  if (backlog.load() > kMaxBacklog) {
    Drop(buffer, valid);
    slot.unread = 0;
    if (!may_get_late_record) {
      MarkRead(slot);
      Free(slot);
      return;
    }
  }
  backlog += slot.unread;
  slot.next = completed.load();
  while (!completed.compare_exchange_weak(slot.next, &slot)) {
  }
  pump_bell.Ring();
  if (may_get_late_record) late_records::KeepBlockOf(buffer, slot.cuptis_block);
}

int Owns(const uint8_t* buffer) { return pool.Holds(buffer) || large_pool.Holds(buffer) ? 1 : 0; }

void Read(const std::function<void()>& before, const std::function<void(const cupti::Activity&)>& handle) {
  Slot* oldest = nullptr;
  for (Slot* slot = completed.exchange(nullptr); slot != nullptr;) {
    Slot* older = std::exchange(slot->next, oldest);
    oldest = std::exchange(slot, older);
  }
  before();
  while (oldest != nullptr) {
    Slot* slot = std::exchange(oldest, oldest->next);
    const bool is_whole = ForEachRecord(slot->buffer, slot->unread, handle);
    if (!is_whole) NoteLateRecord(*slot);
    Release(*slot);
  }
}

uint64_t TakeLateRecords() {
  if (Now() - ticked_at >= kTick) {
    ticks++;
    ticked_at = Now();
  }
  for (Slot** link = &waiting; *link != nullptr;) {
    Slot& slot = **link;
    if (!slot.has_late_record && late_records::HasCome(slot.buffer, slot.valid)) NoteLateRecord(slot);
    if (slot.last_tick >= ticks) {
      link = &slot.next;
    } else {
      *link = slot.next;
      Free(slot);
    }
  }
  return std::exchange(late_count, 0);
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
  large_out = 0;
  ForEachSlot([](Slot& slot) { slot.handout = 0; });
}

uint64_t TakeDropped() { return dropped.exchange(0); }

}  // namespace gpuspan::buffers
