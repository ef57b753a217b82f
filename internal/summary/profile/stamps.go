package profile

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// countedBytes is roughly what it takes to remember a sample's launches of one stratum.
const countedBytes = 64

// counted has the launches of the mode "sampled" in one profile, whose time is estimated when that ends.
type counted struct {
	all measure.Counted
	// launches divides their counts among the samples.
	launches map[countedPlace]int64
}

type countedPlace struct {
	sample int
	activity.Stratum
}

func newCounted() counted {
	return counted{launches: map[countedPlace]int64{}}
}

// Stamps implements correlate.Observer.
func (g *Gatherer) Stamps(w *correlate.Work) {
	g.counted.all.Add(&w.Work)
	if w.Kind == activity.KindKernel {
		return
	}
	place := placeOf(w)
	place.Estimated = true
	for _, count := range w.Stamps.Counts {
		place.Kernel = count.Shape.Kernel
		i := g.sampleAt(&place, w)
		g.profile.Samples[i].Count += int64(count.Launches)
		key := countedPlace{i, activity.StratumOf(&w.Work, count.Shape)}
		if g.counted.launches[key] == 0 {
			g.bytes += countedBytes
		}
		g.counted.launches[key] += int64(count.Launches)
	}
	g.flushIfFull()
}

// estimate gives the counted launches their time, and starts afresh.
func (c *counted) estimate(samples []Sample, p *correlate.Process) {
	for key, launches := range c.launches {
		if mean, known := c.all.MeanTime(p, key.Stratum); known {
			samples[key.sample].Time += measure.Scaled(launches, mean)
		}
	}
	clear(c.launches)
	c.all = measure.Counted{}
}
