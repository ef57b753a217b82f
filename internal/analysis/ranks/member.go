package ranks

import (
	"cmp"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// A member is what stands for a rank in one Report: a process, or one of its GPUs.
type member struct {
	*process
	// rank may be activity.NoRank until it is chosen, and jobSize is 0 if unknown.
	rank, jobSize int
	// isPart means that its process has other members.
	isPart bool
	run    *steps.Run
	work   selectedWork

	// all is its collectives in order of their end. sequences has the indices of those that are unidentified.
	all          []collective
	sequences    []sequence
	unidentified int

	clock clock
	waits waits
	verdict
}

// selectedWork is the correlate.Observer that sums up what a Selection keeps of a member.
type selectedWork struct {
	correlate.Ignore
	process *correlate.Process
	// regions has the times in which the selected regions were open. It is nil if there is no such choice.
	regions []activity.Interval

	time          measure.Splitter
	sweep         measure.Sweep
	computing     measure.Union
	communicating map[activity.Interval]bool
	// counted is how many collectives the mode "sampled" counted. It times none.
	counted int
}

func (s *selectedWork) Work(w *correlate.Work) {
	if !s.sweep.Started() && s.process.Untraced(w.Start, w.Start+1) > 0 { // it ran beside work that a delay left out
		return
	}
	class := measure.ClassOf(&w.Work)
	s.sweep.Add(w.Start, w.End)
	s.time.Add(class, w.Start, w.End)
	switch class {
	case measure.Compute:
		s.computing.Add(w.Start, w.End)
	case measure.Communication:
		s.communicating[activity.Between(w.Start, w.End)] = true
	default:
	}
}

func (s *selectedWork) Interval(w *correlate.Work) { s.Work(w) }

func (s *selectedWork) Stamps(w *correlate.Work) {
	if !s.process.CountsKernels {
		return
	}
	for _, count := range w.Stamps.Counts {
		if count.Shape.Kernel.Collective {
			s.counted += int(count.Launches)
		}
	}
}

// members returns one for the process, or one for each of its GPUs if those are ranks of their own.
func (p *process) members(selection *steps.Selection) []*member {
	placement, ranked := p.Placement()
	if !ranked {
		placement.Rank = activity.NoRank
	}
	gpus := activity.RankGPUs(p.counts)
	if gpus == nil {
		m := &member{process: p, rank: placement.Rank, jobSize: placement.Size, all: slices.Clone(p.collectives)}
		m.measure(p.log, selection)
		return []*member{m}
	}
	members := make([]*member, len(gpus))
	for i, gpu := range gpus {
		m := &member{process: p, rank: activity.NoRank, isPart: true}
		if ranked {
			m.rank, m.jobSize = activity.RankOfGPU(placement.Rank, i, len(gpus)), placement.Size*len(gpus)
		}
		for _, c := range p.collectives {
			if c.sequence.device == gpu {
				m.all = append(m.all, c)
			}
		}
		m.measure(p.gpuLogs[gpu], selection)
		members[i] = m
	}
	return members
}

// measure divides the member's work into steps, and marks its collectives that are selected.
func (m *member) measure(log *steps.Log, selection *steps.Selection) {
	m.run = log.Divide(selection)
	m.run.ShowWork(false, func(p *correlate.Process, within []activity.Interval) correlate.Observer {
		m.work = selectedWork{process: p, regions: within, communicating: map[activity.Interval]bool{}}
		return &m.work
	})
	for i := range m.all {
		c := &m.all[i]
		c.selected = m.work.communicating[activity.Between(c.Start, c.firstEnd)]
	}
	m.work.communicating = nil
	if len(m.all) == 0 && !m.isPart {
		m.takeHostsCollectives(selection)
	}
	slices.SortStableFunc(m.all, func(a, b collective) int { return cmp.Compare(a.End, b.End) })
	m.sequences = sequencesOf(m.all)
	for _, s := range m.sequences {
		m.unidentified += len(s.ends)
	}
}

func (m *member) takeHostsCollectives(selection *steps.Selection) {
	var regions measure.Union
	for _, open := range m.work.regions {
		regions.Add(open.Start, open.End)
	}
	window := windowOf(selection, m.Process)
	m.all = slices.Clone(m.onHost)
	for i := range m.all {
		c := &m.all[i]
		c.selected = window.Meets(activity.Moment(c.Start)) && (m.work.regions == nil || regions.BusyWithin(c.Interval) > 0)
	}
}

// windowOf is the time that a Selection keeps of a process.
func windowOf(selection *steps.Selection, p *correlate.Process) activity.Interval {
	if selection.Window == nil {
		return activity.Between(measure.Never, -measure.Never)
	}
	return selection.Window(p)
}

// isStartingUp reports whether a time is before its first step. Ranks start up at their own pace, which says nothing of their steps.
func (m *member) isStartingUp(time int64) bool {
	return m.recorded() && len(m.run.Steps) > 0 && time < m.run.Steps[0].Start
}

func (m *member) worked() bool { return m.work.sweep.Started() }

// mayLackWork reports whether a gap between its work may be anything but idle time. Records that were lost and work with no
// true times count wherever they were, since they may be from before the first that was seen or after the last.
func (m *member) mayLackWork() bool {
	var c measure.Coverage
	if m.worked() {
		c = measure.Cover(m.Process, m.work.sweep.Extent())
	}
	always := measure.Cover(m.Process, activity.Between(measure.Never, m.latest))
	c.Dropped = always.Dropped
	c.Untimed = always.Untimed
	c.Light = always.Light
	return !c.GapsAreIdle()
}

// sawAll reports whether no collective can be missing before its last.
func (m *member) sawAll() bool { return !m.mayLackWork() && m.Untraced(m.Start, m.latest) == 0 }
