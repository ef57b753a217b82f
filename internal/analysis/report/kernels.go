package report

import (
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// topKernels is how many kernels a report lists.
const topKernels = 5

func (r *Report) gatherKernels() []kernelstats.Row {
	var table kernelstats.Table
	r.ShowWork(r.Steady.Count > 0, table.ObserveWithin)
	rows := kernelstats.Merge(table.Rows(), kernelstats.ByKernel)
	kernelstats.ByTotal.Sort(rows)
	return rows
}

// TopKernels returns the kernels of the steady steps, or else of all the work, that took the most time.
func (r *Report) TopKernels() []kernelstats.Row {
	rows := r.kernels()
	return slices.Clone(rows[:min(len(rows), topKernels)])
}

// RanksWholeGraphs reports whether the time of its graphs belongs among the TopKernels.
// The nodes of sampled graphs are there already, and those of the mode "light" are not known to be kernels.
func (r *Report) RanksWholeGraphs() bool {
	return r.Usage.Graphs > 0 && !r.Process.SamplesGraphs && r.Process.Mode != activity.ModeLight
}

// An Estimate is what the mode "sampled" knows of the kernels of the mean steady step, or else of all. Its JSON names are public.
type Estimate struct {
	Kernels int64 `json:"kernels"`
	// Time and its Error leave out the Untimed ones. Both are nil if that is all of them.
	Time    *int64 `json:"kernel_ns"`
	Error   *int64 `json:"kernel_error_ns"`
	Untimed int64  `json:"untimed_kernels"`
}

// Estimate is nil in any other mode, and if no kernel was counted.
func (r *Report) Estimate() *Estimate {
	if !r.Process.CountsKernels || len(r.kernels()) == 0 {
		return nil
	}
	all, count := kernelstats.Sum(r.kernels()), int64(max(r.Steady.Count, 1))
	e := &Estimate{Kernels: measure.Scaled(all.Occurrences, 1/float64(count))}
	e.Untimed = min(e.Kernels, (all.Untimed+count-1)/count) // rounded up, so that a rare one shows
	if all.HasTimes() {
		e.Time, e.Error = new(int64(all.Total)/count), new(all.Error.Bound()/count)
	}
	return e
}
