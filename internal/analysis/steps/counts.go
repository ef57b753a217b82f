package steps

import (
	"cmp"
	"hash/maphash"
	"slices"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

// This file finds steps in the mode "sampled", which sees intervals and graphs in place of launches.
// The anchor is an interval or a graph that runs the same kernels once in each step.

// maxAnchorLength is under the age at which the probe ends an interval, since an end that the program did not cause is no step's.
const maxAnchorLength = int64(200 * time.Millisecond)

// A countedRun is an interval or a launch of a graph, with the kernels that it ran.
type countedRun struct {
	*correlate.Work
	// kernels is the same for the same kernels, in any order. A graph counts as one of the launches.
	kernels  uint64
	launches int
}

// byCounts ends a step with each run of the best anchor.
func (l *Log) byCounts(f *filter) division {
	runs := l.countedRuns(f)
	finder := loopFinder{sums: make([]runningSum, len(runs))}
	symbols, numbers := make([]int32, len(runs)), map[uint64]int32{}
	var sum runningSum
	for i, run := range runs {
		sum.kernels += run.kernels
		sum.launches += run.launches
		sum.busy += run.End - run.Start
		if i > 0 && run.followsWait(runs[i-1]) {
			sum.roundTrips++
		}
		finder.sums[i], symbols[i] = sum, number(numbers, run.kernels)
		if run.Node == 0 && run.End-run.Start >= maxAnchorLength {
			symbols[i] = noSymbol
		}
	}
	finder.search(symbols, byName)
	best := chooseLoop(finder.loops)
	if best == nil {
		return division{}
	}

	// The launches of a run go on after its first, so its step lasts until it has ended or the next run begins.
	endOf := func(place int32) int64 {
		end := runs[place].End
		if next := int(place) + 1; next < len(runs) {
			end = min(end, runs[next].Asked())
		}
		return max(end, runs[place].Asked()+1)
	}
	d := division{source: FromPeriod, begin: endOf(best.first())}
	for _, place := range best.anchors[1:] {
		d.ends = append(d.ends, endAt(endOf(place)))
	}
	return d
}

// followsWait infers a wait, which the mode does not record. Nothing else parts two intervals of one stream, thread and region so soon.
func (r countedRun) followsWait(before countedRun) bool {
	areIntervals := r.Node == 0 && before.Node == 0
	isSamePlace := r.Stream == before.Stream && r.Call.Thread == before.Call.Thread && r.Call.Stack == before.Call.Stack
	return areIntervals && isSamePlace && r.Asked() >= before.End && before.End-before.Start < maxAnchorLength
}

// countedRuns are in the order in which they were asked for. Like a sequence, they leave out what was launched during a compilation.
func (l *Log) countedRuns(f *filter) (runs []countedRun) {
	compiling := merged(l.marks.compiling)
	places := map[uint32]int{}
	for i := range l.timeless {
		w := &l.timeless[i]
		if w.Kind != activity.KindCounts || !f.keeps(activity.Between(w.Start, w.End)) || holds(compiling, w.Asked()) {
			continue
		}
		place, seen := places[w.Correlation] // one run can have several records
		if !seen {
			place = len(runs)
			places[w.Correlation] = place
			runs = append(runs, countedRun{Work: w})
		}
		run := &runs[place]
		for _, count := range w.Stamps.Counts {
			run.kernels += uint64(count.Launches) * maphash.String(l.labels.seed, count.Shape.Kernel.Symbol)
			run.launches += int(count.Launches)
		}
		if w.Node != 0 {
			run.launches = 1
		}
	}
	for i := range runs {
		if runs[i].Node != 0 { // a graph is not the interval that launches the same kernels one by one
			runs[i].kernels = maphash.Comparable(l.labels.seed, runs[i].kernels)
		}
	}
	slices.SortStableFunc(runs, func(a, b countedRun) int { return cmp.Compare(a.Asked(), b.Asked()) })
	return runs
}
