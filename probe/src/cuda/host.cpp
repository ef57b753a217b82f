#include "cuda/host.h"

#include <dlfcn.h>

#include <string>
#include <string_view>
#include <utility>

#include "lifecycle.h"
#include "os/imports.h"
#include "os/os.h"

namespace gpuspan::host {
namespace {

// How long the host's profiler waits for the probe.
constexpr uint64_t kReleaseTime = 5 * kSecond;

std::atomic<gpuspan_shim*> watched{nullptr};
bool watching = false;

template <class T>
bool IsSet(T gpuspan_shim::* field) {
  const gpuspan_shim* shim = watched;
  return shim != nullptr && __atomic_load_n(&(shim->*field), __ATOMIC_SEQ_CST) != T{};
}

// The shim's hook, on the host's thread.
void AwaitRelease() {
  const uint64_t deadline = Now() + kReleaseTime;
  while ((activity.wanted() || subscription.wanted()) && ProbeIsLive() && Now() < deadline) {
    pump_bell.Ring();
    Sleep(kMillisecond);
  }
}

// JAX's and Triton's profilers find CUPTI by dlsym.
bool LooksCuptiUp(const LoadedFile& file) {
  const std::string name = file.path.substr(file.path.rfind('/') + 1);
  return name == "xla_cuda_plugin.so" || name == "libproton.so";
}

void* LoadShim() {
  Dl_info probe{};
  if (dladdr(reinterpret_cast<void*>(&LoadShim), &probe) == 0) return nullptr;
  const std::string path = probe.dli_fname;
  return dlopen((path.substr(0, path.rfind('/') + 1) + "libgpuspan_shim.so").c_str(), RTLD_NOW | RTLD_LOCAL);
}

}  // namespace

Hold activity(Traces), subscription(Subscribes);

void Intercept(Libraries& libraries) {
  static uint64_t loads = 0;
  {
    // A child must not be forked while this thread holds the loader's lock.
    const std::scoped_lock lock(setup_mutex);
    if (const uint64_t count = LoadCount(); std::exchange(loads, count) == count) return;
  }
  void* shim = nullptr;
  bool found = false;
  const auto links_cupti = [](const LoadedFile& file) { return file.Needs("libcupti.so"); };
  const auto wrapper_of = [&](std::string_view prefix) {
    return [&, prefix](const char* symbol, void* /*handle*/) -> void* {
      if (std::string_view(symbol).substr(0, prefix.size()) != prefix) return nullptr;
      if (!std::exchange(found, true)) shim = LoadShim();
      if (shim != nullptr && libraries.shim == nullptr) {
        libraries.shim = static_cast<gpuspan_shim*>(dlsym(shim, GPUSPAN_SHIM_SYMBOL));
        if (watching) Watch(libraries.shim);
      }
      return shim != nullptr ? dlsym(shim, symbol) : nullptr;
    };
  };
  RedirectImports(links_cupti, wrapper_of("cupti"));
  RedirectImports(LooksCuptiUp, wrapper_of("dlsym"));
}

void Watch(gpuspan_shim* shim) {
  watching = true;
  watched = shim;
  if (shim != nullptr) __atomic_store_n(&shim->on_claim, &AwaitRelease, __ATOMIC_SEQ_CST);
}

void Unwatch() {
  watching = false;
  if (gpuspan_shim* shim = watched) __atomic_store_n(&shim->on_claim, nullptr, __ATOMIC_SEQ_CST);
}

bool IsCalling() { return IsSet(&gpuspan_shim::calls); }
bool Subscribes() { return IsSet(&gpuspan_shim::subscribed); }
bool Traces() { return IsSet(&gpuspan_shim::tracing); }
bool HasUsedCupti() { return Subscribes() || Traces() || IsSet(&gpuspan_shim::request); }

}  // namespace gpuspan::host
