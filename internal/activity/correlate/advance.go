package correlate

import (
	"cmp"
	"slices"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
)

const (
	// slack covers a call that straddles a marker: its work can start before the
	// marker's time and yet not be promised by it.
	slack = int64(100 * time.Millisecond)
	// callGrace is how long after work has ended its call may still be running.
	callGrace = int64(time.Second)
	// retention is how long calls and scopes outlast the markers that settle
	// them, in case a source delivers later than it promised.
	retention = int64(time.Second)
	// stragglerWait is how long a launch with no work is remembered.
	stragglerWait = int64(time.Hour)
)

// advance passes on all that a marker has settled.
func (j *Join) advance(m activity.Marker) {
	oldest := m.Time - j.limits.Wait
	timedOut := min(m.Calls, m.Work) < oldest && j.process.Segment < oldest
	if timedOut && !j.timedOut {
		j.process.Gaps[Timeout]++
	}
	j.timedOut = timedOut
	slack, callGrace, retention := slack, callGrace, retention
	if j.limits.Punctual {
		slack, callGrace, retention = 0, 0, 0
	}
	calls := max(m.Calls, oldest)
	work := min(calls, max(m.Work, oldest)) - slack

	settled := j.drain(m.Time, calls-callGrace, work)
	j.scopes.forget(calls - retention)
	j.launches.forget(work-retention, m.Time-stragglerWait, j.limits.Records)
	j.observer.Advance(Progress{Time: j.latest, Settled: settled})
}

// drain passes on events and calls that began before now, and work that started
// before workBefore. Records that ended before orphanBefore wait no longer for
// their call. It returns the time up to which calls and their work are all observed.
func (j *Join) drain(now, orphanBefore, workBefore int64) (settled int64) {
	j.applyEvents(now)
	j.resolveCalls(now)
	j.resolveNested(orphanBefore)
	j.graphs.bind(&j.launches, orphanBefore)
	return j.releaseWork(orphanBefore, workBefore)
}

func (j *Join) applyEvents(before int64) {
	// Loans and ranges cross threads, so all threads' events go in one order.
	// Sorting keys is far cheaper than sorting events.
	order := j.work.order[:0]
	for i := range j.events {
		if e := &j.events[i]; e.Time < before {
			order = append(order, key{e.Time, i})
		}
	}
	sortKeys(order)
	for _, k := range order {
		j.scopes.apply(&j.events[k.index])
	}
	j.work.order = order
	j.events = slices.DeleteFunc(j.events, func(e activity.Event) bool { return e.Time < before })
}

func (j *Join) resolveCalls(before int64) {
	kept := j.calls[:0]
	for i := range j.calls {
		c := &j.calls[i]
		if c.Start >= before {
			kept = append(kept, *c)
			continue
		}
		scope, known := j.scopes.of(c)
		if !known {
			j.process.Gaps[UnknownScope]++
		}
		j.call = Call{Call: *c, Scope: scope}
		if c.Correlation != 0 {
			j.launches.add(&j.call)
			j.windows.noteCall(c)
		}
		if c.Profiled {
			j.observeHeld(&j.call)
		} else {
			j.observer.Call(&j.call)
		}
	}
	j.calls = kept
}

func (j *Join) resolveNested(orphanBefore int64) {
	kept := j.nested[:0]
	for i := range j.nested {
		c := &j.nested[i]
		if outer := j.launches.find(c.Correlation); outer != nil {
			if !outer.Profiled {
				j.observer.Nested(c, &outer.Call)
			}
		} else if c.End >= orphanBefore {
			kept = append(kept, *c)
		} else {
			j.process.Gaps[UnknownCall]++
		}
	}
	j.nested = kept
}

func (j *Join) releaseWork(orphanBefore, before int64) (settled int64) {
	q := &j.work
	q.order = q.order[:0]
	for i := range q.held {
		w := &q.held[i]
		if !w.Launched() && w.Correlation != 0 {
			// Ids wrap, so a call that began long after the work is another one.
			if l := j.launches.find(w.Correlation); l != nil && l.Start-w.End < callGrace {
				w.Call, l.answered = l.Call, true
			}
		}
		q.order = append(q.order, key{w.Start, i})
	}
	sortKeys(q.order)

	excess, count := len(q.order)-j.limits.Records, 0
	for ; count < len(q.order); count++ {
		w := &q.held[q.order[count].index]
		awaitsCall := !w.Launched() && w.Correlation != 0 && w.End >= orphanBefore
		if w.Start >= before || awaitsCall {
			if count >= excess {
				break
			}
			if count == excess-1 {
				j.process.Gaps[Timeout]++
			}
		}
		j.release(w)
	}
	q.keep(q.order[count:])

	settled = before
	for i := range q.held {
		settled = min(settled, q.held[i].Asked())
	}
	return settled
}

func (j *Join) release(w *Work) {
	if w.Late = w.Start < j.released; w.Late {
		j.process.Gaps[LateWork]++
	}
	j.released = max(j.released, w.Start)
	if w.origin != nil {
		w.Captured = w.origin.stack
	} else if w.Node != 0 && w.Kind != activity.KindGraph {
		w.Captured = j.graphs.captured(w.Node)
	}
	if len(j.windows) > 0 {
		w.Unsampled = j.process.pausedAt(activity.PauseSampled, w.Asked()) || !w.Launched() && j.windows.predates(&w.Work)
	}
	if !w.Launched() && !w.Unsampled {
		if scope, claimed := j.scopes.claims[w.Correlation]; claimed {
			w.Captured = scope.Stack
		} else {
			j.process.Gaps[UnknownCall]++
		}
	}
	switch {
	case w.Counters != nil:
		j.observeProfiled(w)
	case w.Kind == activity.KindInterval:
		for _, o := range j.intervals {
			o.Interval(w)
		}
	default:
		j.observer.Work(w)
	}
}

// workQueue holds work until it can be passed on in order.
type workQueue struct {
	held, spare []Work
	order       []key
}

func (q *workQueue) len() int              { return len(q.held) }
func (q *workQueue) push(w *activity.Work) { q.held = append(q.held, Work{Work: *w}) }

// keep reduces the queue to some of its work, in the order given.
func (q *workQueue) keep(keys []key) {
	kept := q.spare[:0]
	for _, k := range keys {
		kept = append(kept, q.held[k.index])
	}
	clear(q.held)
	q.held, q.spare = kept, q.held
}

// A key orders records by time, then by arrival.
type key struct {
	time  int64
	index int
}

func sortKeys(keys []key) {
	slices.SortFunc(keys, func(a, b key) int {
		if a.time != b.time {
			return cmp.Compare(a.time, b.time)
		}
		return a.index - b.index
	})
}
