package findings

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
	"github.com/gpuspan/gpuspan/internal/recent"
)

const (
	never = measure.Never
	// Bounds on what a Tracker remembers.
	maxGPUs, maxNames = 1 << 10, 1 << 16
)

// A Tracker follows one process. It must be given all of its records, since a
// GPU that runs another parent's work is not idle. It allocates only for a
// kernel, op or thread that is new to it or to the Evidence.
type Tracker struct {
	process *correlate.Process
	gpus    map[uint32]*gpu
	lastGPU *gpu
	startup startup
	clocks  map[string]*clocks // by UUID

	kernels   map[string]*kernel // by symbol, which outlasts a segment
	ops       map[opName]*op
	lastRange *correlate.Range
	lastOp    *op
	cells     recent.Cache[activity.Shape, chargedCell]
	serials   int // that have had a cell

	// unwanted takes the work that has no Evidence.
	unwanted Evidence
}

// A chargedCell is where a shape was last charged.
type chargedCell struct {
	evidence *Evidence
	cell     *cell
}

// NewTracker returns the Tracker for a process.
func NewTracker(p *correlate.Process) *Tracker {
	return &Tracker{
		process: p,
		gpus:    map[uint32]*gpu{}, clocks: map[string]*clocks{}, kernels: map[string]*kernel{}, ops: map[opName]*op{},
	}
}

// A gpu is how far the work on a device has come. Work comes in order of its start, so this is enough for exact unions.
type gpu struct {
	id uint32
	// busy sweeps all work, computing only the kernels, and shared the times in which two kernels ran at once.
	busy, computing, shared measure.Sweep
	// holder is the cell of the kernel that ends last, which has the GPU alone unless a later one overlaps it.
	holder *cell
	copy   openCopy
	load   running
}

func (t *Tracker) gpu(id uint32) *gpu {
	if t.lastGPU == nil || t.lastGPU.id != id {
		t.lastGPU = t.gpus[id]
		if t.lastGPU == nil {
			t.lastGPU = &gpu{id: id, copy: openCopy{until: never}}
			if len(t.gpus) < maxGPUs {
				t.gpus[id] = t.lastGPU
			}
		}
	}
	return t.lastGPU
}

// Work charges work, and the gap before it, to some Evidence, which may be nil.
func (t *Tracker) Work(w *correlate.Work, gap *idle.Gap, e *Evidence) {
	if e == nil {
		e = &t.unwanted
	}
	g := t.gpu(w.Device)
	c := t.cell(w, e)
	activeGap := t.chargeGap(w, gap, e)
	e.active += activeGap + g.busy.Add(w.Start, w.End)
	if c != nil {
		c.launchGaps += gap.TimeOf(measure.PartLaunch)
	}

	switch w.Kind {
	case activity.KindKernel, activity.KindGraph:
		t.startup.ran(activeGap+w.End-w.Start, gap.NewKernel)
		if len(t.clocks) > 0 { // only samples make that worth keeping
			g.noteLoad(max(w.Start, g.computing.Until()), w.End)
		}
		g.compute(w, e, c)
	case activity.KindMemcpy:
		t.chargeCopy(w, e, g)
	case activity.KindMemset:
	}
}

// compute takes a kernel or a whole graph. c may be nil.
func (g *gpu) compute(w *correlate.Work, e *Evidence, c *cell) {
	if overlapEnd := min(w.End, g.computing.Until()); overlapEnd > w.Start {
		shared := g.shared.Add(w.Start, overlapEnd)
		if g.holder != nil {
			g.holder.alone -= shared
		}
	}
	added := g.computing.Add(w.Start, w.End)
	if c != nil {
		c.Add(measure.Once(w.End - w.Start))
		c.alone += added
		c.sites.add(w.Site, w.End-w.Start)
	}
	if added > 0 {
		g.copy.hide(w.End-added, w.End)
		e.ran(g.id, w.End-added, w.End)
		g.holder = c
	}
	e.pageable.computed = true
}

// Site lets some Evidence name the shapes of a launch whose time it is not charged.
func (t *Tracker) Site(w *correlate.Work, e *Evidence) {
	if c := t.cell(w, e); c != nil {
		c.sites.add(w.Site, w.End-w.Start)
	}
}

// Profiled charges a launch's counters to some Evidence, which may be nil. Its times are not used.
func (t *Tracker) Profiled(w *correlate.Work, e *Evidence) {
	if e == nil {
		e = &t.unwanted
	}
	if c := t.cell(w, e); c != nil {
		if c.profiled == nil {
			c.profiled = &activity.CounterMean{}
		}
		c.profiled.Add(w.Counters)
	}
}

// Advance follows each batch of a live process, and lets go of the Evidence that it has charged.
func (t *Tracker) Advance() {
	clear(t.cells[:]) // or it would keep Evidence alive
	t.unwanted.running = nil
	if len(t.unwanted.cells) == maxCells {
		t.unwanted = Evidence{}
	}
}

// cell returns nil for work that is no kernel, or one with no name.
func (t *Tracker) cell(w *correlate.Work, e *Evidence) *cell {
	if w.Kind != activity.KindKernel || w.Shape == nil || w.Shape.Kernel == nil || !w.Shape.Kernel.Named() {
		return nil
	}
	var by *correlate.Range
	if w.Captured != nil || w.Call.Stack != nil {
		by = w.Op()
	}
	cached := t.cells.SlotFor(w.Shape, e.serial)
	if cached.evidence == e && cached.cell.device == uint64(w.Device) && cached.cell.op.is(by) {
		return cached.cell
	}
	key := cellKey{w.Shape, t.op(by), uint64(w.Device)}
	c := e.index[key]
	if c != nil {
		*cached = chargedCell{e, c}
		return c
	}
	k := t.kernels[w.Shape.Kernel.Symbol]
	if k == nil && len(t.kernels) < maxNames {
		k = &kernel{}
		t.kernels[w.Shape.Kernel.Symbol] = k
	}
	if k == nil || len(e.cells) == maxCells {
		return nil
	}
	if e.index == nil {
		t.serials++
		e.index, e.serial = map[cellKey]*cell{}, t.serials
	}
	c = &cell{cellKey: key, kernel: k}
	e.index[key] = c
	e.cells = append(e.cells, c)
	return c
}

func (t *Tracker) op(r *correlate.Range) *op {
	if r == nil || !r.Op {
		return nil
	}
	if r != t.lastRange {
		name := opName{r.Name, r.Domain}
		t.lastRange, t.lastOp = r, t.ops[name]
		if t.lastOp == nil && len(t.ops) < maxNames {
			t.lastOp = &op{opName: name}
			t.ops[name] = t.lastOp
		}
	}
	return t.lastOp
}

// is reports whether Tracker.op would return o for a range, without hashing its name. Either may be nil.
func (o *op) is(r *correlate.Range) bool {
	if r == nil || !r.Op {
		return o == nil
	}
	return o != nil && o.opName == opName{r.Name, r.Domain}
}
