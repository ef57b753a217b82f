package correlate

import "github.com/gpuspan/gpuspan/internal/activity"

// heldWork is work that awaits its turn, packed, since a busy process has tens of thousands.
// Its start is its time in the queue.
type heldWork struct {
	end    int64
	shape  *activity.Shape
	amount uint64 // bytes, an interval's launches, or 1 for a twin
	node   uint64
	facts  *facts // nil for most

	correlation, device, stream uint32
	kind                        activity.WorkKind
	direction                   activity.Direction
	source, destination         activity.Memory
}

// facts are what little work has.
type facts struct {
	counters *activity.Counters
	stamps   *activity.Stamps
	// origin is what the probe had said of its node when it arrived, if stated is set.
	origin *Stack
	site   *activity.Site
	stated bool
	// claimed means that origin is an importer's word, which makes up for a missing call.
	claimed bool
	// untimed means that its recorded times could not be true. laterDuration is then a Work's.
	untimed       bool
	laterDuration int64
}

func (h *heldWork) untimed() bool  { return h.facts != nil && h.facts.untimed }
func (h *heldWork) claimed() bool  { return h.facts != nil && h.facts.claimed }
func (h *heldWork) profiled() bool { return h.facts != nil && h.facts.counters != nil }
func (h *heldWork) stamped() bool  { return h.facts != nil && h.facts.stamps != nil }

// pack takes work with the facts of its node, which may be nil. Here and in unpack,
// fields of one size are assigned together, which lets the compiler copy them at once.
func (h *heldWork) pack(w *activity.Work, ofNode *facts) {
	h.shape, h.facts = w.Shape, ofNode
	h.end, h.amount, h.node = w.End, w.Bytes, w.Node
	h.correlation, h.device, h.stream = w.Correlation, w.Device, w.Stream
	h.kind, h.direction, h.source, h.destination = w.Kind, w.Direction, w.Source, w.Destination
	if w.Kind == activity.KindInterval {
		h.amount = uint64(w.Launches)
	}
	if w.Twin {
		h.amount = 1
	}
	if w.Counters != nil || w.Stamps != nil {
		h.facts = new(facts)
		if ofNode != nil {
			*h.facts = *ofNode
		}
		h.facts.counters, h.facts.stamps = w.Counters, w.Stamps
	}
}

func (h *heldWork) unpack(w *activity.Work, start int64) {
	w.Shape, w.Counters, w.Stamps = h.shape, nil, nil
	w.Start, w.End = start, h.end
	w.Bytes, w.Node, w.Launches = h.amount, h.node, 0
	w.Correlation, w.Device, w.Stream = h.correlation, h.device, h.stream
	w.Kind, w.Direction, w.Source, w.Destination = h.kind, h.direction, h.source, h.destination
	if h.kind == activity.KindInterval {
		w.Bytes, w.Launches = 0, uint32(h.amount)
	}
	w.Twin = h.kind == activity.KindGraph && h.amount == 1
	if w.Twin {
		w.Bytes = 0
	}
	if h.facts != nil {
		w.Counters, w.Stamps = h.facts.counters, h.facts.stamps
	}
}

// isNode reports whether work ran as a node of a graph.
func isNode(w *activity.Work) bool { return w.Node != 0 && w.Kind != activity.KindGraph }
