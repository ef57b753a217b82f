package summary

import (
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/history"
)

// A Share is a request's part of the steps that served it. It counts none if no step did.
type Share struct {
	measure.Total
	// Needed is how much of those steps' busy time it would have taken without heavier requests beside it.
	Needed measure.BusyTimes
}

// Sources are what is kept of a process for the summaries that it shares.
type Sources struct {
	Process *correlate.Process
	History *history.History
	Counts  *history.Counts
	Graphs  *measure.Graphs
}

// Shared returns the Summary of all that a process ran during a request, which had some share of its steps.
func Shared(from Sources, during activity.Interval, share measure.Total, shortfall Shortfall) Summary {
	w := from.History.Between(during)
	if w.Unnamed {
		w.Kernels = nil
	}
	shortfall.UntimedWork = w.Untimed
	s := Summary{Light: shortfall.Light, Totals: w.Totals, Intervals: w.Intervals, Busy: measure.Known(w.Busy), Share: share, Shortfall: shortfall}
	if s.GapsAreIdle() && !s.Incomplete() {
		s.Idle = measure.Known(during.Length() - w.Busy)
		s.LongestGap = measure.Known(w.LongestGap.Shift(-during.Start))
	}
	// A graph that is traced whole may hold collectives.
	s.Collectives = measure.KnownIf(w.Collectives, !w.Unnamed && (w.Collectives.Count > 0 || w.Work[activity.KindGraph].Count == 0))
	if mayEstimate(&s.Coverage, from.Graphs, w.Graphs) {
		s.estimate(from.Graphs, &w.Totals, s.Busy, during.Length())
	}
	s.addCounted(new(from.Counts.Between(during)), from.Process)
	if !w.Unnamed {
		s.keepTopKernels()
	}
	s.Kernels = slices.Clone(s.Kernels) // it may wait for other processes' answers
	return s
}

// SharedBudget divides the time of a request that launched nothing itself. The time after its last work goes to the part
// tail, but for so much in which work was queued. Graphs that were traced whole go to the part graphs.
func SharedBudget(d *history.Division, share *Share, tail measure.Part, queued int64, graphs measure.Part) measure.RequestBudget {
	budget := measure.RequestBudget{Budget: d.Idle}
	budget.Budget[tail] += d.Tail.Length() - queued
	budget.Budget[measure.PartUnknown] += queued
	busy := d.Busy
	if share.Count > 0 {
		var others int64
		for class, time := range d.Busy {
			busy[class] = min(time, share.Needed[class]+d.OutsideSteps[class])
			others += time - busy[class]
		}
		budget.OtherRequests = measure.Known(others)
	}
	budget.AddBusy(busy.Split(), graphs)
	return budget
}
