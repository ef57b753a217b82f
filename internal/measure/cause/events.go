package cause

import (
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
)

const (
	// These bound the lists of Events. A wait that has been forgotten stays in the unknown part.
	maxWaits, maxStalls, maxSamples = 1 << 13, 1 << 8, 1 << 10

	// No region marks the work of Triton's compiler or of nvcc. It shows as a long stretch on the host before a kernel's first
	// launch. Compilers launch through the driver, so a launch through the runtime must have waited for longer.
	minDriverCompile, minRuntimeCompile = int64(100 * time.Millisecond), int64(time.Second)
)

// Events are the rare things that happened to a process lately, each list in order of time.
type Events struct {
	// GraphPart is what the process's graphs count as where they were traced whole.
	GraphPart measure.Part

	// waits are the times in which queued work waited for something outside the process.
	waits []activity.Interval
	turns []turnRun
	// stalls are those for code.
	stalls []stall
	eager  []eagerRun
	// pauses are the long gaps in which a server had requests under way.
	pauses []pause
	// sampled has the samples in which other processes were found running.
	sampled []sample

	gpus *GPUs
	// uuids name the GPUs that the process has used, and offset leads from its clock to theirs.
	uuids   []string
	process activity.ProcessID
	offset  int64
}

// A stall is a part of a gap that went on some code.
type stall struct {
	activity.Interval
	kind stallKind
	// least is how much of it a request must have for it to count.
	least int64
	// kernel is the one that was then launched for the first time, if any.
	kernel string
}

type stallKind uint8

const (
	loaded stallKind = iota
	compiled
	probablyCompiled
)

type sample struct {
	activity.Interval
	uuid string
}

// push appends to a list, and forgets its older half when it is full.
func push[T any](list []T, limit int, item T) []T {
	if len(list) >= limit {
		list = slices.Delete(list, 0, limit/2)
	}
	return append(list, item)
}

// Bytes is about what its lists take.
func (e *Events) Bytes() int64 {
	const waitBytes, stallBytes, sampleBytes = 16, 48, 32
	return int64(cap(e.waits)*waitBytes + (cap(e.stalls)+cap(e.pauses))*stallBytes + (cap(e.sampled)+cap(e.turns))*sampleBytes)
}

// Snapshot returns a copy that the Tracker does not change, and that another goroutine may therefore read.
func (e *Events) Snapshot() *Events {
	copied := *e
	copied.waits = slices.Clone(e.waits)
	copied.turns = slices.Clone(e.turns)
	copied.stalls = slices.Clone(e.stalls)
	copied.pauses = slices.Clone(e.pauses)
	copied.eager = slices.Clone(e.eager)
	copied.sampled = slices.Clone(e.sampled)
	copied.uuids = slices.Clone(e.uuids)
	return &copied
}

func (e *Events) noteGap(w *correlate.Work, gap *idle.Gap) {
	if gap.Queued > 0 {
		e.noteWait(activity.Between(gap.End-gap.Queued, gap.End))
	}
	var kernel string
	if gap.FirstLaunch {
		kernel = activity.Cut(w.Shape.Kernel.Short, activity.MaxName)
	}
	marked := false
	for _, charge := range gap.Charges {
		if charge.Part != measure.PartLoad {
			continue
		}
		kind := loaded
		if activity.IsCompilation(charge.Holder.Name) {
			kind, marked = compiled, true
		}
		e.stalls = push(e.stalls, maxStalls, stall{Interval: charge.Interval, kind: kind, kernel: kernel})
	}
	if !gap.FirstLaunch || marked {
		return
	}
	least := minDriverCompile
	if strings.HasPrefix(w.Call.Function.Name, "cuda") {
		least = minRuntimeCompile
	}
	for _, charge := range gap.Charges {
		// A call or a collection of garbage that held the host is a cause of its own.
		isExplained := charge.Holder.Kind == idle.CallHolder || activity.IsGarbageCollection(charge.Holder.Name)
		if charge.Part == measure.PartHost && charge.Length() >= least && !isExplained {
			e.stalls = push(e.stalls, maxStalls, stall{charge.Interval, probablyCompiled, least, kernel})
		}
	}
}

