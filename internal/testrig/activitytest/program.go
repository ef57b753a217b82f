package activitytest

import "github.com/gpuspan/gpuspan/internal/activity"

// LaunchTime is how long a Program's launches take on the host.
const LaunchTime = 4 * Us

// A Program is a Script with one stream, that keeps the time. Work starts as soon as both its call and the work before it have ended.
type Program struct {
	*Script
	// Host and GPU are how far each has come.
	Host, GPU int64
	// Caller is the thread that makes its calls and ranges.
	Caller uint32
	// Site is that of its calls. It may be nil.
	Site *activity.Site

	depth uint32
}

// StartProgram opens the process's first segment. The host begins at 1 ms, on thread 1.
func StartProgram(sink activity.Sink) *Program {
	return &Program{Script: Start(sink), Host: Ms, Caller: 1}
}

// Shape has a large grid and full occupancy. Without opcodes, its machine code is unknown.
func Shape(name string, opcodes ...uint16) *activity.Shape {
	s := &activity.Shape{Kernel: activity.NewKernel(name), Grid: [3]uint32{4096, 1, 1}, Block: [3]uint32{256, 1, 1}, Registers: 32}
	if len(opcodes) > 0 {
		s.Kernel.Code = &activity.Code{Architecture: 90, Opcodes: opcodes}
	}
	return s
}

// CallFor makes a call that takes some time.
func (p *Program) CallFor(function string, duration int64) *activity.Call {
	c := p.NewCall(function, p.Caller, p.Host, p.Host+duration)
	p.Host, c.Site = c.End, p.Site
	p.Call(c)
	return c
}

// Queue runs the work of a call.
func (p *Program) Queue(w activity.Work, by *activity.Call, duration int64) {
	w.Start = max(p.GPU, by.End)
	w.End, w.Correlation = w.Start+duration, by.Correlation
	p.GPU = w.End
	p.Work(&w)
}

// Run launches a kernel.
func (p *Program) Run(s *activity.Shape, duration int64) {
	p.Queue(activity.Work{Shape: s}, p.CallFor("cudaLaunchKernel", LaunchTime), duration)
}

// RunNamed launches the kernel of some name.
func (p *Program) RunNamed(name string, duration int64) {
	if p.shapes[name] == nil {
		p.shapes[name] = Shape(name)
	}
	p.Run(p.shapes[name], duration)
}

// Repeat launches a kernel so many times.
func (p *Program) Repeat(times int, s *activity.Shape, duration int64) {
	for range times {
		p.Run(s, duration)
	}
}

// Synchronize waits for the stream.
func (p *Program) Synchronize() { p.CallFor("cudaStreamSynchronize", max(p.GPU-p.Host, Us)) }

// Copy waits for the stream, and returns as the copy ends.
func (p *Program) Copy(w activity.Work, duration int64) {
	w.Kind, w.Start = activity.KindMemcpy, max(p.GPU, p.Host)
	w.End = w.Start + duration
	w.Correlation, p.GPU = p.CallFor("cudaMemcpyAsync", w.End-p.Host).Correlation, w.End
	p.Work(&w)
}

// InOp runs some of the program inside an op.
func (p *Program) InOp(name string, body func()) { p.inRange(name, activity.OriginOp, body) }

// InRegion runs some of the program inside an NVTX range.
func (p *Program) InRegion(name string, body func()) { p.inRange(name, activity.OriginNVTX, body) }

func (p *Program) inRange(name string, origin activity.Origin, body func()) {
	p.depth++
	p.Event(&activity.Event{Kind: activity.Push, Thread: p.Caller, Time: p.Host, Depth: p.depth, Name: name, Origin: origin})
	body()
	p.Pop(p.Caller, p.Host, p.depth)
	p.depth--
}

// Spend returns a part of a program that only keeps the host for some time.
func (p *Program) Spend(time int64) func() { return func() { p.Host += time } }

// End ends the process in good order, once all its work has.
func (p *Program) End() { p.Finish(max(p.Host, p.GPU) + Us) }
