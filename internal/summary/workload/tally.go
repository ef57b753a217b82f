package workload

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/arch"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/recent"
)

// Bounds on one process's GPUs whose gaps are followed, and on its graphs that wait for a sample.
const maxDevices, maxUnseen = 1024, 4096

type kernelTotal struct {
	measure.Total
	// counted has its launches that Stamps tell of.
	counted measure.Total
	verdict arch.Verdict
}

// A Failure is a function that failed, and CUDA's name for the error.
type Failure struct{ Call, Error string }

// A gpu is how far a process's work on a device has come.
type gpu struct {
	id    uint32
	sweep measure.Sweep
	// asked is when the work that ends last was launched.
	asked int64
}

// A tally is the correlate.Observer that counts one process's records between markers.
type tally struct {
	correlate.Ignore
	store   *Store
	process *correlate.Process
	// service is the one that it last added to, as writer. The Store's lock guards both.
	service *service
	writer  *writer

	Totals
	active   bool
	graphs   measure.Total
	copied   [activity.Directions]uint64
	kernels  map[*activity.Kernel]*kernelTotal
	cache    recent.Cache[activity.Kernel, *kernelTotal]
	failures map[Failure]int64

	gpus       map[uint32]*gpu
	last       *gpu
	idle       measure.IdleCheck
	marked     int64                         // the time of the last marker
	allocators map[uint32]activity.Allocator // the latest for each GPU

	collectives collectiveTotals
	awaiting    []awaitedCollective

	steps   *steps.Counter
	pace    measure.Pace
	samples *measure.Graphs
	// busy is how long the work since the last marker ran, summed over the GPUs.
	busy int64
	// wholeGraphs has the launches since the last marker, if graphs are sampled.
	wholeGraphs []wholeGraph
	// unseen has the launches, scaled, whose kernels have yet to be estimated.
	unseen map[uint32]measure.Amount
	// unestimated has the launches that the mode "sampled" counted, until their time is added.
	unestimated map[activity.Stratum]int64
}

// A wholeGraph is one launch of a graph that was traced whole.
type wholeGraph struct {
	graph uint32
	time  int64
}

func (t *tally) Call(c *correlate.Call) {
	t.active = true
	t.steps.Call(c)
	if c.Function.Waits() {
		t.Blocked += c.End - c.Start
	}
	if c.Failed() {
		t.failures[Failure{c.Function.Name, c.ErrorName()}]++
	}
}

// HeldCall implements correlate.Observer: its time is not a true one, but its failure is.
func (t *tally) HeldCall(c *correlate.Call) {
	timeless := *c
	timeless.End = timeless.Start
	t.Call(&timeless)
}

func (t *tally) Work(w *correlate.Work) {
	t.observeTimes(w)
	t.count(w)
	if w.Kind == activity.KindKernel && w.Shape.Kernel.Collective && !w.Unsampled {
		t.noteCollective(w)
	}
}

func (t *tally) Untimed(w *correlate.Work) {
	t.active = true
	t.count(w)
}

func (t *tally) count(w *correlate.Work) {
	if w.Unsampled {
		return
	}
	t.samples.Work(w)
	one := measure.Once(w.End - w.Start)
	switch w.Kind {
	case activity.KindKernel:
		t.kernel(w.Shape.Kernel).Add(one)
	case activity.KindGraph:
		t.graphs.Add(one)
		if t.process.SamplesByNode() {
			t.wholeGraphs = append(t.wholeGraphs, wholeGraph{measure.GraphOf(&w.Work), one.Time})
		}
	case activity.KindMemcpy:
		t.copied[w.Direction] += w.Bytes
		if w.BlockedItsCall() {
			t.Blocked += w.Call.End - w.Call.Start
		}
	case activity.KindMemset, activity.KindInterval, activity.KindCounts:
	}
}

// Interval implements correlate.Observer.
func (t *tally) Interval(w *correlate.Work) {
	t.observeTimes(w)
	t.Intervals.Add(measure.Total{Count: int64(w.Launches), Time: w.End - w.Start})
}

func (t *tally) kernel(k *activity.Kernel) *kernelTotal {
	sum := t.cache.Slot(k)
	if *sum == nil {
		*sum = t.kernels[k]
	}
	if *sum == nil {
		*sum = &kernelTotal{verdict: arch.Inspect(k)}
		t.kernels[k] = *sum
	}
	return *sum
}

func (t *tally) observeTimes(w *correlate.Work) {
	t.active = true
	t.steps.Work(w)
	if delay, known := w.LaunchDelay(); known {
		t.Delays.observe(delay, w)
	}
	if t.last == nil || t.last.id != w.Device {
		t.last = t.gpu(w.Device)
	}
	g := t.last
	gap := g.sweep.GapBefore(w.Start)
	if gap.End > gap.Start && t.idle.GapsAreIdle(t.process, gap) && !measure.MayHaveBacklog(t.process, g.asked, gap.Start) {
		t.IdleGaps.observe(gap.End-gap.Start, w)
	}
	added := g.sweep.Add(w.Start, w.End)
	if w.End == g.sweep.Until() {
		g.asked = w.Asked()
		if !w.Unsampled {
			t.busy += added
		}
	}
}

func (t *tally) gpu(id uint32) *gpu {
	g := t.gpus[id]
	if g == nil {
		g = &gpu{id: id}
		if len(t.gpus) < maxDevices {
			t.gpus[id] = g
		}
	}
	return g
}

func (t *tally) Advance(progress correlate.Progress) {
	p := t.process
	since := measure.Cover(p, activity.Between(max(t.marked, p.Segment), progress.Time))
	t.marked = progress.Time
	t.Untraced = since.Untraced
	t.active = t.active || since.Untraced > 0
	// A window holds only the waits that are shorter than it is.
	t.SawWaits = (t.Blocked > 0 || since.Traced > 0 || since.Untraced == 0) && p.Mode != activity.ModeSampled && !since.Light
	scale := t.pace.Fit(t.pace.Scale(p), t.busy/int64(max(1, len(t.gpus))), p, progress.Time)
	t.idle.Forget()
	if progress.Ended { // what ran between two segments is unknown
		t.last = nil
		clear(t.gpus)
	}

	t.Training.Steps = t.steps.Advance(progress)
	t.active = t.active || t.Training.Steps.Count > 0
	t.samples.Advance(progress)
	t.settleCollectives(progress)
	t.active = t.active || progress.Ended && len(t.unseen) > 0
	for _, launch := range t.wholeGraphs {
		if had, known := t.unseen[launch.graph]; known || len(t.unseen) < maxUnseen {
			had.Add(measure.Once(launch.time).Times(measure.Evenly(scale)))
			t.unseen[launch.graph] = had
		}
	}
	t.estimateCounted()
	t.store.merge(t, scale)
	t.store.mergeAllocators(t, progress.Ended)
	if progress.Ended {
		t.store.end(t)
	}
	t.reset()
}

func (t *tally) reset() {
	t.Totals, t.graphs = Totals{}, measure.Total{}
	t.active, t.busy = false, 0
	t.wholeGraphs = t.wholeGraphs[:0]
	clear(t.copied[:])
	clear(t.failures)
	clear(t.collectives)
	for kernel, sum := range t.kernels {
		if sum.Count == 0 && sum.counted.Count == 0 {
			delete(t.kernels, kernel)
			*t.cache.Slot(kernel) = nil
		}
		sum.Total, sum.counted = measure.Total{}, measure.Total{}
	}
}
