package shared

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/fair"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/cause"
	"github.com/gpuspan/gpuspan/internal/measure/history"
	"github.com/gpuspan/gpuspan/internal/summary"
)

const (
	maxAge        = int64(time.Hour)
	maxUnreliable = 256
	maxGPUs       = 64
	// clockStep is the least change of the wall clock that makes earlier times unsafe to convert.
	clockStep = int64(time.Millisecond)
	// A history's room divided by parentsShare is about what its links may take.
	parentsShare = 8
	// Likewise for the kernels that the mode "sampled" counted, which take more than its intervals.
	countsShare = 2
	never       = measure.Never
)

// A worker is one segment of a process that runs CUDA. Until it has retired, only
// that process's goroutine answers requests, so adding work takes no lock.
type worker struct {
	hub *Hub
	// Guarded by the hub's lock.
	identity *identity
	left     time.Time

	history     history.History
	counts      history.Counts
	attribution attribution
	parents     parentLog
	causes      *cause.Tracker
	graphs      *measure.Graphs
	devices     []uint32
	// unreliable has the times that the history itself is wrong about. What the records lack is in the process's coverage.
	unreliable []activity.Interval
	counted    int64 // bytes, in the hub's total
	holding    fair.Holding
	settled    int64

	mu      sync.Mutex
	inbox   []*request
	retired bool
	self    *identity
	// process and events are snapshots once it has retired, because it answers for a while after its process has gone on or ended.
	process *correlate.Process
	events  *cause.Events
	uuids   []string
	offset  int64             // from its clock to the wall clock
	covered activity.Interval // by the history
	// usage is that of the requests that it has answered since it last passed any on.
	usage    []summary.Usage
	lastTime int64
	// servesOthers is set once it has answered another process's request, in a trace that it did not inherit.
	servesOthers atomic.Bool
}

func newWorker(hub *Hub, p *correlate.Process, causes *cause.Tracker) *worker {
	return &worker{
		hub: hub, process: p, attribution: newAttribution(), graphs: measure.NewGraphs(p), offset: p.WallOffset(p.Segment),
		covered: activity.Between(p.Segment, never), settled: p.Segment, causes: causes, events: &causes.Events,
	}
}

func (w *worker) add(work *correlate.Work) {
	if !slices.Contains(w.devices, work.Device) && len(w.devices) < maxGPUs {
		w.devices = append(w.devices, work.Device)
	}
	if work.Late {
		w.addUnreliable(min(work.Asked(), work.Start), work.End)
		return
	}
	if work.Unsampled { // it belongs to time that counts as untraced
		if work.Kind != activity.KindInterval && !work.Untimed && w.hub.summarises() {
			w.history.LeaveOut(w.causes.Gap().Join(w.causes.Added()))
		}
		return
	}
	if !w.hub.summarises() {
		if !work.Untimed {
			w.attribution.add(work)
		}
		return
	}
	w.history.ByGraph = w.process.SamplesByNode()
	w.graphs.Work(work)
	if work.Untimed {
		w.history.AddUntimed(&work.Work)
		return
	}
	w.attribution.add(work)
	added := activity.Between(work.Start, work.End)
	if work.Kind != activity.KindInterval {
		added = w.causes.Added()
		w.history.AddGap(w.causes.Gap())
		if w.attribution.isOutsideSteps() {
			w.history.AddOutsideSteps(added, measure.ClassOf(&work.Work))
		}
	}
	w.history.Add(&work.Work)
	if parent := w.causes.Parent; parent != nil {
		w.parents.add(parent, added)
	}
}

func (w *worker) addUnreliable(start, end int64) {
	added := activity.Between(start, end)
	if n := len(w.unreliable); n > 0 && w.unreliable[n-1].Meets(added) {
		w.unreliable[n-1] = added.Join(w.unreliable[n-1])
		return
	}
	if len(w.unreliable) == maxUnreliable {
		w.unreliable[1] = w.unreliable[1].Join(w.unreliable[0])
		w.unreliable = slices.Delete(w.unreliable, 0, 1)
	}
	w.unreliable = append(w.unreliable, added)
}

// advance takes in what a marker has settled, and returns the requests that this completes.
func (w *worker) advance(p *correlate.Process, id *identity, progress correlate.Progress) []*request {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.graphs.Advance(progress)
	// A join that has stopped waiting settles more than was promised.
	w.settled = max(w.settled, min(progress.Settled, p.Promised))
	if progress.Ended && p.Finished {
		w.settled = math.MaxInt64
	}
	if offset := p.WallOffset(progress.Time); offset != w.offset {
		if step := max(offset-w.offset, w.offset-offset); step >= clockStep {
			w.addUnreliable(never, progress.Time+step)
		}
		w.offset = offset
	}
	w.covered.End = min(w.settled, w.attribution.settle(w.settled, w.addUnreliable))
	w.self = id
	w.lastTime = progress.Time
	w.retired = progress.Ended
	w.uuids = nil
	for _, device := range w.devices {
		w.uuids = append(w.uuids, p.Devices[device].UUID)
	}

	answered := w.answerInbox()
	w.passOnUsage()
	if w.hub.bounded() {
		w.forget(progress.Time)
	}
	if w.retired {
		w.hub.memory.Release(&w.holding)
		w.process, w.events, w.causes = p.Snapshot(), w.events.Snapshot(), nil
	}
	return answered
}

// passOnUsage needs the worker's lock.
func (w *worker) passOnUsage() {
	steps := &w.attribution.usage
	if count := w.hub.options.Usage; count != nil && len(*steps)+len(w.usage) > 0 {
		count(w.process, *steps, w.usage)
	}
	*steps, w.usage = nil, nil
}

// forget lets a history grow while there is room, and otherwise cuts it to its share.
func (w *worker) forget(now int64) {
	h, size := w.hub, int64(w.history.Bytes())+w.otherBytes()
	room := h.memory.Hold(&w.holding, w.self.payer, size, int64(h.options.Bytes))
	w.counts.Forget(room/countsShare, w.covered.Start)
	w.parents.forget(w.covered.Start, room/parentsShare)
	w.covered.Start = max(w.covered.Start, now-maxAge, w.history.Forget(int(min(size, room)-w.otherBytes()), now-maxAge))
	size = int64(w.history.Bytes()) + w.otherBytes()
	h.bytes.Add(size - w.counted)
	w.counted = size

	whole, unclaimed := w.attribution.forget(w.covered.Start)
	w.covered.Start = whole
	h.drop(reasonUnclaimed, unclaimed)
}

// otherBytes is what it keeps beside its history, which must leave room for that.
func (w *worker) otherBytes() int64 { return w.counts.Bytes() + w.parents.bytes() + w.events.Bytes() }

func (w *worker) unclaimed() int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return int64(w.attribution.shares.count())
}
