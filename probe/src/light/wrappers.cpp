#include "light/wrappers.h"

#include <dlfcn.h>

#include "os/imports.h"

namespace gpuspan::light {
namespace {

gpuspan_shim_driver* FindShim() {
  return static_cast<gpuspan_shim_driver*>(dlsym(RTLD_DEFAULT, GPUSPAN_DRIVER_SYMBOL));
}

}  // namespace

void Wrappers::Decline() {
  if (gpuspan_shim_driver* shim = FindShim()) __atomic_store_n(&shim->declined, 1, __ATOMIC_SEQ_CST);
}

std::string Wrappers::Find() {
  shim_ = FindShim();
  if (shim_ == nullptr || libraries_.shim == nullptr) {
    return " sees launches through libgpuspan_shim.so; put this release's in LD_PRELOAD, or use another mode";
  }
  if (!libraries_.shim_sees_dlsym) {
    return " sees launches through dlsym, which another library has wrapped first; "
           "put libgpuspan_shim.so first in LD_PRELOAD, or use another mode";
  }
  return {};
}

// A stream or context that is destroyed unseen would crash the next event, so every way to the driver must be wrapped.
std::string Wrappers::WrapNewFiles(sampled::GraphCalls* graphs) {
  // A file that is linked with libcuda calls it with no look-up that the shim could see.
  const auto linked = [](const LoadedFile& file) { return file.Needs("libcuda.so"); };
  size_t graph_changers = 0;
  const auto wrapper = [&](const char* symbol, void* handle) -> void* {
    if (gpuspan_may_change_graph(symbol) != 0) graph_changers++;
    if (shim_->wraps(symbol) == 0) {
      if (gpuspan_may_change_graph(symbol) != 0) __atomic_store_n(&shim_->missed_graph_change, 1, __ATOMIC_SEQ_CST);
      return nullptr;
    }
    return shim_->wrapper(symbol, libraries_.ResolveImport(handle, symbol));
  };
  if (const uint64_t loads = LoadCount(); loads != loads_) {
    loads_ = loads;
    const std::vector<std::string> failed = RedirectImports(linked, wrapper);
    if (!failed.empty()) return " cannot redirect the driver calls of " + failed[0] + "; use another mode";
    if (graphs != nullptr) graphs->NoteWrapped(loads, graph_changers);
  }
  if (__atomic_load_n(&shim_->exhausted, __ATOMIC_SEQ_CST) != 0) {
    return " has run out of wrappers for the driver's functions; use another mode";
  }
  return {};
}

}  // namespace gpuspan::light
