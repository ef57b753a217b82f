#include "cuda/host.h"

#include <dlfcn.h>

#include <string>
#include <string_view>

#include "cuda/buffers.h"
#include "lifecycle.h"
#include "os/imports.h"
#include "os/os.h"

namespace gpuspan::host {
namespace {

// How long the host's profiler waits for the probe.
constexpr uint64_t kReleaseTime = 5 * kSecond;
constexpr uint64_t kSharingTime = 250 * kMillisecond;

std::atomic<gpuspan_shim*> watched{nullptr};
bool watching = false, routes_buffers = false;
std::atomic<uint32_t> claimant{0};
std::atomic<bool> will_share{false};
std::atomic<uint32_t> shared_changes{0};

template <class T>
T Load(T gpuspan_shim::* field) {
  const gpuspan_shim* shim = watched;
  return shim != nullptr ? __atomic_load_n(&(shim->*field), __ATOMIC_SEQ_CST) : T{};
}

bool Ask(int (*gpuspan_shim::*question)()) {
  const gpuspan_shim* shim = watched;
  return shim != nullptr && (shim->*question)() != 0;
}

bool HoldsWhatIsWanted() { return activity.wanted() || subscription.wanted() || subscriber.wanted(); }

// A graph that is destroyed meanwhile would seem to live for ever, and keep all graphs traced by node.
bool HasYetToShare() {
  return will_share && !IsCalling() && Subscriber() != nullptr && shared_changes != CallbackChanges();
}

void AwaitProbeWhile(bool (*condition)(), uint64_t patience) {
  const uint64_t deadline = Now() + patience;
  while (condition() && ProbeIsLive() && Now() < deadline) {
    pump_bell.Ring();
    Sleep(kMillisecond);
  }
}

// The shim's hook, on the host's thread.
void OnClaim() {
  claimant = ThreadId();
  AwaitProbeWhile(HoldsWhatIsWanted, kReleaseTime);
  AwaitProbeWhile(HasYetToShare, kSharingTime);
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

Hold activity(Traces), subscription(Subscribes), subscriber(IsCalling);

void Intercept(Libraries& libraries) {
  static uint64_t loads = 0;
  {
    // A child must not be forked while this thread holds the loader's lock.
    const std::scoped_lock lock(setup_mutex);
    const uint64_t count = LoadCount();
    if (count == loads) return;
    loads = count;
  }
  static const bool preloaded = libraries.shim != nullptr;
  static void* loaded = nullptr;
  const auto has_shim = [&] {
    if (libraries.shim != nullptr) return true;
    loaded = LoadShim();
    if (loaded != nullptr) libraries.shim = static_cast<gpuspan_shim*>(dlsym(loaded, GPUSPAN_SHIM_SYMBOL));
    if (watching) Watch(libraries.shim);
    return libraries.shim != nullptr;
  };
  const auto links_cupti = [](const LoadedFile& file) { return !preloaded && file.Needs("libcupti.so"); };
  RedirectImports(links_cupti, [&](const char* symbol, void* /*handle*/) {
    return std::string_view(symbol).rfind("cupti", 0) == 0 && has_shim() ? dlsym(loaded, symbol) : nullptr;
  });
  RedirectImports(LooksCuptiUp, [&](const char* symbol, void* /*handle*/) {
    const bool redirects = std::string_view(symbol) == "dlsym" && has_shim();
    return redirects ? reinterpret_cast<void*>(libraries.shim->redirected_dlsym) : nullptr;
  });
}

void Watch(gpuspan_shim* shim) {
  watching = true;
  watched = shim;
  if (shim == nullptr) return;
  // A shim that has just been loaded must pass the probe's buffers on too.
  RouteBuffers(routes_buffers);
  __atomic_store_n(&shim->on_claim, &OnClaim, __ATOMIC_SEQ_CST);
}

void RouteBuffers(bool to_probe) {
  routes_buffers = to_probe;
  gpuspan_shim* shim = watched;
  if (shim == nullptr) return;
  if (to_probe) __atomic_store_n(&shim->owns_buffer, &buffers::Owns, __ATOMIC_SEQ_CST);
  __atomic_store_n(&shim->on_complete, to_probe ? &buffers::Complete : nullptr, __ATOMIC_SEQ_CST);
  __atomic_store_n(&shim->on_request, to_probe ? &buffers::Request : nullptr, __ATOMIC_SEQ_CST);
}

void Unwatch() {
  RouteBuffers(false);
  watching = false;
  if (gpuspan_shim* shim = watched) __atomic_store_n(&shim->on_claim, nullptr, __ATOMIC_SEQ_CST);
}

bool IsCalling() { return Load(&gpuspan_shim::calls) != 0; }
bool Subscribes() { return Ask(&gpuspan_shim::subscribes); }
bool Traces() { return Ask(&gpuspan_shim::traces); }
uint32_t Claimant() { return claimant; }
cupti::Subscriber Subscriber() { return Load(&gpuspan_shim::subscriber); }
uint32_t CallbackChanges() { return Load(&gpuspan_shim::callback_changes); }
void PromiseToShare(bool will) { will_share = will; }
uint32_t SharedChanges() { return shared_changes; }
void NoteShared(uint32_t changes) { shared_changes = changes; }
bool WasRefused() { return Load(&gpuspan_shim::refused_subscriber) != 0; }
bool HasUsedCupti() { return Subscribes() || Traces() || Load(&gpuspan_shim::request) != nullptr; }

}  // namespace gpuspan::host
