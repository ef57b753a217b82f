package findings_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

// countedFindings judges 50 ms of intervals on some streams, with a kernel of two blocks.
// Each of the durations is of a timed launch that stands for so many.
func countedFindings(graph uint64, streams int, weight uint32, durations ...int64) (ids []string) {
	var process *correlate.Process
	at.Start(correlate.New(1, correlate.Live, func(p *correlate.Process) correlate.Observer {
		process = p
		return correlate.Ignore{}
	})).Finish(at.S)
	shape := at.Shape("reduce_rows")
	shape.Grid = [3]uint32{2, 1, 1}
	var counted findings.Counted
	for range streams {
		counted.Work(&correlate.Work{Work: activity.Work{End: 50 * at.Ms}}, &idle.Gap{})
	}
	for _, duration := range durations {
		counts := &activity.Stamps{Counts: []activity.KernelCount{{Shape: shape, Launches: weight}}}
		counted.Stamps(&correlate.Work{Work: activity.Work{Kind: activity.KindCounts, Node: graph, Stamps: counts}})
		counted.Stamps(&correlate.Work{Work: activity.Work{End: duration, Shape: shape, Node: graph, Stamps: &activity.Stamps{Weight: weight}}})
	}
	for _, f := range counted.Findings(process) {
		ids = append(ids, f.ID)
	}
	return ids
}

func TestACountedKernelHasASmallGridOnlyIfItIsKnownToRunAlone(t *testing.T) {
	durations := slices.Repeat([]int64{at.Ms}, 20)
	assert.Equal(t, []string{"small_grid"}, countedFindings(0, 1, 2, durations...))
	assert.Empty(t, countedFindings(0, 2, 2, durations...), "another stream ran beside it")
	assert.Empty(t, countedFindings(1, 1, 2, durations...), "a graph can have branches")
}

func TestOneLongReadingDoesNotMakeATinyKernelLong(t *testing.T) {
	durations := append(slices.Repeat([]int64{2000}, 39), 10*at.Ms)
	assert.Empty(t, countedFindings(0, 1, 200, durations...))
}
