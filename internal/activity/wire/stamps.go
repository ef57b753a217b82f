package wire

import (
	"encoding/binary"

	"github.com/gpuspan/gpuspan/internal/activity"
)

const (
	typeKernelCounts  = 25
	typeStampedKernel = 26

	// maxSharedCounts bounds the bytes of the lists of counts that a Decoder remembers.
	maxSharedCounts = 256 << 10
)

// sharedCounts lets a program's steps, which mostly run the same kernels, share one list. It holds until a shape is defined.
type sharedCounts struct {
	byBody map[string]*activity.Stamps
	bytes  int
}

func (d *Decoder) readStamps(kind uint64, f *fields) {
	w, last := &d.work, &d.previous[kind]
	*w = activity.Work{}
	w.Start, w.End = f.interval(delta(&last.time, f.u()), f.u())
	w.Correlation = uint32(delta(&last.correlation, f.u()))
	w.Device = f.u32()
	w.Stream = f.u32()
	if kind == typeKernelCounts {
		w.Kind = activity.KindCounts
		w.Node = f.u()
		w.Stamps = d.readKernelCounts(f)
	} else {
		w.Shape = d.definedShape(f)
		w.Node = delta(&last.id, f.u())
		w.Stamps = &activity.Stamps{Weight: max(1, f.u32()), Detailed: f.u() == 1, OriginNode: f.u()}
	}
	if f.problem == "" {
		d.Tally.Records++
		d.sink.Work(w)
	}
}

func (d *Decoder) definedShape(f *fields) *activity.Shape {
	defined := d.shapes.get(f.u())
	if defined == nil {
		f.fail("an undefined shape")
		return nil
	}
	return &defined.Shape
}

func (d *Decoder) readKernelCounts(f *fields) *activity.Stamps {
	body := f.rest
	if known := d.counts.byBody[string(body)]; known != nil {
		return known
	}
	pairs := fields{rest: f.bytes()}
	stamps := &activity.Stamps{Partial: f.u() == 1, OriginNode: f.u()}
	if len(pairs.rest) > maxText {
		f.fail("too many counts of kernels")
	}
	for len(pairs.rest) > 0 && pairs.problem == "" && f.problem == "" {
		stamps.Counts = append(stamps.Counts, activity.KernelCount{Shape: d.definedShape(&pairs), Launches: pairs.u32()})
	}
	if pairs.problem != "" {
		f.fail(pairs.problem)
	}
	if f.problem == "" {
		d.counts.remember(body, stamps)
	}
	return stamps
}

func (s *sharedCounts) remember(body []byte, stamps *activity.Stamps) {
	const overhead = 64
	if s.byBody == nil || s.bytes > maxSharedCounts {
		*s = sharedCounts{byBody: map[string]*activity.Stamps{}}
	}
	s.byBody[string(body)] = stamps
	s.bytes += len(body) + overhead
}

func (e *Encoder) stamps(w *activity.Work) {
	kind, shape := uint64(typeKernelCounts), uint64(0)
	var pairs []byte
	if w.Kind == activity.KindKernel {
		kind, shape = typeStampedKernel, e.shape(w.Shape)
	} else {
		e.makeRoomForShapes(len(w.Stamps.Counts))
		for _, count := range w.Stamps.Counts {
			pairs = binary.AppendUvarint(pairs, e.shape(count.Shape))
			pairs = binary.AppendUvarint(pairs, uint64(count.Launches))
		}
	}
	last := &e.previous[kind]
	e.delta(&last.time, uint64(w.Start))
	e.u(uint64(w.End - w.Start))
	e.delta(&last.correlation, uint64(w.Correlation))
	e.u32(w.Device, w.Stream)
	flag := w.Stamps.Partial
	if w.Kind == activity.KindKernel {
		e.u(shape)
		e.delta(&last.id, w.Node)
		e.u32(w.Stamps.Weight)
		flag = w.Stamps.Detailed
	} else {
		e.u(w.Node)
		e.bytes(string(pairs))
	}
	if flag {
		e.u(1)
	} else if w.Stamps.OriginNode != 0 {
		e.u(0)
	}
	if w.Stamps.OriginNode != 0 {
		e.u(w.Stamps.OriginNode)
	}
	e.end(kind)
}

// makeRoomForShapes starts the ids again unless so many more fit, so that none is given out twice within a record.
func (e *Encoder) makeRoomForShapes(more int) {
	if len(e.shapes)+more > maxShapes/8 {
		clear(e.shapes)
		clear(e.codes)
	}
}
