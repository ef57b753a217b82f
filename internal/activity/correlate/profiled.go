package correlate

import (
	"slices"
	"sort"
)

// A ProfileObserver is an Observer that is also told of the launches whose
// counters were read. Their times, and their calls', are the profiler's doing, so
// they never reach Observer.Work, Call or Nested: no observer can mix them with
// true times by oversight.
type ProfileObserver interface {
	// Profiled gives a kernel with its Counters and its call, in its place among the work.
	Profiled(*Work)
}

// A HeldCallObserver is an Observer that is also told of the calls that the
// profiler held up: a profiled kernel's launch, or a call that waited for one.
type HeldCallObserver interface {
	HeldCall(*Call)
}

func (j *Join) observeHeld(c *Call) {
	j.process.addStall(stall{c.Start, c.End})
	for _, o := range j.extras.heldCalls {
		o.HeldCall(c)
	}
}

func (j *Join) observeProfiled(w *Work) {
	j.process.Profiled++
	for _, o := range j.extras.profiles {
		o.Profiled(w)
	}
}

// maxStalls bounds a process's stalls. Past it the oldest two become one.
const maxStalls = 1 << 16

// A stall is a stretch of time in which some call was held up by the profiler.
type stall struct{ start, end int64 }

// ProfilerTime is how much of the time between start and end went on reading
// counters. Where it is not 0, the length of that time is not a true one.
func (p *Process) ProfilerTime(start, end int64) int64 {
	var total int64
	for _, r := range p.stalls[p.stallEndingAfter(start):] {
		if r.start >= end {
			break
		}
		total += min(end, r.end) - max(start, r.start)
	}
	return total
}

func (p *Process) stallEndingAfter(time int64) int {
	return sort.Search(len(p.stalls), func(i int) bool { return p.stalls[i].end > time })
}

// addStall keeps the stretches in order and apart.
func (p *Process) addStall(r stall) {
	if len(p.stalls) == maxStalls {
		p.stalls[1].start = p.stalls[0].start
		p.stalls = p.stalls[1:]
	}
	first := p.stallEndingAfter(r.start)
	last := first
	for ; last < len(p.stalls) && p.stalls[last].start < r.end; last++ {
		r = stall{min(r.start, p.stalls[last].start), max(r.end, p.stalls[last].end)}
	}
	p.stalls = slices.Replace(p.stalls, first, last, r)
}