func (e *Events) noteSample(s activity.Sample) {
	if s.Name == activity.SampleOtherProcesses && s.Value > 0 && s.Length > 0 {
		e.sampled = push(e.sampled, maxSamples, sample{activity.Between(s.Time-s.Length, s.Time), s.UUID})
	}
}

// Delays are what happened to a process during a request. Times are those inside the request.
type Delays struct {
	// Length is the request's.
	Length int64
	// Loading and Compiling are the stalls for code. CompilerSeen means that a compiler's own region marked some of the latter.
	Loading, Compiling Stalls
	CompilerSeen       bool
	// WithoutGraphs is the time in which the process had stopped launching graphs, and SinceGraph is from its last to the request's end.
	WithoutGraphs, SinceGraph int64
	// OthersRan is the time in which other processes are known to have used one of its GPUs. Its queued work waited for OthersHeld of that.
	OthersRan, OthersHeld int64
	// Turns are those with processes that are not known.
	Turns  Turns
	Pauses Pauses
	// Prefills are known only where steps name their requests' phases. Whoever knows those sets it.
	Prefills Prefills
}

// Prefills sum up other requests' long prefills, each for as long as its share of a step.
type Prefills struct {
	measure.Total
	// MostTokens is the most that one of them had in one step.
	MostTokens uint32
}

// Stalls sum up some idle time that went on code.
type Stalls struct {
	measure.Total
	// Kernel was launched for the first time after the Longest. It may be empty.
	Longest int64
	Kernel  string
}

func (s *Stalls) add(time int64, kernel string) {
	s.Add(measure.Once(time))
	if time > s.Longest {
		s.Longest, s.Kernel = time, kernel
	}
}

// During returns the Delays of a request that took some time.
func (e *Events) During(when activity.Interval) Delays {
	d := Delays{Length: when.Length(), Pauses: e.pausesDuring(when)}
	for i := range e.stalls {
		s := &e.stalls[i]
		switch time := s.Intersect(when).Length(); {
		case time == 0 || time < s.least:
		case s.kind == loaded:
			d.Loading.add(time, s.kernel)
		default:
			d.Compiling.add(time, s.kernel)
			d.CompilerSeen = d.CompilerSeen || s.kind == compiled
		}
	}
	for _, run := range e.eager {
		if time := run.Intersect(when).Length(); time > 0 && run.evident <= when.End {
			d.WithoutGraphs += time
			d.SinceGraph = when.End - run.Start
		}
	}
	knownTurns, suspected := e.turnsDuring(when)
	d.Turns = suspected
	if others := measure.UnionOf(append(e.othersKnown(when), knownTurns...)); !others.Empty() {
		d.OthersRan = others.BusyWithin(when)
		for _, wait := range meeting(e.waits, when) {
			d.OthersHeld += others.BusyWithin(wait.Intersect(when))
		}
	}
	return d
}

// Queued is how much of some time queued work waited for something outside the process.
func (e *Events) Queued(when activity.Interval) (time int64) {
	for _, wait := range meeting(e.waits, when) {
		time += wait.Intersect(when).Length()
	}
	return time
}

// othersKnown are the times in which other processes used the process's GPUs, by samples and by their own records. They are in no order.
func (e *Events) othersKnown(when activity.Interval) []activity.Interval {
	times := e.gpus.others(e.process, e.uuids, when.Shift(e.offset))
	for i := range times {
		times[i] = times[i].Shift(-e.offset)
	}
	for _, s := range e.sampled {
		if s.Meets(when) && slices.Contains(e.uuids, s.uuid) {
			times = append(times, s.Interval)
		}
	}
	return times
}

// meeting returns those of some intervals that overlap a time. They must be in order, and not overlap each other.
func meeting(all []activity.Interval, when activity.Interval) []activity.Interval {
	first := sort.Search(len(all), func(i int) bool { return all[i].End > when.Start })
	end := sort.Search(len(all), func(i int) bool { return all[i].Start >= when.End })
	return all[first:max(first, end)]
}
