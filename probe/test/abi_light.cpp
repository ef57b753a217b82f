// Holds what `mode: light` declares of the driver against NVIDIA's headers. It only has to compile.
#define __CUDA_API_VERSION_INTERNAL  // NOLINT(*-reserved-identifier,cert-dcl*): declares every form of a function

#include <cuda.h>
#include <cudaTypedefs.h>

#include <tuple>
#include <type_traits>

#include "abi.h"
#include "abi_driver.h"
#include "driver.h"
#include "light/api.h"

namespace {

namespace light = gpuspan::light;

template <class... Arguments>
constexpr bool Fits(CUresult (* /*function*/)(Arguments...), int stream) {
  constexpr bool kStreams[] = {std::is_same_v<Arguments, CUstream>..., false};
  constexpr bool kWords = ((std::is_scalar_v<Arguments> && !std::is_floating_point_v<Arguments>) && ...);
  const bool named = stream >= 0 ? kStreams[stream] : !(std::is_same_v<Arguments, CUstream> || ...);
  return kWords && named && sizeof...(Arguments) <= GPUSPAN_DRIVER_ARGUMENTS;
}

// The table has functions that CUDA 12 lacks.
#if CUDA_VERSION >= 13000
#define ROW(name, suffix, version, role, stream) \
  static_assert(Fits(PFN_##name##_v##version{}, stream) && Fits(decltype(&name##suffix){}, stream));
GPUSPAN_DRIVER_FUNCTIONS(ROW)
#endif

#define FUNCTION(name) static_assert(SameSizes(decltype(light::Api::name){}, decltype(&cu##name){}))
FUNCTION(CtxGetCurrent);
FUNCTION(CtxSetCurrent);
FUNCTION(CtxGetDevice);
FUNCTION(CtxGetId);
FUNCTION(DevicePrimaryCtxGetState);
FUNCTION(StreamCreate);
FUNCTION(StreamGetCtx);
FUNCTION(StreamGetFlags);
FUNCTION(StreamGetId);
FUNCTION(StreamIsCapturing);
FUNCTION(StreamQuery);
FUNCTION(ThreadExchangeStreamCaptureMode);
FUNCTION(EventCreate);
FUNCTION(EventRecord);
FUNCTION(EventQuery);
FUNCTION(EventElapsedTime);
#if CUDA_VERSION >= 12040
FUNCTION(CtxFromGreenCtx);
#endif

VALUE(light::kNotReady, CUDA_ERROR_NOT_READY);
VALUE(light::kNonBlockingFlag, CU_STREAM_NON_BLOCKING);
VALUE(light::kRelaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED);
VALUE(0, CU_STREAM_CAPTURE_STATUS_NONE);
VALUE(offsetof(light::LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));

}  // namespace
