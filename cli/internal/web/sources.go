package web

import (
	"fmt"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/ops"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/summary/profile"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// mostWithoutSite is how much of a process's work is kept before its first stack or shape. Many processes never have one.
const mostWithoutSite = 50_000

// Sources gathers what gpuspan ops and a pprof profile hold, on one goroutine. The zero Sources is ready to use.
type Sources struct {
	logs []*ops.Log
	// places has the GPU's time by the stack that launched it.
	places map[profile.Place]measure.Total
	// hasSites means that some work had a stack or shapes. leftOut counts the work beyond mostWithoutSite.
	hasSites bool
	leftOut  int64
}

// Observe returns the observer for one more process.
func (s *Sources) Observe(p *correlate.Process) correlate.Observer {
	log := ops.NewLog(p)
	s.logs = append(s.logs, log)
	return &sourceObserver{Observers: correlate.Observers{log, profile.NewGatherer(p, s.add)}, sources: s}
}

func (s *Sources) add(part *profile.Profile) {
	if s.places == nil {
		s.places = map[profile.Place]measure.Total{}
	}
	for _, sample := range part.Samples {
		place := profile.Place{Kernel: sample.Kernel, Op: sample.Op, Stack: sample.Stack, Forward: sample.Forward}
		total := s.places[place]
		total.Add(sample.Total)
		s.places[place] = total
	}
}

// A sourceObserver passes over a process's work for as long as it shows neither stacks nor shapes, so that this costs little.
type sourceObserver struct {
	correlate.Observers
	sources *Sources
	hasSite bool
	pieces  int
}

// Work implements correlate.Observer.
func (o *sourceObserver) Work(w *correlate.Work) {
	o.pieces++
	if w.Site != nil {
		o.hasSite, o.sources.hasSites = true, true
	}
	if o.pieces > mostWithoutSite && !o.hasSite {
		o.sources.leftOut++
		return
	}
	o.Observers.Work(w)
}

// notes say what the ops and the flame graph leave out.
func (s *Sources) notes() []string {
	if s.hasSites && s.leftOut > 0 {
		return []string{fmt.Sprintf("this leaves out %s with no stack or shapes; gpuspan ops and gpuspan export count all of the work",
			terminal.Count(s.leftOut, "GPU operation"))}
	}
	return []string{}
}

// isOwn reports whether a frame is of the user's own code, by the rule that picks a launch's line.
func isOwn(f *activity.Frame) bool { return activity.NewSite(activity.Site{Stack: f}).Source == f }
