package kernelstats

import (
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/estimate"
)

// A standing says what a launch stands for in the mode "sampled".
type standing uint8

const (
	itself    standing = iota // it came before any pause
	pauses                    // it came in a window
	nothing                   // it came in a pause, which the windows stand for
	standings = iota
)

func standingOf(w *correlate.Work, p *correlate.Process) standing {
	switch {
	case w.Unsampled:
		return nothing
	case p.Pause != activity.Pause{} && p.UntracedFor(activity.PauseSampled, p.Start, w.Asked()) > 0:
		return pauses
	}
	return itself
}

// A graph counts the launches of one.
type graph struct {
	launches [standings]int64
	byNode   map[uint32]bool // their correlation ids
	whole    int64
}

// sampling is what one process's launches stand for.
type sampling struct {
	graphs map[uint32]*graph
	// within is the coverage of the times that were selected, if not all were.
	within *estimate.Coverage
}

func (s *sampling) addLaunch(w *correlate.Work, how standing) {
	id := estimate.GraphOf(&w.Work)
	g := s.graphs[id]
	if g == nil {
		g = &graph{byNode: map[uint32]bool{}}
		s.graphs[id] = g
	}
	switch {
	case w.Kind == activity.KindGraph:
		g.whole++
	case w.Correlation == 0 || g.byNode[w.Correlation]:
		return
	default:
		g.byNode[w.Correlation] = true
	}
	g.launches[how]++
}

// Within implements timeline.PartObserver.
func (o *observer) Within(start, end int64) {
	if o.within == nil {
		o.within = &estimate.Coverage{}
	}
	o.within.Add(o.cover(start, end))
}

// cover leaves out the time that the filter does, and all before the first pause, in which CUDA may not have begun.
func (o *observer) cover(start, end int64) estimate.Coverage {
	p := o.process
	if o.filter.To != 0 {
		end = min(end, p.Start+int64(o.filter.To))
	}
	for first := range p.Pauses(p.Start, math.MaxInt64) {
		if first.Reason == activity.PauseSampled {
			return estimate.Cover(p, max(start, first.Start, p.Start+int64(o.filter.From)), min(end, p.Promised))
		}
	}
	return estimate.Coverage{}
}

// weights are what to multiply launches by.
type weights [standings]float64

func (o *observer) weights() weights {
	coverage := o.within
	if coverage == nil {
		coverage = new(o.cover(o.process.Start, o.process.Promised))
	}
	if scale := coverage.Scale(); scale > 1 {
		return weights{itself: 1, pauses: scale}
	}
	return weights{1, 1, 1}
}

// estimate returns what a cell's launches stand for, or zero if that is only themselves.
func (s *sampling) estimate(c *cell, w weights) Times {
	scale := w[c.standing]
	g := s.graphs[c.graph]
	if c.graph == 0 {
		g = nil
	}
	if g != nil && len(g.byNode) > 0 {
		scale = 0
		for how, n := range g.launches {
			scale += float64(n) * w[how] / float64(len(g.byNode))
		}
	}
	if w[pauses] == 1 && (g == nil || g.whole == 0 || len(g.byNode) == 0) {
		return Times{}
	}
	t := c.times
	t.Occurrences, t.Total, t.Estimated = estimate.Scaled(t.Occurrences, scale), Duration(estimate.Scaled(int64(t.Total), scale)), true
	return t
}

// unseen counts the launches of graphs that were never traced by node.
func (s *sampling) unseen() (launches int64) {
	for _, g := range s.graphs {
		if len(g.byNode) == 0 {
			launches += g.whole
		}
	}
	return launches
}
