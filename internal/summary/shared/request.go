package shared

import (
	"slices"
	"sync"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/summary"
)

const (
	// maxInbox and maxWait bound the requests that wait for a process whose records do not settle.
	maxInbox = 1 << 16
	maxWait  = int64(time.Minute)
	// A server can start one more step for a request that has ended, as when it has matched a stop string. That step is the request's too.
	lastStepLag = int64(100 * time.Millisecond)
)

// A request is a finished span, on its way round the workers.
type request struct {
	// TraceContext is zero for a request with a key that has no sampled span. It then gets no summary, and only its usage is counted.
	activity.TraceContext
	key       uint64
	tenant    string
	when      activity.Interval // in Unix nanoseconds
	from      *identity
	unmatched *unmatchedLog // of that process
	asked     []*worker
	batch     *batch // nil if an SDK reported it; otherwise its process is unknown

	mu      sync.Mutex
	awaited int
	matched bool // some worker was a GPU process at the time
	owned   bool // some worker launched work in its trace
	answers []answer
}

// An answer is one worker's: a refusal, or what it did.
type answer struct {
	refusal string
	worker  *identity
	uuids   []string
	summary summary.Summary
	Details
}

// reply notes a worker's answer, which may be none, and reports whether it was the last.
func (r *request) reply(a *answer, matched, owned bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if a != nil {
		r.answers = append(r.answers, *a)
	}
	r.matched = r.matched || matched
	r.owned = r.owned || owned
	r.awaited--
	return r.awaited == 0
}

// ask leaves requests for the worker's next advance, unless there will be none.
// It returns those that this completes.
func (w *worker) ask(requests []*request) (answered []*request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range requests {
		if len(w.inbox) < maxInbox || !w.hub.bounded() {
			w.inbox = append(w.inbox, r)
		} else if r.reply(&answer{refusal: reasonUnfinished}, true, false) {
			answered = append(answered, r)
		}
	}
	if w.retired {
		answered = append(answered, w.answerInbox()...)
		w.passOnUsage()
	}
	return answered
}

func (w *worker) answerInbox() (answered []*request) {
	w.inbox = slices.DeleteFunc(w.inbox, func(r *request) bool {
		when := r.when.Shift(-w.offset)
		overdue := w.hub.bounded() && max(w.lastTime-when.End, when.End-w.lastTime) > maxWait
		// A recording's result must not depend on whether the request or the worker's first GPU work is read first.
		early := r.servedUntil(when) >= w.covered.End || !w.self.hasGPU && !w.hub.bounded()
		if early && !w.retired && !overdue {
			return false
		}
		owned := w.attribution.owns(r.TraceID, when)
		share := w.claim(r, when)
		if r.reply(w.answer(r, when, &share, owned), owned || w.usedGPU(when), owned) {
			answered = append(answered, r)
		}
		return true
	})
	return answered
}

// servedUntil is the latest time at which a step can start for a request that took some time.
func (r *request) servedUntil(when activity.Interval) int64 {
	if r.key != 0 {
		return when.End + lastStepLag
	}
	return when.End
}

// claim takes a request's share, and counts it as the request's usage.
func (w *worker) claim(r *request, when activity.Interval) summary.Share {
	claimed := w.attribution.shares.claim(r, when)
	if usage := claimed.usage; usage.Prefill+usage.Decode > 0 {
		usage.Tenant = r.tenant
		w.usage = append(w.usage, usage)
	}
	return claimed.Share
}

// usedGPU reports whether the worker was a GPU process at some time. One whose mode paused throughout may have named no GPU yet.
func (w *worker) usedGPU(when activity.Interval) bool {
	if w.retired && when.Start > w.lastTime {
		return false
	}
	return w.self.hasGPU || w.pausedByItsMode(when) > 0
}

// pausedByItsMode is how much of some time the worker's mode chose not to trace.
func (w *worker) pausedByItsMode(when activity.Interval) int64 {
	coverage := measure.Cover(w.process, when)
	return coverage.Untraced - coverage.Yielded
}

// answer returns nil if the worker has nothing to do with the request.
func (w *worker) answer(r *request, when activity.Interval, share *summary.Share, owned bool) *answer {
	if !r.Valid() {
		return nil
	}
	a := &answer{worker: w.self, uuids: w.uuids}
	a.summary.Share = share.Total
	coverage := measure.Cover(w.process, when)
	switch {
	case !w.self.hasGPU, w.retired && when.Start > w.lastTime, owned && share.Count == 0:
		return nil
	case coverage.Untraced > 0 && coverage.Traced == 0 && coverage.Yielded == 0: // its mode chose not to look, so nothing is missing
		return nil
	case when.Start < w.covered.Start:
		a.refusal = reasonShort
	case when.End >= w.covered.End:
		a.refusal = reasonUnfinished
	case coverage.LostRecords(), coverage.Yielded > 0, slices.ContainsFunc(w.unreliable, when.Meets):
		a.refusal = reasonIncomplete
	default:
		shortfall := summary.Shortfall{Coverage: coverage, Backlog: !coverage.Light && w.mayHaveBacklog(when.Start)}
		from := summary.Sources{Process: w.process, History: &w.history, Counts: &w.counts, Graphs: w.graphs}
		a.summary = summary.Shared(from, when, share.Total, shortfall)
		w.explain(a, r, when, share)
		if r.batch == nil && r.from.id != w.self.id && r.TraceID != w.self.inherited.TraceID {
			w.servesOthers.Store(true)
		}
	}
	return a
}

// mayHaveBacklog reports whether there was a pause between the last work that was seen and a time.
func (w *worker) mayHaveBacklog(time int64) bool {
	if !measure.MayHaveBacklog(w.process, w.covered.Start, time) {
		return false // it has had no pause, which spares most requests the search
	}
	return measure.MayHaveBacklog(w.process, max(w.covered.Start, w.history.BusyUntil(time)), time)
}
