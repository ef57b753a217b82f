package spans

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/split"
)

// splitBytes bounds what describeSplit adds to a span.
const splitBytes = 4 * 64

// A splitter splits one parent's time. Each moment goes to the part whose busy time holds it, even where the
// work that hides a collective belongs to the next part, and each gap to the part whose work ends it.
// So parts add up, and so do the numbers of each.
type splitter struct {
	time   split.Accumulator
	owners []tenure // in order of time
	// until is the latest end of the work so far, or never.
	until int64
}

// A tenure is the time from the one before it up to until.
type tenure struct {
	until   int64
	summary *summary
}

// add takes work in order of its start. A part that stands alone has no gap before its first work.
func (s *splitter) add(w *correlate.Work, to *summary, alone bool) {
	if len(s.owners) != 1 || s.owners[0].summary != to {
		s.settle(w.Start)
	}
	start := w.Start
	if s.until != never && s.until < w.Start {
		if alone && to.device.empty() {
			s.time.Take(w.Start)
		} else {
			start = s.until
		}
	}
	to.device = to.device.join(start, w.End)
	to.late = to.late || w.Late && w.Start < s.until
	s.time.Add(split.ClassOf(&w.Work), w.Start, w.End)
	if w.End <= s.until {
		return
	}
	s.until = w.End
	if n := len(s.owners); n > 0 && s.owners[n-1].summary == to {
		s.owners[n-1].until = w.End
	} else {
		s.owners = append(s.owners, tenure{w.End, to})
	}
}

// settle hands out the time before a moment.
func (s *splitter) settle(before int64) {
	for len(s.owners) > 0 {
		first := s.owners[0]
		first.summary.time.Add(s.time.Take(min(first.until, before)))
		if first.until > before {
			return
		}
		s.owners = s.owners[:copy(s.owners, s.owners[1:])]
	}
}

func (s *summary) describeSplit(to pcommon.Map) {
	if !s.late && s.time.Known() {
		to.PutInt("gpu.summary.compute_ns", s.time.Compute)
		to.PutInt("gpu.summary.hidden_communication_ns", s.time.Hidden)
		to.PutInt("gpu.summary.exposed_communication_ns", s.time.Exposed)
		to.PutInt("gpu.summary.exposed_copy_ns", s.time.Copies)
	}
}
