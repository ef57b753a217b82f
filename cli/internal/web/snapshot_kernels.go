package web

import (
	"hash/maphash"
	"iter"
	"slices"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
)

// timeFields are the fields of a kernel's row that differ from one region to the next.
// The others are its shape, which a snapshot holds once however many tables have it.
var timeFields = []string{
	"occurrences", "total_us", "avg_us", "median_us", "min_us", "max_us", "estimated_occurrences", "estimated_total_us", "exact_count",
	"untimed_launches", "timed_launches", "estimated_error_us",
}

// A savedKernel is the index of a shape, and then the values of the timeFields.
type savedKernel []any

// A shapeIndex numbers shapes by a hash of 128 bits, since a row takes dozens of times as much room.
type shapeIndex struct {
	seeds   [2]maphash.Seed
	numbers map[[2]uint64]int
}

func newShapeIndex() shapeIndex {
	return shapeIndex{seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, numbers: map[[2]uint64]int{}}
}

func (x shapeIndex) number(row kernelstats.Row) (number int, isNew bool) {
	row = row.WithoutTimes()
	key := [2]uint64{maphash.Comparable(x.seeds[0], row), maphash.Comparable(x.seeds[1], row)}
	number, known := x.numbers[key]
	if !known {
		number = len(x.numbers)
		x.numbers[key] = number
	}
	return number, !known
}

// putKernelTable writes the fields, and the table of the whole timeline.
func (s *snapshot) putKernelTable() {
	for i, f := range s.kernelFields() {
		s.put("fields", i, map[string]any{"name": f.Name, "timed": slices.Contains(timeFields, f.Name)})
	}
	i := 0
	for kernel := range s.packKernels(timeline.Everything) {
		s.put("kernels", i, kernel)
		i++
	}
}

// packKernels gives the rows of a selection's table, and writes the shapes that are new.
func (s *snapshot) packKernels(selection timeline.Selection) iter.Seq[savedKernel] {
	return func(yield func(savedKernel) bool) {
		rows := s.kernelsOf(selection).Rows()
		kernelstats.ByTotal.Sort(rows)
		for i := range rows {
			shape, isNew := s.shapes.number(rows[i])
			if isNew {
				s.put("shapes", shape, s.appendValues(nil, &rows[i], false))
			}
			if !yield(s.appendValues([]any{shape}, &rows[i], true)) {
				return
			}
		}
	}
}

// appendValues appends those of a row's fields that are timeFields, or the others.
func (s *snapshot) appendValues(values []any, row *kernelstats.Row, timed bool) []any {
	for _, f := range s.kernelFields() {
		if slices.Contains(timeFields, f.Name) == timed {
			values = append(values, f.Value(row))
		}
	}
	return values
}
