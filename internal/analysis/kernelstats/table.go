package kernelstats

import (
	"fmt"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/arch"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// A Table gathers the kernels of any number of processes. The zero Table is ready to use, from one goroutine.
type Table struct {
	// Filter must not change once observing has begun.
	Filter Filter
	// WithSources splits rows by the line that launched them. Nor must it change.
	WithSources bool
	processes   []*observer
}

// Observe returns the observer for one more process. It allocates only for a launch unlike any before, and now and then for durations.
func (t *Table) Observe(p *correlate.Process) correlate.Observer { return t.ObserveWithin(p, nil) }

// ObserveWithin is Observe for a selection of the work that was launched within some times. Estimates then stand for those times only.
func (t *Table) ObserveWithin(p *correlate.Process, within []activity.Interval) correlate.Observer {
	o := &observer{filter: &t.Filter, withSources: t.WithSources, process: p, index: map[launch]int{}}
	o.sampling = sampling{graphs: map[uint32]*graph{}, within: within}
	t.processes = append(t.processes, o)
	return o
}

// Rows returns a row for each kernel, op and launch shape, in the order in which each was first seen.
func (t *Table) Rows() []Row {
	// Code and devices can be defined after a launch, so they are looked at only now.
	var m merger
	verdicts := map[*activity.Kernel]arch.Verdict{}
	for _, o := range t.processes {
		weights := o.weights()
		graphScales := o.graphScales(weights)
		for i := range o.cells {
			c := &o.cells[i]
			kernel, device := c.shape.Kernel, o.process.Devices[c.device]
			if !t.Filter.keepsDevice(c.device, device) || !t.Filter.keepsName(kernel.Name, c.op) {
				continue
			}
			if _, judged := verdicts[kernel]; !judged {
				verdicts[kernel] = arch.Inspect(kernel)
			}
			row := c.row(device, verdicts[kernel])
			if c.counted != nil {
				c.counted.estimate(&row, o.process)
			} else {
				row.Estimate = c.estimate(weights, graphScales)
			}
			m.add(&row, ByShape)
		}
	}
	rows := m.finish()
	for i := range rows {
		if r := &rows[i]; r.Estimate.Estimated && r.Estimate.Occurrences < r.Occurrences { // it was seen only in pauses
			r.Estimate = r.Times
			r.Estimate.Estimated = true
		}
	}
	return rows
}

// Launches counts the kernels seen, whether or not the filter kept them.
func (t *Table) Launches() (n int64) {
	for _, o := range t.processes {
		n += o.launches
	}
	return n
}

// Warnings says what ran on the GPU that the rows cannot show.
func (t *Table) Warnings() (warnings []string) {
	var graphs, partial int64
	for _, o := range t.processes {
		partial += o.partialGraphs
		if o.process.Mode != activity.ModeLight { // which has a warning of its own
			graphs += o.wholeGraphs + o.unseen()
		}
	}
	if partial > 0 {
		warnings = append(warnings, fmt.Sprintf("some kernels inside CUDA graphs are not counted, such as those under conditional nodes (launches of such graphs: %d); "+
			"to see them, record with --mode continuous --graphs nodes", partial))
	}
	if graphs == 0 {
		return warnings
	}
	return append(warnings, fmt.Sprintf("kernels inside CUDA graphs are not counted where a graph was traced whole (launches: %d); "+
		"to see them, record with --graphs nodes or GPUSPAN_GRAPHS=nodes", graphs))
}

// A launch is all that tells one kernel record from another, but for its times.
type launch struct {
	shape      activity.Shape
	op, domain string
	source     *activity.Frame
	isOp       bool // rather than a region
	timing     timing
	device     uint32
	graph      uint32 // where graphs are sampled
}

type cell struct {
	launch
	times     Times
	durations durationCounter
	counters  activity.CounterMean
	// later sums up the untimed launches that have a duration from a later launch of their graph.
	later measure.Total
	// counted is nil but in the mode "sampled".
	counted *counted
}

func (c *cell) addDuration(w *correlate.Work) {
	d := measure.Duration(w.End - w.Start)
	c.times.add(Times{Occurrences: 1, Total: d, Min: d, Max: d})
	c.durations.add(d)
}

type observer struct {
	correlate.Ignore
	filter                *Filter
	withSources           bool
	process               *correlate.Process
	cells                 []cell
	index                 map[launch]int
	launches, wholeGraphs int64
	partialGraphs         int64
	sampling
}

// unnamed stands in for a shape that the source lost, so that the launch's time still counts.
var unnamed = activity.Shape{Kernel: &activity.Kernel{}, NoSharedMemory: true}

func (o *observer) Work(w *correlate.Work) {
	o.noteSampling(w)
	if w.Kind != activity.KindKernel {
		return
	}
	if c := o.cell(w); c != nil {
		c.addDuration(w)
	}
}

func (o *observer) Untimed(w *correlate.Work) {
	o.noteSampling(w)
	if w.Kind != activity.KindKernel {
		return
	}
	if c := o.cell(w); c != nil {
		c.times.add(Times{Occurrences: 1, Untimed: 1})
		if w.LaterDuration > 0 {
			c.later.Add(measure.Once(w.LaterDuration))
		}
	}
}

// noteSampling keeps what the estimates need to know of any work.
func (o *observer) noteSampling(w *correlate.Work) {
	if !o.filter.keepsWork(w, o.process) {
		return
	}
	when := timingOf(w, o.process)
	if when == inWindow {
		o.addWindowWork(w)
	}
	switch {
	case w.Node == 0 && w.Kind != activity.KindGraph:
	case o.process.SamplesByNode():
		o.addLaunch(w, when)
	case w.Kind == activity.KindGraph && !o.process.HasTwins:
		o.wholeGraphs++
	}
}

// Profiled implements correlate.Observer.
func (o *observer) Profiled(w *correlate.Work) {
	if c := o.cell(w); c != nil {
		c.counters.Add(w.Counters)
	}
}

// cell counts a launch, and returns its place unless the filter drops it.
func (o *observer) cell(w *correlate.Work) *cell {
	o.launches++
	if !o.filter.keepsWork(w, o.process) {
		return nil
	}
	key := launch{shape: unnamed, device: w.Device, timing: timingOf(w, o.process)}
	if w.Node != 0 && o.process.SamplesByNode() {
		key.graph = measure.GraphOf(&w.Work)
	}
	if w.Shape != nil && w.Shape.Kernel != nil {
		key.shape = *w.Shape
	}
	return o.cellFor(key, w)
}

func (o *observer) cellFor(key launch, w *correlate.Work) *cell {
	if op := w.Op(); op != nil {
		key.op = op.Name
		key.domain = op.Domain
		key.isOp = op.Op
	}
	if o.withSources {
		key.source = w.Site.SourceFrame()
	}
	i, seen := o.index[key]
	if !seen {
		i, o.index[key] = len(o.cells), len(o.cells)
		o.cells = append(o.cells, cell{launch: key})
	}
	return &o.cells[i]
}

func (c *cell) row(device activity.Device, v arch.Verdict) Row {
	s := &c.shape
	percent, limits, fits := arch.Occupancy(device, s)
	fromCode := v.Evidence == arch.MachineCode
	row := Row{
		Kernel: measure.UnlessZero(s.Kernel.Name), Short: measure.KnownIf(s.Kernel.Short, s.Kernel.Named()), Op: measure.UnlessZero(c.op),
		Symbol:    measure.UnlessZero(s.Kernel.Symbol),
		Registers: measure.UnlessZero(int64(s.Registers)), SharedMemory: measure.KnownIf(s.SharedMemory(), !s.NoSharedMemory),
		Block: measure.UnlessZero(s.Block), Grid: measure.UnlessZero(s.Grid),
		Occupancy: measure.KnownIf(percent, fits), OccupancyLimits: measure.KnownIf(limits, fits),
		UsesTensorCores: measure.KnownIf(v.UsesTensorCores, v.Known()), Evidence: measure.UnlessZero(v.Evidence),
		TensorCore: measure.KnownIf(v.TensorCore, fromCode), TMA: measure.KnownIf(v.TMA, fromCode), BuiltFor: measure.UnlessZero(v.BuiltFor),
		Times: c.times, Counters: c.counters, PeakDRAMBandwidth: measure.UnlessZero(device.PeakDRAMBandwidth),
		durations: c.durations.distribution(),
	}
	if c.source != nil {
		row.Source, row.Function = measure.Known(c.source.Place()), measure.Known(c.source.Function)
	}
	if c.isOp {
		row.OpEligible = Eligible(c.op, c.domain)
		// The code outranks the op's name: XLA can name a matrix product after the transpose that it absorbed.
		if fromCode && row.UsesTensorCores.Value {
			row.OpEligible = measure.Known(true)
		}
	}
	return row
}
