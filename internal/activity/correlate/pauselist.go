package correlate

import (
	"cmp"
	"iter"
	"math"
	"sort"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// Pauses gives the pauses that overlap the time from start to end, in order of time for each reason.
// One that lasts has no End. Old ones that have been merged come as one.
func (p *Process) Pauses(start, end int64) iter.Seq[activity.Pause] {
	return func(yield func(activity.Pause) bool) {
		for reason, all := range p.pauses {
			for i := sort.Search(len(all), func(i int) bool { return all[i].end > start }); i < len(all) && all[i].start < end; i++ {
				if !yield(activity.Pause{Start: all[i].start, End: all[i].end, Reason: activity.PauseReason(reason)}) {
					return
				}
			}
		}
		if last := p.Pause; last != (activity.Pause{}) && last.Start < end && cmp.Or(last.End, math.MaxInt64) > start {
			yield(last)
		}
	}
}
