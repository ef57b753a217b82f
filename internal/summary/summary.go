package summary

import (
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
)

const (
	// TopKernels is how many kernels a Summary lists.
	TopKernels = 5
	// TopFindings is how many findings go with it at most.
	TopFindings = 3
)

// A Summary is the numbers of one summary span. docs/reference/spans.md defines each. Times are in nanoseconds.
type Summary struct {
	// Light means that only graphs and intervals were seen. Busy then includes the gaps inside intervals.
	Light bool
	measure.Totals
	Intervals        measure.Total
	IntervalLaunches measure.Maybe[int64]

	Busy, Idle measure.Maybe[int64]
	// LongestGap counts from the summary's start.
	LongestGap  measure.Maybe[activity.Interval]
	Split       measure.Maybe[measure.Split]
	Collectives measure.Maybe[measure.Total]
	// Budget divides all the time of a span of the application. For any other parent it divides the busy time, and the
	// time before its work in which none of the process's work ran.
	Budget measure.Maybe[measure.RequestBudget]

	// TensorCoreTime is that of the kernels which are known to use them, and UnjudgedTime that of the kernels with no verdict.
	TensorCoreTime measure.Maybe[int64]
	UnjudgedTime   int64
	CopiedBytes    measure.Maybe[int64]
	Host           measure.Maybe[Host]
	// Share is its part of the steps that served it, if any did.
	Share measure.Total

	// Estimate is nil if none of its work stands for more.
	Estimate                      *measure.Estimate
	EstimatedBusy, EstimatedShare measure.Maybe[int64]
	// Detailed means that every launch of it was timed, which slowed it down.
	Detailed bool
	Shortfall
}

// Host sums up a parent's calls.
type Host struct {
	Calls, Errors int64
	// Blocked is the time that they waited for the GPU.
	Blocked int64
}

// A Shortfall is the reasons why a Summary's totals may be too low.
type Shortfall struct {
	measure.Coverage
	// CutOff means that the records began or ended during it, and Unfinished that the join gave up waiting for some.
	CutOff, Unfinished bool
	// Late means that work came out of order.
	Late bool
	// Backlog means that work launched in an earlier pause may still have been running, unseen.
	Backlog bool
	// ProfiledKernels are in no total. UntimedWork is in the counts, but in no time.
	ProfiledKernels, UntimedWork int64
}

// Incomplete reports whether there is any reason.
func (s *Shortfall) Incomplete() bool {
	return s.MissesWork() || s.CutOff || s.Unfinished || s.Late || s.Backlog || s.ProfiledKernels > 0 || s.UntimedWork > 0
}

// mayEstimate reports whether a Summary with some coverage and launches of graphs gets an Estimate.
func mayEstimate(coverage *measure.Coverage, graphs *measure.Graphs, launches map[uint32]measure.Amount) bool {
	return coverage.Scale() > 1 || graphs.HasSampleOf(launches)
}

// estimate adds what the work that was launched in windows stands for, within the time available.
// Busy is that work's. If it is unknown, the kind of work that took the longest must fit.
func (s *Summary) estimate(graphs *measure.Graphs, sampled *measure.Totals, busy measure.Maybe[int64], available int64) {
	occupied := busy.Value
	if !busy.Known {
		for _, total := range sampled.Work {
			occupied = max(occupied, total.Time)
		}
	}
	factor := max(1, measure.Fit(s.Scale(), occupied, float64(available)))
	s.Estimate = graphs.Estimate(sampled, factor)
	s.Estimate.Kernels = top(s.Estimate.Kernels)
	if s.Scale() > 1 {
		s.EstimatedBusy = measure.KnownIf(min(measure.Scaled(busy.Value, factor), available), busy.Known)
		s.EstimatedShare = measure.KnownIf(measure.Scaled(s.Share.Time, factor), s.Share.Count > 0)
	}
}

// addCounted gives it an Estimate of all its kernels, if any were counted. It must still list all those that were measured.
func (s *Summary) addCounted(counted *measure.Counted, p *correlate.Process) {
	e := counted.Estimate(p)
	if e == nil {
		return
	}
	kernels := measure.ByName{}
	for _, kernel := range slices.Concat(e.Kernels, s.Kernels) {
		kernels.Add(kernel.Name, kernel.Total)
	}
	e.Kernels = slices.Clone(top(kernels.Ranked()))
	measured := s.Work[activity.KindKernel]
	if measured.Count > 0 && len(s.Kernels) == 0 { // their names are not known
		e.Kernels = nil
	}
	e.Work[activity.KindKernel].Add(measured)
	s.Estimate, s.Detailed = e, counted.Detailed
}

// keepTopKernels cuts its kernels to those that it lists, with the graphs that were traced whole among them.
func (s *Summary) keepTopKernels() {
	s.Kernels = top(measure.WithGraphs(top(s.Kernels), s.Work[activity.KindGraph]))
}

func top(ranked []measure.KernelTotal) []measure.KernelTotal {
	return ranked[:min(len(ranked), TopKernels)]
}
