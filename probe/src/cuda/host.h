#pragma once

#include <atomic>

#include "cuda/libraries.h"

// The program's own profiler, as the shim sees it, and what of CUPTI the probe holds against it.
namespace gpuspan::host {

// Without a preloaded shim, loads the one beside the probe and puts it before the profilers that are loaded.
// Call it often: it does nothing unless a library was loaded, and a profiler is unseen until then.
void Intercept(Libraries& libraries);

// From now on the host waits for what the probe holds, and its cuptiFinalize leaves CUPTI attached.
void Watch(gpuspan_shim* shim);
void Unwatch();

bool IsCalling();
bool Subscribes();
bool Traces();

// Whether CUPTI has anything of the host's, which cuptiFinalize would destroy.
bool HasUsedCupti();

// One of the two things that CUPTI gives to one client.
class Hold {
 public:
  explicit constexpr Hold(bool (*claimed)()) : claimed_(claimed) {}

  // Takes hold unless the host has a claim. Either the host sees the hold or the probe sees the claim.
  bool Take() {
    held_ = true;
    if (claimed_() || IsCalling()) held_ = false;
    return held_;
  }

  void Release() { held_ = false; }
  bool held() const { return held_; }

  // Whether the host is waiting for it.
  bool wanted() const { return held_ && claimed_(); }

 private:
  bool (*claimed_)();
  std::atomic<bool> held_{false};
};

extern Hold activity, subscription;

}  // namespace gpuspan::host
