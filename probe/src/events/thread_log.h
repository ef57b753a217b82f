#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <string_view>
#include <utility>

#include "events/event.h"

namespace gpuspan {

using EventHandler = std::function<void(const Event&, std::string_view text)>;

// One thread's events, on their way to the probe's thread: a chain of chunks with one writer and one reader.
// Writing takes no lock and never waits. When its thread ends, a log passes to the next new thread.
class ThreadLog {
 public:
  // Call it once. `on_full` runs on a writer's thread each time that it fills a chunk,
  // with the number of its chunks that are unread.
  static void Setup(void (*on_full)(uint32_t unread));

  // The calling thread's log, made on first use. Null if memory has run out.
  static ThreadLog* Mine();

  // Hands over the events so far, each thread's in order. Returns a time before which none is missing.
  // One reader at a time.
  static uint64_t ReadAll(const EventHandler& handle);

  // How many records were dropped since the last call.
  static uint64_t TakeDropped();

  // From now on events are discarded.
  static void Mute();

  // In a forked child: frees the logs of the parent's other threads.
  // Returns the id that the calling thread had in the parent, or 0 if it had no log.
  static uint32_t AfterFork();

  // Stamps the event with this thread and the time.
  void Write(Event event, std::string_view text = {}, std::string_view more_text = {});

  // Write, compiled for these two events alone. Each of PyTorch's ops makes both, and most ops take a microsecond.
  void WritePush(const std::string* domain, uint32_t depth, wire::Origin origin, std::string_view name);
  void WritePop(const std::string* domain, uint32_t depth);

  // The depth of the thread's stack in a domain. Null if too many domains have ranges open.
  uint32_t* Depth(const std::string* domain);

  // The CUDA calls that the thread is inside, kept by CUPTI's callbacks.
  struct Calls {
    uint32_t runtime = 0;  // correlation id
    uint32_t launch = 0;   // correlation id of a driver call that can add a graph node
    uint32_t nested = 0;   // how many driver calls deep it is inside the runtime call
    uint64_t nested_start = 0;
    // Where a driver call, by its correlation id, stands with the profiler.
    enum class Stage : uint8_t { kOutside, kThroughGate, kProfiling };
    Stage stage = Stage::kOutside;
    uint32_t staged = 0;
    // The kernel that a driver call launches or puts in a graph, and the module that it has loaded, by CUPTI's id.
    const void* function = nullptr;
    const char* symbol = nullptr;
    uint32_t function_call = 0;  // that call's correlation id
    uint32_t loaded_module = 0;

    // Under `graphs: sampled`, the shim's wrappers make calls of the probe's own.
    enum class Owner : uint8_t { kProgram, kProbe, kProbeButForGraphLaunch };
    Owner owner = Owner::kProgram;
    // The graph that the program launches through a wrapper, and the correlation id of its launch or its twin's.
    const void* graph = nullptr;
    uint32_t graph_launch = 0;
    // A context that has the probe's kernels, and the count of calls that might have destroyed it.
    std::pair<void*, uint32_t> stamped_context;
  };
  Calls& calls() { return own_.calls; }

  // Where the thread stands to the calls that use a graph. GraphSwitch keeps it, and any thread may read it.
  struct GraphUser {
    enum class Place : uint8_t { kNoUser, kOutside, kInside, kUnknown };
    std::atomic<Place> place{Place::kNoUser};
    std::atomic<uint32_t> thread{0};
  };
  GraphUser& graph_user() { return graph_user_; }
  static void EachGraphUser(const std::function<void(GraphUser&)>& visit);

 private:
  struct Chunk;
  struct Stack {
    const std::string* domain;
    uint32_t depth;
  };

  // What only the owning thread touches.
  struct Own {
    uint32_t thread = 0;
    std::array<Stack, 32> stacks{};
    Calls calls;
    // Told again after a loss.
    std::array<char, wire::kContextSize> context{};
    size_t context_size = 0;
    uint64_t region = 0, loan = 0;
  };

  static ThreadLog* Claim();
  static void Release(void* log);

  void Remember(const Event& event, std::string_view text);
  [[gnu::noinline]] bool Recover(uint64_t time);
  bool Append(Event& event, std::string_view text, std::string_view more_text, uint32_t max_chunks);
  void Copy(const Event& event, std::string_view text, std::string_view more_text);
  uint64_t Read(uint64_t until, const EventHandler& handle);

  ThreadLog* next_ = nullptr;
  std::atomic<bool> owned_{true};
  std::atomic<bool> writing_{false};
  std::atomic<uint32_t> chunks_{1};
  GraphUser graph_user_;

  Own own_;
  Chunk* last_ = nullptr;
  bool lost_ = false;

  // The reader's.
  Chunk* first_ = nullptr;
  uint32_t read_ = 0;
  uint64_t complete_ = 0;
};

}  // namespace gpuspan
