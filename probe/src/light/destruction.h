// The program's calls that may destroy a context, and with it the probe's events, kernels and twins.
#pragma once

#include <functional>

#include "driver.h"
#include "light/timings.h"
#include "sampled/graphs.h"

namespace gpuspan::light {

inline bool MayDestroyContext(gpuspan_role role) {
  return role == gpuspan_destroys_context || role == gpuspan_destroys_green_context ||
         role == gpuspan_releases_device || role == gpuspan_resets_device;
}

// Runs `call`, which must pass the program's call on, and forgets what that has destroyed. No twin is made meanwhile.
// `graphs` may be null.
int AroundDestruction(const gpuspan_wrapped& wrapped, void* const* arguments, Timings& timings, sampled::Graphs* graphs,
                      const std::function<int()>& call);

}  // namespace gpuspan::light
