// What the processor itself can tell. Unlike the C library it needs no call and no memory, which are cold at a launch.
#pragma once

#include <cstdint>

namespace gpuspan::light {

// Its counter. The rate is unknown but constant, so only the ratio of two differences means anything.
inline uint64_t Ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#endif
}

// The address of the calling thread's own storage. No two living threads have the same, but a new one may reuse it.
inline uintptr_t ThreadPointer() {
  uintptr_t pointer = 0;
#if defined(__x86_64__)
  asm("mov %%fs:0, %0" : "=r"(pointer));
#else
  asm("mrs %0, tpidr_el0" : "=r"(pointer));
#endif
  return pointer;
}

}  // namespace gpuspan::light
