package kernelstats

import (
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// counted is what the mode "sampled" knows of a cell's launches. The cell's own times are those of the timed ones.
type counted struct {
	stratum activity.Stratum
	measure.Launches
}

// Stamps implements correlate.Observer.
func (o *observer) Stamps(w *correlate.Work) {
	for _, count := range w.Stamps.Counts {
		o.launches += int64(count.Launches)
	}
	if !o.filter.keepsWork(w, o.process) {
		return
	}
	if w.Stamps.Partial {
		o.partialGraphs++
	}
	measure.GatherStamps(&w.Work, 1, func(of activity.Stratum) *measure.Launches { return &o.countedCell(w, of).counted.Launches })
	if w.Kind == activity.KindKernel {
		o.countedCell(w, activity.StratumOf(&w.Work, w.Shape)).addDuration(w)
	}
}

func (o *observer) countedCell(w *correlate.Work, stratum activity.Stratum) *cell {
	key := launch{shape: *stratum.Shape, device: w.Device}
	if stratum.InGraph {
		key.graph = 1 // all graphs are one stratum
	}
	c := o.cellFor(key, w)
	if c.counted == nil {
		c.counted = &counted{stratum: stratum}
	}
	return c
}

// estimate makes a row of the timed launches one of all launches.
func (c *counted) estimate(row *Row, p *correlate.Process) {
	// A filter on time can keep a timed launch without the interval that counts it.
	launches := max(int64(c.Count), c.Timed.Launches)
	all := measure.Launches{Count: float64(launches), Timed: c.Timed}
	row.Occurrences, row.Untimed = launches, launches-c.Timed.Launches
	time, spread, known := all.Time(p, c.stratum)
	row.Estimate = Times{Occurrences: launches, Min: row.Min, Max: row.Max, Estimated: true, ExactCount: true}
	if !known {
		row.Estimate.Untimed = launches
		return
	}
	row.Estimate.Total, row.Estimate.Error = measure.Duration(math.Round(time)), spread
	if !row.HasTimes() { // the time is that of the process's other launches
		row.Estimate.Min, row.Estimate.Max = row.Estimate.Average(), row.Estimate.Average()
	}
}
