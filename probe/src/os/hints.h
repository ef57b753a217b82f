// Tell the compiler which way a branch goes, so that it lays the usual path out with no jump.
//
// Between two launches a framework runs enough code to empty the processor's tables of branches. It then expects every
// branch to fall through, and each one that jumps makes it start again.
#pragma once

namespace gpuspan {

[[gnu::always_inline]] inline bool Usually(bool holds) { return __builtin_expect(static_cast<long>(holds), 1) != 0; }
[[gnu::always_inline]] inline bool Rarely(bool holds) { return __builtin_expect(static_cast<long>(holds), 0) != 0; }

}  // namespace gpuspan
