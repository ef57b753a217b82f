package wire

import (
	"iter"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// bodies yields each record's type and body, as far as the frame is sound.
func (f Frame) bodies() iter.Seq2[uint64, []byte] {
	return func(yield func(uint64, []byte) bool) {
		for records := (fields{rest: f.payload()}); len(records.rest) > 0; {
			kind := records.u()
			if body := records.take(records.u()); records.problem != "" || !yield(kind, body) {
				return
			}
		}
	}
}

// Counted is how many of a frame's records its process's counts cover.
func (f Frame) Counted() (n uint64) {
	for kind := range f.bodies() {
		if kind >= typeCall && kind < typeMarker {
			n++
		}
	}
	return n
}

// LastMarker finds a frame's last marker without decoding the rest.
func (f Frame) LastMarker() (m activity.Marker, found bool) {
	for kind, body := range f.bodies() {
		if kind == typeMarker {
			b := fields{rest: body}
			now := b.time(b.u())
			m = activity.Marker{Time: now, Calls: now - b.time(b.u()), Work: now - b.time(b.u()), Final: b.u() == 1}
			found = b.problem == ""
		}
	}
	return m, found
}

// Closing returns the frame that ends a recording in good order after this one, though its process goes on.
func (f Frame) Closing(last activity.Marker) Frame {
	var frames frameList
	e := NewEncoder(&frames, f.Process())
	e.sequence, last.Final = f.Sequence()+1, true
	e.Marker(last)
	return frames[0]
}
