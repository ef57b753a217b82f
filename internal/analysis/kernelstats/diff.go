package kernelstats

import (
	"cmp"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// A Comparison says how to compare two runs.
type Comparison struct {
	By By // any but ByShape
	// PerLaunch compares average durations rather than totals, for runs of different lengths.
	PerLaunch bool
	// Threshold is how many percent slower is a regression. While it is unknown, nothing is one.
	Threshold Maybe[float64]
	// A regression must also add at least Floor, and at least FloorPercent of the first run's kernel time.
	Floor        measure.Duration
	FloorPercent float64
	// Scale, unless it is 0, is what to multiply the first run's totals by, where they cover another count of steps.
	Scale float64
	// Disturbance says what is known of other processes on the second run's GPU.
	Disturbance Disturbance
}

// A Disturbance is a reason why a run's kernel times may be too long through no fault of its own.
type Disturbance uint8

// The disturbances.
const (
	Undisturbed Disturbance = iota
	// MaybeShared lets a row be a regression only if its quickest launch is one too.
	MaybeShared
	// Shared lets nothing be a regression.
	Shared
)

// A Change compares the launches of a kernel, an op or a pair in two runs.
type Change struct {
	Kernel, Short, Op Maybe[string]
	Before, After     Times
	// Added is the time that the change costs the second run; it is negative for a gain.
	Added measure.Duration
	// Percent is unknown for what is new, or took no time before.
	Percent Maybe[float64]
	// Error is how far Added may be from the truth, where a side is an estimate of the mode "sampled".
	Error      Maybe[measure.Duration]
	Regression bool

	// timeless says, for each run, whether some launches have no time: their counters were read, or their times cannot be true.
	timeless [2]bool
}

// Estimated reports whether either side's count and total are scaled up from a sample.
func (c *Change) Estimated() bool { return c.Before.Estimated || c.After.Estimated }

// Status is new, vanished, slower, faster or same.
func (c *Change) Status() string {
	switch {
	case c.Before.Occurrences == 0:
		return "new"
	case c.After.Occurrences == 0:
		return "vanished"
	case c.Added > 0:
		return "slower"
	case c.Added < 0:
		return "faster"
	}
	return "same"
}

// ChangeFields are a comparison's columns. Their names are public.
var ChangeFields = []Field[Change]{
	{"kernel", func(c *Change) any { return c.Kernel.OrNil() }},
	{"op", func(c *Change) any { return c.Op.OrNil() }},
	{"status", func(c *Change) any { return c.Status() }},
	{"regression", func(c *Change) any { return c.Regression }},
	{"change_us", func(c *Change) any { return c.Added }},
	{"change_percent", func(c *Change) any { return c.Percent.OrNil() }},
	{"before_occurrences", func(c *Change) any { return c.Before.Occurrences }},
	{"after_occurrences", func(c *Change) any { return c.After.Occurrences }},
	{"before_total_us", func(c *Change) any { return c.Before.Total }},
	{"after_total_us", func(c *Change) any { return c.After.Total }},
	{"before_avg_us", func(c *Change) any { return measure.KnownIf(c.Before.Average(), c.Before.Occurrences > 0).OrNil() }},
	{"after_avg_us", func(c *Change) any { return measure.KnownIf(c.After.Average(), c.After.Occurrences > 0).OrNil() }},
	{"estimated", func(c *Change) any { return c.Estimated() }},
	{"estimated_error_us", func(c *Change) any { return c.Error.OrNil() }},
}

// NeverTimed returns the kernels that the mode "sampled" counted in one of some runs, but never timed there.
func NeverTimed(runs ...[]Row) map[Maybe[string]]bool {
	untimed := map[Maybe[string]]bool{}
	for _, rows := range runs {
		for _, kernel := range Merge(rows, ByKernel) {
			if kernel.Estimate.ExactCount && !kernel.Estimate.HasTimes() {
				untimed[kernel.Kernel] = true
			}
		}
	}
	return untimed
}

// Compare returns the changes, the largest first in either direction, and the change in the kernels' total time.
// It leaves the kernels that were NeverTimed out of both runs.
func (how Comparison) Compare(before, after []Row) (changes []Change, whole Change) {
	// Profiled launches have no times, so totals would not cover the same work.
	how.PerLaunch = how.PerLaunch || Profiled(before)+Profiled(after) > 0
	untimed := NeverTimed(before, after)
	isUntimed := func(r Row) bool { return untimed[r.Kernel] }
	before, after = slices.DeleteFunc(slices.Clone(before), isUntimed), slices.DeleteFunc(slices.Clone(after), isUntimed)
	whole = Change{Before: Sum(before), After: Sum(after)}
	scale := cmp.Or(how.Scale, 1)
	whole.measure(false, scale)
	floor := max(how.Floor, measure.Duration(how.FloorPercent/100*scale*float64(whole.Before.Total)))
	regressed := func(c *Change) bool {
		return how.Threshold.Known && c.Added > c.Error.Value && c.Added >= floor && (!c.Percent.Known || c.Percent.Value > how.Threshold.Value)
	}
	whole.Regression = !how.PerLaunch && how.Disturbance == Undisturbed && regressed(&whole)

	opRegressed := map[Maybe[string]]bool{}
	for _, op := range pairUp(before, after, ByOp) {
		op.measure(false, scale)
		if op.Op.Known && op.Before.Occurrences > 0 {
			opRegressed[op.Op] = regressed(&op)
		}
	}
	changes = slices.DeleteFunc(pairUp(before, after, how.By), func(c Change) bool {
		return c.timeless[0] && !c.Before.HasTimes() || c.timeless[1] && !c.After.HasTimes()
	})
	for i := range changes {
		c := &changes[i]
		c.measure(how.PerLaunch, scale)
		c.Regression = regressed(c)
		// A new kernel often replaces another, so it is judged with its op, or failing that with the whole run.
		if c.Before.Occurrences == 0 {
			around, found := opRegressed[c.Op]
			c.Regression = c.Regression && !how.PerLaunch && (around || !found && whole.Regression)
		}
		if how.Disturbance != Undisturbed {
			c.Regression = c.Regression && how.Disturbance == MaybeShared && c.Before.HasTimes() && regressed(c.byQuickest())
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(max(b.Added, -b.Added), max(a.Added, -a.Added)) })
	return changes, whole
}

// byQuickest is the change as it would be if each launch had been as quick as its run's quickest.
func (c *Change) byQuickest() *Change {
	quickest := func(t Times) Times {
		t.Total = t.Min * measure.Duration(t.Occurrences-t.Untimed)
		return t
	}
	ideal := &Change{Before: quickest(c.Before), After: quickest(c.After)}
	ideal.measure(true, 1)
	return ideal
}

func (c *Change) measure(perLaunch bool, scale float64) {
	expected := float64(c.Before.Total) * scale
	// Totals that leave out untimed launches do not cover the same work.
	if (perLaunch || c.timeless != [2]bool{}) && c.Before.HasTimes() && c.After.HasTimes() {
		expected = float64(c.Before.Total) * float64(c.After.Occurrences-c.After.Untimed) / float64(c.Before.Occurrences-c.Before.Untimed)
	}
	c.Added = c.After.Total - measure.Duration(expected+0.5)
	c.Percent = measure.KnownIf(100*float64(c.Added)/expected, expected > 0)
	if c.Before.ErrorBound().Known || c.After.ErrorBound().Known {
		ofExpected := c.Before.Error.Times(expected / float64(max(c.Before.Total, 1)))
		c.Error = measure.Known(measure.Duration(c.After.Error.Minus(ofExpected).Bound()))
	}
}

func pairUp(before, after []Row, by By) []Change {
	var changes []Change
	index := map[rowKey]int{}
	for side, rows := range [...][]Row{before, after} {
		for _, r := range rows {
			// The step's number differs between runs, and would make every kernel directly under it new.
			r.Op.Value = activity.WithoutStepNumber(r.Op.Value)
			key := by.key(&r)
			if _, seen := index[key]; !seen {
				index[key] = len(changes)
				changes = append(changes, Change{Kernel: key.kernel, Short: measure.KnownIf(r.Short.Value, key.kernel.Known), Op: key.op})
			}
			c := &changes[index[key]]
			[...]*Times{&c.Before, &c.After}[side].add(r.Whole())
			c.timeless[side] = c.timeless[side] || r.Counters.Launches > 0 || r.untimed() > 0
		}
	}
	return changes
}
