package measure

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

// The mode "sampled" counts every launch and times some. A stratum's time is its count times the weighted mean of those.

const (
	// calibrationError is how far the mean of one kernel's stamps may be from CUPTI's, in nanoseconds. docs/internals/modes.md has the measurements.
	calibrationError = 300
	// enoughStamps is how many timed launches make a selection's own mean better than its process's.
	enoughStamps = 8
)

// studentT has the two-sided 95% points of Student's t distribution, for 1 to 10 degrees of freedom.
var studentT = [...]float64{12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23}

// An Error says how far an estimated time may be from the truth. The zero Error is that of an exact time.
type Error struct {
	// chance is the square of the 95% bound that is owed to the choice of launches, and calibration the bound that is owed to the stamps.
	chance, calibration float64
}

// Add adds the Error of another time.
func (e *Error) Add(more Error) {
	e.chance += more.chance
	e.calibration += more.calibration
}

// Times is the Error of the time multiplied by a factor.
func (e Error) Times(factor float64) Error {
	return Error{chance: e.chance * factor * factor, calibration: e.calibration * factor}
}

// Minus is the Error of the difference between two runs' times. What the stamps add to both cancels out.
func (e Error) Minus(other Error) Error {
	return Error{chance: e.chance + other.chance, calibration: math.Abs(e.calibration - other.calibration)}
}

// Bound is in nanoseconds, either way.
func (e Error) Bound() int64 { return int64(math.Round(math.Sqrt(e.chance) + e.calibration)) }

// Launches are some of one stratum's: how many were counted, and those of them that were timed. The zero Launches has none.
type Launches struct {
	Count float64
	Timed activity.StampSums
}

// GatherStamps adds a record that a correlate.Observer's Stamps was given to the Launches of each stratum that it names.
// Its counts are taken so many times, which may be a fraction.
func GatherStamps(w *activity.Work, times float64, launchesOf func(activity.Stratum) *Launches) {
	for _, count := range w.Stamps.Counts {
		launchesOf(activity.StratumOf(w, count.Shape)).Count += times * float64(count.Launches)
	}
	if w.Kind == activity.KindKernel {
		launchesOf(activity.StratumOf(w, w.Shape)).Timed.Add(w)
	}
}

// Time estimates that of them all. It is unknown if none was timed.
// If few were, and not all, the process's other launches of the stratum serve instead.
func (l Launches) Time(p *correlate.Process, of activity.Stratum) (time float64, e Error, known bool) {
	timed, unsampled := l.Timed, max(0, 1-float64(l.Timed.Launches)/l.Count)
	if timed.Launches < enoughStamps && unsampled > 0 {
		if recent := p.RecentStamps(of); recent.Launches > timed.Launches {
			timed, unsampled = recent, 1
		}
	}
	if timed.Launches == 0 || l.Count == 0 {
		return 0, Error{}, false
	}
	mean := timed.Time / timed.Weight
	chance := l.Count * meanError(timed, mean)
	return l.Count * mean, Error{chance: chance * chance * unsampled, calibration: l.Count * calibrationError}, true
}

// meanError is the 95% bound of a weighted mean. One launch shows no spread, so its bound is its own length.
func meanError(timed activity.StampSums, mean float64) float64 {
	effective := timed.Weight * timed.Weight / timed.SquaredWeight // Kish's sample size
	freedom := int(math.Round(effective)) - 1
	if freedom < 1 {
		return mean
	}
	t := 1.96 + 2.6/float64(freedom)
	if freedom <= len(studentT) {
		t = studentT[freedom-1]
	}
	variance := max(0, timed.SquaredTime/timed.Weight-mean*mean)
	return t * math.Sqrt(variance/(effective-1))
}

// Counted gathers the records of the mode "sampled" for some of a process's work. The zero Counted has none.
type Counted struct {
	strata map[activity.Stratum]*Launches
	// partial counts the launches of graphs that may have run other kernels too.
	partial float64
	// Detailed means that it has work of a trace or step whose every launch was timed.
	Detailed bool
}

// StratumBytes is about what a Counted takes for each stratum.
const StratumBytes = 96

// Strata is how many it holds.
func (c *Counted) Strata() int { return len(c.strata) }

func (c *Counted) launchesOf(of activity.Stratum) *Launches {
	s := c.strata[of]
	if s == nil {
		if c.strata == nil {
			c.strata = map[activity.Stratum]*Launches{}
		}
		s = &Launches{}
		c.strata[of] = s
	}
	return s
}

// Add takes a record that a correlate.Observer's Stamps was given.
func (c *Counted) Add(w *activity.Work) { c.AddCounts(w, 1) }

// AddCounts takes a record's counts so many times, which may be a fraction.
func (c *Counted) AddCounts(w *activity.Work, times float64) {
	GatherStamps(w, times, c.launchesOf)
	c.Detailed = c.Detailed || w.Stamps.Detailed
	if w.Stamps.Partial {
		c.partial += times
	}
}

// MeanTime estimates that of one of its launches of a stratum.
func (c *Counted) MeanTime(p *correlate.Process, of activity.Stratum) (time float64, known bool) {
	launches := c.strata[of]
	if launches == nil {
		return 0, false
	}
	time, _, known = launches.Time(p, of)
	if !known {
		return 0, false
	}
	return time / launches.Count, true
}

// A StratumTotal is the count of a stratum's launches, and the estimate of their time.
type StratumTotal struct {
	activity.Stratum
	Total
	Error Error
}

// ByStratum returns the strata of which some time is known, the most time first.
func (c *Counted) ByStratum(p *correlate.Process) (all []StratumTotal) {
	for of, launches := range c.strata {
		if time, spread, known := launches.Time(p, of); known {
			all = append(all, StratumTotal{of, Amount{Count: launches.Count, Time: time}.Rounded(), spread})
		}
	}
	slices.SortFunc(all, func(a, b StratumTotal) int {
		return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Shape.Kernel.Symbol, b.Shape.Kernel.Symbol))
	})
	return all
}

// Estimate returns its kernels, or nil if it has no record. Kernels of which no time is known are counted, but not ranked.
func (c *Counted) Estimate(p *correlate.Process) *Estimate {
	if len(c.strata) == 0 && c.partial == 0 {
		return nil
	}
	e := &Estimate{Scale: 1, Counted: true, Unseen: int64(math.Ceil(c.partial))}
	kernels := ByName{}
	for of, launches := range c.strata {
		time, spread, known := launches.Time(p, of)
		total := Amount{Count: launches.Count, Time: time}.Rounded()
		e.Work[activity.KindKernel].Add(total)
		e.Error.Add(spread)
		if known {
			kernels.Add(of.Shape.Kernel.Short, total)
		} else {
			e.Untimed += total.Count
		}
	}
	e.Kernels = kernels.Ranked()
	return e
}
