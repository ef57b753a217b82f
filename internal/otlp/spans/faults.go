package spans

import (
	"math"
	"slices"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/otlp"
)

// faultResults are the errors that driver_types.h says a kernel met as it ran: an illegal address, a timeout, an assert,
// a bad stack, instruction, alignment, address space or program counter, any other exception, and leaked tensor memory.
var faultResults = []uint32{700, 702, 710, 714, 715, 716, 717, 718, 719, 721}

// reportsFault is true of a call that only passes on the error of earlier work, which may be another request's.
func reportsFault(c *activity.Call) bool {
	return c.Result != 0 && slices.Contains(faultResults, c.Result)
}

// suspectBytes bounds what a suspect adds to its summary and its call.
const suspectBytes = 400 + otlp.MaxName

// A fault is a kernel's error. CUDA does not say which kernel's, but that one never ends, and nor
// does any work behind it or beside it. So it is the first unfinished work of one of the streams.
type fault struct {
	errorName string
	// suspects is 0 until they have been named.
	suspects int
}

// A suspect is work that may have faulted.
type suspect struct {
	fault
	correlation uint32
	name        string
}

// blame names the suspects among all the unfinished work.
func (b *Builder) blame(now int64) {
	var first []*unfinished
	for i := range b.unfinished {
		u := &b.unfinished[i]
		// Correlation ids count up, and wrap.
		if !slices.ContainsFunc(b.unfinished, func(other unfinished) bool {
			return other.Device == u.Device && other.Stream == u.Stream && int32(other.Correlation-u.Correlation) < 0
		}) {
			first = append(first, u)
		}
	}
	b.fault.suspects = len(first)
	// Work that was never seen may have been ahead of them.
	since := now - correlate.Live.Wait
	lost := b.process.DropsAround(since, now)
	if lost[activity.DropUntimed] = 0; lost != (correlate.Drops{}) || b.process.Untraced(since, now) > 0 {
		b.fault.suspects++
	}
	for _, u := range first {
		p := b.partFor(u.scope, u.Launched)
		if p == nil {
			continue
		}
		p.suspects = append(p.suspects, suspect{b.fault, u.Correlation, u.name()})
		if u.call.Function != nil {
			if p.eligible++; p.main.wants(math.MaxInt64) {
				*p.main.add(math.MaxInt64) = item{kind: callItem, eligible: true, call: u.call}
			}
		}
	}
}

// describeFault marks the summary of a part that has suspects. It has failed for certain only if it has them all.
func (p *part) describeFault(summary ptrace.Span) {
	if len(p.suspects) == 0 {
		return
	}
	f := p.suspects[0].fault
	summary.Attributes().PutStr("gpu.summary.fault", f.errorName)
	summary.Attributes().PutInt("gpu.summary.fault_suspects", int64(f.suspects))
	if len(p.suspects) == f.suspects {
		fail(summary, f.errorName)
	}
}

// describeSuspect marks a call that launched a suspect. The work itself has no times, and so no span.
func (p *part) describeSuspect(span ptrace.Span, c *activity.Call) {
	for _, s := range p.suspects {
		if s.correlation != c.Correlation || c.Nested {
			continue
		}
		if span.Attributes().PutStr("gpu.fault.suspect", s.name); s.suspects == 1 {
			fail(span, s.errorName)
		}
	}
}

func fail(span ptrace.Span, errorName string) {
	span.Attributes().PutStr("error.type", errorName)
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Status().SetMessage(errorName)
}
