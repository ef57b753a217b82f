package workload

import (
	"sync"
	"time"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/summary/peers"
)

// expiry is how long a series outlasts its last change.
const expiry = time.Hour

// A Store holds the cumulative metrics of all processes. It is safe for concurrent use.
type Store struct {
	now   func() time.Time
	peers *peers.Board

	mu       sync.Mutex
	services map[ServiceID]*service
	// leaving has the evicted services whose last values have yet to go out.
	leaving                  map[ServiceID]*service
	allocators               map[*tally]allocators
	kernelQuota              quota[string]
	failureQuota             quota[Failure]
	modelQuota, requestQuota quota[Use]
	// writers has those of the processes that are running.
	writers   map[activity.ProcessID]*writer
	updates   uint64
	evictions Evictions
}

// NewStore returns a Store in which each metric has at most maxSeries series,
// besides one overflow series for each service.
func NewStore(maxSeries int, now func() time.Time) *Store {
	s := &Store{now: now, peers: peers.NewBoard(peers.Live), services: map[ServiceID]*service{}, leaving: map[ServiceID]*service{}}
	s.writers = map[activity.ProcessID]*writer{}
	s.kernelQuota = quota[string]{limit: maxSeries, evictions: &s.evictions}
	s.failureQuota = quota[Failure]{limit: maxSeries, evictions: &s.evictions}
	s.modelQuota = quota[Use]{limit: maxSeries, evictions: &s.evictions}
	s.requestQuota = quota[Use]{limit: maxSeries, evictions: &s.evictions}
	return s
}

// Peers returns the Board on which the Store's observers note their collectives.
func (s *Store) Peers() *peers.Board { return s.peers }

// TakeEvictions returns those since the last call.
func (s *Store) TakeEvictions() Evictions {
	s.mu.Lock()
	defer s.mu.Unlock()
	taken := s.evictions
	s.evictions = Evictions{}
	return taken
}

// Observe returns the observer that counts a process's records into the Store.
func (s *Store) Observe(p *correlate.Process) correlate.Observer {
	return &tally{
		store: s, process: p, steps: steps.NewCounter(p), samples: measure.NewGraphs(p), unseen: map[uint32]measure.Amount{},
		kernels: map[*activity.Kernel]*kernelTotal{}, failures: map[Failure]int64{}, gpus: map[uint32]*gpu{},
		unestimated: map[activity.Stratum]int64{},
	}
}

// merge adds a tally, whose work stands for scale times as much.
func (s *Store) merge(t *tally, scale float64) {
	if !t.active {
		return
	}
	id, now := identify(t.process), s.now()
	s.mu.Lock()
	defer s.mu.Unlock()
	to := s.serviceFor(id, t.process.User, now)
	if to != t.service {
		s.detach(t)
		t.service, t.writer = to, &writer{}
		s.writers[t.process.ID] = t.writer
		to.running++
	}
	s.updates++
	u := update{number: s.updates, time: now, writer: t.writer}
	to.updated, to.lastUpdate = now, u.number
	to.add(&t.Totals, t.process.WallOffset)
	for f, count := range t.failures {
		to.failures.add(Failure{activity.Cut(f.Call, activity.MaxName), f.Error}, measure.Amount{Count: float64(count)}, u)
	}
	if t.process.Mode == activity.ModeSampled {
		t.mergeWork(&to.estimated, scale, u)
	} else {
		t.mergeWork(&to.measured, 1, u)
	}
	t.mergeCounted(&to.estimated, u)
	t.mergeNodes(&to.estimated, u)
}

// end says that a tally's process has ended.
func (s *Store) end(t *tally) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.detach(t)
}

// detach ends a tally's part in its service. The caller holds the lock.
func (s *Store) detach(t *tally) {
	if t.service == nil {
		return
	}
	t.service.running--
	t.writer.ended = true
	if s.writers[t.process.ID] == t.writer { // the process may have connected again already
		delete(s.writers, t.process.ID)
	}
	s.noteEnded(t.service)
	t.service = nil
}

func (t *tally) mergeWork(to *work, scale float64, u update) {
	to.graphs.Add(t.graphs.Times(measure.Evenly(scale)))
	to.collectives.addAll(t.collectives, scale)
	for direction, bytes := range t.copied {
		to.copied[direction] += float64(bytes) * scale
	}
	for kernel, sum := range t.kernels {
		if sum.Total != (measure.Total{}) {
			to.addKernel(kernel, sum.Times(measure.Evenly(scale)), sum.verdict, u)
		}
	}
}

func (t *tally) mergeCounted(to *work, u update) {
	for kernel, sum := range t.kernels {
		if sum.counted != (measure.Total{}) {
			to.addKernel(kernel, sum.counted.Times(measure.Evenly(1)), sum.verdict, u)
		}
	}
}

// mergeNodes adds the kernels inside the launches that were traced whole, once their graph has a sample.
func (t *tally) mergeNodes(to *work, u update) {
	for graph, launches := range t.unseen {
		if sample := t.samples.Sample(graph); sample != nil {
			scale := sample.Scale(launches)
			for kernel, sum := range sample.Kernels {
				to.addKernel(kernel, sum.Times(scale), t.kernel(kernel).verdict, u)
			}
			delete(t.unseen, graph)
		}
	}
}
