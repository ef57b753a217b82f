package ranks

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
)

const (
	// leastRounds is the fewest from which a habit can be told.
	leastRounds = 3
	// A rank's records cover a round if they lack no more than one part in this many at either end.
	roundSlack = 20
	// A straggler loses at least one part in leastLoss of the time. A pipeline's stages differ by design, so there it takes more.
	leastLoss, leastLossInPipeline = 200, 20
	// The others' waits for it add up to at least one part in this many of what it loses. Else it holds nobody up.
	leastCaused = 10
)

// A verdict is what a member's team finds of it.
type verdict struct {
	straggler bool
	// habit is a straggler's, and countsSteps means that its rounds were steps.
	habit       habit
	countsSteps bool
	// judged is the time from its first round to its last, on its own clock.
	judged activity.Interval
	cause  *cause

	// caused is the other ranks' waiting that comes down to it. passedOn is that for it which comes down to another.
	caused, passedOn int64
	// waitedFor is the root of most of its own waiting, or nil.
	waitedFor *member
}

// judge finds a team's stragglers. Its ranks keep one pace, so the one that they wait for is the one that
// spends the least time in collectives. A rank that is late because it waited spends as long in them as the rest.
func (t team) judge(selection *steps.Selection) {
	t.followWaits()
	rounds, areSteps := t.rounds()
	stragglers := t.thoseBehind(rounds, selection, (*member).exposedCommunication)
	// A rank may also be held up in collectives that could not be matched, or come late to those that compute hides.
	others := t.thoseBehind(rounds, selection, func(m *member) func(activity.Interval) int64 { return m.waits.time.BusyWithin })
	// That says nothing of a pipeline's stages, whose waits differ with the number of their messages.
	maps.DeleteFunc(others, func(m *member, _ habit) bool { return m.isStage() })
	var lost int64
	for m, h := range stragglers {
		m.straggler, m.habit, m.countsSteps = true, h, areSteps
		lost = max(lost, h.total())
	}
	for m, h := range others {
		if len(stragglers) == 0 {
			m.straggler, m.habit, m.countsSteps = true, h, areSteps
		}
	}
	t.explain(selection)
	for _, m := range t {
		_, isBehind := others[m]
		hasPassedOn := lost > 0 && 2*m.passedOn >= lost
		if !m.straggler && (isBehind || hasPassedOn) {
			m.cause = &cause{name: CauseCommunication, part: measure.PartCommunication}
		}
	}
}

func (t team) followWaits() {
	for _, m := range t {
		byRoot := map[*member]int64{}
		for _, c := range m.waits.list {
			root := m.rootOf(c)
			if root != m {
				root.caused += c.wait.length
				byRoot[root] += c.wait.length
			}
			if peer := c.wait.last.member; peer != root {
				peer.passedOn += c.wait.length
			}
			if byRoot[root] > byRoot[m.waitedFor] {
				m.waitedFor = root
			}
		}
	}
}

// rounds divides the common time by the steps of the member that has the most, or else by the ends of its collectives.
func (t team) rounds() (rounds []activity.Interval, areSteps bool) {
	m := slices.MaxFunc(t, func(a, b *member) int { return cmp.Compare(len(a.run.Steps), len(b.run.Steps)) })
	for _, step := range m.run.Steps {
		rounds = append(rounds, activity.Between(m.clock.common(step.Start), m.clock.common(step.End)))
	}
	if len(rounds) >= leastRounds {
		return rounds, true
	}
	rounds = nil
	m = slices.MaxFunc(t, func(a, b *member) int { return cmp.Compare(len(a.all), len(b.all)) })
	for i := range m.all {
		if c := &m.all[i]; c.compared {
			round := activity.Between(m.clock.common(c.Start), m.clock.common(c.End))
			if n := len(rounds); n > 0 {
				round.Start = rounds[n-1].End
			}
			rounds = append(rounds, round)
		}
	}
	return rounds, false
}

