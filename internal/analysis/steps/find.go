package steps

import (
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// findSteps returns the steps of the first source that gives any, with their division.
func (l *Log) findSteps(f *filter) (division, []measure.ClockedStep) {
	byRegions := l.marks.byRegions(activity.ProgramStep, FromRegions)
	if steps := l.clock(byRegions, f); len(steps) > 0 {
		return byRegions, steps
	}
	launches := l.sequenceOf(f)
	byProfiler, byOptimizer := l.marks.byRegions(activity.ProfilerStep, FromProfiler), l.marks.byOptimizer(launches)
	if len(byProfiler.ends) == 1 && len(byOptimizer.ends) > 1 { // the program never told its profiler of a step
		byProfiler = division{}
	}
	for _, d := range [...]division{byProfiler, byOptimizer, l.marks.byModule(launches)} {
		if steps := l.clock(d, f); len(steps) > 0 {
			return d, steps
		}
	}
	var byPeriod division
	switch {
	case l.Process.CountsKernels:
		byPeriod = l.byCounts(f)
	case l.Process.Mode != activity.ModeLight: // which has nothing to tell one interval from another by
		byPeriod = l.byPeriod(launches)
	}
	if steps := l.clock(byPeriod, f); len(steps) > 0 && areTakenInTurn(steps) {
		return byPeriod, steps
	}
	return division{}, nil
}

// areTakenInTurn is false if the work of many ends before that of the one before does. Such cycles are no steps.
func areTakenInTurn(steps []measure.ClockedStep) bool {
	empty := 0
	for _, step := range steps {
		if step.Length() == 0 {
			empty++
		}
	}
	return float64(empty) <= rareShare*float64(len(steps))
}

// clock puts some steps on the GPU's clock, and returns those that are wholly in the selected time.
func (l *Log) clock(d division, f *filter) []measure.ClockedStep {
	if len(d.ends) == 0 {
		return nil
	}
	var clock measure.StepClock
	clock.Grow(1 + len(d.ends))
	clock.Begin(d.begin)
	for _, end := range d.ends {
		clock.EndAfterRest(end.restedUntil, end.time)
	}
	for i := range l.records {
		work := &l.records[i]
		clock.Work(work.call.Start, work.Start, work.End)
	}
	steps := make([]measure.ClockedStep, 0, len(d.ends))
	for step := range clock.Take(math.MaxInt64) {
		if len(l.records) > 0 && step.Start < l.records[0].Start && l.records[0].Start < step.End {
			step.Start = l.records[0].Start // there is no gap before a process's first work
		}
		if f.window.Start <= step.Start && step.End <= f.window.End {
			steps = append(steps, step)
		}
	}
	return steps
}
