#include "sampled/log_writer.h"

#include <algorithm>
#include <utility>

#include "os/os.h"

namespace gpuspan::sampled {
namespace {

using wire::Type;

Work WorkOf(const light::Timing& timing) {
  const auto device = static_cast<uint64_t>(timing.context->device);
  return {timing.start, timing.duration, timing.correlation, device, timing.stream, timing.graph};
}

}  // namespace

void LogWriter::Write(light::Timing& timing) {
  if (const int error = timing.context->stamper->error()) notices_.Add(StamperNotice(error));
  sampler_.code().Update();
  if (timing.launches != 0) kernels_.WriteCounts(WorkOf(timing), timing.log->counts, timing.log->partial);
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
    const uint64_t start = StartBetween(before, after, *duration);
    WriteStamped(timing, {*launch.shape, start, *duration, call_start, launch.correlation, launch.weight, 0});
  }
}

void LogWriter::WriteTwin(const light::Timing& timing) {
  const LaunchLog& log = *timing.log;
  ReadTwin(log, timing.context->stamper->in_twins(), [&](const TimedNode& node) {
    WriteStamped(timing, {*node.kernel.shape, node.start, node.duration, timing.call_start, timing.correlation,
                          log.twin_weight, timing.graph << 32 | node.index});
  });
}

void LogWriter::WriteStamped(const light::Timing& timing, const Stamped& kernel) {
  // The kernel is put inside its interval, whose place is known better.
  uint64_t start = timing.context->stamper->HostTime(kernel.start).value_or(timing.start);
  const uint64_t latest_end = timing.has_times ? timing.start + timing.duration : Now();
  start = std::min(start, latest_end - std::min(latest_end, kernel.duration));
  start = std::max({start, timing.start, kernel.call_start});
  kernels_.WriteStamped(WorkOf(timing), {kernel.shape, start, kernel.duration, kernel.correlation, kernel.weight,
                                         kernel.node, timing.log->detailed, 0});
}

}  // namespace gpuspan::sampled
