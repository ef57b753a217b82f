package timeline

import (
	"iter"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

// Untracked is work that has no true times, and so is on no track.
type Untracked struct {
	// Event has the time from its call to its end, and its scope and label.
	Event
	work correlate.Work
}

// Profiled implements correlate.Observer.
func (o *observer) Profiled(w *correlate.Work) {
	kept := Untracked{o.workEvent(w), *w}
	kept.Start, kept.work.Counters = w.Asked(), new(*w.Counters)
	o.process.Profiled = append(o.process.Profiled, kept)
}

func (o *observer) Untimed(w *correlate.Work) {
	o.process.Untimed = append(o.process.Untimed, Untracked{o.workEvent(w), *w})
}

// Stamps implements correlate.Observer. The kernels that the mode "sampled" timed are also drawn, under their interval or graph.
func (o *observer) Stamps(w *correlate.Work) {
	e := o.workEvent(w)
	o.process.stamps = append(o.process.stamps, Untracked{e, *w})
	if w.Kind == activity.KindKernel && o.process.CountsKernels {
		o.add(o.draft(&o.stream, trackKey{Stream, w.Device, w.Stream}), 1, e)
	}
}

// Stamps yields the counts and timed kernels of the mode "sampled", each with an event that has its scope.
func (p *Process) Stamps() iter.Seq2[*Event, *correlate.Work] {
	return func(yield func(*Event, *correlate.Work) bool) {
		for i := range p.stamps {
			if !yield(&p.stamps[i].Event, &p.stamps[i].work) {
				return
			}
		}
	}
}

// eachUntracked visits the events of the work that is on no track.
func (p *Process) eachUntracked(visit func(*Event)) {
	for _, list := range [...][]Untracked{p.Profiled, p.Untimed, p.stamps} {
		for i := range list {
			visit(&list[i].Event)
		}
	}
}

func (p *Process) replayUntracked(s Selection, to correlate.Observer) {
	holds := s.Test()
	for _, untimed := range p.Untimed {
		if holds(&untimed.Event) {
			to.Untimed(&untimed.work)
		}
	}
	for _, stamps := range p.stamps {
		if holds(&stamps.Event) {
			to.Stamps(&stamps.work)
		}
	}
	for _, profiled := range p.Profiled {
		if holds(&profiled.Event) {
			to.Profiled(&profiled.work)
		}
	}
}
