#include "sampled/kernel_writer.h"

#include <algorithm>

#include "os/os.h"

namespace gpuspan::sampled {
namespace {

using wire::Type;

constexpr size_t kMaxCountsInRecord = 2048;

}  // namespace

uint64_t KernelWriter::IdOf(Shape& shape) {
  if (shape.generation == shapes_.generation()) return shape.id;
  const Dimensions& dimensions = shape.key.dimensions;
  cupti::Kernel kernel{};
  kernel.name = shape.function->name.c_str();
  std::copy_n(dimensions.begin(), 3, kernel.grid);
  std::copy_n(dimensions.begin() + 3, 3, kernel.block);
  kernel.dynamic_shared = dimensions[6];
  kernel.registers = static_cast<uint16_t>(shape.function->registers);
  kernel.static_shared = shape.function->static_shared;
  shape.id = shapes_.Define(kernel, Now(), 0);
  shape.generation = shapes_.generation();
  return shape.id;
}

void KernelWriter::WriteCounts(const Work& work, const std::vector<Count>& counts, bool partial, uint64_t origin) {
  if (counts.empty() && !partial) return;
  size_t written = 0;
  do {
    const size_t end = std::min(written + kMaxCountsInRecord, counts.size());
    // Defining a shape can give out the ids of the earlier ones again.
    for (uint64_t generation = 0; generation != shapes_.generation();) {
      generation = shapes_.generation();
      pairs_.clear();
      for (size_t i = written; i < end; i++) {
        wire::AppendVarint(pairs_, IdOf(*counts[i].shape));
        wire::AppendVarint(pairs_, counts[i].launches);
      }
    }
    encoder_.Begin(Type::kKernelCounts).Delta(work.start).Unsigned(work.duration).Delta(work.correlation);
    encoder_.Unsigned(work.device).Unsigned(work.stream).Unsigned(work.graph);
    encoder_.Bytes(pairs_).Unsigned(partial && written == 0 ? 1 : 0);
    if (origin != 0) encoder_.Unsigned(origin);
    encoder_.End();
    written = end;
  } while (written < counts.size());
}

void KernelWriter::WriteStamped(const Work& work, const Stamped& kernel) {
  const uint64_t shape = IdOf(kernel.shape);
  encoder_.Begin(Type::kStampedKernel).Delta(kernel.start).Unsigned(kernel.duration).Delta(kernel.correlation);
  encoder_.Unsigned(work.device).Unsigned(work.stream).Unsigned(shape);
  encoder_.Delta(kernel.node).Unsigned(kernel.weight).Unsigned(kernel.detailed ? 1 : 0);
  if (kernel.origin != 0) encoder_.Unsigned(kernel.origin);
  encoder_.End();
}

void ReadTwin(const LaunchLog& log, Calibration& calibration, const std::function<void(const TimedNode&)>& take) {
  if (log.twin == nullptr || log.twin_weight == 0 || !log.twin_block.IsFilled()) return;
  const std::vector<TwinLayout::Kernel>& kernels = log.twin->kernels;
  for (const TwinLayout::Kernel& kernel : kernels) {
    const uint64_t before = log.twin_block.Stamp(kernel.before);
    const uint64_t after = log.twin_block.Stamp(kernel.after);
    if (kernel.shape == nullptr && before <= after) calibration.Add(after - before);
  }
  for (size_t index = 0; index < kernels.size(); index++) {
    const TwinLayout::Kernel& kernel = kernels[index];
    const uint64_t before = log.twin_block.Stamp(kernel.before);
    const uint64_t after = log.twin_block.Stamp(kernel.after);
    const std::optional<uint64_t> duration = calibration.Duration(before, after);
    if (kernel.shape != nullptr && duration) take({kernel, index, StartBetween(before, after, *duration), *duration});
  }
}

std::string StamperNotice(int error) {
  return "kernels are counted but not timed: the probe's own kernels failed to load, with CUDA error " +
         std::to_string(error) + "; they need sm_70 or later, the driver's PTX compiler and 2 MiB on the GPU";
}

}  // namespace gpuspan::sampled
