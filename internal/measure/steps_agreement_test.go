package measure_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/activity/source"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/summary/workload"
	"github.com/gpuspan/gpuspan/internal/testrig/checkout"
)

type stepConsumers struct {
	consumers
	reports report.Job
}

func mustAgreeOnSteps(t *testing.T, pattern string) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		var processes []*stepConsumers
		_, err := source.Read([]string{checkout.Unpacked(t, path)}, nil, func(p *correlate.Process) correlate.Observer {
			c := &stepConsumers{consumers: consumers{metrics: workload.NewStore(1<<20, time.Now)}}
			processes = append(processes, c)
			return correlate.Observers{c.metrics.Observe(p), c.job.Observe(p), c.reports.Observe(p)}
		})
		require.NoError(t, err)
		for _, c := range processes {
			for _, r := range c.reports.Reports(&report.Selection{}) {
				c.mustAgreeWith(t, r, filepath.Base(path))
			}
		}
	}
}

func (c *stepConsumers) mustAgreeWith(t *testing.T, r *report.Report, name string) {
	rank, metrics := c.job.Report().Ranks[0], c.scrape()
	assert.Len(t, r.Steps, rank.Steps, name)
	if r.Steady.Count > 0 {
		assert.EqualValues(t, r.Steady.Median, *rank.StepTime, name)
	}
	all := r.Sum(func(*steps.Step) bool { return true })
	switch r.Source {
	case steps.FromRegions:
		assert.InDelta(t, all.Count+r.LeftOut, metrics["gpu.step.count"], 0, name)
		leftOut := float64(int64(r.LeftOut) * r.Steady.P99) // the metrics have those steps too
		assert.InDelta(t, all.Total.Budget.Total(), 1e9*metrics["gpu.step.time"], 0.001*float64(all.Total.Budget.Total())+leftOut, name)
	default: // the metrics find these from only a part of the launches
		if name == "decode-continuous.gpuspan" {
			return // its loop gives way to another within seconds, so the metrics take it for start-up
		}
		if r.Process.CountsKernels {
			assert.Zero(t, metrics["gpu.step.count"], "in this mode they count only the steps that regions mark")
			return
		}
		assert.InDelta(t, all.Count, metrics["gpu.step.count"], 0.05*float64(all.Count)+1, name)
	}
}

func TestTheReportRanksAndMetricsHaveTheSameSteps(t *testing.T) {
	t.Run("our own", func(t *testing.T) {
		mustAgreeOnSteps(t, checkout.Path("testdata/*/*.gpuspan"))
		mustAgreeOnSteps(t, checkout.Path("testdata/*/*/*.gpuspan"))
	})
	t.Run("other people's", func(t *testing.T) {
		mustAgreeOnSteps(t, checkout.Public(t, "cases/recordings")+"/*.xz")
		mustAgreeOnSteps(t, checkout.Public(t, "cases/recordings")+"/*/*.xz")
	})
}
