// The part of the driver's interface that timing with events needs. test/abi_light.cpp holds it against cuda.h.
#pragma once

#include <cstdint>

#include "shim.h"

namespace gpuspan::light {

constexpr int kSuccess = 0;
constexpr int kNotReady = 600;
constexpr unsigned kNonBlockingFlag = 1;
constexpr int kRelaxedCapture = 2;

// Handles of the default streams, which each stand for a stream of the current context.
constexpr uintptr_t kLegacyStream = 1;
constexpr uintptr_t kPerThreadStream = 2;

struct LaunchConfig {
  uint32_t shape[7];
  uintptr_t stream;
};

struct Api {
  int (*CtxGetCurrent)(void**);
  int (*CtxSetCurrent)(void*);
  int (*CtxGetDevice)(int*);
  int (*CtxGetId)(void*, uint64_t*);
  int (*CtxFromGreenCtx)(void**, void*);  // null before CUDA 12.4
  int (*DevicePrimaryCtxGetState)(int, unsigned*, int*);
  int (*StreamCreate)(uintptr_t*, unsigned);
  int (*StreamGetCtx)(uintptr_t, void**);
  int (*StreamGetFlags)(uintptr_t, unsigned*);
  int (*StreamGetId)(uintptr_t, uint64_t*);
  int (*StreamIsCapturing)(uintptr_t, int*);
  int (*StreamQuery)(uintptr_t);
  int (*ThreadExchangeStreamCaptureMode)(int*);
  int (*EventCreate)(void**, unsigned);
  int (*EventRecord)(void*, uintptr_t);
  int (*EventQuery)(void*);
  int (*EventElapsedTime)(float*, void*, void*);
};

// The driver's own functions, never the shim's wrappers.
extern Api api;

// Looks up the driver's own functions.
class Binder {
 public:
  explicit Binder(const gpuspan_shim& shim);

  template <class Function>
  void operator()(Function& function, const char* name) {
    function = reinterpret_cast<Function>(shim_.dlsym(library_, name));
    if (function == nullptr) missing_ = name;
  }

  // The name of one that it did not find, or null.
  const char* missing() const { return missing_; }

 private:
  const gpuspan_shim& shim_;
  void* library_;
  const char* missing_ = nullptr;
};

// Fills `api`. Returns the name of a function that the driver lacks, or null.
const char* BindApi(const gpuspan_shim& shim);

// The nanoseconds from one event to another, which may be the earlier. Returns the driver's result.
int Elapsed(void* from, void* to, int64_t& nanoseconds);

enum class Capture : uint8_t { kNo, kYes, kUnknown };
Capture CaptureOn(uintptr_t stream);

// Whether CUDA_LAUNCH_BLOCKING makes each launch wait for its work.
bool LaunchesBlock();

// Makes a context current for as long as it lives.
class InContext {
 public:
  explicit InContext(void* context);
  ~InContext();
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;

 private:
  void* previous_ = nullptr;
  bool changed_ = false;
};

// Without it, a thread that asks about an event ruins any capture that another thread has begun in the global mode.
class BesideCaptures {
 public:
  BesideCaptures() { api.ThreadExchangeStreamCaptureMode(&mode_); }
  ~BesideCaptures() { api.ThreadExchangeStreamCaptureMode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;

 private:
  int mode_ = kRelaxedCapture;
};

}  // namespace gpuspan::light
