#include "sampled/log_writer.h"

#include <algorithm>
#include <utility>

#include "os/os.h"

namespace gpuspan::sampled {
namespace {

using wire::Type;

constexpr size_t kMaxCountsInRecord = 2048;

}  // namespace

void LogWriter::Write(light::Timing& timing) {
  if (const int error = timing.context->stamper->error()) {
    notices_.Add("kernels are counted but not timed: the probe's own kernels failed to load, with CUDA error " +
                 std::to_string(error) + "; they need sm_70 or later, the driver's PTX compiler and 2 MiB on the GPU");
  }
  if (timing.launches != 0) WriteCounts(timing);
  WriteGated(timing);
  if (timing.log->twin != nullptr) WriteTwin(timing);
  sampler_.detail().Account(timing.duration, timing.log->detailed);
  sampler_.Recycle(std::move(timing.log));
}

void LogWriter::WriteNotices() {
  if (sampler_.launches_block()) {
    notices_.Add("kernels outside graphs are counted but not timed, since CUDA_LAUNCH_BLOCKING is set");
  }
  if (sampler_.has_yielded()) notices_.Add("kernels are counted but not timed while another profiler runs");
  sampler_.graph_calls().AddNotices(notices_);
  notices_.WriteNew(encoder_);
}

void LogWriter::Repeat() {
  shapes_.ForgetAll();
  notices_.Repeat();
}

uint64_t LogWriter::IdOf(Shape& shape) {
  if (shape.generation == shapes_.generation()) return shape.id;
  const Dimensions& dimensions = shape.key.dimensions;
  cupti::Kernel kernel{};
  kernel.name = shape.function->name.c_str();
  std::copy_n(dimensions.begin(), 3, kernel.grid);
  std::copy_n(dimensions.begin() + 3, 3, kernel.block);
  kernel.dynamic_shared = dimensions[6];
  kernel.registers = static_cast<uint16_t>(shape.function->registers);
  kernel.static_shared = shape.function->static_shared;
  sampler_.code().Update();
  shape.id = shapes_.Define(kernel, Now(), 0);
  shape.generation = shapes_.generation();
  return shape.id;
}

void LogWriter::WriteCounts(const light::Timing& timing) {
  const LaunchLog& log = *timing.log;
  if (log.counts.empty() && !log.partial) return;
  size_t written = 0;
  do {
    const size_t end = std::min(written + kMaxCountsInRecord, log.counts.size());
    // Defining a shape can give out the ids of the earlier ones again.
    for (uint64_t generation = 0; generation != shapes_.generation();) {
      generation = shapes_.generation();
      pairs_.clear();
      for (size_t i = written; i < end; i++) {
        wire::AppendVarint(pairs_, IdOf(*log.counts[i].shape));
        wire::AppendVarint(pairs_, log.counts[i].launches);
      }
    }
    encoder_.Begin(Type::kKernelCounts).Delta(timing.start).Unsigned(timing.duration).Delta(timing.correlation);
    encoder_.Unsigned(static_cast<uint64_t>(timing.context->device)).Unsigned(timing.stream).Unsigned(timing.graph);
    encoder_.Bytes(pairs_).Unsigned(log.partial && written == 0 ? 1 : 0).End();
    written = end;
  } while (written < log.counts.size());
}

void LogWriter::WriteGated(const light::Timing& timing) {
  Calibration& calibration = timing.context->stamper->on_streams();
  for (const GatedLaunch& launch : timing.log->gated) {
    if (launch.weight == 0 || !launch.block.IsFilled()) continue;
    const uint64_t before = launch.block.Stamp(0);
    const uint64_t after = launch.block.Stamp(1);
    if (launch.shape == nullptr) {
      if (before != 0 && before <= after) calibration.Add(after - before);
      continue;
    }
    const std::optional<uint64_t> duration = calibration.Duration(before, after);
    if (!duration) continue;
    uint64_t call_start = timing.call_start;
    if (launch.correlation != timing.correlation) {
      call_start = launch.call_start;
      encoder_.Begin(Type::kCall).Delta(call_start).Unsigned(launch.call_end - call_start).Delta(timing.thread);
      encoder_.Delta(launch.correlation).Text(launch.function, Names::kFunctions).Unsigned(0).End();
    }
    Schedule::Observe(*launch.shape, *duration);
    WriteStamped(timing, {*launch.shape, before, after, *duration, call_start, launch.correlation, launch.weight, 0});
  }
}

void LogWriter::WriteTwin(const light::Timing& timing) {
  const LaunchLog& log = *timing.log;
  if (log.twin_weight == 0 || !log.twin_block.IsFilled()) return;
  Calibration& calibration = timing.context->stamper->in_twins();
  for (const TwinLayout::Kernel& kernel : log.twin->kernels) {
    const uint64_t before = log.twin_block.Stamp(kernel.before);
    const uint64_t after = log.twin_block.Stamp(kernel.after);
    if (kernel.shape == nullptr && before <= after) calibration.Add(after - before);
  }
  uint64_t node = timing.graph << 32;
  for (const TwinLayout::Kernel& kernel : log.twin->kernels) {
    const uint64_t before = log.twin_block.Stamp(kernel.before);
    const uint64_t after = log.twin_block.Stamp(kernel.after);
    const std::optional<uint64_t> duration = calibration.Duration(before, after);
    if (kernel.shape != nullptr && duration) {
      WriteStamped(timing, {*kernel.shape, before, after, *duration, timing.call_start, timing.correlation,
                            log.twin_weight, node});
    }
    node++;
  }
}

void LogWriter::WriteStamped(const light::Timing& timing, const Stamped& kernel) {
  // The kernel is put midway between its stamps, and then inside its interval, whose place is known better.
  const uint64_t middle = kernel.before + (kernel.after - kernel.before) / 2;
  uint64_t start = timing.context->stamper->HostTime(middle - kernel.duration / 2).value_or(timing.start);
  const uint64_t latest_end = timing.has_times ? timing.start + timing.duration : Now();
  start = std::min(start, latest_end - std::min(latest_end, kernel.duration));
  start = std::max({start, timing.start, kernel.call_start});

  const uint64_t shape = IdOf(kernel.shape);
  encoder_.Begin(Type::kStampedKernel).Delta(start).Unsigned(kernel.duration).Delta(kernel.correlation);
  encoder_.Unsigned(static_cast<uint64_t>(timing.context->device)).Unsigned(timing.stream).Unsigned(shape);
  encoder_.Delta(kernel.node).Unsigned(kernel.weight).Unsigned(timing.log->detailed ? 1 : 0).End();
}

}  // namespace gpuspan::sampled
