package correlate

import (
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
)

const (
	// slack covers a call that straddles a marker: its work can start before the
	// marker's time and yet not be promised by it.
	slack = int64(100 * time.Millisecond)
	// callGrace is how long after work has ended its call may still be running.
	callGrace = int64(time.Second)
	// retention is how long scopes, and launches of graphs by node, outlast the markers that settle
	// them, in case a source delivers later than it promised.
	retention = int64(250 * time.Millisecond)
	// stragglerWait is how long a launch with no work is remembered, or a nested call with no outer one.
	stragglerWait = int64(time.Hour)
	// maxHistoryFactor times Limits.Records bounds the weight of what threads have had open.
	maxHistoryFactor = 3
)

// advance passes on all that a marker has settled.
func (j *Join) advance(m activity.Marker) {
	oldest := m.Time - j.limits.Wait
	timedOut := min(m.Calls, m.Work) < oldest && j.process.Segment < oldest
	slack, callGrace, retention := slack, callGrace, retention
	if j.limits.Punctual {
		slack = 0
		callGrace = 0
		retention = 0
	}
	calls := max(m.Calls, oldest)
	work := min(calls, max(m.Work, oldest)) - slack
	excess := max(0, j.launches.len()-j.limits.Records)
	if end := j.launches.endOfOldest(excess); end > work {
		work, timedOut = end, true // their work must go before they do
	}
	if timedOut && !j.timedOut {
		j.process.Gaps[Timeout]++
	}
	j.timedOut = timedOut

	settled := j.drain(m.Time, calls-callGrace, work)
	j.scopes.forget(calls - retention)
	j.launches.forget(settled, settled-retention, m.Time-stragglerWait, excess)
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

// applyEvents takes all threads' events in one order, since inherited scopes and ranges cross threads.
func (j *Join) applyEvents(before int64) {
	order, done, longTexts := j.sorter.order(j.events.times), 0, j.eventWeight > j.events.len()
	for ; done < len(order); done++ {
		e, time := j.events.get(order[done])
		if time >= before {
			break
		}
		j.eventWeight -= weight(e)
		j.scopes.apply(e)
		if j.scopes.weight > maxHistoryFactor*j.limits.Records {
			j.process.Gaps[OverLimit]++
			j.scopes.forget(e.Time)
			j.scopes.weight = 0
		}
	}
	j.events.remove(order[:done])
	if longTexts {
		j.events.records.scrub()
	}
}

func (j *Join) resolveCalls(before int64) {
	kept := 0
	for i := range j.calls.len() {
		if c := j.calls.at(i); c.Start < before {
			j.resolve(c)
		} else {
			*j.calls.at(kept) = *c
			kept++
		}
	}
	j.calls.truncate(kept)
}

func (j *Join) resolve(c *activity.Call) {
	scope, known := j.scopes.of(c)
	if !known {
		j.process.Gaps[UnknownScope]++
	}
	countKernel(c, scope.Stack)
	call := &j.call
	if c.Correlation != 0 {
		call = j.launches.add(c, scope)
		j.windows.noteCall(c)
	} else {
		call.Call, call.Scope = *c, scope
	}
	if c.Profiled {
		j.process.stalls.add(activity.Between(c.Start, c.End))
		j.observer.HeldCall(call)
	} else {
		j.observer.Call(call)
	}
}

// resolveNested keeps the nested calls of a call that may still be running, which is reported only when it returns.
func (j *Join) resolveNested(orphanBefore int64) {
	kept := j.nested[:0]
	var latest map[uint32]uint32 // each thread's correlation id
	mayStillRun := func(rest []activity.Call) bool {
		if rest[0].End < orphanBefore-stragglerWait || len(kept) >= j.limits.Records/2 {
			return false
		}
		if latest == nil {
			latest = map[uint32]uint32{}
			for i := range rest {
				latest[rest[i].Thread] = rest[i].Correlation
			}
		}
		return latest[rest[0].Thread] == rest[0].Correlation
	}
	for i := range j.nested {
		c := &j.nested[i]
		if outer := j.launches.find(c.Correlation); outer != nil {
			if !outer.Profiled {
				j.observer.Nested(c, &outer.Call)
			}
		} else if c.End >= orphanBefore || mayStillRun(j.nested[i:]) {
			kept = append(kept, *c)
		} else {
			j.process.Gaps[UnknownCall]++
		}
	}
	j.nested = kept
}

func (j *Join) releaseWork(orphanBefore, before int64) (settled int64) {
	order, before := j.findImpossibleTimes(before)
	done := 0
	for excess := len(order) - j.limits.Records; done < len(order); done++ {
		h, start := j.held.get(order[done])
		l := j.launches.of(h)
		if awaitsCall := l == nil && h.correlation != 0 && h.end >= orphanBefore; start >= before || awaitsCall {
			if done >= excess {
				break
			}
			if done == excess-1 {
				j.process.Gaps[Timeout]++
			}
		}
		j.release(h, start, l)
	}
	j.held.remove(order[:done])

	settled = before
	var found uint32
	for i, start := range j.held.times {
		h := j.held.records.at(i)
		if found != 0 && h.correlation == found { // a graph's nodes share their call
			continue
		}
		if l := j.launches.of(h); l != nil {
			settled, found = min(settled, l.Start), h.correlation
		} else {
			settled = min(settled, start)
		}
	}
	return settled
}

// release passes on work with its launch, which may be nil.
func (j *Join) release(h *heldWork, start int64, l *launch) {
	w := &j.work
	h.unpack(&w.Work, start)
	if w.Stamps != nil {
		j.releaseStamps(w, h.facts.origin, l)
		return
	}
	node := isNode(&w.Work)
	w.Unsampled = false
	w.Untimed = h.untimed()
	w.LaterDuration = 0
	if l != nil {
		w.Call = l.Call
		l.answered, l.byNode = true, node
	} else {
		w.Call = Call{}
	}
	w.Late = w.Start < j.released && !w.Untimed
	if w.Late {
		j.process.Gaps[LateWork]++
	}
	j.released, j.latest = max(j.released, w.Start), max(j.latest, w.End)
	switch {
	case h.facts != nil && h.facts.stated:
		w.Captured, w.Site = h.facts.origin, h.facts.site
	case node:
		w.Captured, w.Site = j.graphs.captured(w.Node)
	default:
		w.Captured, w.Site = nil, nil
	}
	if w.Site == nil {
		w.Site = w.Call.Site
	}
	if len(j.windows) > 0 {
		w.Unsampled = j.process.pausedAt(activity.PauseSampled, w.Asked()) || !w.Launched() && j.windows.predates(&w.Work)
	}
	if !w.Launched() && !w.Unsampled && !h.claimed() {
		if scope, claimed := j.scopes.claims[w.Correlation]; claimed {
			w.Captured = scope.Stack
		} else {
			j.process.Gaps[UnknownCall]++
		}
	}
	j.collectives.mark(w)
	switch {
	case w.Counters != nil:
		j.process.ProfiledLaunches++
		j.process.untimed.add(activity.Between(w.Asked(), max(w.Asked(), w.End)))
		j.observer.Profiled(w)
	case w.Untimed:
		w.LaterDuration = h.facts.laterDuration
		j.observer.Untimed(w)
	case w.Kind == activity.KindInterval:
		j.observer.Interval(w)
	default:
		j.observer.Work(w)
	}
}
