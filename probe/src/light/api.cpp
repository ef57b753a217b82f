#include "light/api.h"

#include <dlfcn.h>

#include <type_traits>

namespace gpuspan::light {

Api api{};

const char* BindApi(const gpuspan_shim& shim) {
  void* library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const char* missing = nullptr;
  const auto bind = [&](auto& function, const char* name) {
    function = reinterpret_cast<std::decay_t<decltype(function)>>(shim.dlsym(library, name));
    if (function == nullptr) missing = name;
  };
  bind(api.CtxFromGreenCtx, "cuCtxFromGreenCtx");
  missing = nullptr;
  bind(api.CtxGetCurrent, "cuCtxGetCurrent");
  bind(api.CtxSetCurrent, "cuCtxSetCurrent");
  bind(api.CtxGetDevice, "cuCtxGetDevice");
  bind(api.CtxGetId, "cuCtxGetId");
  bind(api.DevicePrimaryCtxGetState, "cuDevicePrimaryCtxGetState");
  bind(api.StreamCreate, "cuStreamCreate");
  bind(api.StreamGetCtx, "cuStreamGetCtx");
  bind(api.StreamGetFlags, "cuStreamGetFlags");
  bind(api.StreamGetId, "cuStreamGetId");
  bind(api.StreamIsCapturing, "cuStreamIsCapturing");
  bind(api.StreamQuery, "cuStreamQuery");
  bind(api.ThreadExchangeStreamCaptureMode, "cuThreadExchangeStreamCaptureMode");
  bind(api.EventCreate, "cuEventCreate");
  bind(api.EventRecord, "cuEventRecord");
  bind(api.EventQuery, "cuEventQuery");
  bind(api.EventElapsedTime, "cuEventElapsedTime");
  return missing;
}

int Elapsed(void* from, void* to, int64_t& nanoseconds) {
  float milliseconds = 0;
  const int result = api.EventElapsedTime(&milliseconds, from, to);
  nanoseconds = static_cast<int64_t>(static_cast<double>(milliseconds) * 1e6);
  return result;
}

InContext::InContext(void* context) {
  changed_ =
      api.CtxGetCurrent(&previous_) == kSuccess && previous_ != context && api.CtxSetCurrent(context) == kSuccess;
}

InContext::~InContext() {
  if (changed_) api.CtxSetCurrent(previous_);
}

}  // namespace gpuspan::light
