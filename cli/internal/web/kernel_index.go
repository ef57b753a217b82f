package web

import (
	"slices"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/memorypicture"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// labelWidth is the most characters that a kernel's name takes on the page.
const labelWidth = 96

// A kernelIndex ties the rows of the kernel table to the events of a timeline.
type kernelIndex struct {
	// kernels has what the page shows of each, by its full name.
	kernels map[string]shownKernel
	// rows numbers the table's rows from 1, and rowOf has that of each of the timeline's labels, or 0.
	rows  map[rowKey]uint32
	rowOf []uint32
}

type shownKernel struct {
	// label is one that no other kernel of the file has, so it is the same in every table and on the timeline.
	label      string
	collective bool
}

// A rowKey is what the launches of a row share. What is unknown is zero.
type rowKey struct {
	kernel, op              string
	registers, sharedMemory int64
	block, grid             [3]uint32
}

func keyOfRow(r *kernelstats.Row) rowKey {
	return rowKey{r.Kernel.Value, r.Op.Value, r.Registers.Value, r.SharedMemory.Value, r.Block.Value, r.Grid.Value}
}

func keyOfLabel(l *timeline.Label) rowKey {
	s := l.Work.Shape
	key := rowKey{kernel: s.Kernel.Name, registers: int64(s.Registers), block: s.Block, grid: s.Grid}
	if l.Op != nil {
		key.op = l.Op.Name
	}
	if !s.NoSharedMemory {
		key.sharedMemory = s.SharedMemory()
	}
	return key
}

func isKernel(l *timeline.Label) bool {
	return l.Work != nil && l.Work.Shape != nil && l.Work.Shape.Kernel != nil
}

func indexKernels(t *timeline.Timeline) *kernelIndex {
	x := &kernelIndex{kernels: map[string]shownKernel{}, rows: map[rowKey]uint32{}, rowOf: make([]uint32, len(t.Labels))}
	var names []kernelstats.Name
	for id := range t.Labels {
		label := &t.Labels[id]
		if !isKernel(label) {
			continue
		}
		key, kernel := keyOfLabel(label), label.Work.Shape.Kernel
		if x.rows[key] == 0 {
			x.rows[key] = uint32(len(x.rows) + 1)
		}
		x.rowOf[id] = x.rows[key]
		if _, seen := x.kernels[kernel.Name]; !seen && kernel.Named() {
			x.kernels[kernel.Name] = shownKernel{collective: kernel.Collective}
			names = append(names, kernelstats.Name{Full: kernel.Name, Short: kernel.Short})
		}
	}
	byName := kernelstats.Labels(names)
	labels := make([]string, len(names))
	for i, name := range names {
		labels[i] = byName[name]
	}
	for i, label := range terminal.Shorten(labels, labelWidth) {
		x.kernels[names[i].Full] = shownKernel{label, x.kernels[names[i].Full].collective}
	}
	return x
}

// label is empty for a row that has no one kernel with a name.
func (x *kernelIndex) label(r *kernelstats.Row) string {
	if shown, known := x.kernels[r.Kernel.Value]; known && r.Kernel.Known {
		return shown.label
	}
	return r.Short.Value
}

// fields returns those of gpuspan kernels, and then the page's own.
func (x *kernelIndex) fields(ofCommand []kernelstats.Field[kernelstats.Row]) []kernelstats.Field[kernelstats.Row] {
	return slices.Concat(ofCommand, []kernelstats.Field[kernelstats.Row]{
		{Name: "short_name", Value: func(r *kernelstats.Row) any { return r.Short.OrNil() }},
		{Name: "label", Value: func(r *kernelstats.Row) any { return measure.UnlessZero(x.label(r)).OrNil() }},
		{Name: "memory_picture", Value: func(r *kernelstats.Row) any { return memorypicture.Of(r) }},
		{Name: "row", Value: func(r *kernelstats.Row) any { return measure.UnlessZero(x.rows[keyOfRow(r)]).OrNil() }},
		{Name: "exact_count", Value: func(r *kernelstats.Row) any { return !r.Whole().Estimated || r.Whole().ExactCount }},
		{Name: "collective", Value: func(r *kernelstats.Row) any { return x.kernels[r.Kernel.Value].collective }},
	})
}
