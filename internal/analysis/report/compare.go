package report

import (
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// A StepChange compares the steady steps of two runs.
type StepChange struct {
	// Before and After are each run's main process.
	Before, After *Report
	// Added is by how much the mean step grew.
	Added int64
	// Noise is how large Added could be by chance, going by how the steps of each run vary. It takes two steps of each.
	Noise measure.Maybe[int64]
	// Scale is what to multiply totals over the first run's steady steps by, to compare them with the second's.
	Scale float64
}

// CompareSteps returns nil unless both runs have steady steps that can be taken for the same.
func CompareSteps(before, after []*Report) *StepChange {
	a, b := Main(before), Main(after)
	if a == nil || b == nil || a.Steady.Count == 0 || b.Steady.Count == 0 {
		return nil
	}
	c := &StepChange{Before: a, After: b, Added: b.Steady.Mean - a.Steady.Mean, Scale: countSteady(after) / countSteady(before)}
	if freedom := min(a.Steady.Count, b.Steady.Count) - 1; freedom > 0 {
		deviation := math.Hypot(standardError(&a.Steady), standardError(&b.Steady))
		c.Noise = measure.Known(int64(studentFactor(freedom) * deviation))
	}
	// Where only the launches tell steps, a run that repeats a kernel twice as often seems to have twice as many. That is more work,
	// and stays so. A step or two may just have been missed at the ends.
	const missedSteps = 2
	countA, countB := len(a.Steps)+a.LeftOut, len(b.Steps)+b.LeftOut
	if (a.Source == steps.FromPeriod || b.Source == steps.FromPeriod) && max(countA-countB, countB-countA) > missedSteps {
		if a.Process.CountsKernels != b.Process.CountsKernels { // their periods were found in different records, so they may be different loops
			return nil
		}
		c.Scale *= float64(countA) / float64(countB)
	}
	return c
}

func countSteady(reports []*Report) (count float64) {
	for _, r := range reports {
		count += float64(r.Steady.Count)
	}
	return count
}

func standardError(f *steps.Figures) float64 { return f.Deviation / math.Sqrt(float64(f.Count)) }

// studentFactor is how many standard errors make half of a 95% interval, by Student's t for some degrees of freedom.
func studentFactor(freedom int) float64 {
	few := [...]float64{12.71, 4.30, 3.18, 2.78, 2.57}
	if freedom <= len(few) {
		return few[freedom-1]
	}
	return 1.96 + 2.7/float64(freedom) // within 2% of the table
}

// HasEnoughSteps reports whether the steady steps of each run are enough to stand for it.
func (c *StepChange) HasEnoughSteps() bool {
	const enough = 3
	return min(c.Before.Steady.Count, c.After.Steady.Count) >= enough
}

// HasBudgets is false if the mode of either run leaves all of its budget unknown.
func (c *StepChange) HasBudgets() bool {
	return c.Before.Process.Mode != activity.ModeLight && c.After.Process.Mode != activity.ModeLight
}

// IsWithinNoise reports whether chance could explain the change.
func (c *StepChange) IsWithinNoise() bool {
	return c.Noise.Known && max(c.Added, -c.Added) <= c.Noise.Value
}
