package workload

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// maxUnestimated bounds the strata of one process whose launches wait for a time.
const maxUnestimated = 1 << 16

// Stamps implements correlate.Observer. Launches count at once, and their time follows when their stratum has one.
func (t *tally) Stamps(w *correlate.Work) {
	t.active = true
	for _, count := range w.Stamps.Counts {
		t.kernel(count.Shape.Kernel).counted.Count += int64(count.Launches)
		of := activity.StratumOf(&w.Work, count.Shape)
		if _, waits := t.unestimated[of]; waits || len(t.unestimated) < maxUnestimated {
			t.unestimated[of] += int64(count.Launches)
		}
	}
}

// estimateCounted gives the counted launches their time.
func (t *tally) estimateCounted() {
	for of, launches := range t.unestimated {
		waiting := measure.Launches{Count: float64(launches)}
		if time, _, known := waiting.Time(t.process, of); known {
			t.kernel(of.Shape.Kernel).counted.Time += measure.Amount{Time: time}.Rounded().Time
			delete(t.unestimated, of)
		}
	}
}
