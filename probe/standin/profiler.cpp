// A program's own profiler, which `play` loads. It uses CUPTI in one of two ways:
// as torch.profiler does (linked, with a clock of its own, and subscribed for good),
// or as JAX's does (found by dlsym, frees any buffer, and finalises after each session).
#include <dlfcn.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "os/os.h"
#include "standin.h"

namespace cupti = gpuspan::cupti;
using cupti::Kind;
using cupti::Result;

#pragma GCC visibility push(default)
extern "C" {
Result cuptiSubscribe(cupti::Subscriber*, cupti::Callback, void*);
Result cuptiActivityRegisterCallbacks(cupti::RequestBuffer, cupti::CompleteBuffer);
Result cuptiActivityRegisterTimestampCallback(cupti::Timestamp);
Result cuptiActivityEnable(Kind);
Result cuptiActivityDisable(Kind);
Result cuptiActivityFlushAll(uint32_t);
Result cuptiActivityGetNextRecord(uint8_t*, size_t, cupti::Activity**);
Result cuptiFinalize();
}
#pragma GCC visibility pop

namespace {

constexpr size_t kBufferSize = 100'000;
constexpr Kind kKinds[] = {Kind::kKernel, Kind::kRuntime, Kind::kDriver};

bool by_dlsym = false;
cupti::Subscriber subscriber = nullptr;
std::atomic<int> kernels{0}, strangers{0}, errors{0};

template <class Function>
Function* Find(Function* linked, const char* name) {
  return by_dlsym ? reinterpret_cast<Function*>(dlsym(dlopen("libcupti.so.13", RTLD_LAZY), name)) : linked;
}
#define CALL(function, ...) errors += Find(function, #function)(__VA_ARGS__) != 0 ? 1 : 0

void Request(uint8_t** buffer, size_t* size, size_t* max_records) {
  *buffer = static_cast<uint8_t*>(memset(malloc(kBufferSize), 0xff, kBufferSize));
  *size = kBufferSize;
  *max_records = 0;
}

void Complete(void* /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t size, size_t valid) {
  if (size != kBufferSize) {
    strangers++;
    if (by_dlsym) free(buffer);
    return;
  }
  for (cupti::Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, valid, &record) == 0;) {
    if (record->kind == Kind::kKernel) kernels++;
  }
  free(buffer);
}

}  // namespace

extern "C" STANDIN_EXPORT void StartProfiler(bool as_jax) {
  by_dlsym = as_jax;
  if (subscriber == nullptr)
    CALL(cuptiSubscribe, &subscriber, [](void*, cupti::Domain, uint32_t, const void*) {}, nullptr);
  if (!as_jax) CALL(cuptiActivityRegisterTimestampCallback, [] { return gpuspan::Now() + gpuspan::kSecond; });
  CALL(cuptiActivityRegisterCallbacks, Request, Complete);
  for (const Kind kind : kKinds) CALL(cuptiActivityEnable, kind);
}

extern "C" STANDIN_EXPORT void StopProfiler() {
  for (const Kind kind : kKinds) CALL(cuptiActivityDisable, kind);
  CALL(cuptiActivityFlushAll, cupti::kFlushForced);
  if (by_dlsym) {
    errors += Find(cuptiFinalize, "cuptiFinalize")() != 0 ? 1 : 0;
    subscriber = nullptr;
  }
  printf("profiler: %d kernels, %d foreign buffers, %d errors\n", kernels.exchange(0), strangers.load(), errors.load());
}

// Whether dlsym answers for this library, as it would with no shim: only from here is libcupti in scope.
extern "C" STANDIN_EXPORT bool SeesOwnScope() {
  return dlsym(RTLD_NEXT, "cuptiGetVersion") != nullptr && dlsym(RTLD_DEFAULT, "StopProfiler") != nullptr;
}
