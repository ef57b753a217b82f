// The processor's own counter. Unlike the steady clock it touches no memory, which is cold after a launch.
#pragma once

#include <cstdint>

namespace gpuspan::light {

// Its rate is unknown but constant, so only the ratio of two differences means anything.
inline uint64_t Ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#endif
}

}  // namespace gpuspan::light
