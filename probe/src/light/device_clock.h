#pragma once

#include <cstdint>
#include <optional>

namespace gpuspan::light {

// Places a context's events on the steady clock, by their distance from an anchor: an event that was watched
// while it passed through an idle stream. The driver gives a distance as a float, and the GPU's clock drifts,
// so the anchor is renewed. Use it with the context current, on one thread at a time.
class DeviceClock {
 public:
  // Renews the anchor if it is old, which takes 3 ms at most. Returns false if the driver fails.
  bool Update();

  bool ready() const { return anchor_.time != 0; }

  // When a finished event happened, once the clock is ready.
  std::optional<uint64_t> Place(void* event) const;

  // How far from the truth that may be.
  uint64_t Error(uint64_t now) const;

 private:
  struct Anchor {
    void* event = nullptr;
    uint64_t time = 0, error = 0;
  };

  bool Prepare();
  int Watch();

  uintptr_t stream_ = 0;
  Anchor anchor_;
  void* next_ = nullptr;
  uint64_t recorded_ = 0;  // when next_ was, while it is in the stream
  uint64_t tried_ = 0;
};

}  // namespace gpuspan::light
