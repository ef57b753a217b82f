package wire

import (
	"encoding/binary"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// Call implements activity.Sink.
func (e *Encoder) Call(c *activity.Call) {
	kind := uint64(typeCall)
	if c.Nested {
		kind = typeNestedCall
	}
	function, site, last := e.name(c.Function.Name), e.site(c.Site), &e.previous[kind]
	e.delta(&last.time, uint64(c.Start))
	e.u(uint64(c.End - c.Start))
	e.delta(&last.thread, uint64(c.Thread))
	e.delta(&last.correlation, uint64(c.Correlation))
	e.text(function)
	e.u32(c.Result)
	switch {
	case c.Profiled:
		e.u(1)
	case site != 0:
		e.u(0)
	}
	if site != 0 {
		e.u(site)
	}
	e.end(kind)
}

// Work implements activity.Sink.
func (e *Encoder) Work(w *activity.Work) {
	if w.Stamps != nil {
		e.stamps(w)
		return
	}
	var shape uint64
	if w.Kind == activity.KindKernel {
		shape = e.shape(w.Shape)
	}
	kind := typeKernel + uint64(w.Kind)
	if w.Counters != nil {
		kind = typeProfiledKernel
	} else if w.Kind == activity.KindInterval {
		kind = typeInterval
	}
	last := &e.previous[kind]
	e.delta(&last.time, uint64(w.Start))
	e.u(uint64(w.End - w.Start))
	e.delta(&last.correlation, uint64(w.Correlation))
	e.u32(w.Device, w.Stream)
	switch w.Kind {
	case activity.KindKernel:
		e.u(shape)
	case activity.KindMemcpy:
		e.u(w.Bytes, uint64(w.Direction), uint64(w.Source), uint64(w.Destination))
	case activity.KindMemset:
		e.u(w.Bytes)
	case activity.KindGraph:
		e.u(w.Node)
		if w.Twin {
			e.u(1)
		}
	case activity.KindInterval:
		e.u32(w.Launches)
	}
	if w.Kind < activity.KindGraph {
		e.delta(&last.id, w.Node)
	}
	if w.Counters != nil {
		e.counters(w.Counters)
	}
	e.end(kind)
}

func (e *Encoder) shape(s *activity.Shape) uint64 {
	if id := e.shapes[s]; id != 0 {
		return id
	}
	e.makeRoomForShapes(1)
	id, symbol := uint64(len(e.shapes)+1), e.name(s.Kernel.Symbol)
	e.shapes[s] = id
	if code := s.Kernel.Code; code != nil && (code != e.codes[s.Kernel.Symbol] || symbol.inline != "") {
		e.codes[s.Kernel.Symbol] = code
		var set []byte
		last := uint16(0)
		for _, opcode := range code.Opcodes {
			set, last = binary.AppendUvarint(set, uint64(opcode-last)), opcode
		}
		e.text(symbol)
		e.u32(code.Architecture)
		e.bytes(string(set))
		e.end(typeCode)
	}
	e.u(id)
	e.text(symbol)
	e.u32(s.Grid[:]...)
	e.u32(s.Block[:]...)
	e.u32(s.Registers, s.StaticSharedMemory, s.DynamicSharedMemory, s.ConfiguredSharedMemory)
	e.end(typeShape)
	return id
}

// GraphNode implements activity.Sink.
func (e *Encoder) GraphNode(n activity.GraphNode) {
	if n.Origin != nil {
		e.nodeOrigin(n.ID, n.Origin)
		return
	}
	e.u(n.ID, uint64(n.Correlation), n.CopyOf)
	e.end(typeGraphNode)
}

// Event implements activity.Sink.
func (e *Encoder) Event(v *activity.Event) {
	name, domain := e.name(v.Name), e.name(v.Domain)
	kind := typeEvent + uint64(v.Kind)
	last := &e.previous[kind]
	e.delta(&last.time, uint64(v.Time))
	e.delta(&last.thread, uint64(v.Thread))
	switch v.Kind {
	case activity.SetContext:
		e.context(v.Context)
	case activity.SpanEnd:
		e.context(v.Context)
		e.text(name)
		e.s(v.WallStart)
		e.s(v.WallEnd)
		e.requestEnd(v, domain)
	case activity.Link:
		e.delta(&last.id, v.ID)
		e.context(v.Context)
		e.u32(v.Weight, v.Depth)
		if v.Key != 0 {
			e.u(v.Key, uint64(v.Phase))
			e.text(name)
		}
	case activity.Communicate:
		e.collective(v.Collective, last)
	case activity.Push:
		e.text(name)
		e.u32(v.Depth)
		e.text(domain)
		e.u(uint64(v.Origin))
	case activity.Pop:
		e.u32(v.Depth)
		e.text(domain)
	case activity.RangeStart:
		e.delta(&last.id, v.ID)
		e.text(name)
		e.text(domain)
		e.u(uint64(v.Origin))
	case activity.RegionStart:
		e.delta(&last.id, v.ID)
		e.text(name)
		e.u(v.Parent)
	case activity.RangeEnd, activity.SetRegion:
		e.delta(&last.id, v.ID)
		if v.Name != "" {
			e.text(name)
		}
	case activity.Lend, activity.LendEnd, activity.Borrow:
		e.u(v.ID)
	case activity.Lost, activity.ThreadEnd:
	}
	e.end(kind)
}

// requestEnd writes the last fields of a span's end, and leaves out those that are 0.
func (e *Encoder) requestEnd(v *activity.Event, tenant text) {
	switch {
	case v.Request:
		e.u(1)
	case v.Key != 0:
		e.u(0)
	}
	if v.Key != 0 {
		e.u(v.Key)
		e.text(tenant)
	}
}

func (e *Encoder) context(c activity.TraceContext) {
	if !c.Valid() {
		e.u(0)
		return
	}
	e.u(contextSize)
	e.body = append(append(append(e.body, c.TraceID[:]...), c.SpanID[:]...), c.Flags)
}
