package summary

import (
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/arch"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
)

// A Tally keeps exact totals over every record of a parent, or of a part of its time.
type Tally struct {
	// device is the time of its work and the gaps before that, and calls the time of its calls.
	device, calls activity.Interval
	// Devices are those that its work ran on.
	Devices []uint32

	split measure.Split
	// idle has the gaps before its work.
	idle measure.Budget
	// Work that was launched outside the windows of the mode "sampled" is kept apart, since it stands for no other.
	sampled, unsampled Work

	// Counted has its kernels in the mode "sampled", or those of its graphs that have twins.
	Counted measure.Counted

	intervals         measure.Total
	intervalLaunches  int64
	copied            uint64
	unsizedCopy, late bool
	host              Host
	profiled, untimed int64
}

// NewTally returns one that has had no record.
func NewTally() Tally { return Tally{device: activity.NoInterval, calls: activity.NoInterval} }

// Work is the totals of some work.
type Work struct {
	byKind  [activity.KindGraph + 1]measure.Total
	kernels map[*activity.Kernel]*measure.Total
	graphs  map[uint32]measure.Amount
}

// Kernel returns the place of a kernel's total, which stays the same.
func (w *Work) Kernel(k *activity.Kernel) *measure.Total {
	total := w.kernels[k]
	if total == nil {
		if w.kernels == nil {
			w.kernels = map[*activity.Kernel]*measure.Total{}
		}
		total = &measure.Total{}
		w.kernels[k] = total
	}
	return total
}

// AddGraph notes a launch that was traced whole, for a process whose graphs are sampled.
func (w *Work) AddGraph(launch *activity.Work) {
	if w.graphs == nil {
		w.graphs = map[uint32]measure.Amount{}
	}
	graph := measure.GraphOf(launch)
	launches := w.graphs[graph]
	launches.Add(measure.Amount{Count: 1, Time: float64(launch.End - launch.Start)})
	w.graphs[graph] = launches
}

func sum(parts ...*Work) (all measure.Totals) {
	kernels := measure.ByName{}
	for _, part := range parts {
		for kind, total := range part.byKind {
			all.Work[kind].Add(total)
		}
		for kernel, total := range part.kernels {
			kernels.Add(kernel.Short, *total)
		}
	}
	all.Kernels = kernels.Ranked()
	return all
}

// AddCall adds a call. The length of one that the profiler held up does not count.
func (t *Tally) AddCall(c *correlate.Call) {
	t.calls = t.calls.Join(activity.Between(c.Start, c.End))
	t.host.Calls++
	if c.Failed() {
		t.host.Errors++
	}
	if c.Function.Waits() && !c.Profiled {
		t.host.Blocked += c.End - c.Start
	}
}

// AddProfiled counts a kernel whose counters were read.
func (t *Tally) AddProfiled() { t.profiled++ }

// WorkFor returns the totals that some work belongs in.
func (t *Tally) WorkFor(w *correlate.Work) *Work {
	if w.Unsampled {
		return &t.unsampled
	}
	return &t.sampled
}

// AddWork adds work, an interval or untimed work. Its place in time is for a Divider to add,
// and the totals of each kernel and each graph are for the caller, which can find them faster.
func (t *Tally) AddWork(w *correlate.Work) {
	if !slices.Contains(t.Devices, w.Device) {
		t.Devices = append(t.Devices, w.Device)
	}
	if w.Untimed {
		t.untimed++
	}
	if w.Kind == activity.KindInterval {
		t.intervals.Add(measure.Once(w.End - w.Start))
		t.intervalLaunches += int64(w.Launches)
		return
	}
	t.WorkFor(w).byKind[w.Kind].Add(measure.Once(w.End - w.Start))
	if w.Kind == activity.KindMemcpy {
		t.copied += w.Bytes
		t.unsizedCopy = t.unsizedCopy || w.Bytes == 0
		if w.BlockedItsCall() {
			t.host.Blocked += w.Call.End - w.Call.Start
		}
	}
}

