package steps

import (
	"math"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// Figures sum up some steps.
type Figures struct {
	Count int
	// Total is that of them all, and Budget that of the mean step.
	Total  Usage
	Budget measure.Budget
	// Mean is what the Budget adds up to.
	Mean, Median, P99 int64
	// Deviation is the standard deviation of a step's duration. It is 0 for one step.
	Deviation float64
	// Launched has the host's times in which their work was asked for, in order and apart.
	Launched []activity.Interval

	// durations are in ascending order.
	durations []int64
}

// Steady sums up the steady steps.
func (r *Run) Steady() Figures { return r.Sum((*Step).Steady) }

// Slowed sums up the steps that would be steady but for a Slowdown.
func (r *Run) Slowed(by Slowdown) Figures {
	return r.Sum(func(s *Step) bool { return s.Usual() && s.SlowedBy == by })
}

// Sum sums up the steps that pass a test. All its figures are zero if none does.
func (r *Run) Sum(keep func(*Step) bool) (f Figures) {
	var launched measure.Union
	for i := range r.Steps {
		if s := &r.Steps[i]; keep(s) {
			f.Total.Add(&s.Usage)
			f.durations = append(f.durations, s.Duration())
			launched.Add(s.Launched.Start, s.Launched.End)
		}
	}
	f.Count = len(f.durations)
	if f.Count == 0 {
		return f
	}
	f.Launched = slices.Collect(launched.Runs())
	f.Budget = f.Total.Budget.Mean(f.Count)
	f.Mean = f.Budget.Total()
	f.Median = measure.Median(f.durations)
	f.P99 = measure.Quantile(f.durations, 0.99)
	var squares float64
	for _, duration := range f.durations {
		squares += float64(duration-f.Mean) * float64(duration-f.Mean)
	}
	f.Deviation = math.Sqrt(squares / float64(max(f.Count-1, 1)))
	return f
}

// A Kind is steps that take about as long as each other.
type Kind struct {
	Count  int
	Median int64
}

// Kinds returns the quick steps and the slow ones, if they fall clearly into two such groups. Otherwise it returns nil.
func (f *Figures) Kinds() []Kind {
	least := max(2, int(rareShare*float64(f.Count)))
	cut, widest := 0, 0.0
	for i := least; i <= f.Count-least; i++ {
		quicker, slower := f.durations[i-1], f.durations[i]
		if ratio := float64(slower) / float64(max(quicker, 1)); isSlow(slower, quicker) && ratio > widest {
			cut, widest = i, ratio
		}
	}
	if cut == 0 {
		return nil
	}
	return []Kind{{cut, measure.Median(f.durations[:cut])}, {f.Count - cut, measure.Median(f.durations[cut:])}}
}
