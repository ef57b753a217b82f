package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

// gapText words the gaps that change what a user sees.
var gapText = map[correlate.Gap]string{
	correlate.UnknownCall:     "%d records have no known launch call, so no op, region or trace context",
	correlate.UnknownScope:    "%d calls were made while it was not known what was open on their thread",
	correlate.LateWork:        "%d pieces of device work came too late to count in busy and idle time",
	correlate.UnfinishedRange: "%d ranges were never closed; each ends where its thread or the recording does",
	correlate.StrayPop:        "%d pops had no range to close and were ignored",
	correlate.OverLimit:       "%d records were given up at a limit on threads, open ranges or definitions",
}

// shortfalls says what is missing from the picture of one file's processes.
func shortfalls(processes []*correlate.Process, recording bool) (warnings []string) {
	var (
		counts activity.Counts
		gaps   [correlate.Gaps]uint64
		// untimedRuns are intervals and graphs of the mode "sampled", which keep their counts.
		untimedRuns uint64
	)
	for _, p := range processes {
		for reason, n := range p.Counts.Dropped {
			if p.CountsKernels && activity.DropReason(reason) == activity.DropUntimed {
				untimedRuns += n
			} else {
				counts.Dropped[reason] += n
			}
		}
		for gap, n := range p.Gaps {
			gaps[gap] += n
		}
		for _, notice := range p.Notices() {
			if !slices.Contains(warnings, notice) {
				warnings = append(warnings, notice)
			}
		}
	}
	if unfinished := gaps[correlate.NoLastFlush]; recording && unfinished > 0 {
		warnings = append(warnings, fmt.Sprintf("%d of %d processes ended without a last flush, so their last moments may be missing", unfinished, len(processes)))
	}
	if total := counts.TotalDropped(); total > 0 {
		var reasons []string
		for reason, n := range counts.Dropped {
			if n > 0 {
				reasons = append(reasons, fmt.Sprintf("%s: %d", activity.DropReason(reason), n))
			}
		}
		warnings = append(warnings, fmt.Sprintf("the probe dropped %d records (%s), so totals may be too low", total, strings.Join(reasons, ", ")))
	}
	if untimedRuns > 0 {
		warnings = append(warnings, fmt.Sprintf("the probe dropped the times of some intervals or graphs (untimed: %d); their kernels are still counted", untimedRuns))
	}
	for gap, n := range gaps {
		if text := gapText[correlate.Gap(gap)]; n > 0 && text != "" {
			warnings = append(warnings, fmt.Sprintf(text, n))
		}
	}
	return warnings
}
