package spans

import (
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gpuspan/gpuspan/internal/recent"
)

// Why spans were not made.
const (
	reasonCap   = "max_spans_per_parent"
	reasonRate  = "max_spans_per_second"
	reasonTrace = "max_bytes_per_trace"
)

const (
	// summaryCredit is how many seconds of the rate summaries may use in advance.
	summaryCredit = 10
	// detailShare is how much of a trace's bytes may go to spans other than summaries.
	detailShare = 0.8
	// doublings is how often a trace's parts double in length while its summaries use up the rest.
	doublings = 18
	// tracesPerGeneration bounds memory: a trace that is silent for this many others is forgotten.
	tracesPerGeneration = 1 << 15
)

type cost struct{ spans, bytes int }

func (c cost) plus(d cost) cost { return cost{c.spans + d.spans, c.bytes + d.bytes} }

// A Budget bounds the spans of all processes together. Summaries have first
// call on it. It is safe for concurrent use, and a nil Budget allows everything.
type Budget struct {
	rate       float64
	traceBytes int
	now        func() time.Time

	mu     sync.Mutex
	tokens float64
	filled time.Time
	used   recent.Map[pcommon.TraceID, int] // bytes
}

// NewBudget allows so many spans a second, and bytes in one trace.
func NewBudget(spansPerSecond, bytesPerTrace int, now func() time.Time) *Budget {
	return &Budget{
		rate: float64(spansPerSecond), traceBytes: bytesPerTrace, now: now,
		tokens: float64(spansPerSecond), filled: now(), used: recent.New[pcommon.TraceID, int](tracesPerGeneration),
	}
}

// takeSummary returns the limit that forbids a summary, or "".
func (b *Budget) takeSummary(trace pcommon.TraceID, c cost) string {
	_, reason := b.take(trace, []cost{c}, summaryCredit, 1)
	return reason
}

// TakeSummary is takeSummary for one span of so many bytes that another package makes.
func (b *Budget) TakeSummary(trace pcommon.TraceID, bytes int) string {
	return b.takeSummary(trace, cost{spans: 1, bytes: bytes})
}

// thrift is how many times the usual length a new part of a trace should be. Parts grow as
// the trace's bytes run out, so that a span which is open for months still has all its summaries.
func (b *Budget) thrift(trace pcommon.TraceID) int64 {
	if b == nil {
		return 1
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	spent := (float64(b.used.Get(trace))/float64(b.traceBytes) - detailShare) / (1 - detailShare)
	return 1 << int(max(0, spent)*doublings)
}

// takeDetails returns how many of the costs fit, and the limit that stops the next.
func (b *Budget) takeDetails(trace pcommon.TraceID, costs []cost) (int, string) {
	return b.take(trace, costs, 0, detailShare)
}

func (b *Budget) take(trace pcommon.TraceID, costs []cost, credit, share float64) (taken int, reason string) {
	if b == nil {
		return len(costs), ""
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	now := b.now()
	b.tokens, b.filled = min(b.rate, b.tokens+now.Sub(b.filled).Seconds()*b.rate), now

	used := b.used.Get(trace)
	for _, c := range costs {
		if b.tokens-float64(c.spans) < -credit*b.rate {
			reason = reasonRate
			break
		}
		if float64(used+c.bytes) > share*float64(b.traceBytes) {
			reason = reasonTrace
			break
		}
		b.tokens -= float64(c.spans)
		used += c.bytes
		taken++
	}
	b.used.Put(trace, used)
	return taken, reason
}
