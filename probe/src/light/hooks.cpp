#include "light/hooks.h"

#include <pthread.h>

#include <array>

#include "light/api.h"
#include "light/destruction.h"
#include "light/launch_path.h"
#include "os/hints.h"

namespace gpuspan::light {
namespace {

using wire::Type;

// Marks, by a hash of its id, each range that only one thread has had open. Its end then concerns no other.
std::array<std::atomic<uint64_t>, 1024> sole_threads;

int OnDestruction(Timer& timer, const gpuspan_wrapped& wrapped, void* const* arguments) {
  timer.intervals.CloseEvery();
  sampled::Graphs* graphs = timer.sampler != nullptr ? &timer.sampler->graphs() : nullptr;
  const auto call = [&] { return gpuspan_pass_on(&wrapped, arguments); };
  return AroundDestruction(wrapped, arguments, timer.timings, graphs, call);
}

[[gnu::noinline]] int OnOtherCall(Timer* timer, const gpuspan_wrapped* wrapped, void* const* arguments) {
  if (MayDestroyContext(wrapped->role)) return OnDestruction(*timer, *wrapped, arguments);
  OpenIntervals& intervals = timer->intervals;
  switch (wrapped->role) {
    case gpuspan_begins_capture: {
      // While a blocking stream captures, any use of the legacy stream ruins the capture.
      const Stream stream = Stream::Of(*wrapped, arguments);
      if (stream.kind() == Stream::Kind::kBlocking) intervals.CloseKind(Stream::Kind::kLegacy);
      intervals.CloseOn(stream);
      break;
    }
    case gpuspan_awaits_stream:
      intervals.CloseMine();
      [[fallthrough]];
    case gpuspan_holds_stream:  // waiting for an event is also how a stream joins a capture
    case gpuspan_destroys_stream:
      intervals.CloseOn(Stream::Of(*wrapped, arguments));
      break;
    case gpuspan_awaits_event:
      intervals.CloseMine();
      break;
    case gpuspan_awaits_context:
      intervals.CloseAll();
      break;
    case gpuspan_destroys_graph:
      timer->timings.ForgetGraph(arguments[0]);
      break;
    default:
      break;
  }
  if (timer->sampler != nullptr) return timer->sampler->OnOtherCall(*wrapped, arguments);
  return gpuspan_pass_on(wrapped, arguments);
}

template <bool kSamples>
[[gnu::hot, gnu::flatten]] int OnCall(const gpuspan_wrapped* wrapped, void* const* arguments) {
  Timer* timer = hooked.load(std::memory_order_acquire);
  if (Rarely(timer == nullptr)) return gpuspan_pass_on(wrapped, arguments);
  const bool launches = wrapped->role >= gpuspan_launches && wrapped->role <= gpuspan_launches_graph;
  if (Rarely(!launches)) return OnOtherCall(timer, wrapped, arguments);
  return timer->intervals.Launch<kSamples>(*wrapped, arguments);
}

}  // namespace

std::atomic<Timer*> hooked{nullptr};

bool Hook(Timer& timer, gpuspan_shim_driver& shim) {
  if (!timer.intervals.Setup(timer.sampler.get()) || pthread_atfork(nullptr, nullptr, Unhook) != 0) return false;
  hooked = &timer;
  const auto on_call = timer.sampler != nullptr ? OnCall<true> : OnCall<false>;
  __atomic_store_n(&shim.on_call, on_call, __ATOMIC_SEQ_CST);
  return true;
}

void Unhook() { hooked = nullptr; }

void CloseScope(Timer& timer, const Event& event) {
  std::atomic<uint64_t>& sole_thread = sole_threads[event.id % sole_threads.size()];
  const uint64_t mine = (event.id << 44) ^ pthread_self();
  switch (event.type) {
    case Type::kRegionStart:
      sole_thread = mine;
      return;
    case Type::kRangeStart:
      sole_thread = mine;
      break;
    case Type::kRegion:
      if (event.id != 0 && sole_thread != mine) sole_thread = 0;
      break;
    case Type::kRangeEnd:
      if (sole_thread != mine) timer.intervals.CloseAll();
      break;
    case Type::kLend:  // PyTorch's backward threads change scope with no event of their own
    case Type::kLendEnd:
      timer.intervals.CloseAll();
      break;
    case Type::kContext:
    case Type::kSpanEnd:
    case Type::kPush:
    case Type::kPop:
    case Type::kBorrow:
      break;
    default:
      return;
  }
  timer.intervals.CloseMine();
}

}  // namespace gpuspan::light
