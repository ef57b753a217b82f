package steps

import (
	"sort"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
)

// A Run is the selected work of one process, divided into steps. Times are on the process's clock.
type Run struct {
	*Log
	// Source is empty if it has no steps. Module is the name of XLA's, if the steps are its runs.
	Source Source
	Module string
	Steps  []Step
	// LeftOut counts the steps that were not traced whole or at their own pace, and so are not among the Steps.
	LeftOut int
	// Active is all the time from its first work to its last, and Extent when that was.
	Active Usage
	Extent activity.Interval
	// BeforeSteps is how long the GPU was busy before the first step, and AfterSteps after the last.
	BeforeSteps, AfterSteps int64

	filter filter
}

// A Usage says what some time went on.
type Usage struct {
	Budget measure.Budget
	// Graphs is the time of the graphs that were traced whole, which the Budget has as compute or as unknown.
	Graphs int64
	// Tracing estimates how much of the host's time was tracing's own.
	Tracing int64
	// Launches counts the calls that made its work.
	Launches int64
}

// Add adds another Usage.
func (u *Usage) Add(more *Usage) {
	u.Budget.Add(&more.Budget)
	u.Graphs += more.Graphs
	u.Tracing += more.Tracing
	u.Launches += more.Launches
}

// A Step is one turn of the program's loop.
type Step struct {
	measure.ClockedStep
	Usage
	Warmup, Outlier bool
	// SlowedBy is set if the probe slowed it, and the steps that it did not slow can stand for this one.
	SlowedBy Slowdown
	// Cause is the part by which an Outlier most exceeds the steady steps, and Holder what held the host then, if anything did.
	Cause  measure.Part
	Holder idle.Holder

	// Fingerprint is the same for steps that launched the same work.
	Fingerprint uint64
	// longest is its longest charge to the host or to loading.
	longest idle.Charge
	// slowdown is set if the probe slowed it, whatever the other steps are like.
	slowdown Slowdown
}

// Duration is its length. Where only some regions are selected, it is that of their part.
func (s *Step) Duration() int64 { return s.Budget.Total() }

// Usual reports whether it is neither warm-up nor an outlier.
func (s *Step) Usual() bool { return !s.Warmup && !s.Outlier }

// Steady reports whether it is a usual step that ran at the program's own pace.
func (s *Step) Steady() bool { return s.Usual() && s.SlowedBy == "" }

// Divide finds the steps of the selected work, once the process has been read.
func (l *Log) Divide(selection *Selection) *Run {
	r := &Run{Log: l, filter: selection.filterFor(l.Process)}
	d, clocked := l.findSteps(&r.filter)
	r.Source, r.Module = d.source, d.name
	r.Steps = make([]Step, len(clocked))
	for i, step := range clocked {
		r.Steps[i].ClockedStep = step
	}
	r.account()
	r.keepWholeSteps()
	if len(r.Steps) == 0 {
		r.Source, r.Module = "", ""
	}
	classify(r.Steps, l.marks.phases)
	r.noteDetail()
	markSlowed(r.Steps)
	return r
}

// ServesModel reports whether its steps are those of a language model's server.
func (r *Run) ServesModel() bool { return len(r.marks.phases) > 0 }

// keepWholeSteps counts the others. Where the records are cut off, a step is whole if it has as many launches as the last whole one.
func (r *Run) keepWholeSteps() {
	kept, launches := r.Steps[:0], int64(1)
	for _, s := range r.Steps {
		isCutOff := s.Launches < launches && measure.Cover(r.Process, s.Launched).Unpromised
		switch {
		case isCutOff || isUntrue(r.Process, &s.ClockedStep):
			r.LeftOut++
		case s.Launches > 0 || r.filter.region == nil:
			kept = append(kept, s)
			launches = s.Launches
		}
	}
	r.Steps = kept
}

// isUntrue reports whether a step may have had work that was not traced, or was slowed by the reading of counters.
func isUntrue(p *correlate.Process, s *measure.ClockedStep) bool {
	c := measure.Cover(p, s.Launched.Join(s.Interval))
	return c.Untraced > 0 || c.ProfilerTime > 0
}

// A stepFinder says which step some work was launched in.
type stepFinder struct {
	steps  []Step
	latest int
}

// at returns nil for a time that is in no step.
func (f *stepFinder) at(asked int64) *Step {
	holds := func(i int) bool {
		return i < len(f.steps) && f.steps[i].Launched.Start <= asked && asked < f.steps[i].Launched.End
	}
	if !holds(f.latest) {
		f.latest = sort.Search(len(f.steps), func(i int) bool { return f.steps[i].Launched.End > asked })
		if !holds(f.latest) {
			return nil
		}
	}
	return &f.steps[f.latest]
}
