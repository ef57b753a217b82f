package timeline

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
)

type callKey struct {
	function, outer *activity.Function
	result          uint64
}

// A workKey has no padding and no string, so that it is hashed in one step.
type workKey struct {
	shape *activity.Shape
	size  uint64 // bytes, or an interval's launches
	op    uint32 // one more than its label
	// captured is a Label's.
	captured uint32
	graph    uint32
	sort     [4]uint8
}

type rangeKey struct {
	name, domain   string
	op, unfinished bool
}

// labels interns what events have in common.
type labels struct {
	all   []Label
	calls map[callKey]uint32
	works map[workKey]uint32
	// plainOps has the commonest ranges, under a key that is quicker to hash.
	plainOps map[string]uint32
	ranges   map[rangeKey]uint32
}

func newLabels() labels {
	return labels{calls: map[callKey]uint32{}, works: map[workKey]uint32{}, plainOps: map[string]uint32{}, ranges: map[rangeKey]uint32{}}
}

func (ls *labels) add(l Label) uint32 {
	ls.all = append(ls.all, l)
	return uint32(len(ls.all) - 1)
}

func (ls *labels) call(c *activity.Call, outer *activity.Function) uint32 {
	key := callKey{c.Function, outer, uint64(c.Result)}
	id, known := ls.calls[key]
	if !known {
		l := Label{Name: c.Function.Name, Function: c.Function, Outer: outer}
		if c.Failed() {
			l.Error = c.ErrorName()
		}
		id = ls.add(l)
		ls.calls[key] = id
	}
	return id
}

func (ls *labels) op(r *correlate.Range) uint32 {
	return ls.rangeLike(rangeKey{r.Name, r.Domain, r.Op, r.Unfinished})
}

func (ls *labels) rangeLike(key rangeKey) uint32 {
	plain := key.op && !key.unfinished && key.domain == ""
	var id uint32
	var known bool
	if plain {
		id, known = ls.plainOps[key.name]
	} else {
		id, known = ls.ranges[key]
	}
	if known {
		return id
	}
	id = ls.add(Label{Name: key.name, Unfinished: key.unfinished})
	if plain {
		ls.plainOps[key.name] = id
	} else {
		ls.ranges[key] = id
	}
	return id
}

func (ls *labels) work(w *correlate.Work, captured uint32) uint32 {
	key := workKey{shape: w.Shape, size: w.Bytes + uint64(w.Launches), captured: captured, graph: measure.GraphOf(&w.Work)}
	key.sort = [4]uint8{uint8(w.Kind), uint8(w.Direction), uint8(w.Source), uint8(w.Destination)}
	if w.Unsampled {
		key.sort[0] |= 0x80
	}
	stamped := w.Stamps != nil && w.Kind == activity.KindKernel
	if stamped {
		key.sort[0] |= 0x40
	}
	op := w.Op()
	if op != nil {
		key.op = 1 + ls.rangeLike(rangeKey{name: op.Name, domain: op.Domain, op: op.Op})
	}
	id, known := ls.works[key]
	if !known {
		l := Label{Name: workName(&w.Work), captured: captured, graph: key.graph, unsampled: w.Unsampled, Stamped: stamped, Work: &activity.Work{
			Kind: w.Kind, Shape: w.Shape, Bytes: w.Bytes, Direction: w.Direction, Source: w.Source, Destination: w.Destination, Launches: w.Launches,
		}}
		if op != nil {
			l.Op = &correlate.Range{Name: op.Name, Domain: op.Domain, Op: op.Op}
		}
		id = ls.add(l)
		ls.works[key] = id
	}
	return id
}

func workName(w *activity.Work) string {
	switch {
	case w.Shape != nil && w.Shape.Kernel != nil && w.Shape.Kernel.Short != "":
		return w.Shape.Kernel.Short
	case w.Kind == activity.KindMemcpy && w.Direction != activity.DirectionUnknown:
		return "memcpy " + w.Direction.String()
	case w.Kind == activity.KindInterval:
		return "interval, gaps included"
	}
	return w.Kind.String()
}
