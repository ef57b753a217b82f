#pragma once

#include <atomic>

#include "cuda/libraries.h"

// The program's own profiler, as the shim sees it, and what of CUPTI the probe holds against it.
namespace gpuspan::host {

// Puts the shim before the profilers that are loaded and do not reach it by themselves.
// Without a preloaded shim, it loads the one beside the probe.
// Call it often: it does nothing unless a library was loaded, and a profiler is unseen until then.
void Intercept(Libraries& libraries);

// From now on the host waits for what the probe holds, and its cuptiFinalize leaves CUPTI attached.
void Watch(gpuspan_shim* shim);
void Unwatch();

// Says whose the buffers are that CUPTI asks the shim for.
void RouteBuffers(bool to_probe);

bool IsCalling();
bool Subscribes();
bool Traces();

// The thread that last waited for the probe to let go, or 0.
uint32_t Claimant();

// The host's subscriber, if the probe can share it, and a count that goes up when the probe must do so anew.
cupti::Subscriber Subscriber();
uint32_t CallbackChanges();

// Whether the probe will share the host's subscription. The host then waits, after subscribing, until it does.
void PromiseToShare(bool will);

// The count of changes when the probe last shared it.
uint32_t SharedChanges();
void NoteShared(uint32_t changes);

// Whether the host has asked for a second subscriber in vain.
bool WasRefused();

// Whether CUPTI has anything of the host's, which cuptiFinalize would destroy.
bool HasUsedCupti();

// Something that CUPTI gives to one client.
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

// Keeps the host from unsubscribing while the probe uses its subscriber.
extern Hold subscriber;

}  // namespace gpuspan::host
