package otlp

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// batchBytes keeps a batch well under gRPC's default limit of 4 MiB.
const batchBytes = 1 << 20

// A Batch gathers the spans of one resource, and emits them whenever it is full.
type Batch struct {
	Resource pcommon.Resource
	Emit     func(ptrace.Traces)

	traces ptrace.Traces
	spans  ptrace.SpanSlice
	bytes  int
}

// Add returns a new span of so many bytes at most, which may be changed until the next call.
func (b *Batch) Add(trace pcommon.TraceID, parent, id pcommon.SpanID, bytes int) ptrace.Span {
	if b.bytes+bytes > batchBytes {
		b.Flush()
	}
	if b.bytes == 0 {
		b.traces = ptrace.NewTraces()
		group := b.traces.ResourceSpans().AppendEmpty()
		b.Resource.CopyTo(group.Resource())
		scope := group.ScopeSpans().AppendEmpty()
		scope.Scope().SetName(Scope)
		b.spans = scope.Spans()
	}
	b.bytes += bytes
	span := b.spans.AppendEmpty()
	span.SetTraceID(trace)
	span.SetParentSpanID(parent)
	span.SetSpanID(id)
	span.SetKind(ptrace.SpanKindInternal)
	span.SetFlags(1) // sampled
	return span
}

// Flush emits what has been added.
func (b *Batch) Flush() {
	if b.bytes > 0 {
		b.bytes = 0
		b.Emit(b.traces)
	}
}
