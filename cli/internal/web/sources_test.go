package web

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/ops"
	"github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

func TestShapesCountHoweverLateTheFirstOnesCome(t *testing.T) {
	var sources Sources
	p := activitytest.StartProgram(correlate.New(1, correlate.Live, sources.Observe))
	p.Repeat(mostWithoutSite+7, activitytest.Shape("loading"), 1000)
	p.Site = &activity.Site{Op: "aten::mm", Inputs: "float16[8,8] float16[8,8]"}
	p.InOp("aten::mm", func() { p.RunNamed("gemm", 900*ms) })
	p.End()

	var table ops.Table
	table.Add(sources.logs[0], nil)
	longest := table.Rows()[0]
	assert.Equal(t, "aten::mm", longest.Op)
	assert.EqualValues(t, 2*8*8*8, longest.FLOPs.Value)
	require.Len(t, sources.notes(), 1)
	assert.Contains(t, sources.notes()[0], "leaves out 7 GPU operations")
}
