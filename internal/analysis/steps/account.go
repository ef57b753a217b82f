package steps

import (
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
)

// slots are a Run's steps, with one more for the time before them and one for the time after. Any time between two steps is idle.
type slots struct {
	steps         []Step
	before, after Step
}

func (s *slots) at(i int) *Step {
	switch {
	case i == 0:
		return &s.before
	case i > len(s.steps):
		return &s.after
	}
	return &s.steps[i-1]
}

// An accounting goes through the work in order, and adds each moment to the slot that holds it.
type accounting struct {
	slots
	graphPart measure.Part
	splitter  measure.Splitter
	// busySlot and idleSlot are how far the busy time and the gaps have come.
	busySlot, idleSlot int
}

// account fills in the Usage of each step, and that of the whole.
func (r *Run) account() {
	a := accounting{slots: slots{steps: r.Steps}, graphPart: r.GraphPart()}
	a.before.Interval = activity.Between(math.MinInt64, math.MaxInt64)
	a.after.Interval = a.before.Interval
	if len(r.Steps) > 0 {
		a.before.End = r.Steps[0].Start
	}
	finder := stepFinder{steps: r.Steps}
	r.Extent = activity.NoInterval
	var lastCall uint32
	r.each(func(work *record, gap *idle.Gap) {
		if !r.filter.keeps(work.Interval) {
			return
		}
		r.filter.trim(gap, work)
		r.Extent = r.Extent.Join(activity.Between(gap.Start, work.End))
		label := &r.labels.all[work.label]
		a.addGap(gap)
		a.takeBusyTime(work.Start)
		a.splitter.Add(label.class, work.Start, work.End)

		launchedIn := finder.at(work.call.Start)
		if launchedIn == nil {
			launchedIn = &a.after
		}
		if work.correlation == 0 || work.correlation != lastCall { // a graph's nodes share their call
			launchedIn.Launches++
		}
		lastCall = work.correlation
		launchedIn.Tracing += gap.Tracing
		launchedIn.Fingerprint += label.shapePrint
		if label.tookShapes() {
			launchedIn.slowdown = ByShapes
		}
	})
	a.takeBusyTime(math.MaxInt64)

	for i := range len(r.Steps) + 2 {
		r.Active.Add(&a.at(i).Usage)
	}
	r.BeforeSteps, r.AfterSteps = a.before.Budget.Busy(), a.after.Budget.Busy()
	if r.filter.region == nil {
		for i := range r.Steps { // a step that launched nothing can lie outside all gaps
			step := &r.Steps[i]
			step.Budget[measure.PartUnknown] += step.Length() - step.Duration()
		}
	}
}

// takeBusyTime completes the slots that end by a time. All the work that starts earlier has been added.
func (a *accounting) takeBusyTime(until int64) {
	for ; a.busySlot <= len(a.steps)+1 && a.at(a.busySlot).End <= until; a.busySlot++ {
		slot := a.at(a.busySlot)
		split := a.splitter.Total()
		if slot.End != math.MaxInt64 {
			split = a.splitter.Take(slot.End)
		} else {
			a.splitter = measure.Splitter{}
		}
		slot.Budget.AddBusy(split, a.graphPart)
		slot.Graphs = split.Graphs
	}
}

func (a *accounting) addGap(gap *idle.Gap) {
	for _, rest := range gap.Charges {
		for rest.Length() > 0 {
			for a.at(a.idleSlot).End <= rest.Start {
				a.idleSlot++
			}
			slot, inside := a.at(a.idleSlot), rest
			inside.End = min(rest.End, slot.End)
			if rest.Start < slot.Start { // a server had no request
				inside.End = min(rest.End, slot.Start)
				slot = &a.after
			}
			slot.Budget[inside.Part] += inside.Length()
			isHeld := inside.Part == measure.PartHost || inside.Part == measure.PartLoad
			if isHeld && inside.Length() > slot.longest.Length() {
				slot.longest = inside
			}
			rest.Start = inside.End
		}
	}
}
