package measure

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// Never is before any time, and safe to subtract from one.
const Never = math.MinInt64 / 2

// A Sweep finds the busy time and the gaps of some work, in constant memory. It takes the work in order of
// its start. Of work that is out of order, it ignores what lies before the latest end. The zero Sweep has had none.
type Sweep struct {
	first, until, busy int64
	started            bool
}

// SweepFrom returns a Sweep that ignores what comes before a time, and has a gap from then to its first work.
func SweepFrom(time int64) Sweep { return Sweep{first: time, until: time, started: true} }

// Add returns how much the work adds to the busy time. That is always the last part of it.
func (s *Sweep) Add(start, end int64) (added int64) {
	if !s.started {
		s.first = start
		s.until = start
		s.started = true
	}
	if end <= s.until {
		return 0
	}
	added = end - max(start, s.until)
	s.busy += added
	s.until = end
	return added
}

// Skip adds work that has been swept already: it all began after the work so far, ran until some time, and was busy for so long.
func (s *Sweep) Skip(until, busy int64) {
	s.until = until
	s.busy += busy
}

// GapBefore is the gap from the work so far to more that starts at a time. It has no length if there is none.
func (s *Sweep) GapBefore(start int64) activity.Interval {
	if !s.started || start < s.until {
		return activity.Moment(start)
	}
	return activity.Between(s.until, start)
}

// Started reports whether it has had any work.
func (s *Sweep) Started() bool { return s.started }

// Until is the latest end so far, or Never.
func (s *Sweep) Until() int64 {
	if !s.started {
		return Never
	}
	return s.until
}

// Busy is the time in which any of the work ran.
func (s *Sweep) Busy() int64 { return s.busy }

// Extent is from the start of its first work to the latest end.
func (s *Sweep) Extent() activity.Interval {
	if !s.started {
		return activity.NoInterval
	}
	return activity.Between(s.first, s.until)
}

// A Union is a Sweep that remembers when it was busy, to answer for any time. The zero Union is empty.
type Union struct {
	sweep Sweep
	runs  []run
}

// UnionOf takes times in any order, and sorts them in place.
func UnionOf(times []activity.Interval) *Union {
	slices.SortFunc(times, func(a, b activity.Interval) int { return cmp.Compare(a.Start, b.Start) })
	var union Union
	for _, time := range times {
		union.Add(time.Start, time.End)
	}
	return &union
}

// A run is a time with no gap in it.
type run struct {
	activity.Interval
	// busyAtEnd is all the busy time up to its end.
	busyAtEnd int64
}

// Add takes work in order of its start.
func (u *Union) Add(start, end int64) {
	joins := u.sweep.Started() && start <= u.sweep.Until()
	u.sweep.Add(start, end)
	if !joins {
		u.runs = append(u.runs, run{Interval: activity.Moment(start)})
	}
	last := &u.runs[len(u.runs)-1]
	last.End, last.busyAtEnd = u.sweep.Until(), u.sweep.Busy()
}

// Grow makes room for so many more pieces of work.
func (u *Union) Grow(pieces int) { u.runs = slices.Grow(u.runs, pieces) }

// Empty reports whether it has had no work.
func (u *Union) Empty() bool { return len(u.runs) == 0 }

// Busy is the time in which any of the work ran.
func (u *Union) Busy() int64 { return u.sweep.Busy() }

// BusyWithin is the part of some time in which any of the work ran.
func (u *Union) BusyWithin(when activity.Interval) int64 {
	if when.Empty() {
		return 0
	}
	return u.busyBefore(when.End) - u.busyBefore(when.Start)
}

// LastRun returns the last time with no gap that had begun at a moment, if there is one.
func (u *Union) LastRun(moment int64) (last activity.Interval, found bool) {
	if i := u.lastBegunBy(moment); i >= 0 {
		return u.runs[i].Interval, true
	}
	return activity.NoInterval, false
}

// Runs yields the times with no gap in them, in order.
func (u *Union) Runs() iter.Seq[activity.Interval] {
	return func(yield func(activity.Interval) bool) {
		for _, r := range u.runs {
			if !yield(r.Interval) {
				return
			}
		}
	}
}

func (u *Union) lastBegunBy(moment int64) int {
	return sort.Search(len(u.runs), func(i int) bool { return u.runs[i].Start > moment }) - 1
}

func (u *Union) busyBefore(moment int64) int64 {
	i := u.lastBegunBy(moment)
	if i < 0 {
		return 0
	}
	return u.runs[i].busyAtEnd - max(0, u.runs[i].End-moment)
}
