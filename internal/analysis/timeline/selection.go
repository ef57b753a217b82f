package timeline

import (
	"math"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

// A Selection is the calls and device work of some regions.
type Selection struct {
	scopes map[uint32]bool // nil for everything
	// starts bounds those of its events.
	starts activity.Interval
	// captured, if set, has the labels whose work is selected wherever it was launched.
	captured map[uint32]bool
	regions  []int32
}

// Everything selects all calls and work, in a region or not.
var Everything = Selection{starts: activity.Between(math.MinInt64, math.MaxInt64)}

// Select returns what happened in any of some regions, or in regions inside them.
func (t *Timeline) Select(regions []int32) Selection {
	s := Selection{scopes: map[uint32]bool{}, starts: activity.NoInterval, regions: regions}
	for _, id := range regions {
		for _, scope := range t.scopesOf[id] {
			s.scopes[scope] = true
			s.starts = s.starts.Join(t.starts[scope])
		}
	}
	return s
}

// WithCaptured adds the work that was captured into a CUDA graph in the selected regions, and replayed anywhere.
func (t *Timeline) WithCaptured(s Selection) Selection {
	captured, graphs := map[uint32]bool{}, map[uint32]bool{}
	for id := range t.Labels {
		if label := &t.Labels[id]; s.scopes[label.captured] {
			captured[uint32(id)], graphs[label.graph] = true, true
		}
	}
	for id := range t.Labels { // such a graph's launches hold that work where they are traced whole too
		if label := &t.Labels[id]; label.Work != nil && label.Work.Kind == activity.KindGraph && graphs[label.graph] {
			captured[uint32(id)] = true
		}
	}
	if len(captured) > 0 {
		s.captured = captured
		s.starts = Everything.starts
		s.regions = nil
	}
	return s
}

// indexScopes lets a Selection cost as much as it holds, rather than as much as the Timeline does.
func (t *Timeline) indexScopes() {
	t.scopesOf, t.starts = make([][]uint32, len(t.Regions)), slices.Repeat([]activity.Interval{activity.NoInterval}, len(t.Scopes))
	for scope, regions := range t.Scopes {
		for _, id := range regions {
			t.scopesOf[id] = append(t.scopesOf[id], uint32(scope))
		}
	}
	for _, p := range t.Processes {
		for _, events := range append(p.Rows(Calls), p.Rows(Stream)...) {
			for i := range events {
				e := &events[i]
				t.starts[e.Scope] = t.starts[e.Scope].Join(activity.Moment(e.Start))
			}
		}
	}
}

// Test returns a test of whether an event of a call or stream is selected. It is for one goroutine.
func (s Selection) Test() func(*Event) bool {
	last, held := uint32(0), s.scopes == nil
	return func(e *Event) bool {
		if e.Scope != last && s.scopes != nil { // neighbours mostly share their scope
			last, held = e.Scope, s.scopes[e.Scope]
		}
		return held || s.captured != nil && s.captured[e.Label]
	}
}

// Each visits the selected events of a track of calls or a stream, row by row.
func (s Selection) Each(track *Track, visit func(*Event)) {
	holds := s.Test()
	for r := range track.Rows {
		row := &track.Rows[r]
		first, end := row.Between(s.starts.Start, s.starts.End)
		for i := first; i < end; i++ {
			if e := &row.Events[i]; holds(e) {
				visit(e)
			}
		}
	}
}

// ReplayWork gives the selected device work to an observer for each process, stream by stream.
// Each observer is made with the times in which that work could be launched, which are nil if that is any time.
// Of a piece of work's launch, only Op and the correlation id are known there, and of its node only the graph.
func (t *Timeline) ReplayWork(s Selection, observe func(p *correlate.Process, within []activity.Interval) correlate.Observer) {
	for _, p := range t.Processes {
		var within []activity.Interval
		for _, id := range s.regions {
			if r := &t.Regions[id]; r.Process == p {
				within = append(within, activity.Between(r.Start, r.End).Shift(-p.Offset))
			}
		}
		observer := observe(p.Process, within)
		p.replayUntracked(s, observer)
		var w correlate.Work
		var op correlate.Stack
		for _, track := range p.Tracks {
			if track.Kind != Stream {
				continue
			}
			s.Each(track, func(e *Event) {
				label := &t.Labels[e.Label]
				if label.Stamped { // it was replayed with the counts
					return
				}
				w.Work = *label.Work
				w.Captured = nil
				w.Unsampled = label.unsampled
				w.Correlation, w.Node = e.Link, uint64(label.graph)
				if w.Kind != activity.KindGraph {
					w.Node <<= 32
				}
				w.Start = e.Start - p.Offset
				w.End = e.End - p.Offset
				w.Device = track.Device
				w.Stream = track.Stream
				op.Range = label.Op
				if label.Op != nil {
					w.Captured = &op
				}
				if w.Kind == activity.KindInterval {
					observer.Interval(&w)
				} else {
					observer.Work(&w)
				}
			})
		}
	}
}
