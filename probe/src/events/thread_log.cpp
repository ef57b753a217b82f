#include "events/thread_log.h"

#include <pthread.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "os/block_pool.h"
#include "os/os.h"

namespace gpuspan {
namespace {

using wire::Type;

constexpr size_t kChunkSize = 16 << 10;
constexpr size_t kPrefetchDistance = 256;
constexpr uint32_t kPoolChunks = 3072;

// How far a thread may run ahead of the reader, in chunks.
constexpr uint32_t kDetailChunks = 384;
constexpr uint32_t kEventChunks = 512;
constexpr uint32_t kVitalChunks = 576;

BlockPool<kChunkSize, kPoolChunks> pool;
pthread_key_t key;
void (*chunk_filled)(uint32_t) = nullptr;
std::atomic<bool> ready{false}, muted{false};
std::atomic<ThreadLog*> logs{nullptr};
std::atomic<uint64_t> dropped{0};

// Losing one of these leaves what is open on the thread as it was.
bool IsDetail(Type type) {
  return type == Type::kNestedCall || type == Type::kGraphNode || type == Type::kLaunchFunction ||
         type == Type::kNodeFunction || type == Type::kFrame || type == Type::kSite || type == Type::kInputs ||
         type == Type::kModule || type == Type::kOwnCall || type == Type::kOwnNode;
}

// These reach beyond the thread, so a `lost` record could not make up for them.
bool IsVital(Type type) {
  return type == Type::kRangeEnd || type == Type::kLendEnd || type == Type::kThreadEnd || type == Type::kProperty;
}

constexpr uint32_t Footprint(size_t text_size) {
  return static_cast<uint32_t>(sizeof(Event) + (text_size + 7) / 8 * 8);
}

}  // namespace

struct ThreadLog::Chunk {
  std::atomic<Chunk*> next{nullptr};
  std::atomic<uint32_t> used{0};
  alignas(Event) char bytes[kChunkSize - 16];

