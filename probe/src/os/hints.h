// Tell the compiler which way a branch goes, so that it lays the usual path out with no jump.
//
// Between two launches a framework runs enough code to empty the processor's tables of branches. A jump that is taken
// then costs 10 to 25 ns, and one that is not taken costs nothing.
#pragma once

namespace gpuspan {

[[gnu::always_inline]] inline bool Usually(bool holds) { return __builtin_expect(static_cast<long>(holds), 1) != 0; }
[[gnu::always_inline]] inline bool Rarely(bool holds) { return __builtin_expect(static_cast<long>(holds), 0) != 0; }

}  // namespace gpuspan
