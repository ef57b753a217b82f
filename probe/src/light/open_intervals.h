// The intervals that are open: one for each stream on which a thread has launched since its scope last changed.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "driver.h"
#include "light/end_predictor.h"
#include "light/timings.h"

namespace gpuspan::sampled {
class Sampler;
}

namespace gpuspan::light {

// A stream as a launch names it.
struct Stream {
  uintptr_t handle = 0;
  void* context = nullptr;  // only for a default stream

  static Stream Of(const gpuspan_wrapped& wrapped, void* const* arguments);

  // Work on the legacy stream and work on a blocking stream wait for each other.
  enum class Kind : uint8_t { kLegacy, kBlocking, kNonBlocking };
  Kind kind() const;
};

// Any thread may close any interval. One whose thread is inside a launch closes when that returns.
class OpenIntervals {
 public:
  explicit OpenIntervals(Timings& timings) : timings_(timings) {}

  // Call it once, with a sampler in `mode: sampled`. Returns false if the process has no key for thread-local data
  // left.
  bool Setup(sampled::Sampler* sampler);

  // Makes a launch, and times it.
  int Launch(const gpuspan_wrapped& wrapped, void* const* arguments);

  void CloseMine();
  void CloseAll();    // but other threads' per-thread streams are only cut, since no event from here reaches them
  void CloseEvery();  // even those, and so perhaps as dropped
  void CloseOn(const Stream& stream);
  void CloseKind(Stream::Kind kind);

  // Closes the intervals that have had no launch of late, and has old ones close at their next.
  void CloseStale();

  // When the first call of the oldest open interval started, or UINT64_MAX.
  uint64_t Oldest() const;

 private:
  struct Interval {
    enum class Holder : uint8_t { kNone, kLauncher, kCloser };
    std::atomic<Holder> holder{Holder::kNone};
    std::atomic<bool> cut{false};  // it takes no more launches
    std::atomic<bool> old{false};  // it takes one more

    // The holder writes these, and anyone reads them. It is open while `since` is not 0.
    std::atomic<uint64_t> since{0};
    std::atomic<uint64_t> since_ticks{0}, launch_ticks{0};  // at that time, and when the last launch returned
    std::atomic<uintptr_t> stream{0};
    std::atomic<void*> context{nullptr};
    std::atomic<Stream::Kind> kind{};

    // The holder's.
    bool has_end = false;       // the end event follows the last launch
    EndPredictor::Place place;  // of the last launch
    std::atomic<const Interval*>* last_on_stream = nullptr;
    Timing timing;

    bool IsOn(const Stream& other) const;
    uint64_t QuietTime() const;
  };

  // Never freed. When its thread ends, it passes to the next new one.
  struct alignas(64) Thread {
    Thread* next = nullptr;
    std::atomic<bool> owned{true};
    std::atomic<uint32_t> open{0};
    uint32_t id = 0;
    bool launching = false;  // against a wrapper inside a wrapper
    std::array<Interval, 8> intervals;
  };

  [[gnu::noinline]] Thread* Adopt();
  int LaunchInInterval(Thread& thread, const Stream& stream, const gpuspan_wrapped& wrapped, void* const* arguments);
  [[gnu::noinline]] int LaunchGraph(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped,
                                    void* const* arguments);
  Interval* Continue(Thread& thread, const Stream& stream);
  [[gnu::noinline]] Interval* Open(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped);
  [[gnu::noinline]] int Sample(const gpuspan_wrapped& wrapped, void* const* arguments, Stream stream,
                               Interval& interval);
  static void MarkLast(const Interval& interval);
  bool IsShared(const Interval& interval, const Stream& stream);
  void Launched(Thread& thread, Interval& interval, const void* launched, int result);
  static bool Reaches(const Interval& interval);
  bool IsRunning(const Interval& interval);
  bool End(Interval& interval);
  [[gnu::noinline]] void Finish(Thread& thread, Interval& interval);
  [[gnu::noinline]] void Close(Thread& thread, Interval& interval);
  template <class Matches>
  void CloseWhere(const Matches& matches);
  std::atomic<const Interval*>& LastOn(uintptr_t stream);

  alignas(64) pthread_key_t key_{};  // in one cache line with the next two
  sampled::Sampler* sampler_ = nullptr;
  EndPredictor end_predictor_;
  Timings& timings_;
  bool launches_block_ = false;
  std::atomic<Thread*> threads_{nullptr};
  std::array<std::atomic<uint32_t>, 3> open_{};           // by kind
  std::array<std::atomic<const Interval*>, 251> last_{};  // who launched last, by a hash of the stream
};

}  // namespace gpuspan::light
