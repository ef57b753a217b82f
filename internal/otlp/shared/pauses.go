package shared

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/estimate"
)

// pauses are those that a worker's mode chose to make, in order. The worker
// keeps its own, because it answers for a while after its process has gone on or ended.
type pauses []activity.Pause

func endOf(p activity.Pause) int64 { return cmp.Or(p.End, math.MaxInt64) }

// after is the index of the first that ends after a time.
func (all pauses) after(time int64) int {
	return sort.Search(len(all), func(i int) bool { return endOf(all[i]) > time })
}

// update takes the process's pauses from a time on, and any that it had as lasting.
func (all *pauses) update(p *correlate.Process, from int64) {
	kept := all.after(from)
	if kept < len(*all) {
		from = min(from, (*all)[kept].Start)
	}
	*all = (*all)[:kept]
	for pause := range p.Pauses(from, math.MaxInt64) {
		if pause.Reason != activity.PauseProfiler && endOf(pause) > from {
			*all = append(*all, pause)
		}
	}
	slices.SortFunc((*all)[kept:], func(a, b activity.Pause) int { return cmp.Compare(a.Start, b.Start) })
}

func (all *pauses) forget(before int64) { *all = (*all)[all.after(before):] }

// endBefore returns the end of the latest that is over at a time.
func (all pauses) endBefore(time int64) (end int64, found bool) {
	if i := all.after(time); i > 0 {
		return all[i-1].End, true
	}
	return 0, false
}

func (all pauses) cover(when stretch) estimate.Coverage {
	var c estimate.Coverage
	for _, pause := range all[all.after(when.start):] {
		if pause.Start >= when.end {
			break
		}
		inside := min(endOf(pause), when.end) - max(pause.Start, when.start)
		if c.Untraced += inside; pause.Reason == activity.PauseSampled {
			c.Unsampled += inside
		}
	}
	c.Traced = when.end - when.start - c.Untraced
	return c
}
