// The probe's kernels in one context, and the memory that they use.
#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>

#include "light/device_clock.h"
#include "sampled/block_ring.h"
#include "sampled/calibration.h"

namespace gpuspan::sampled {

// Its context must be current for any call that names a stream, and for UpdateClock.
class Stamper {
 public:
  // How many stamps all of a context's twins may have.
  static constexpr size_t kTwinStamps = 1 << 16;

  // Loads the kernels into a context, once. Returns whether they are there.
  // Loading can wait for running kernels, which may wait for later launches. So it must precede the first launch.
  bool Load(void* context) { return state_.load(std::memory_order_acquire) == State::kReady || LoadOnce(context); }
  bool ready() const { return state_.load(std::memory_order_acquire) == State::kReady; }

  // The driver's result, if loading has failed.
  int error() const { return error_; }

  // Queues a gate, unless it gives no block. The launch to be timed comes next, and then Finish, which opens the gate.
  // If Finish returns false, the block is gone.
  Block Gate(uintptr_t stream);
  bool Finish(const Block& block, uintptr_t stream);

  // Queues the copy of a twin's stamps to a block. If it returns false, the block is gone.
  Block TakeBlock(size_t stamps) { return ring_.Take(stamps); }
  bool Publish(uint64_t stamps, size_t count, const Block& block, uintptr_t stream);

  // Whether the calibration or the clock should be renewed. It says so to one caller.
  bool TakeCalibrationTurn();

  // Queues a stamp and an event, which place the GPU's clock on the host's.
  void QueueAnchor(uintptr_t stream);

  // Device memory for a twin's stamps, or 0.
  uint64_t Reserve(size_t stamps);
  void Unreserve(uint64_t address);

  void* stamp_kernel() const { return stamp_; }
  void* empty_kernel() const { return empty_; }

  // The rest is for whoever reads the timings.
  void UpdateClock(const light::DeviceClock& clock);
  std::optional<uint64_t> HostTime(uint64_t stamp) const;
  Calibration& on_streams() { return on_streams_; }
  Calibration& in_twins() { return in_twins_; }

 private:
  enum class State : uint8_t { kNew, kReady, kFailed };

  // Fitted on an H200, so that the mean of a model's short kernels is CUPTI's. The check `sampled-accuracy` shows the
  // fit.
  static constexpr uint64_t kEmptyOnStream = 365;
  static constexpr uint64_t kEmptyInTwin = 580;

  bool LoadOnce(void* context);
  int Prepare();
  uint64_t DeviceAddress(const Block& block) const;
  uint64_t GateAddress(const Block& block) const;

  std::atomic<State> state_{State::kNew};
  std::mutex loading_;
  std::atomic<int> error_{0};
  void *gate_ = nullptr, *finish_ = nullptr, *stamp_ = nullptr, *publish_ = nullptr, *empty_ = nullptr;
  BlockRing ring_;
  uint64_t ring_on_device_ = 0;
  uint64_t gates_ = 0, twin_stamps_ = 0;  // device memory

  std::mutex reserving_;
  std::map<size_t, size_t> reserved_;  // from the first stamp of each twin to its end
  size_t next_reserved_ = 0;

  std::atomic<uint64_t> calibrated_{0};

  // A launching thread queues the anchor, and the reader takes it.
  enum class Anchor : uint8_t { kFree, kQueuing, kQueued };
  std::atomic<Anchor> anchor_{Anchor::kFree};
  Block anchor_block_;
  void* anchor_event_ = nullptr;
  std::optional<uint64_t> clock_offset_;

  Calibration on_streams_{kEmptyOnStream}, in_twins_{kEmptyInTwin};
};

}  // namespace gpuspan::sampled
