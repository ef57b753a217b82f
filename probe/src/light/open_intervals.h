// The intervals that are open: one for each stream on which a thread has launched since its scope last changed.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "driver.h"
#include "light/api.h"
#include "light/end_predictor.h"
#include "light/timings.h"
#include "os/hints.h"

namespace gpuspan::sampled {
class Sampler;
}

namespace gpuspan::light {

// A stream as a launch names it.
struct Stream {
  uintptr_t handle = 0;
  void* context = nullptr;  // only for a default stream

  static Stream Of(const gpuspan_wrapped& wrapped, void* const* arguments) {
    Stream stream;
    const int place = wrapped.stream;
    if (Usually(place >= 0)) {
      stream.handle = reinterpret_cast<uintptr_t>(arguments[place]);
    } else if (place == gpuspan_configured_stream && arguments[0] != nullptr) {
      stream.handle = static_cast<const LaunchConfig*>(arguments[0])->stream;
    }
    // PyTorch's streams are default ones unless the program chooses others.
    if (Usually(stream.handle == 0)) stream.handle = wrapped.per_thread != 0 ? kPerThreadStream : kLegacyStream;
    if (Usually(stream.handle <= kPerThreadStream)) api.CtxGetCurrent(&stream.context);
    return stream;
  }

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

  // Makes a launch, and times it. `kSamples` says whether there is a sampler. It is defined in launch_path.h.
  template <bool kSamples>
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
  static constexpr auto kRelaxed = std::memory_order_relaxed;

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
    bool HoldForLaunch();  // fails if it is held, closed or cut
    uint64_t QuietTime() const;
  };

  // Never freed. When its thread ends, it passes to the next new one.
  struct alignas(64) Thread {
    Thread* next = nullptr;
    std::atomic<bool> owned{true};
    std::atomic<uintptr_t> pointer{0};  // its owner's thread pointer, or 0
    std::atomic<uint32_t> open{0};
    uint32_t id = 0;
    bool launching = false;      // against a wrapper inside a wrapper
    Interval* latest = nullptr;  // in which it last launched, or else the first
    std::array<Interval, 8> intervals;
  };

  std::atomic<Thread*>& ShortcutOf(uintptr_t thread_pointer);
  Thread* FindThread();
  Thread* Adopt();
  template <bool kSamples>
  int LaunchInInterval(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped, void* const* arguments);
  int LaunchCounted(const gpuspan_wrapped& wrapped, void* const* arguments, Stream stream, Interval& interval);
  int LaunchGraph(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped, void* const* arguments);
  Interval* ContinueOrOpen(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped);
  Interval* Open(Thread& thread, Stream stream, const gpuspan_wrapped& wrapped);
  int Sample(const gpuspan_wrapped& wrapped, void* const* arguments, Stream stream, Interval& interval);
  static void MarkLast(const Interval& interval);
  bool IsShared(const Interval& interval, const Stream& stream);
  void Launched(Thread& thread, Interval& interval, const void* launched, int result);
  static bool Reaches(const Interval& interval);
  bool IsRunning(const Interval& interval);
  bool End(Interval& interval);
  void Finish(Thread& thread, Interval& interval);
  void Close(Thread& thread, Interval& interval);
  template <class Matches>
  void CloseWhere(const Matches& matches);
  std::atomic<const Interval*>& LastOn(uintptr_t stream);

  pthread_key_t key_{};
  // Spare a launch the call of pthread_getspecific. They are by a hash of the thread pointer, and may be another's.
  std::array<std::atomic<Thread*>, 64> shortcuts_{};
  sampled::Sampler* sampler_ = nullptr;
  EndPredictor end_predictor_;
  Timings& timings_;
  bool launches_block_ = false;
  std::atomic<Thread*> threads_{nullptr};
  std::array<std::atomic<uint32_t>, 3> open_{};           // by kind
  std::array<std::atomic<const Interval*>, 251> last_{};  // who launched last, by a hash of the stream
};

}  // namespace gpuspan::light
