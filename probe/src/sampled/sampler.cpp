#include "sampled/sampler.h"

#include <algorithm>
#include <new>
#include <utility>

#include "code/cubin.h"
#include "light/api.h"
#include "os/os.h"

namespace gpuspan::sampled {
namespace {

using light::kSuccess;

constexpr size_t kMaxSpareLogs = 1024;
constexpr size_t kMaxSpareEntries = 2048;

// Empty kernels for each turn of calibration.
constexpr size_t kEmptyKernels = 2;

// Whether an attribute leaves the kernel's order among others as it is. One that is not known may not.
bool IsPlain(const Attribute& attribute) {
  switch (attribute.id) {
    case AttributeId::kIgnored:
    case AttributeId::kAccessPolicy:
    case AttributeId::kCluster:
    case AttributeId::kClusterScheduling:
    case AttributeId::kPriority:
    case AttributeId::kMemoryDomainMap:
    case AttributeId::kMemoryDomain:
    case AttributeId::kPreferredCluster:
    case AttributeId::kCarveout:
    case AttributeId::kPortableCluster:
    case AttributeId::kSharedMemoryMode:
      return true;
    case AttributeId::kProgrammatic:
    case AttributeId::kCooperative:
      return attribute.value.flag == 0;
    default:
      return false;
  }
}

bool ReserveRoom(LaunchLog& log) noexcept {
  try {
    const size_t needed = log.gated.size() + kEmptyKernels + 1;
    if (log.gated.capacity() < needed) log.gated.reserve(2 * needed);
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

Sampler::Sampler(light::Timings& timings, const gpuspan_shim& shim, const gpuspan_shim_driver& wrappers, double share)
    : schedule_(share),
      timings_(timings),
      shim_(shim),
      launches_block_(light::LaunchesBlock()),
      is_under_nsight_(IsUnderNsightSystems()),
      graph_calls_(timings, table_, schedule_, wrappers),
      detail_(share) {
  code_.MissedModules();  // only plain cubins are read, and not the libraries' compressed archives
  spare_logs_.reserve(kMaxSpareLogs);
}

void Sampler::Begin(light::Timing& timing) noexcept {
  timing.context->stamper->Load(timing.context->handle);
  {
    const std::scoped_lock lock(mutex_);
    if (!spare_logs_.empty()) {
      timing.log = std::move(spare_logs_.back());
      spare_logs_.pop_back();
    }
  }
  if (timing.log == nullptr) timing.log.reset(new (std::nothrow) LaunchLog);
  if (timing.log == nullptr) {
    timings_.CountDrop(wire::Drop::kOverLimit);
    return;
  }
  timing.log->context = static_cast<uint32_t>(timing.context->id);
  timing.log->detailed = detail_.Covers(Now());
}

void Sampler::Recycle(std::unique_ptr<LaunchLog> log) {
  log->Clear();
  if (log->counts.capacity() + log->gated.capacity() > kMaxSpareEntries) return;
  const std::scoped_lock lock(mutex_);
  if (spare_logs_.size() < kMaxSpareLogs) spare_logs_.push_back(std::move(log));
}

int Sampler::LaunchKernel(const gpuspan_wrapped& wrapped, void* const* arguments, uintptr_t stream,
                          light::Timing& timing) {
  LaunchLog* log = timing.log.get();
  const ShapeKey key = KeyOfLaunch(wrapped, arguments, log->context);
  Shape* shape = table_.Find(key);
  if (shape == nullptr) shape = table_.AddIfKnown(key);

  uint32_t weight = 0;
  if (shape != nullptr) weight = log->detailed ? 1 : schedule_.Next(*shape);
  const int result = weight != 0 ? LaunchTimed({wrapped, arguments, stream, timing}, *shape, weight)
                                 : gpuspan_pass_on(&wrapped, arguments);
  if (result != kSuccess) return result;

  // Only a launch that succeeds proves that the handle is valid.
  if (shape == nullptr) {
    const light::InContext current(timing.context->handle);
    shape = table_.Add(key);
    if (shape != nullptr) shape->function->launched = true;
  }
  if (shape != nullptr) {
    Count(*log, *shape);
  } else {
    timings_.CountDrop(wire::Drop::kOverLimit);
  }
  return kSuccess;
}

// Another profiler would show the probe's kernels, and the gaps that they make, as the program's.
bool Sampler::YieldsToProfiler() {
  if (!is_under_nsight_ && shim_.traces() == 0) return false;
  has_yielded_ = true;
  return true;
}

// A first launch may load the kernel, which waits for the whole GPU. A launch that blocks could never open its gate.
bool Sampler::MayTime(const Launch& launch, const Shape& shape) {
  const light::Context& context = *launch.timing.context;
  if (launch.wrapped.role != gpuspan_launches_kernel || launches_block_ || !context.stamper->ready()) return false;
  if (!shape.function->launched || shape.function->communicates) return false;
  const LaunchConfig* config = ConfigOf(launch.wrapped, launch.arguments);
  if (config != nullptr && config->attribute_count != 0) {
    if (config->attributes == nullptr) return false;
    if (!std::all_of(config->attributes, config->attributes + config->attribute_count, IsPlain)) return false;
  }
  return context.IsCurrent() && light::CaptureOn(launch.stream) == light::Capture::kNo && !YieldsToProfiler();
}

int Sampler::LaunchTimed(const Launch& launch, Shape& shape, uint32_t weight) {
  LaunchLog& log = *launch.timing.log;
  Stamper& stamper = *launch.timing.context->stamper;
  GatedLaunch gated{&shape, {}, weight, 0, launch.wrapped.function->name};
  if (MayTime(launch, shape) && ReserveRoom(log)) {
    if (stamper.TakeCalibrationTurn()) Calibrate(stamper, launch.stream, log);
    gated.block = stamper.Gate(launch.stream);
  }
  gated.call_start = Now();
  const int result = gpuspan_pass_on(&launch.wrapped, launch.arguments);
  gated.call_end = Now();
  if (result == kSuccess) shape.function->launched = true;
  if (result != kSuccess) gated.weight = 0;
  if (gated.block && stamper.Finish(gated.block, launch.stream)) {
    // The first launch of an interval has the interval's call.
    const bool is_first = launch.timing.call_end == 0;
    gated.correlation = is_first ? launch.timing.correlation : timings_.NewCorrelation();
    log.gated.push_back(gated);
  }
  return result;
}

// On the program's own stream, so that the clocks and the load are those that its kernels meet.
void Sampler::Calibrate(Stamper& stamper, uintptr_t stream, LaunchLog& log) {
  for (size_t i = 0; i < kEmptyKernels; i++) {
    const Block block = stamper.Gate(stream);
    if (!block) return;
    const int result = api.LaunchKernel(stamper.empty_kernel(), 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr);
    if (stamper.Finish(block, stream)) log.gated.push_back({nullptr, block, result == kSuccess ? 1U : 0U});
  }
  stamper.QueueAnchor(stream);
}

int Sampler::LaunchGraph(const gpuspan_wrapped& wrapped, void* const* arguments, uintptr_t stream,
                         light::Timing* timing) {
  const auto may_use_twin = [this] { return graph_calls_.SeesChanges() && !YieldsToProfiler(); };
  const int result = graphs().Launch(wrapped, arguments, stream, timing, may_use_twin);
  LaunchLog* log = timing != nullptr ? timing->log.get() : nullptr;
  if (log != nullptr && log->twin != nullptr) {
    Stamper& stamper = *timing->context->stamper;
    if (stamper.TakeCalibrationTurn() && ReserveRoom(*log)) Calibrate(stamper, stream, *log);
  }
  return result;
}

int Sampler::OnOtherCall(const gpuspan_wrapped& wrapped, void* const* arguments) {
  if (wrapped.role == gpuspan_unloads_code) return graph_calls_.Unload(wrapped, arguments);
  graph_calls_.Before(wrapped, arguments);
  const int result = gpuspan_pass_on(&wrapped, arguments);
  if (result != kSuccess) return result;
  if (wrapped.role == gpuspan_loads_code) {
    if (const std::string_view cubin = CubinAt(arguments[1]); !cubin.empty()) code_.Add(++last_module_, cubin);
  }
  graph_calls_.After(wrapped, arguments);
  return kSuccess;
}

}  // namespace gpuspan::sampled
