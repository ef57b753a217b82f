package findings_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

func TestACountedKernelHasASmallGridOnlyIfItIsKnownToRunAlone(t *testing.T) {
	var process *correlate.Process
	at.Start(correlate.New(1, correlate.Live, func(p *correlate.Process) correlate.Observer {
		process = p
		return correlate.Ignore{}
	})).Finish(at.S)
	shape := at.Shape("reduce_rows")
	shape.Grid = [3]uint32{2, 1, 1}
	found := func(graph uint64, streams int) (ids []string) {
		var counted findings.Counted
		for range streams {
			counted.Work(&correlate.Work{Work: activity.Work{End: 50 * at.Ms}}, &idle.Gap{})
		}
		counts := &activity.Stamps{Counts: []activity.KernelCount{{Shape: shape, Launches: 40}}}
		counted.Stamps(&correlate.Work{Work: activity.Work{Kind: activity.KindCounts, Node: graph, Stamps: counts}})
		counted.Stamps(&correlate.Work{Work: activity.Work{End: at.Ms, Shape: shape, Node: graph, Stamps: &activity.Stamps{Weight: 40}}})
		for _, f := range counted.Findings(process) {
			ids = append(ids, f.ID)
		}
		return ids
	}
	assert.Equal(t, []string{"small_grid"}, found(0, 1))
	assert.Empty(t, found(0, 2), "another stream ran beside it")
	assert.Empty(t, found(1, 1), "a graph can have branches")
}