// exposedCommunication returns what gives that for any time. Where Gloo communicates on the host, its ranges count.
func (m *member) exposedCommunication() func(activity.Interval) int64 {
	busy := slices.Collect(m.work.computing.Runs())
	for i := range m.all {
		if m.all[i].selected {
			busy = append(busy, m.all[i].Interval)
		}
	}
	either := measure.UnionOf(busy)
	return func(when activity.Interval) int64 { return either.BusyWithin(when) - m.work.computing.BusyWithin(when) }
}

// thoseBehind returns the members that make a habit of spending less time on something than their peers, and that those wait for.
func (t team) thoseBehind(
	rounds []activity.Interval, selection *steps.Selection, timeOf func(*member) func(activity.Interval) int64,
) map[*member]habit {
	habits := t.habits(rounds, selection, timeOf)
	repeated := make([]int64, len(t))
	for i, m := range t {
		if lost := habits[i].repeated(); m.caused >= lost/leastCaused {
			repeated[i] = lost
		}
	}
	usual, behind := newMedians(repeated), map[*member]habit{}
	for i, m := range t {
		least := habits[i].repeatedSpan() / leastLoss
		if m.isStage() {
			least = habits[i].repeatedSpan() / leastLossInPipeline
		}
		if repeated[i] == 0 || repeated[i] < least {
			continue
		}
		if habits[i].straggles(usual.without(repeated[i])) || len(habits[i].delays) >= leastRounds && m.isAlwaysLast() {
			behind[m] = habits[i]
		}
	}
	return behind
}

// isAlwaysLast reports whether it came late to too many collectives, with all but no waiting of its own, for chance. That
// tells in a few steps, if each has many collectives.
func (m *member) isAlwaysLast() bool {
	const leastArrivals, waitRatio = 20, 20
	arrivals, late := 0, int64(0)
	for i := range m.all {
		if by := m.all[i].late; by > 0 {
			arrivals++
			late += by
		}
	}
	return arrivals >= leastArrivals && m.waits.time.Busy() <= late/waitRatio
}

// isStage reports whether it exchanges messages with single peers, as a stage of a pipeline does.
func (m *member) isStage() bool {
	return slices.ContainsFunc(m.all, func(c collective) bool { return c.compared && c.operation.PointToPoint() })
}

func (t team) habits(rounds []activity.Interval, selection *steps.Selection, timeOf func(*member) func(activity.Interval) int64) []habit {
	habits, spent := make([]habit, len(t)), make([]func(activity.Interval) int64, len(t))
	for i, m := range t {
		spent[i], m.judged = timeOf(m), activity.NoInterval
	}
	tolerance := t.tolerance()
	var present []int
	var times []int64
	for _, round := range rounds {
		present, times = present[:0], times[:0]
		for i, m := range t {
			if own := activity.Between(m.clock.own(round.Start), m.clock.own(round.End)); m.covers(own, selection) {
				present = append(present, i)
				times = append(times, spent[i](own))
				m.judged = m.judged.Join(own)
			}
		}
		if len(present) < 2 {
			continue
		}
		usual := newMedians(times)
		for n, i := range present {
			habits[i].add(usual.without(times[n])-times[n], tolerance, round.Length())
		}
	}
	return habits
}

// covers reports whether all of the member's work in some time is known and selected.
func (m *member) covers(when activity.Interval, selection *steps.Selection) bool {
	slack := when.Length() / roundSlack
	inner := activity.Between(when.Start+slack, when.End-slack)
	last := max(m.work.sweep.Until(), m.all[len(m.all)-1].End)
	known := activity.Between(m.Start, last).Intersect(windowOf(selection, m.Process))
	coverage := measure.Cover(m.Process, inner)
	return known.Intersect(inner) == inner && coverage.GapsAreIdle()
}

// tolerance is the least difference between two ranks that means anything. It is twice the most by which nearly all
// of the team's collectives are blurred, which is milliseconds for ranks that take turns on one GPU.
func (t team) tolerance() int64 {
	var blurs []int64
	for _, m := range t {
		for i := range m.all {
			if m.all[i].compared {
				blurs = append(blurs, m.all[i].blur)
			}
		}
	}
	if len(blurs) == 0 {
		return 0
	}
	return 2 * measure.Quantile(blurs, 0.9)
}
