package steps

import (
	"maps"
	"slices"
	"sort"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// A Source says what a process's steps were found by. Its values are public.
type Source string

// The sources, in the order in which they are tried.
const (
	FromRegions   Source = "region"    // regions named "step"
	FromProfiler  Source = "profiler"  // PyTorch's ProfilerStep#N
	FromOptimizer Source = "optimizer" // the ends of PyTorch's Optimizer.step
	FromModules   Source = "xla"       // the runs of one of XLA's modules
	FromPeriod    Source = "period"    // the launches themselves
)

const (
	// A module is the program's step if it has this share of the GPU's time outside compilation, and this share of the launches from its first run to its last.
	minModuleTime, minModuleLaunches = 0.3, 0.5
)

// marks are the ranges that may tell where steps end, each sort in order of their end.
type marks struct {
	steps   [activity.StepMarks]division
	batches batches
	// phases has that of each of a language model's steps, by the end of its region.
	phases     map[int64]string
	optimizers []activity.Interval
	modules    map[string][]activity.Interval
	compiling  []activity.Interval
	// count is that of them all.
	count int
}

func (m *marks) note(r *correlate.Range) {
	when := activity.Between(r.Start, r.End)
	switch {
	case r.Unfinished:
		return
	case r.Module:
		if m.modules == nil {
			m.modules = map[string][]activity.Interval{}
		}
		m.modules[r.Name] = append(m.modules[r.Name], when)
	case r.StepMark() != activity.NoStep:
		m.steps[r.StepMark()].add(r.Start, m.batches.endOf(r))
		m.notePhase(r)
	case activity.IsOptimizerStep(r.Name):
		m.optimizers = append(m.optimizers, when)
	case activity.IsCompilation(r.Name):
		m.compiling = append(m.compiling, when)
	default:
		return
	}
	m.count++
}

func (m *marks) notePhase(step *correlate.Range) {
	if step.Batch == nil {
		return
	}
	if phase := step.Batch.Phase(); phase != "" {
		if m.phases == nil {
			m.phases = map[int64]string{}
		}
		m.phases[step.End] = phase
	}
}

// A division is where some steps begin and end on the host. The zero division has none.
type division struct {
	source Source
	// name is that of the module.
	name  string
	begin int64
	ends  []markedEnd
	// anchor is set for a period that can be followed further.
	anchor *anchor
}

// add adds a step that a range marks.
func (d *division) add(start int64, end markedEnd) {
	if len(d.ends) == 0 {
		d.begin = start
	}
	d.ends = append(d.ends, end)
}

func (m *marks) byRegions(mark activity.StepMark, source Source) division {
	d := m.steps[mark]
	d.source = source
	return d
}

// byOptimizer ends a step with the last of the optimizers that step with nothing launched between them. What comes before the first is start-up.
func (m *marks) byOptimizer(launches sequence) division {
	var ends []markedEnd
	for _, when := range merged(m.optimizers) {
		if n := len(ends); n > 0 && len(launches) > 0 && len(launches.within(activity.Between(ends[n-1].time, when.Start))) == 0 {
			ends = ends[:n-1]
		}
		ends = append(ends, endAt(when.End))
	}
	if len(ends) == 0 {
		return division{}
	}
	return division{source: FromOptimizer, begin: ends[0].time, ends: ends[1:]}
}

// byModule takes the module with the most time on the GPU. The launches must leave out those of autotuners.
func (m *marks) byModule(launches sequence) division {
	var best division
	var bestTime int64
	for _, name := range slices.Sorted(maps.Keys(m.modules)) {
		runs := merged(m.modules[name]) // each GPU has a run of its own
		var time int64
		count := 0
		for _, run := range runs {
			inside := launches.within(run)
			time += inside.busy()
			count += len(inside)
		}
		all := launches.within(runs[0].Join(runs[len(runs)-1]))
		if len(runs) > 1 && time > bestTime && float64(count) >= minModuleLaunches*float64(len(all)) {
			best, bestTime = division{source: FromModules, name: name}, time
			for _, run := range runs {
				best.add(run.Start, endAt(run.End))
			}
		}
	}
	if bestTime == 0 || float64(bestTime) < minModuleTime*float64(launches.busy()) {
		return division{}
	}
	return best
}

// merged returns some intervals in order, with those that overlap joined.
func merged(all []activity.Interval) []activity.Interval {
	return slices.Collect(measure.UnionOf(slices.Clone(all)).Runs())
}

// holds reports whether a time is in one of some intervals, which are in order and apart.
func holds(all []activity.Interval, time int64) bool {
	i := sort.Search(len(all), func(i int) bool { return all[i].End >= time })
	return i < len(all) && all[i].Start <= time
}
