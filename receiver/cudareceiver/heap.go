package cudareceiver

import (
	"os"
	"runtime/debug"

	"go.opentelemetry.io/collector/component"
)

// gcPercent replaces Go's 100. Probes' records fill the heap with buffers that last and are cheap
// to mark, so letting it double between collections would cost much memory and save little time.
const gcPercent = 15

// boundHeap leaves the runtime alone in a collector that is not this project's own, or whose user has tuned it.
func boundHeap(build component.BuildInfo) {
	if build.Command == "otelcol-gpu" && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(gcPercent)
	}
}
