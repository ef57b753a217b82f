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
	shapes   table[shape]
	sites    sites
	counts   sharedCounts
	uuids    []string // of the GPUs that the process sees
	previous [types]previous

	// Reused, so that a record costs no allocation.
	call  activity.Call
	work  activity.Work
	event activity.Event
	// collectives is the unused part of a block of them.
	collectives []activity.Collective
}

// NewDecoder returns a Decoder that feeds sink. The caller closes the sink.
func NewDecoder(sink activity.Sink) *Decoder { return &Decoder{sink: sink} }

// Decode delivers a frame's records. After an error, which wraps ErrDamaged,
// it skips to the next segment.
func (d *Decoder) Decode(frame Frame) error {
	if !d.follows(frame) {
		return nil
	}
	sequence := frame.Sequence()
	for rest := frame.payload(); len(rest) > 0; {
		var kind uint64
		var body fields
		kind, rest = body.cut(rest)
		if body.problem == "" {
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
	d.inStep = true
	d.sequence = sequence + 1
	d.previous = [types]previous{}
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
	var v [8]uint64
	f.several(v[:5])
	c.Start, c.End = f.interval(delta(&last.time, v[0]), v[1])
	c.Thread, c.Correlation = uint32(delta(&last.thread, v[2])), uint32(delta(&last.correlation, v[3]))
	c.Function = d.names.resolve(f, v[4]).asFunction()
	if succeeded := len(f.rest) == 1 && f.rest[0] == 0; !succeeded { // most calls end with a result of 0
		f.several(v[5:])
	}
	c.Result = f.narrow(v[5])
	c.Profiled = v[6] == 1
	c.Site = nil
	if v[7] != 0 {
		c.Site = d.site(v[7])
	}
	c.Nested = kind == typeNestedCall
	if f.problem == "" {
		d.Tally.Records++
		d.sink.Call(c)
	}
}

func (d *Decoder) readWork(kind uint64, f *fields) {
	w, last := &d.work, &d.previous[kind]
	var v [7]uint64
	if kind == typeKernel || kind == typeProfiledKernel || kind == typeMemset {
		f.several(v[:])
	} else {
		f.several(v[:6])
	}
	*w = activity.Work{}
	w.Start, w.End = f.interval(delta(&last.time, v[0]), v[1])
	w.Correlation = uint32(delta(&last.correlation, v[2]))
	w.Device = f.narrow(v[3])
	w.Stream = f.narrow(v[4])
	switch kind {
	case typeKernel, typeProfiledKernel:
		if shape := d.shapes.get(v[5]); shape != nil {
			w.Kind = activity.KindKernel
			w.Shape = &shape.Shape
			w.Node = delta(&last.id, v[6])
		} else {
			f.fail("an undefined shape")
		}
		if kind == typeProfiledKernel {
			w.Counters = readCounters(f)
		}
	case typeMemcpy:
		w.Kind = activity.KindMemcpy
		w.Bytes = v[5]
		w.Direction = activity.Direction(f.enum(activity.Directions))
		w.Source, w.Destination = activity.Memory(f.enum(activity.Memories)), activity.Memory(f.enum(activity.Memories))
		w.Node = delta(&last.id, f.u())
	case typeMemset:
		w.Kind = activity.KindMemset
		w.Bytes = v[5]
		w.Node = delta(&last.id, v[6])
	case typeGraph:
		w.Kind, w.Node = activity.KindGraph, v[5]
		w.Twin = f.u() == 1
	case typeInterval:
		w.Kind, w.Launches = activity.KindInterval, f.narrow(v[5])
	}
	if f.problem == "" {
		d.Tally.Records++
		d.sink.Work(w)
	}
}

func (d *Decoder) readEvent(kind uint64, f *fields) {
	e, last := &d.event, &d.previous[kind]
	var v [2]uint64
	f.several(v[:])
	*e = activity.Event{}
	e.Kind = activity.EventKind(kind - typeEvent)
	e.Time = f.time(delta(&last.time, v[0]))
	e.Thread = uint32(delta(&last.thread, v[1]))
	switch e.Kind {
	case activity.SetContext:
		e.Context = readContext(f)
	case activity.SpanEnd:
		e.Context = readContext(f)
		e.Name = d.names.read(f).text
		e.WallStart = f.s()
		e.WallEnd = f.s()
		e.Request = f.u() == 1
		e.Key = f.u()
		e.Domain = d.names.read(f).text
	case activity.Link:
		e.ID = delta(&last.id, f.u())
		e.Context = readContext(f)
		e.Weight = f.u32()
		e.Depth = f.u32()
		e.Key = f.u()
		if phase := f.u(); phase <= uint64(activity.PhaseDecode) {
			e.Phase = activity.Phase(phase)
		}
		e.Name = d.names.read(f).text
	case activity.Communicate:
		e.Collective = d.readCollective(f, last)
	case activity.Push:
		e.Name = d.names.read(f).text
		e.Depth, e.Domain = d.readDepth(f)
		e.Origin = readOrigin(f)
	case activity.Pop:
		e.Depth, e.Domain = d.readDepth(f)
	case activity.RangeStart:
		e.ID = delta(&last.id, f.u())
		e.Name = d.names.read(f).text
		e.Domain = d.names.read(f).text
		e.Origin = readOrigin(f)
	case activity.RegionStart:
		e.ID = delta(&last.id, f.u())
		e.Name = d.names.read(f).text
		e.Parent = f.u()
		e.Origin = activity.OriginRegion
	case activity.RangeEnd:
		e.ID, e.Name = delta(&last.id, f.u()), d.names.read(f).text
	case activity.SetRegion:
		e.ID = delta(&last.id, f.u())
	case activity.Lend, activity.LendEnd, activity.Borrow:
		e.ID = f.u()
	case activity.Lost, activity.ThreadEnd:
	}
	if f.problem == "" {
		d.Tally.Records++
		d.sink.Event(e)
	}
}

func (d *Decoder) readDepth(f *fields) (depth uint32, domain string) {
	var v [2]uint64
	f.several(v[:])
	return f.narrow(v[0]), d.names.resolve(f, v[1]).text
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
