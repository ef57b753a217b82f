// The kernels that the program launches, and their shapes.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "driver.h"
#include "os/hints.h"
#include "sampled/api.h"

namespace gpuspan::sampled {

// One function in one context.
struct Function {
  std::string name;
  uint32_t registers = 0, static_shared = 0;
  bool communicates = false;
  std::atomic<bool> launched{false};  // by itself, and not only in a graph
  uint32_t checked = 0;               // the count of unloads when the driver last gave this name for its handle
};

struct ShapeKey {
  void* handle = nullptr;  // a CUfunction or a CUkernel
  Dimensions dimensions{};
  uint32_t context = 0;  // its id

  // Two numbers to a word, which keeps a launch's key in registers. Comparing the arrays would call memcmp.
  std::array<uint64_t, 4> Words() const {
    const auto word = [](uint32_t low, uint32_t high) { return uint64_t{high} << 32 | low; };
    const Dimensions& d = dimensions;
    return {word(d[0], d[1]), word(d[2], d[3]), word(d[4], d[5]), word(d[6], context)};
  }
};

// Null unless the launch has one.
inline const LaunchConfig* ConfigOf(const gpuspan_wrapped& wrapped, void* const* arguments) {
  return wrapped.stream == gpuspan_configured_stream ? static_cast<const LaunchConfig*>(arguments[0]) : nullptr;
}

inline void* HandleOfLaunch(const gpuspan_wrapped& wrapped, void* const* arguments) {
  return arguments[wrapped.stream == gpuspan_configured_stream ? 1 : 0];
}

inline ShapeKey KeyOfLaunch(const gpuspan_wrapped& wrapped, void* const* arguments, uint32_t context) {
  void* handle = HandleOfLaunch(wrapped, arguments);
  if (Usually(wrapped.stream != gpuspan_configured_stream)) {
    const auto at = [&](size_t place) { return Low(arguments[place]); };
    return {handle, {at(1), at(2), at(3), at(4), at(5), at(6), at(7)}, context};
  }
  const LaunchConfig* config = ConfigOf(wrapped, arguments);
  return config != nullptr ? ShapeKey{handle, config->dimensions, context} : ShapeKey{nullptr, {}, context};
}

// Never freed. All that an untimed launch touches is in its first cache line.
struct alignas(64) Shape {
  ShapeKey key;
  std::atomic<uint32_t> checked{0};    // as the function's
  std::atomic<uint32_t> countdown{1};  // of launches, to the next that is timed
  uint32_t index = 0;
  Function* function = nullptr;

  std::atomic<uint32_t> gap{1};      // what the countdown began at
  std::atomic<uint32_t> draws{0};    // how often it has begun
  std::atomic<uint64_t> typical{0};  // its recent duration, or 0

  std::atomic<bool> twinned{false};  // a graph that holds it has been timed

  // The probe's thread's: its id in the stream, which holds while the generation does.
  uint64_t id = 0, generation = 0;
};

struct Count {
  Shape* shape;
  uint32_t launches;
};

// Finding a shape that is known takes no lock.
class KernelTable {
 public:
  KernelTable() { Grow(); }

  // Null if it is new, or if its handle may have been given out again.
  Shape* Find(const ShapeKey& key) const {
    Shape* shape = Place(*slots_.load(std::memory_order_acquire), key).second;
    if (Rarely(shape == nullptr)) return nullptr;
    const bool current = shape->checked.load(std::memory_order_relaxed) == unloads_.load(std::memory_order_relaxed);
    return Usually(current) ? shape : nullptr;
  }

  // Finds or makes a shape, but only of a function that is known. It never passes the handle to the driver.
  Shape* AddIfKnown(const ShapeKey& key) noexcept { return Insert(key, false); }

  // Finds or makes a shape. The handle must be valid in the current context.
  // Past the limit on shapes, it gives the function's shape of unknown dimensions. Past that on functions, null.
  Shape* Add(const ShapeKey& key) noexcept {
    Shape* shape = Find(key);
    return shape != nullptr ? shape : Insert(key, true);
  }

  // Code is about to be unloaded, or has been, so a handle may come to mean another function.
  void NoteUnload() { unloads_++; }
  uint32_t unloads() const { return unloads_; }

 private:
  using Slots = std::vector<std::atomic<Shape*>>;

  // Where the key is or belongs, and what is there.
  static std::pair<size_t, Shape*> Place(const Slots& slots, const ShapeKey& key) {
    constexpr uint64_t kMix = 0x9e3779b97f4a7c15;
    const auto words = key.Words();
    const uint64_t sizes = ((words[0] * 31 + words[1]) * 31 + words[2]) * 31 + words[3];
    const uint64_t hash = reinterpret_cast<uintptr_t>(key.handle) + sizes + (sizes >> 29);
    for (size_t at = hash * kMix >> 40;; at++) {
      at &= slots.size() - 1;
      Shape* shape = slots[at].load(std::memory_order_acquire);
      if (Rarely(shape == nullptr)) return {at, nullptr};
      const auto its = shape->key.Words();
      const uint64_t differences =
          (its[0] ^ words[0]) | (its[1] ^ words[1]) | (its[2] ^ words[2]) | (its[3] ^ words[3]);
      if (Usually(differences == 0) && Usually(shape->key.handle == key.handle)) return {at, shape};
    }
  }

  Shape* Insert(const ShapeKey& key, bool may_ask) noexcept;
  Function* Learn(const ShapeKey& key, uint32_t unloads);
  Shape* ShapeOf(Function& function, ShapeKey key);
  void Grow();

  std::atomic<Slots*> slots_{nullptr};
  std::atomic<uint32_t> unloads_{0};

  std::mutex mutex_;          // never held while calling the driver
  std::deque<Slots> tables_;  // a thread may still be reading an older one
  std::deque<Shape> shapes_;
  std::deque<Function> functions_;
  std::map<std::pair<void*, uint32_t>, Function*> by_handle_;
  size_t name_bytes_ = 0;
};

}  // namespace gpuspan::sampled
