package activitytest

import (
	"github.com/gpuspan/gpuspan/internal/activity"
)

// Units of time.
const (
	Us = int64(1000)
	Ms = 1000 * Us
	S  = 1000 * Ms
)

// Epoch is the wall clock at time 0 of a Script.
const Epoch = 1_800_000_000 * S

// UUID is that of a Script's device 0.
const UUID = "GPU-00000000-1111-2222-3333-444444444444"

// A Script tells a Sink what a made-up process on an H100 did.
type Script struct {
	activity.Sink
	correlation uint32
	functions   map[string]*activity.Function
	shapes      map[string]*activity.Shape
	hasTwins    bool
}

// Start opens the process's first segment, at time 0.
func Start(sink activity.Sink) *Script {
	sink.Segment(activity.Segment{PID: 42})
	sink.Clock(activity.Clock{Wall: Epoch})
	sink.Device(activity.Device{
		UUID: UUID, Name: "NVIDIA H100", Major: 9, Multiprocessors: 132,
		MaxThreads: 2048, MaxBlocks: 32, Registers: 65536, SharedMemory: 233472, ReservedSharedMemory: 1024,
		PeakDRAMBandwidth: PeakDRAMBandwidth, L2Size: 50 << 20,
	})
	return Continue(sink)
}

// Continue returns the Script for a sink whose segment is open already.
func Continue(sink activity.Sink) *Script {
	return &Script{Sink: sink, functions: map[string]*activity.Function{}, shapes: map[string]*activity.Shape{}}
}

// Span returns a sampled context whose ids start with the byte n.
func Span(n byte) activity.TraceContext {
	return activity.TraceContext{TraceID: [16]byte{n}, SpanID: [8]byte{n}, Flags: 1}
}

// Enter sets a thread's context.
func (s *Script) Enter(thread uint32, time int64, c activity.TraceContext) {
	s.Event(&activity.Event{Kind: activity.SetContext, Thread: thread, Time: time, Context: c})
}

// Leave clears a thread's context and ends the span.
func (s *Script) Leave(thread uint32, time int64, c activity.TraceContext) {
	s.Enter(thread, time, activity.TraceContext{})
	s.Event(&activity.Event{Kind: activity.SpanEnd, Thread: thread, Time: time, Context: c})
}

// Push opens an NVTX range at a depth, counted from 1.
func (s *Script) Push(thread uint32, time int64, depth uint32, name string) {
	s.Event(&activity.Event{Kind: activity.Push, Thread: thread, Time: time, Depth: depth, Name: name})
}

// Pop closes the NVTX range at a depth.
func (s *Script) Pop(thread uint32, time int64, depth uint32) {
	s.Event(&activity.Event{Kind: activity.Pop, Thread: thread, Time: time, Depth: depth})
}

// Do sends an event that has nothing but an id.
func (s *Script) Do(kind activity.EventKind, thread uint32, time int64, id uint64) {
	s.Event(&activity.Event{Kind: kind, Thread: thread, Time: time, ID: id})
}

// NewCall returns a call with the next correlation id, without sending it.
func (s *Script) NewCall(function string, thread uint32, start, end int64) *activity.Call {
	if s.functions[function] == nil {
		s.functions[function] = activity.NewFunction(function)
	}
	s.correlation++
	return &activity.Call{Start: start, End: end, Function: s.functions[function], Thread: thread, Correlation: s.correlation}
}

// NewKernel returns a kernel of a call, without sending it.
func (s *Script) NewKernel(name string, by *activity.Call, start, end int64) *activity.Work {
	if s.shapes[name] == nil {
		s.shapes[name] = &activity.Shape{
			Kernel: activity.NewKernel(name), Grid: [3]uint32{64, 2, 1}, Block: [3]uint32{256, 1, 1},
			Registers: 64, StaticSharedMemory: 16, DynamicSharedMemory: 1024,
		}
	}
	return &activity.Work{Start: start, End: end, Shape: s.shapes[name], Correlation: by.Correlation, Stream: 7}
}

// Launch sends a call of 2 µs, and a kernel that starts 5 µs after the call does.
func (s *Script) Launch(name string, thread uint32, time, duration int64) {
	call := s.NewCall("cudaLaunchKernel", thread, time, time+2*Us)
	s.Call(call)
	s.Work(s.NewKernel(name, call, time+5*Us, time+5*Us+duration))
}

// Graph sends a call of 2 µs, and a graph traced whole that starts 5 µs after the call does.
func (s *Script) Graph(id uint64, thread uint32, time, duration int64) {
	s.launch("cudaGraphLaunch", thread, time, duration, activity.Work{Kind: activity.KindGraph, Node: id})
}

// Interval is as Graph, for an interval that covers so many launches.
func (s *Script) Interval(thread uint32, time, duration int64, launches uint32) {
	s.launch("cudaLaunchKernel", thread, time, duration, activity.Work{Kind: activity.KindInterval, Launches: launches})
}

func (s *Script) launch(function string, thread uint32, time, duration int64, w activity.Work) {
	call := s.NewCall(function, thread, time, time+2*Us)
	s.Call(call)
	w.Start, w.End, w.Correlation, w.Stream = time+5*Us, time+5*Us+duration, call.Correlation, 7
	s.Work(&w)
}

// Rest sends a pause as a probe does: at its start, and again with its end.
func (s *Script) Rest(reason activity.PauseReason, start, end int64) {
	s.Pause(activity.Pause{Start: start, Reason: reason})
	s.Pause(activity.Pause{Start: start, End: end, Reason: reason})
}

// Settle sends a marker that promises everything up to a time.
func (s *Script) Settle(time int64) { s.Marker(activity.Marker{Time: time, Calls: time, Work: time}) }
