package report

import (
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/ops"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// Arithmetic is that of the mean steady step, or else of all the active time. Its JSON names are public.
type Arithmetic struct {
	FLOPs int64 `json:"flops"`
	// TeraFLOPs are in a second of the step, idle time included.
	TeraFLOPs float64 `json:"tflops"`
	// PeakPercent is that as a share of the GPU's peak, which is nil if unknown. With several types, each op is held against its own.
	PeakPercent *float64 `json:"peak_percent"`
	// KnownPercent is the share of the kernels' time that is in the ops whose FLOPs these are.
	KnownPercent float64 `json:"known_percent"`
}

// arithmeticOf returns nil if no op's FLOPs are known, or if only a sample of the work was traced.
func (r *Report) arithmeticOf(log *ops.Log) *Arithmetic {
	var table ops.Table
	var inStep func(*steps.Step) bool
	if r.Steady.Count > 0 {
		inStep = (*steps.Step).Steady
	}
	table.Add(log, r.Keeps(inStep))
	known := ops.ThroughputOf(table.Rows())
	time := float64(r.Usage.Budget.Total())
	if known.FLOPs == 0 || time == 0 || r.Process.Mode == activity.ModeSampled || r.Process.SamplesGraphs {
		return nil
	}
	var all kernelTime
	r.ShowWork(r.Steady.Count > 0, func(*correlate.Process, []activity.Interval) correlate.Observer { return &all })
	count := float64(max(r.Steady.Count, 1))
	a := &Arithmetic{
		FLOPs: int64(known.FLOPs / count), TeraFLOPs: rounded(known.FLOPs / count / time / 1e3),
		KnownPercent: rounded(min(100, 100*float64(known.GPU)/float64(max(all.time, 1)))),
	}
	if known.PeakTime.Known {
		a.PeakPercent = new(rounded(100 * known.PeakTime.Value / count / time / float64(max(len(all.devices), 1))))
	}
	return a
}

func rounded(value float64) float64 { return math.Round(value*1e4) / 1e4 }

// kernelTime sums up that of kernels, and of the graphs that hide theirs.
type kernelTime struct {
	correlate.Ignore
	time    measure.Duration
	devices map[uint32]bool
}

func (k *kernelTime) Work(w *correlate.Work) {
	if w.Kind != activity.KindKernel && w.Kind != activity.KindGraph {
		return
	}
	if k.devices == nil {
		k.devices = map[uint32]bool{}
	}
	k.devices[w.Device] = true
	k.time += measure.Duration(w.End - w.Start)
}
