package steps

import (
	"slices"

	"github.com/gpuspan/gpuspan/internal/measure"
)

const (
	// tolerance is by how much a cycle's count of launches may differ from the usual one, and the cycle still be regular.
	tolerance = 0.25
	// minRegular is the share of a loop's cycles that must be regular, and minCoverage the share of all launches that must be in those.
	minRegular, minCoverage = 0.6, 0.2
	// minBusy is the share of the kernels' time that it must have. An autotuner before it can have nearly all.
	minBusy = 0.02
	// minRoundTrips is the share of its regular cycles that must involve the host, for the loop to count as one that does.
	minRoundTrips = 0.8
	// A loop needs so many regular cycles if it involves the host, and many more if it does not.
	minCycles, minCyclesWithoutHost = 2, 7
	// manyCycles are too many to be regular by chance.
	manyCycles = 30
	// maxStretch is how many times as long, or as short, the cycles at a loop's ends may be.
	maxStretch = 3
	// nearlyAsMuch is how much of the best coverage a loop must have to be considered.
	nearlyAsMuch = 0.7
)

// A loop is the cycles between the launches of one anchor.
type loop struct {
	// anchors are places in the sequence, from the start of its first cycle to the end of its last.
	anchors  []int32
	alphabet alphabet
	// period is the usual count of launches in a cycle, and covered the count in all regular ones.
	period, covered int
	// score counts its cycles, less those that are too short to be whole steps.
	score        int
	involvesHost bool
}

func (l *loop) first() int32 { return l.anchors[0] }
func (l *loop) last() int32  { return l.anchors[len(l.anchors)-1] }

// A loopFinder gathers the loops in a sequence.
type loopFinder struct {
	sums    []runningSum
	loops   []*loop
	lengths []int64
}

// search tries each symbol as an anchor.
func (f *loopFinder) search(symbols []int32, in alphabet) {
	if len(symbols) == 0 {
		return
	}
	counts := make([]int, slices.Max(symbols)+1)
	for _, symbol := range symbols {
		if symbol != noSymbol {
			counts[symbol]++
		}
	}
	space, places := make([]int32, len(symbols)), make([][]int32, len(counts))
	for symbol, count := range counts {
		places[symbol], space = space[:0:count], space[count:]
	}
	for place, symbol := range symbols {
		if symbol != noSymbol {
			places[symbol] = append(places[symbol], int32(place))
		}
	}
	for _, anchors := range places {
		if len(anchors) > minCycles {
			f.try(anchors, in)
		}
	}
}

// A cycleCount counts the regular cycles between some anchors.
type cycleCount struct {
	// first and last are the places among the cycles of the first and the last.
	first, last int
	// regular counts them all. The others count those that involve the host, that are of just
	// the usual length, and that launch the same kernels as the one before.
	regular, withHost, sameLength, sameKernels int
	launches                                   int
}

func (f *loopFinder) countCycles(anchors []int32, period int) (c cycleCount) {
	var previous uint64
	for cycle := range len(anchors) - 1 {
		length := f.lengthOf(anchors, cycle)
		if !isNear(length, period) {
			continue
		}
		from, to := &f.sums[anchors[cycle]], &f.sums[anchors[cycle+1]]
		kernels := to.kernels - from.kernels
		if c.regular == 0 {
			c.first = cycle
		} else if kernels == previous {
			c.sameKernels++
		}
		c.last, previous = cycle, kernels
		c.regular++
		c.launches += length
		if length == period {
			c.sameLength++
		}
		if to.roundTrips > from.roundTrips {
			c.withHost++
		}
	}
	return c
}

func isNear(length, period int) bool {
	return float64(max(length-period, period-length)) <= tolerance*float64(period)
}

// lengthOf counts the launches of a cycle.
func (f *loopFinder) lengthOf(anchors []int32, cycle int) int {
	return f.sums[anchors[cycle+1]].launches - f.sums[anchors[cycle]].launches
}

// try keeps the loop between some anchors, if there is one.
func (f *loopFinder) try(anchors []int32, in alphabet) {
	period := f.usualLength(anchors)
	c := f.countCycles(anchors, period)
	l := loop{alphabet: in, period: period, covered: c.launches, involvesHost: float64(c.withHost) >= minRoundTrips*float64(c.regular)}

	all := &f.sums[len(f.sums)-1]
	isLongEnough := c.regular >= minCyclesWithoutHost || l.involvesHost && c.regular >= minCycles
	isRegular := float64(c.regular) >= minRegular*float64(len(anchors)-1)
	// A few cycles that are only about as long as each other come about by chance.
	isNoChance := 2*c.sameKernels >= c.regular || c.sameLength >= minCyclesWithoutHost || c.regular >= manyCycles
	if !isLongEnough || !isRegular || !isNoChance || float64(l.covered) < minCoverage*float64(all.launches) {
		return
	}
	f.stretch(&l, anchors, c.first, c.last)
	if busy := f.sums[l.last()].busy - f.sums[l.first()].busy; float64(busy) >= minBusy*float64(all.busy) {
		f.loops = append(f.loops, &l)
	}
}

// stretch gives a loop the cycles from its first regular one to its last, and those around them that are not too unlike.
func (f *loopFinder) stretch(l *loop, anchors []int32, first, last int) {
	belongs := func(cycle int) bool {
		length := f.lengthOf(anchors, cycle)
		return length <= maxStretch*l.period && l.period <= maxStretch*length
	}
	for first > 0 && belongs(first-1) {
		first--
	}
	for last+2 < len(anchors) && belongs(last+1) {
		last++
	}
	l.anchors = anchors[first : last+2]
	for cycle := first; cycle <= last; cycle++ {
		if float64(f.lengthOf(anchors, cycle)) < (1-tolerance)*float64(l.period) {
			l.score--
		} else {
			l.score++
		}
	}
}

// usualLength is the median of the cycles' lengths, or of a sample of many.
func (f *loopFinder) usualLength(anchors []int32) int {
	const sample = 1001
	cycles := len(anchors) - 1
	f.lengths = f.lengths[:0]
	for i := range min(cycles, sample) {
		// Runs of neighbours are taken, so that the sample cannot fall in step with a pattern.
		const run = 13
		cycle := i
		if cycles > sample {
			cycle = i/run*(cycles-run)/(sample/run) + i%run
		}
		f.lengths = append(f.lengths, int64(f.lengthOf(anchors, cycle)))
	}
	return int(measure.Quantile(f.lengths, 0.5))
}
