package estimate

import (
	"fmt"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

// Warnings says what the modes of some processes left out.
func Warnings(processes []*correlate.Process) (warnings []string) {
	var sampled Coverage
	for _, p := range processes {
		if c := Cover(p, p.Start, p.Promised); c.Unsampled > 0 {
			sampled.Add(c)
		}
	}
	if sampled.Unsampled > 0 {
		warnings = append(warnings, fmt.Sprintf("--mode sampled left %.3g%% of the time untraced: totals that are marked as estimates "+
			"are scaled up for that, and all others count only what was traced", 100*float64(sampled.Unsampled)/float64(sampled.Traced+sampled.Untraced)))
	}
	if slices.ContainsFunc(processes, Light) {
		warnings = append(warnings, "--mode light times only graph launches and intervals, so kernels, busy time and idle time are unknown; "+
			"to see them, record with --mode continuous")
	}
	return warnings
}
