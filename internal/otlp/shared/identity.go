package shared

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/estimate"
	"github.com/gpuspan/gpuspan/internal/otlp"
)

// An identity is what other goroutines may know of a process. It never changes.
type identity struct {
	id       activity.ProcessID
	pid      uint32
	rank     int // -1 if it has none
	resource pcommon.Resource
	// place is what the processes of one service must share, whatever they say of their names.
	place     place
	container string
	names     []string
	lineage   []string // itself, then its ancestors
	inherited activity.TraceContext
	started   int64 // Unix nanoseconds
	hasGPU    bool
	light     bool // its mode
}

type place struct {
	user                          int
	host, namespace, pod, slurmID string
}

func identify(p *correlate.Process, user int) *identity {
	id := &identity{id: p.ID, pid: p.PID, rank: -1, resource: otlp.Resource(p), hasGPU: len(p.Devices) > 0, light: estimate.Light(p)}
	fact := func(key string) string { return p.Property(activity.Fact, key) }
	id.place = place{user, fact(activity.FactHost), fact("namespace"), fact("pod"), fact("slurm_job")}
	id.container, id.lineage = fact(activity.FactContainer), strings.Fields(fact(activity.FactLineage))
	id.inherited, _ = activity.ParseTraceparent(p.Property(activity.Environment, "TRACEPARENT"))
	id.started = p.Start + p.WallOffset(p.Start)
	if rank, ok := p.Rank(); ok {
		id.rank = rank
	}
	service, _ := id.resource.Attributes().Get("service.name")
	for _, name := range []string{service.Str(), p.Property(activity.Environment, "OTEL_SERVICE_NAME")} {
		if name != "" && !strings.HasPrefix(name, "unknown_service") {
			id.names = append(id.names, name)
		}
	}
	return id
}

// descendsFrom is true of a process itself too.
func (id *identity) descendsFrom(from *identity) bool {
	return id.id == from.id || id.container == from.container && len(from.lineage) > 0 && slices.Contains(id.lineage, from.lineage[0])
}

func (id *identity) sharesNameWith(other *identity) bool {
	return slices.ContainsFunc(id.names, func(name string) bool { return slices.Contains(other.names, name) })
}

// startedFor reports whether a worker was started for a request, which then has work of its own.
func startedFor(r *request, workers []*worker) bool {
	return slices.ContainsFunc(workers, func(w *worker) bool {
		id := w.identity
		return id.inherited.TraceID == r.TraceID && (id.inherited.SpanID == r.SpanID || id.started >= r.start)
	})
}

// servers returns the workers that may have served a process's requests. Its
// descendants come first, because replicas on one host share a name.
func servers(from *identity, all []*worker) (found []*worker) {
	var named []*worker
	hasGPU := false
	for _, w := range all {
		switch id := w.identity; {
		case id.place != from.place:
		case id.descendsFrom(from):
			found, hasGPU = append(found, w), hasGPU || id.hasGPU
		case id.sharesNameWith(from):
			named = append(named, w)
		}
	}
	if hasGPU {
		return found
	}
	return append(found, named...)
}
