package measure

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/recent"
)

// maxGraphs bounds each of two generations of a process's samples, and the launches that are still being gathered.
const maxGraphs = 1 << 10

// GraphOf returns the graph that some work is a launch or a node of, or 0.
func GraphOf(w *activity.Work) uint32 {
	if w.Kind == activity.KindGraph {
		return uint32(w.Node)
	}
	return uint32(w.Node >> 32)
}

// A Sample is the nodes of one launch of a graph.
type Sample struct {
	Work    [activity.KindGraph]Total
	Kernels map[*activity.Kernel]Total

	run GraphRun
	// asked and returned bound its call.
	asked, returned int64
	// untimed counts its nodes of which no time is known.
	untimed int64
}

// Scale is what to multiply the sample by, for the nodes inside some launches that were traced whole.
func (s *Sample) Scale(whole Amount) Scale { return NodeScale(Once(s.run.Occupied()), whole) }

type launch struct{ graph, correlation uint32 }

// Graphs keeps the latest launch of each of a process's graphs that was traced by node, if its graphs are sampled.
// The latest, because kernels take longer or less long as a server's load changes.
type Graphs struct {
	process   *correlate.Process
	gathering map[launch]*Sample
	samples   recent.Map[uint32, *Sample]
}

// NewGraphs returns the Graphs of a process.
func NewGraphs(p *correlate.Process) *Graphs {
	return &Graphs{process: p, gathering: map[launch]*Sample{}, samples: recent.New[uint32, *Sample](maxGraphs)}
}

// Work takes all of a process's work, as a correlate.Observer does, the untimed included.
func (g *Graphs) Work(w *correlate.Work) {
	if g.process.SamplesByNode() && w.Node != 0 {
		g.gather(w)
	}
}

func (g *Graphs) gather(w *correlate.Work) {
	// Work that is Late or Unsampled may be only a part of its launch.
	if w.Kind == activity.KindGraph || !w.Launched() || w.Late || w.Unsampled {
		return
	}
	key := launch{GraphOf(&w.Work), w.Correlation}
	s := g.gathering[key]
	if s == nil {
		if len(g.gathering) == maxGraphs {
			return
		}
		s = &Sample{Kernels: map[*activity.Kernel]Total{}, asked: w.Call.Start, returned: w.Call.End}
		g.gathering[key] = s
	}
	s.run.Add(w)
	duration := SampleDuration(w)
	if w.Untimed && duration == 0 {
		s.untimed++
	}
	s.Work[w.Kind].Add(Once(duration))
	if w.Kind == activity.KindKernel {
		total := s.Kernels[w.Shape.Kernel]
		total.Add(Once(duration))
		s.Kernels[w.Shape.Kernel] = total
	}
}

// Advance takes in the launches that a marker has settled, unless some of their nodes may be missing.
func (g *Graphs) Advance(progress correlate.Progress) {
	for key, s := range g.gathering {
		if s.returned >= progress.Settled {
			continue
		}
		delete(g.gathering, key)
		coverage := Cover(g.process, activity.Between(s.asked, s.returned))
		if !coverage.Unpromised && !coverage.LostRecords() && s.replaces(g.samples.Get(key.graph)) {
			g.samples.Put(key.graph, s)
		}
	}
}

// replaces prefers the sample with more of its times known, and then the later one.
func (s *Sample) replaces(old *Sample) bool {
	switch {
	case s.run.Occupied() == 0 && s.untimed > 0:
		return false
	case old == nil:
		return true
	case s.untimed != old.untimed:
		return s.untimed < old.untimed
	}
	return s.asked > old.asked
}

// Sample returns nil for a graph of which no launch was traced by node.
func (g *Graphs) Sample(graph uint32) *Sample { return g.samples.Get(graph) }

// SampleDuration is the time that a node counts for in a sample. It is 0 if none is known.
func SampleDuration(w *correlate.Work) int64 {
	if w.Untimed {
		return w.LaterDuration
	}
	return w.End - w.Start
}

// A GraphRun is the nodes of one launch of a graph, taken in any order. The zero GraphRun has none.
type GraphRun struct {
	// extent is from its first timed node to its last, if it has any.
	extent activity.Interval
	timed  bool
	summed int64
}

// Add adds a node.
func (r *GraphRun) Add(w *correlate.Work) {
	r.summed += SampleDuration(w)
	if w.Untimed {
		return
	}
	if !r.timed {
		r.extent, r.timed = activity.NoInterval, true
	}
	r.extent = r.extent.Join(activity.Between(w.Start, w.End))
}

// Occupied is the most time for which the nodes can have kept the GPU busy.
func (r *GraphRun) Occupied() int64 {
	if !r.timed {
		return r.summed
	}
	return min(r.summed, r.extent.Length())
}
