#include "light/destruction.h"

#include <mutex>

#include "light/api.h"

namespace gpuspan::light {
namespace {

int DestroyContext(void* handle, Timings& timings, const std::function<int()>& call) {
  int result = kSuccess;
  const auto destroy = [&] {
    result = call();
    return result == kSuccess;
  };
  timings.AroundDestruction([&](const Context& context) { return context.handle == handle; }, std::ref(destroy));
  return result;
}

// Libraries retain and release the primary context all the time, and only the last release destroys it.
int LetDeviceGo(int device, bool resets, Timings& timings, const std::function<int()>& call) {
  int result = kSuccess;
  const auto destroy = [&] {
    result = call();
    unsigned flags = 0;
    int active = 0;
    api.DevicePrimaryCtxGetState(device, &flags, &active);
    return active == 0 || resets;
  };
  timings.AroundDestruction([&](const Context& context) { return context.device == device; }, std::ref(destroy));
  return result;
}

int Destroy(gpuspan_role role, void* argument, Timings& timings, const std::function<int()>& call) {
  if (role == gpuspan_destroys_context) return DestroyContext(argument, timings, call);
  if (role == gpuspan_destroys_green_context) {
    void* handle = nullptr;
    if (api.CtxFromGreenCtx != nullptr) api.CtxFromGreenCtx(&handle, argument);
    return DestroyContext(handle, timings, call);
  }
  const auto device = static_cast<int>(reinterpret_cast<uintptr_t>(argument));
  return LetDeviceGo(device, role == gpuspan_resets_device, timings, call);
}

}  // namespace

int AroundDestruction(const gpuspan_wrapped& wrapped, void* const* arguments, Timings& timings, sampled::Graphs* graphs,
                      const std::function<int()>& call) {
  std::unique_lock<std::recursive_mutex> no_twins;
  if (graphs != nullptr) no_twins = std::unique_lock(graphs->making());
  const int result = Destroy(wrapped.role, arguments[0], timings, call);
  if (graphs != nullptr) graphs->ForgetDestroyed();
  return result;
}

}  // namespace gpuspan::light
