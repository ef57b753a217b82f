package shared

import (
	"maps"
	"math"
	"math/bits"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

const (
	// maxEntries bounds each of a ledger's tables.
	maxEntries = 1 << 15
	sweepEvery = int64(10 * time.Second)
)

// A ledger knows whom a worker's work was for.
type ledger struct {
	// owners has when work was asked for in each trace.
	owners map[[16]byte]*stretch
	steps  map[*correlate.Range]*step
	shares map[spanKey]share
	latest int64
	swept  int64

	// Consecutive work nearly always has one scope.
	scope correlate.Scope
	owner *stretch
	step  *step
}

type spanKey struct {
	trace [16]byte
	span  [8]byte
}

// A step is the work so far of a region that serves a batch.
type step struct{ busy, until int64 }

// A share is a request's part of the steps that served it.
type share struct{ time, steps, last int64 }

func newLedger() ledger {
	return ledger{owners: map[[16]byte]*stretch{}, steps: map[*correlate.Range]*step{}, shares: map[spanKey]share{}}
}

// add takes work in order of its start.
func (l *ledger) add(w *correlate.Work) {
	asked := w.Asked()
	if w.Call.Scope != l.scope {
		l.enter(w.Call.Scope, asked)
	}
	l.latest = max(l.latest, w.End, asked)
	if o := l.owner; o != nil {
		o.start, o.end = min(o.start, asked), max(o.end, asked)
	}
	if s := l.step; s != nil {
		s.busy += max(0, w.End-max(w.Start, s.until))
		s.until = max(s.until, w.End)
	}
}

func (l *ledger) enter(scope correlate.Scope, asked int64) {
	if c := scope.Context; c == nil || c.Inherited || !c.Sampled() {
		l.owner = nil
	} else if c != l.scope.Context {
		if l.owner = l.owners[c.TraceID]; l.owner == nil {
			l.owner = &stretch{asked, asked}
			l.owners[c.TraceID] = l.owner
		}
	}
	l.scope, l.step = scope, nil
	for s := scope.Stack; s != nil; s = s.Outer {
		if s.Range.Batch != nil {
			if l.step = l.steps[s.Range]; l.step == nil {
				l.step = &step{until: never}
				l.steps[s.Range] = l.step
			}
			return
		}
	}
}

// settle shares out the steps that ended before a time, and returns the earliest start of those that are left.
func (l *ledger) settle(settled int64, hole func(start, end int64)) (earliest int64) {
	l.scope, l.owner, l.step = correlate.Scope{}, nil, nil
	earliest = math.MaxInt64
	for region, s := range l.steps {
		if region.Open || region.End >= settled {
			earliest = min(earliest, region.Start)
			continue
		}
		delete(l.steps, region)
		if region.Batch.Whole() {
			l.divide(s, region.Batch.Links)
		} else {
			hole(region.Start, max(region.End, s.until))
		}
	}
	return earliest
}

// divide rounds the running sum, so that the parts add up to the whole and each is within 1 ns.
func (l *ledger) divide(s *step, links []correlate.Link) {
	var all, sum, given uint64
	for _, link := range links {
		all += uint64(link.Weight)
	}
	even := all == 0
	if even {
		all = uint64(len(links))
	}
	for _, link := range links {
		if sum += uint64(link.Weight); even {
			sum++
		}
		high, low := bits.Mul64(uint64(s.busy), sum)
		upTo, _ := bits.Div64(high, low, all)
		if link.Valid() && link.Sampled() {
			key := spanKey{link.TraceID, link.SpanID}
			had := l.shares[key]
			l.shares[key] = share{had.time + int64(upTo-given), had.steps + 1, max(had.last, s.until)}
		}
		given = upTo
	}
}

func (l *ledger) owns(trace [16]byte, when stretch) bool {
	asked := l.owners[trace]
	return asked != nil && asked.meets(when)
}

func (l *ledger) claim(c activity.TraceContext) share {
	key := spanKey{c.TraceID, c.SpanID}
	found := l.shares[key]
	delete(l.shares, key)
	return found
}

// forget drops what is older than a time, and more if it must. It returns the
// time from which it is whole, and how many shares no request has claimed.
func (l *ledger) forget(before int64) (whole, unclaimed int64) {
	crowded := func() bool { return max(len(l.owners), len(l.shares)) > maxEntries }
	had := len(l.shares)
	for l.latest-l.swept > sweepEvery || crowded() {
		if crowded() {
			before += max(1, (l.latest-before)/2)
		}
		l.swept = l.latest
		maps.DeleteFunc(l.owners, func(_ [16]byte, asked *stretch) bool { return asked.end < before })
		maps.DeleteFunc(l.shares, func(_ spanKey, s share) bool { return s.last < before })
	}
	return before, int64(had - len(l.shares))
}
