package wire

import (
	"fmt"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// Tally counts what a Decoder has read and passed over.
type Tally struct {
	// Records counts calls, device work and events.
	Records uint64
	// Unknown counts records of types that a later version defines.
	Unknown uint64
	// UnknownCounted is how many of those a probe's counts cover, as they do Records.
	UnknownCounted uint64
	// SkippedFrames could not be read, because frames before them were missing.
	SkippedFrames uint64
}

// A Decoder turns the frames of one process into records.
type Decoder struct {
	Tally Tally

	sink     activity.Sink
	inStep   bool
	sequence uint64 // the next one due
	names    names
	shapes   []*activity.Shape
	uuids    []string // of the GPUs that the process sees
	previous [types]previous

	// Reused, so that a record costs no allocation.
	call  activity.Call
	work  activity.Work
	event activity.Event
}

// NewDecoder returns a Decoder that feeds sink. The caller closes the sink.
func NewDecoder(sink activity.Sink) *Decoder { return &Decoder{sink: sink} }

// Decode delivers a frame's records. After an error, which wraps ErrDamaged,
// it skips to the next segment.
func (d *Decoder) Decode(frame Frame) error {
	if !d.follows(frame) {
		return nil
	}
	payload, sequence := frame.payload(), frame.Sequence()
	for records := (fields{rest: payload}); len(records.rest) > 0; {
		kind := records.u()
		body := fields{rest: records.take(records.u())}
		if body.problem = records.problem; body.problem == "" {
			d.record(kind, &body, sequence)
		}
		if body.problem != "" {
			d.inStep = false
			return fmt.Errorf("%w: a record of type %d in frame %d has %s", ErrDamaged, kind, sequence, body.problem)
		}
	}
	return nil
}

// follows reports whether a frame can be read after those before it, and if so prepares for that.
func (d *Decoder) follows(frame Frame) bool {
	sequence := frame.Sequence()
	switch {
	case sequence < d.sequence:
		return false // sent again after a reconnect
	case !frame.OpensSegment() && (!d.inStep || sequence != d.sequence):
		d.inStep = false
		d.Tally.SkippedFrames++
		return false
	}
	d.inStep, d.sequence, d.previous = true, sequence+1, [types]previous{}
	return true
}

func (d *Decoder) record(kind uint64, f *fields, sequence uint64) {
	switch {
	case kind == typeCall || kind == typeNestedCall:
		d.readCall(kind, f)
	case isWork(kind):
		d.readWork(kind, f)
	case kind >= typeEvent && kind < typeEvent+activity.EventKinds:
		d.readEvent(kind, f)
	case kind == typeGraphNode:
		d.Tally.Records++
		deliver(f, d.sink.GraphNode, activity.GraphNode{ID: f.u(), Correlation: f.u32(), CopyOf: f.u()})
	case kind == typeProcess:
		d.readProcess(f, sequence)
	default:
		d.readOther(kind, f)
	}
}

// deliver passes on a record if all its fields were sound.
func deliver[T any](f *fields, to func(T), record T) {
	if f.problem == "" {
		to(record)
	}
}

func (d *Decoder) readCall(kind uint64, f *fields) {
	c, last := &d.call, &d.previous[kind]
	c.Start, c.End = f.interval(last)
	c.Thread = uint32(f.delta(&last.thread))
	c.Correlation = uint32(f.delta(&last.correlation))
	c.Function = d.names.read(f).asFunction()
	c.Result, c.Profiled = f.u32(), f.u() == 1
	c.Nested = kind == typeNestedCall
	if f.problem == "" {
		d.Tally.Records++
		d.sink.Call(c)
	}
}

func (d *Decoder) readWork(kind uint64, f *fields) {
	w, last := &d.work, &d.previous[kind]
	*w = activity.Work{Kind: activity.KindKernel}
	if kind == typeInterval {
		w.Kind = activity.KindInterval
	} else if kind != typeProfiledKernel {
		w.Kind = activity.WorkKind(kind - typeKernel)
	}
	w.Start, w.End = f.interval(last)
	w.Correlation = uint32(f.delta(&last.correlation))
	w.Device, w.Stream = f.u32(), f.u32()
	switch w.Kind {
	case activity.KindKernel:
		if id := f.u(); id < uint64(len(d.shapes)) && d.shapes[id] != nil {
			w.Shape = d.shapes[id]
		} else {
			f.fail("an undefined shape")
		}
	case activity.KindMemcpy:
		w.Bytes = f.u()
		w.Direction = activity.Direction(f.enum(activity.Directions))
		w.Source = activity.Memory(f.enum(activity.Memories))
		w.Destination = activity.Memory(f.enum(activity.Memories))
	case activity.KindMemset:
		w.Bytes = f.u()
	case activity.KindGraph:
		w.Node = f.u()
	case activity.KindInterval:
		w.Launches = f.u32()
	}
	if w.Kind < activity.KindGraph {
		w.Node = f.delta(&last.id)
	}
	if kind == typeProfiledKernel {
		w.Counters = readCounters(f)
	}
	if f.problem == "" {
		d.Tally.Records++
		d.sink.Work(w)
	}
}

func (d *Decoder) readEvent(kind uint64, f *fields) {
	e, last := &d.event, &d.previous[kind]
	*e = activity.Event{Kind: activity.EventKind(kind - typeEvent)}
	e.Time = f.time(f.delta(&last.time))
	e.Thread = uint32(f.delta(&last.thread))
	switch e.Kind {
	case activity.SetContext:
		e.Context = readContext(f)
	case activity.SpanEnd:
		e.Context, e.Name, e.WallStart, e.WallEnd = readContext(f), d.names.read(f).text, f.s(), f.s()
		e.Request = f.u() == 1
	case activity.Link:
		e.ID, e.Context, e.Weight, e.Depth = f.delta(&last.id), readContext(f), f.u32(), f.u32()
	case activity.Push:
		e.Name, e.Depth, e.Domain, e.Origin = d.names.read(f).text, f.u32(), d.names.read(f).text, readOrigin(f)
	case activity.Pop:
		e.Depth, e.Domain = f.u32(), d.names.read(f).text
	case activity.RangeStart:
		e.ID, e.Name, e.Domain, e.Origin = f.delta(&last.id), d.names.read(f).text, d.names.read(f).text, readOrigin(f)
	case activity.RegionStart:
		e.ID, e.Name, e.Parent, e.Origin = f.delta(&last.id), d.names.read(f).text, f.u(), activity.OriginRegion
	case activity.RangeEnd:
		e.ID, e.Name = f.delta(&last.id), d.names.read(f).text
	case activity.SetRegion:
		e.ID = f.delta(&last.id)
	case activity.Lend, activity.LendEnd, activity.Borrow:
		e.ID = f.u()
	case activity.Lost, activity.ThreadEnd:
	}
	if f.problem == "" {
		d.Tally.Records++
		d.sink.Event(e)
	}
}

func readOrigin(f *fields) activity.Origin {
	return activity.Origin(f.enum(uint64(activity.OriginOp) + 1))
}

func readContext(f *fields) activity.TraceContext {
	b := f.bytes()
	if len(b) < contextSize {
		if len(b) > 0 {
			f.fail("a short trace context")
		}
		return activity.TraceContext{}
	}
	return activity.TraceContext{TraceID: [16]byte(b), SpanID: [8]byte(b[16:]), Flags: b[24]}
}
