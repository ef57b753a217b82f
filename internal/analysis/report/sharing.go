package report

import (
	"cmp"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
)

const (
	// maxSampleLength is the longest time that a sample speaks for, if it has no length of its own.
	maxSampleLength = int64(2 * time.Second)
	// unevenFactor is how many times as long as in the quickest of its kind a step's kernels must take for it to be uneven.
	unevenFactor = 1.5
	// It takes minUnevenSteps of those, which lose minUnevenTime and minUnevenShare of all the steps' compute.
	minUnevenSteps, minUnevenTime, minUnevenShare = 2, int64(time.Millisecond), 0.1
)

// Sharing says whether a process had its GPUs to itself.
type Sharing struct {
	// Shared is whether other processes ran on one of them during its steps.
	Shared measure.Maybe[bool]
	// Nearby means that others ran in a sample that holds the start or the end of the steps, and so perhaps only before or after them.
	Nearby bool
	// Uneven is nil unless steps that launched the same work spent very different times in it. It is nil too if the GPU is known not to be shared.
	Uneven *findings.Unevenness
}

// sharingOf judges a run, beside all the processes that were read with it.
func sharingOf(run *steps.Run, all []*steps.Log) (s Sharing) {
	working, gpus := workingTime(run), run.GPUs()
	s = sampledSharing(run.Samples, gpus, working)
	for _, other := range all {
		if other == run.Log || !other.UsedAny(gpus) {
			continue
		}
		offset := run.Process.WallOffset(run.Process.Start) - other.Process.WallOffset(other.Process.Start)
		for when := range working.Runs() {
			if other.RanOn(gpus, when.Shift(offset)) {
				s.Shared = measure.Known(true)
			}
		}
	}
	if s.Shared != measure.Known(false) {
		s.Uneven = unevenness(run.Steps)
	}
	return s
}

// workingTime is that of the steps after the warm-up, or else all. What others run while the host pauses disturbs nothing.
func workingTime(run *steps.Run) *measure.Union {
	var working measure.Union
	for i := range run.Steps {
		if s := &run.Steps[i]; s.Usual() || s.Outlier && s.Cause != measure.PartHost {
			working.Add(s.Start, s.End)
		}
	}
	if working.Empty() && !run.Extent.Empty() {
		working.Add(run.Extent.Start, run.Extent.End)
	}
	return &working
}

// sampledSharing is false only if every GPU's samples cover most of the time.
func sampledSharing(samples []activity.Sample, gpus []string, working *measure.Union) (sharing Sharing) {
	extent := activity.NoInterval
	for when := range working.Runs() {
		extent = extent.Join(when)
	}
	known := len(gpus) > 0
	for _, gpu := range gpus {
		covered, previous := int64(0), int64(measure.Never)
		for _, s := range samples {
			if s.Name != activity.SampleOtherProcesses || s.UUID != gpu {
				continue
			}
			when := activity.Between(max(previous, s.Time-cmp.Or(s.Length, maxSampleLength)), s.Time)
			overlap := working.BusyWithin(when)
			if overlap > 0 && s.Value > 0 {
				if extent.Intersect(when) == when {
					return Sharing{Shared: measure.Known(true)}
				}
				sharing.Nearby = true
			}
			covered += overlap
			previous = s.Time
		}
		known = known && 2*covered > working.Busy()
	}
	sharing.Shared = measure.KnownIf(false, known && !sharing.Nearby)
	return sharing
}

// unevenness compares the steps that launched the same work. Warm-up alone does not make them uneven.
func unevenness(all []steps.Step) *findings.Unevenness {
	alike := make([]*steps.Step, 0, len(all))
	for i := range all {
		if isComparable(&all[i]) {
			alike = append(alike, &all[i])
		}
	}
	quickest := map[uint64]int64{}
	for _, s := range alike {
		if least, seen := quickest[s.Fingerprint]; !s.Warmup && (!seen || s.Budget[measure.PartCompute] < least) {
			quickest[s.Fingerprint] = s.Budget[measure.PartCompute]
		}
	}
	var u findings.Unevenness
	var compute int64
	var lost measure.Total
	for _, s := range alike {
		took := s.Budget[measure.PartCompute]
		least, known := quickest[s.Fingerprint]
		if known && took-least > u.Most-u.Least {
			u.Least, u.Most = least, took
		}
		if s.Warmup {
			continue
		}
		compute += took
		u.Excess += took - least
		if float64(took) >= unevenFactor*float64(least) {
			lost.Add(measure.Once(took - least))
		}
	}
	if lost.Count < minUnevenSteps || lost.Time < minUnevenTime || float64(lost.Time) < minUnevenShare*float64(compute) {
		return nil
	}
	return &u
}

// isComparable passes over steps of which much is unknown, and those with whole graphs, of which nothing says that they ran the same.
func isComparable(s *steps.Step) bool {
	return s.Budget[measure.PartCompute] > 0 && s.Graphs == 0 && 2*s.Budget[measure.PartUnknown] < s.Duration()
}
