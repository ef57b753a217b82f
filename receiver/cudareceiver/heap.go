package cudareceiver

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"

	"go.opentelemetry.io/collector/component"
)

// Probes' records fill the heap with buffers that last and are cheap to mark, so letting a large heap
// double between collections, as Go does, would cost much memory and save little time.
const (
	heapGrowth                       = 16 << 20
	leastGCPercent, defaultGCPercent = 15, 100
)

var followHeap sync.Once

// boundHeap leaves the runtime alone in a collector that is not this project's own, or whose user has tuned it.
func boundHeap(build component.BuildInfo) {
	if build.Command == "otelcol-gpu" && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		followHeap.Do(func() { setGCPercent(defaultGCPercent) })
	}
}

// setGCPercent runs again after each collection.
func setGCPercent(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := gcPercent(live[0].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent)
	}
	runtime.AddCleanup(new(*byte), setGCPercent, percent)
}

func gcPercent(live uint64) int {
	return int(min(max(100*heapGrowth/max(live, 1), leastGCPercent), defaultGCPercent))
}