  static Chunk* Take() {
    static_assert(sizeof(Chunk) == kChunkSize);
    uint8_t* block = pool.Take();
    return block != nullptr ? new (block) Chunk : nullptr;
  }
};

void ThreadLog::Setup(void (*on_full)(uint32_t)) {
  chunk_filled = on_full;
  ready = pool.Reserve() && pthread_key_create(&key, Release) == 0;
}

ThreadLog* ThreadLog::Mine() {
  if (!ready.load(std::memory_order_acquire)) return nullptr;
  if (void* mine = pthread_getspecific(key)) return static_cast<ThreadLog*>(mine);
  ThreadLog* log = Claim();
  if (log == nullptr) {
    dropped++;
    return nullptr;
  }
  log->own_ = {};
  log->own_.thread = ThreadId();
  log->graph_user_.thread = log->own_.thread;
  pthread_setspecific(key, log);
  return log;
}

ThreadLog* ThreadLog::Claim() {
  for (ThreadLog* log = logs.load(); log != nullptr; log = log->next_) {
    if (!log->owned_.load() && !log->owned_.exchange(true)) return log;
  }
  Chunk* chunk = Chunk::Take();
  if (chunk == nullptr) return nullptr;
  auto* log = new (std::nothrow) ThreadLog;
  if (log == nullptr) {
    pool.Give(reinterpret_cast<uint8_t*>(chunk));
    return nullptr;
  }
  log->first_ = log->last_ = chunk;
  log->complete_ = Now();
  log->next_ = logs.load();
  while (!logs.compare_exchange_weak(log->next_, log)) {
  }
  return log;
}

void ThreadLog::Release(void* log) {
  auto* self = static_cast<ThreadLog*>(log);
  self->Write(MakeEvent(Type::kThreadEnd));
  self->graph_user_.place = GraphUser::Place::kNoUser;
  self->owned_ = false;
}

void ThreadLog::EachGraphUser(const std::function<void(GraphUser&)>& visit) {
  for (ThreadLog* log = logs.load(); log != nullptr; log = log->next_) visit(log->graph_user_);
}

uint64_t ThreadLog::TakeDropped() { return dropped.exchange(0); }

void ThreadLog::Mute() { muted = true; }

uint32_t ThreadLog::AfterFork() {
  if (!ready) return 0;
  auto* mine = static_cast<ThreadLog*>(pthread_getspecific(key));
  for (ThreadLog* log = logs.load(); log != nullptr; log = log->next_) {
    if (log == mine) continue;
    // Its writer may have been between linking a chunk and moving on to it.
    while (Chunk* next = log->last_->next.load()) log->last_ = next;
    log->writing_ = false;
    log->owned_ = false;
  }
  if (mine == nullptr) return 0;
  const uint32_t before = mine->own_.thread;
  mine->own_.thread = ThreadId();
  return before;
}

uint32_t* ThreadLog::Depth(const std::string* domain) {
  Stack* spare = nullptr;
  for (Stack& stack : own_.stacks) {
    if (stack.domain == domain) return &stack.depth;
    if (spare == nullptr && stack.depth == 0) spare = &stack;
  }
  if (spare == nullptr) {
    dropped++;
    return nullptr;
  }
  spare->domain = domain;
  return &spare->depth;
}

void ThreadLog::Write(Event event, std::string_view text, std::string_view more_text) {
  if (muted.load(std::memory_order_relaxed)) return;
  // Raised before the clock is read, so the reader knows when an earlier time may still arrive.
  // It is up already only if a signal handler has interrupted a write.
  if (writing_.exchange(true)) {
    dropped++;
    return;
  }
  event.time = Now();
  const Chunk* before = last_;
  const bool detail = IsDetail(event.type);
  const bool vital = IsVital(event.type);
  uint32_t max_chunks = kEventChunks;
  if (detail) max_chunks = kDetailChunks;
  if (vital) max_chunks = kVitalChunks;

  const bool known = !lost_ || Recover(event.time);
  if (!((known || vital) && Append(event, text, more_text, max_chunks))) {
    if (wire::Counted(event.type)) dropped++;
    if (known && !detail) {
      Event lost = MakeEvent(Type::kLost);
      lost.thread = own_.thread;
      lost.time = event.time;
      Copy(lost, {}, {});
      lost_ = true;
    }
  }
  Remember(event, text);
  writing_.store(false, std::memory_order_release);
  if (last_ != before) chunk_filled(chunks_.load());
}

[[gnu::flatten]] void ThreadLog::WritePush(const std::string* domain, uint32_t depth, wire::Origin origin,
                                           std::string_view name) {
  Write(MakeRangeEvent(Type::kPush, domain, depth, origin), name, "");
}

[[gnu::flatten]] void ThreadLog::WritePop(const std::string* domain, uint32_t depth) {
  Write(MakeRangeEvent(Type::kPop, domain, depth));
}

void ThreadLog::Remember(const Event& event, std::string_view text) {
  if (event.type == Type::kContext) own_.context_size = text.copy(own_.context.data(), own_.context.size());
  if (event.type == Type::kRegion) own_.region = event.id;
  if (event.type == Type::kBorrow) own_.loan = event.id;
}

// Once the reader has caught up, starts a fresh chunk with what the thread still knows to be open.
bool ThreadLog::Recover(uint64_t time) {
  if (chunks_.load() > kDetailChunks) return false;
  Chunk* fresh = Chunk::Take();
  if (fresh == nullptr) return false;
  chunks_++;
  last_->next.store(fresh, std::memory_order_release);
  last_ = fresh;
  lost_ = false;
  const auto repeat = [&](Type type, uint64_t id, std::string_view text) {
    if (id == 0 && text.empty()) return;
    Event event = MakeEvent(type, id);
    event.time = time;
    Append(event, text, {}, kEventChunks);
  };
  repeat(Type::kContext, 0, {own_.context.data(), own_.context_size});
  repeat(Type::kRegion, own_.region, {});
  repeat(Type::kBorrow, own_.loan, {});
  return true;
}

// Always leaves room in the chunk for a `lost` event.
bool ThreadLog::Append(Event& event, std::string_view text, std::string_view more_text, uint32_t max_chunks) {
  text = text.substr(0, kMaxEventText);
  more_text = more_text.substr(0, kMaxEventText - text.size());
  event.text_size = static_cast<uint16_t>(text.size() + more_text.size());
  event.thread = own_.thread;
  if (last_->used.load(std::memory_order_relaxed) + Footprint(event.text_size) + Footprint(0) > sizeof last_->bytes) {
    Chunk* fresh = chunks_.load() < max_chunks ? Chunk::Take() : nullptr;
    if (fresh == nullptr) return false;
    chunks_++;
    last_->next.store(fresh, std::memory_order_release);
    last_ = fresh;
  }
  Copy(event, text, more_text);
  return true;
}

void ThreadLog::Copy(const Event& event, std::string_view text, std::string_view more_text) {
  const uint32_t used = last_->used.load(std::memory_order_relaxed);
  char* out = last_->bytes + used;
  // Another core read this memory last, and the next write's exchange would wait for it to come back.
  __builtin_prefetch(last_->bytes + std::min<size_t>(used + kPrefetchDistance, sizeof last_->bytes), 1);
  new (out) Event(event);
  out += sizeof event;
  more_text.copy(out + text.copy(out, text.size()), more_text.size());
  last_->used.store(used + Footprint(event.text_size), std::memory_order_release);
}

uint64_t ThreadLog::ReadAll(const EventHandler& handle) {
  // With one cut-off for all logs, a range's end is never read in an earlier round than its start.
  const uint64_t until = Now();
  uint64_t complete = until;
  for (ThreadLog* log = logs.load(); log != nullptr; log = log->next_) {
    complete = std::min(complete, log->Read(until, handle));
  }
  return complete;
}

uint64_t ThreadLog::Read(uint64_t until, const EventHandler& handle) {
  const bool idle = !writing_.load();
  for (;;) {
    Chunk* next = first_->next.load(std::memory_order_acquire);
    for (const uint32_t used = first_->used.load(std::memory_order_acquire); read_ < used;) {
      const auto& event = *reinterpret_cast<const Event*>(first_->bytes + read_);
      if (event.time > until) {
        complete_ = until;
        return complete_;
      }
      handle(event, {first_->bytes + read_ + sizeof event, event.text_size});
      complete_ = std::max(complete_, event.time);
      read_ += Footprint(event.text_size);
    }
    if (next == nullptr) break;
    pool.Give(reinterpret_cast<uint8_t*>(first_));
    first_ = next;
    read_ = 0;
    chunks_--;
  }
  if (idle) complete_ = until;
  return complete_;
}

}  // namespace gpuspan