// AddGap adds the gap before some of its work.
func (t *Tally) AddGap(gap *idle.Gap) { gap.AddTo(&t.idle) }

// Budget is its time so far. The graphs that were traced whole go to the part given.
func (t *Tally) Budget(graphs measure.Part) measure.Budget {
	budget := t.idle
	budget.AddBusy(t.split, graphs)
	return budget
}

// Split is that of its work and the gaps between.
func (t *Tally) Split() measure.Split { return t.split }

// DeviceTime is from the gap before its first work, if that is its own, to the end of its last.
func (t *Tally) DeviceTime() activity.Interval { return t.device }

// CallTime is from its first call to its last.
func (t *Tally) CallTime() activity.Interval { return t.calls }

// Shortfall has the reasons that its own records show. The rest are for the caller to add.
func (t *Tally) Shortfall() Shortfall {
	return Shortfall{Late: t.late, ProfiledKernels: t.profiled, UntimedWork: t.untimed}
}

// Surroundings are what a Summary depends on besides a parent's own records.
type Surroundings struct {
	Shortfall Shortfall
	// GapsAreIdle is false if the parent's work may have run unseen among that which was seen.
	GapsAreIdle bool
	// Available is the time that an estimate must fit into.
	Available int64
	Graphs    *measure.Graphs
	Process   *correlate.Process
	// GraphPart is what graphs that were traced whole count as.
	GraphPart measure.Part
}

// Summary sums it up.
func (t *Tally) Summary(around *Surroundings, kernels *arch.Inspector) Summary {
	s := Summary{
		Light: around.Shortfall.Light || t.intervals.Count > 0, Totals: sum(&t.sampled, &t.unsampled),
		Intervals: t.intervals, IntervalLaunches: measure.Known(t.intervalLaunches),
		// The union of work that came out of order is not known.
		Busy:        measure.KnownIf(t.split.Busy(), !t.late),
		Idle:        measure.KnownIf(t.split.Idle, !t.late && around.GapsAreIdle),
		Split:       measure.KnownIf(t.split, !t.late && t.split.Known()),
		CopiedBytes: measure.KnownIf(int64(t.copied), !t.unsizedCopy),
		Host:        measure.Known(t.host), Shortfall: around.Shortfall,
	}
	budget := t.Budget(around.GraphPart)
	s.Budget = measure.KnownIf(measure.RequestBudget{Budget: budget}, !t.late && !s.Light && budget.Total() > 0)
	t.judgeKernels(&s, kernels)
	s.addCounted(&t.Counted, around.Process)
	s.keepTopKernels()
	if mayEstimate(&s.Coverage, around.Graphs, t.sampled.graphs) {
		sampled := sum(&t.sampled)
		sampled.Graphs = t.sampled.graphs
		s.estimate(around.Graphs, &sampled, measure.KnownIf(t.sampledBusy(), !t.late), around.Available)
	}
	return s
}

func (t *Tally) judgeKernels(s *Summary, kernels *arch.Inspector) {
	var using int64
	for _, work := range [...]*Work{&t.sampled, &t.unsampled} {
		for kernel, total := range work.kernels {
			if verdict := kernels.Inspect(kernel); verdict.UsesTensorCores {
				using += total.Time
			} else if !verdict.Known() {
				s.UnjudgedTime += total.Time
			}
		}
	}
	s.TensorCoreTime = measure.KnownIf(using, using > 0 || s.UnjudgedTime == 0 && len(s.Kernels) > 0)
}

// sampledBusy is the part of the busy time that is owed to sampled work, going by the shares of the summed time.
func (t *Tally) sampledBusy() int64 {
	var sampled, all int64
	for kind, total := range t.sampled.byKind {
		sampled += total.Time
		all += total.Time + t.unsampled.byKind[kind].Time
	}
	if sampled == all {
		return t.split.Busy()
	}
	return measure.Scaled(t.split.Busy(), float64(sampled)/float64(all))
}
