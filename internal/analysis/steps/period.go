package steps

import (
	"cmp"
	"slices"
)

// This file finds steps in launches that nothing marks. It looks for an anchor: something that is launched once in each
// step. A model's layers repeat too, so it prefers cycles in which the host waits for the GPU or copies to or from it.

// byPeriod ends a step with each launch of the best anchor.
func (l *Log) byPeriod(launches sequence) division {
	finder := loopFinder{sums: l.runningSums(launches)}
	symbols := make([]int32, len(launches))
	for alphabet := range alphabets {
		l.spell(launches, alphabet, symbols)
		finder.search(symbols, alphabet)
	}
	best := chooseLoop(slices.Clone(finder.loops))
	if best == nil {
		return division{}
	}

	d := division{source: FromPeriod, anchor: l.anchorLike(best, finder.loops, launches)}
	d.ends = make([]markedEnd, 0, len(best.anchors))
	for _, place := range best.anchors {
		d.ends = append(d.ends, endAt(launches[place].asked+1))
	}
	if first := int(best.first()) + 1 - best.period; first >= 0 { // the first anchor ends a whole cycle too
		d.begin = launches[first].asked
	} else {
		d.begin, d.ends = d.ends[0].time, d.ends[1:]
	}
	return d
}

// anchorLike returns an anchor of the best loop for a Counter to watch for, if that loop is still going at the end of the launches.
// It takes the one that is likeliest to outlast a change in the batch: the least particular, and a copy before a kernel.
func (l *Log) anchorLike(best *loop, all []*loop, launches sequence) *anchor {
	const asGood = 0.9
	alike := slices.DeleteFunc(all, func(other *loop) bool {
		isOver := len(launches)-int(other.last()) > maxStretch*other.period
		// Whether the host waits after a launch is not known when its work comes.
		return isOver || other.alphabet == byWait || !isNear(other.period, best.period) || float64(other.score) < asGood*float64(best.score)
	})
	if len(alike) == 0 {
		return nil
	}
	labelAt := func(place int32) *label { return &l.labels.all[launches[place].label] }
	rank := func(one *loop) int {
		if labelAt(one.last()).involvesHost() {
			return 2 * int(one.alphabet)
		}
		return 2*int(one.alphabet) + 1
	}
	chosen := slices.MinFunc(alike, func(a, b *loop) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.score, a.score)) })
	return &anchor{alphabet: chosen.alphabet, own: identityOf(&labelAt(chosen.last()).Work), before: identityOf(&labelAt(chosen.last() - 1).Work)}
}

// noSymbol is for a launch that cannot be an anchor.
const noSymbol = -1

// spell gives each launch its symbol in an alphabet.
func (l *Log) spell(launches sequence, in alphabet, symbols []int32) {
	pairs := map[[2]int32]int32{}
	for place := range launches {
		label := &l.labels.all[launches[place].label]
		switch {
		case in == byName:
			symbols[place] = label.byName
		case in == byShape:
			symbols[place] = label.byShape
		case in == byPair && place > 0:
			symbols[place] = number(pairs, [2]int32{l.labels.all[launches[place-1].label].byShape, label.byShape})
		case in == byWait && (place+1 == len(launches) || launches[place+1].afterWait):
			symbols[place] = 0
		default:
			symbols[place] = noSymbol
		}
	}
}

// A runningSum is that of the launches up to some place. The difference of two describes a cycle.
type runningSum struct {
	// kernels is the same for the same kernels, in any order.
	kernels              uint64
	launches, roundTrips int
	busy                 int64
}

func (l *Log) runningSums(launches sequence) []runningSum {
	sums := make([]runningSum, len(launches))
	var sum runningSum
	for i := range launches {
		label := &l.labels.all[launches[i].label]
		sum.launches++
		sum.kernels += label.namePrint
		sum.busy += launches[i].busy
		if launches[i].afterWait || label.involvesHost() {
			sum.roundTrips++
		}
		sums[i] = sum
	}
	return sums
}

// chooseLoop returns nil if there is none. Of anchors that are as good, it takes the one that comes last, which is at the end of a step.
func chooseLoop(loops []*loop) *loop {
	if len(loops) == 0 {
		return nil
	}
	// A loop that ends before another begins was loading or tuning for it.
	latestStart := slices.MaxFunc(loops, func(a, b *loop) int { return cmp.Compare(a.first(), b.first()) }).first()
	loops = slices.DeleteFunc(loops, func(l *loop) bool { return l.last() <= latestStart })

	// The innermost loop that involves the host is the step: the token, and not the request. Failing that it is the outermost.
	withHost := slices.ContainsFunc(loops, func(l *loop) bool { return l.involvesHost })
	loops = slices.DeleteFunc(loops, func(l *loop) bool { return l.involvesHost != withHost })
	loops = keepNearlyBest(loops, nearlyAsMuch, func(l *loop) int { return l.covered })
	if !withHost {
		loops = keepNearlyBest(loops, 1-tolerance, func(l *loop) int { return l.period })
	}
	return slices.MaxFunc(loops, func(a, b *loop) int { return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.last(), b.last())) })
}

// keepNearlyBest keeps the loops that have at least some share of the highest value.
func keepNearlyBest(loops []*loop, share float64, value func(*loop) int) []*loop {
	best := 0
	for _, l := range loops {
		best = max(best, value(l))
	}
	return slices.DeleteFunc(loops, func(l *loop) bool { return float64(value(l)) < share*float64(best) })
}
