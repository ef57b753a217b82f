package regions

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// measureCounted gives the regions of a process in the mode "sampled" the count of their kernels, and an estimate of those kernels' time.
// As in the kernel table, a launch is taken to be like the others of its shape in the innermost regions of the same name.
func measureCounted(t *timeline.Timeline, p *timeline.Process, keep *kept, totals []Totals) {
	byRegion := map[string]*measure.Counted{}
	countedAround := func(w *correlate.Work) *measure.Counted {
		var name string
		if innermost := w.Op(); innermost != nil {
			name = innermost.Name
		}
		if byRegion[name] == nil {
			byRegion[name] = &measure.Counted{}
		}
		return byRegion[name]
	}
	for e, w := range p.Stamps() {
		if keep.launched(e) {
			countedAround(w).Add(&w.Work)
		}
	}
	for e, w := range p.Stamps() {
		if !keep.launched(e) {
			continue
		}
		var kernels, untimed int64
		var time float64
		counted := countedAround(w)
		for _, count := range w.Stamps.Counts {
			kernels += int64(count.Launches)
			mean, known := counted.MeanTime(p.Process, activity.StratumOf(&w.Work, count.Shape))
			time += mean * float64(count.Launches)
			if !known {
				untimed += int64(count.Launches)
			}
		}
		for _, id := range t.Scopes[e.Scope] {
			totals[id].Kernels += kernels
			totals[id].Untimed += untimed
			totals[id].EstimatedTime += time
		}
	}
}
