package regions

import (
	"math"
	"slices"
	"sync"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// hostTime sweeps the calls of one region.
type hostTime struct {
	cuda    [apis]measure.Sweep
	blocked measure.Sweep
}

// measureRegions returns the totals of each of a timeline's regions, and the busy time of each process.
// A region of which nothing is kept has no occurrences.
func measureRegions(t *timeline.Timeline, keep []*kept) ([]Totals, []measure.Union) {
	totals := make([]Totals, len(t.Regions))
	host, device := make([]hostTime, len(t.Regions)), make([]measure.Sweep, len(t.Regions))
	busy := make([]measure.Union, len(t.Processes))
	orphans := make([][]int64, len(t.Processes))
	var wg sync.WaitGroup
	wg.Go(func() {
		for _, p := range t.Processes {
			if p.Mode != activity.ModeLight { // which sees neither all work nor all calls
				busy[p.Index], orphans[p.Index] = measureWork(t, p, keep[p.Index], device, totals)
			} else if p.CountsKernels {
				measureCounted(t, p, keep[p.Index], totals)
			}
		}
	})
	wg.Go(func() { measureSplit(t, keep, totals) })
	hasCalls := make([]bool, len(t.Processes))
	for _, p := range t.Processes {
		hasCalls[p.Index] = p.Mode != activity.ModeLight && measureCalls(t, p, keep[p.Index], host)
	}
	wg.Wait()
	countUntracked(t, keep, totals)

	var parts []activity.Interval
	for i := range t.Regions {
		r, to := &t.Regions[i], &totals[i]
		p := r.Process
		parts = keep[p.Index].appendParts(parts[:0], activity.Between(r.Start, r.End))
		if len(parts) == 0 {
			*to = Totals{}
			continue
		}
		to.Occurrences = 1
		to.Blocked = host[i].blocked.Busy()
		to.Busy = device[i].Busy()
		for api := range host[i].cuda {
			to.CUDA[api] = host[i].cuda[api].Busy()
		}
		to.NoCalls, to.NoWork = !hasCalls[p.Index], busy[p.Index].Empty()
		to.Counted = p.CountsKernels
		to.NoKernels = to.NoWork && !to.Counted
		if r.Unfinished {
			to.Unfinished = 1
		}
		if parts[0].Length() < r.End-r.Start {
			to.Cut = 1
		}
		to.measureTime(p, parts, &busy[p.Index], orphans[p.Index])
	}
	return totals, busy
}

// measureTime fills in what follows from when one occurrence was open: its duration, its idle time and its coverage.
func (t *Totals) measureTime(p *timeline.Process, parts []activity.Interval, busy *measure.Union, orphans []int64) {
	var stalled int64
	for _, when := range parts {
		t.Duration += when.Length()
		t.Idle += when.Length() - busy.BusyWithin(when)
		coverage := measure.Cover(p.Process, when.Shift(-p.Offset))
		stalled += coverage.ProfilerTime
		if p.CountsKernels { // an interval with no times keeps its counts, which are all that a region takes of it
			coverage.Dropped[activity.DropUntimed] = 0
		}
		if !coverage.Complete() || coverage.ProfilerTime > 0 || startsWithin(orphans, when) {
			t.Incomplete = 1
		}
		t.NoIdle = t.NoIdle || !coverage.Complete() || !coverage.GapsAreIdle() || mayHaveBacklog(p, when.Start, busy)
	}
	if stalled > 0 {
		t.leaveOut(stalled)
	}
}

// startsWithin reports whether one of some sorted times is in an interval, its end left out.
func startsWithin(starts []int64, when activity.Interval) bool {
	next, _ := slices.BinarySearch(starts, when.Start)
	return next < len(starts) && starts[next] < when.End
}

// leaveOut takes the profiler's time out of one occurrence. Another thread's call may have lasted through it.
func (t *Totals) leaveOut(stalled int64) {
	t.Duration -= stalled
	t.Blocked = min(t.Blocked, t.Duration)
	for api := range t.CUDA {
		t.CUDA[api] = min(t.CUDA[api], t.Duration)
	}
}

// countUntracked counts the kernels that have no true times. A region that launched untimed work is incomplete, whenever that ran.
func countUntracked(t *timeline.Timeline, keep []*kept, totals []Totals) {
	for _, p := range t.Processes {
		for _, launch := range p.Profiled {
			if !keep[p.Index].holds(launch.Start) {
				continue
			}
			for _, id := range t.Scopes[launch.Scope] {
				totals[id].Kernels++
			}
		}
		for _, work := range p.Untimed {
			if !keep[p.Index].launched(&work.Event) {
				continue
			}
			for _, id := range t.Scopes[work.Scope] {
				totals[id].Incomplete = 1
				if t.Labels[work.Label].Work.Kind == activity.KindKernel {
					totals[id].Kernels++
				}
			}
		}
	}
}

// mayHaveBacklog reports whether work that was launched in a pause may still have been running, unseen, at a time.
func mayHaveBacklog(p *timeline.Process, time int64, busy *measure.Union) bool {
	lastBusy := p.Start
	if last, found := busy.LastRun(time); found {
		lastBusy = last.End - p.Offset
	}
	return measure.MayHaveBacklog(p.Process, lastBusy, time-p.Offset)
}

// measureCalls takes the calls of all threads in one order, since several can be in one region at once.
func measureCalls(t *timeline.Timeline, p *timeline.Process, keep *kept, host []hostTime) (found bool) {
	const blockedLabel = math.MaxUint32
	blocked := make([]timeline.Event, len(p.Blocked))
	for i, e := range p.Blocked {
		blocked[i], blocked[i].Label = e, blockedLabel
	}
	for e := range timeline.Merge(append(p.Rows(timeline.Calls), blocked)) {
		found = true
		var label *timeline.Label
		if e.Label != blockedLabel {
			label = &t.Labels[e.Label]
		}
		for _, id := range t.Scopes[e.Scope] {
			r, u := &t.Regions[id], &host[id]
			start, end := max(e.Start, r.Start), min(e.End, r.End)
			if start > end {
				continue
			}
			start, end = keep.squeeze(start), keep.squeeze(end)
			if label == nil || label.Outer == nil && label.Function.Waits() {
				u.blocked.Add(start, end)
			}
			if label == nil {
				continue
			}
			if label.Outer == nil {
				u.cuda[Both].Add(start, end)
			}
			u.cuda[apiOf(label)].Add(start, end)
		}
	}
	return found
}

func apiOf(call *timeline.Label) API {
	if call.Function.Driver || call.Outer != nil {
		return Driver
	}
	return Runtime
}

// measureWork also returns the starts of work whose call is missing, and which may therefore belong to any region.
func measureWork(
	t *timeline.Timeline, p *timeline.Process, keep *kept, device []measure.Sweep, totals []Totals,
) (busy measure.Union, orphans []int64) {
	rows, count := p.Rows(timeline.Stream), 0
	for _, events := range rows {
		count += len(events)
	}
	busy.Grow(count)
	caughtUp := false // a trace can open with work that was launched before it
	for e := range timeline.Merge(rows) {
		caughtUp = caughtUp || e.Link != 0
		if caughtUp && e.Link == 0 && e.Scope == 0 {
			orphans = append(orphans, e.Start)
		}
		busy.Add(e.Start, e.End)
		if !keep.launched(e) {
			continue
		}
		kernel := t.Labels[e.Label].Work.Kind == activity.KindKernel
		for _, id := range t.Scopes[e.Scope] {
			device[id].Add(e.Start, e.End)
			if kernel {
				totals[id].Kernels++
			}
		}
	}
	return busy, orphans
}
