package findings

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
)

// Counted gathers some work of the mode "sampled", for the findings that need only kernels' names, shapes and times.
// The zero Counted is ready to use.
type Counted struct {
	kernels measure.Counted
	gpus    map[uint32]*measure.Sweep
	// active is as in Evidence. overlapped is the time in which an interval or a graph ran beside another.
	active, overlapped int64
}

// Work takes an interval or a graph, in order of their start, with the gap before it.
func (c *Counted) Work(w *correlate.Work, gap *idle.Gap) {
	if c.gpus == nil {
		c.gpus = map[uint32]*measure.Sweep{}
	}
	if c.gpus[w.Device] == nil {
		c.gpus[w.Device] = &measure.Sweep{}
	}
	added := c.gpus[w.Device].Add(w.Start, w.End)
	c.active += min(gap.Length(), maxPause) + added
	c.overlapped += w.End - w.Start - added
}

// Stamps takes the counts and the timed kernels.
func (c *Counted) Stamps(w *correlate.Work) { c.kernels.Add(&w.Work) }

// Findings judges the kernels by their estimated times.
func (c *Counted) Findings(p *correlate.Process) []Finding {
	tracker, e := NewTracker(p), &Evidence{active: c.active}
	for _, stratum := range c.kernels.ByStratum(p) {
		// One launch that waited out another process's turn on the GPU can make a tiny kernel look long.
		if float64(stratum.Error.Bound()) > maxEstimateError*float64(stratum.Time) {
			continue
		}
		kernel := correlate.Work{Work: activity.Work{Kind: activity.KindKernel, Shape: stratum.Shape, Device: stratum.Device}}
		to := tracker.cell(&kernel, e)
		if to == nil {
			continue
		}
		to.Add(stratum.Total)
		// A kernel is known to have run alone for all but the time of any overlap. A graph's branches can overlap unseen.
		if !stratum.InGraph {
			to.alone += max(0, stratum.Time-c.overlapped)
		}
	}
	found := tracker.ofKernels(e)
	for i := range found {
		found[i].Estimated = true
		found[i].Detail += " These times are estimated from a sample of the launches."
	}
	return Ranked(found)
}
