package commands

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/arch"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

const (
	unknownCell = "-"
	// columnsOfTimes are the first of a kernel table. The rest describe one kernel, and a line launches several.
	columnsOfTimes = 5
	estimateNote   = "~ estimated from a sample of the launches\n"
)

// kernelTable lays out the first rows. Shares are of all the rows' time.
func kernelTable(all []kernelstats.Row, shown int, by kernelstats.By, width int) string {
	type row = kernelstats.Row
	rows, total := all[:shown], kernelstats.Sum(all).Total
	column := func(heading string, optional int, cell func(*row) string) terminal.Column {
		return terminal.Column{Heading: heading, Optional: optional, Cells: cellsOf(rows, cell)}
	}
	left := func(c terminal.Column) terminal.Column {
		c.Left = true
		return c
	}
	columns := []terminal.Column{
		column("TOTAL", 0, func(r *row) string {
			return showMaybe(r.WholeTotal(), func(measure.Duration) string { return showTotal(r.Whole()) })
		}),
		column("TOTAL%", 2, func(r *row) string {
			return showMaybe(r.WholeTotal(), func(part measure.Duration) string { return showShare(part, total) })
		}),
		column("COUNT", 0, func(r *row) string { return showCount(r.Whole()) }),
		column("AVG", 4, func(r *row) string { return showMaybe(r.Mean(), showDuration) }),
		column("MEDIAN", 3, func(r *row) string { return showMaybe(r.Median(), showDuration) }),
		column("MIN", 11, func(r *row) string { return showTime(r, r.Min) }),
		column("MAX", 10, func(r *row) string { return showTime(r, r.Max) }),
		left(column("TENSOR", 0, showVerdict)),
		column("OCC", 1, func(r *row) string {
			return showMaybe(r.Occupancy, func(percent float64) string { return fmt.Sprintf("%.3g%%", percent) })
		}),
		left(column("LIMIT", 9, func(r *row) string { return showMaybe(r.OccupancyLimits, showLimits) })),
		column("REGS", 7, func(r *row) string { return showMaybe(r.Registers, showNumber) }),
		column("SHARED", 8, func(r *row) string { return showMaybe(r.SharedMemory, terminal.Bytes) }),
		column("BLOCK", 6, func(r *row) string { return showMaybe(r.Block, showSize) }),
		column("GRID", 5, func(r *row) string { return showMaybe(r.Grid, showSize) }),
	}
	if kernelstats.Sum(rows).ExactCount {
		columns = slices.Insert(columns, 1, column("ERROR", 1, showError))
	}
	columns = withCounterColumns(columns, rows)
	ops := cellsOf(rows, func(r *row) string { return showOp(r.Op) })
	if by == kernelstats.BySource {
		columns = append(columns[:columnsOfTimes], sourceColumns(rows, ops)...)
	} else {
		columns = append(columns, nameColumns(by, rowLabels(rows), ops)...)
	}

	text := terminal.Table(columns, width)
	if kernelstats.Sum(all).Estimated {
		text += estimateNote
	}
	if by == kernelstats.ByShape && len(kernelstats.Merge(rows, kernelstats.ByPair)) < len(rows) {
		text += "rows with the same names differ in launch shape; --by pair merges them\n"
	}
	if by != kernelstats.BySource && slices.ContainsFunc(rows, judgedByName) {
		text += "? judged by the kernel's name, without its machine code\n"
	}
	if by != kernelstats.BySource && slices.ContainsFunc(rows, missesTensorCores) {
		text += "! the op is eligible for Tensor Cores, but this kernel uses none\n"
	}
	if n := kernelstats.Profiled(all); n > 0 {
		text += fmt.Sprintf("counters are means per launch; counts and times leave out %s\n", terminal.Count(n, "profiled kernel"))
	}
	if n := kernelstats.Untimed(all); n > 0 {
		text += fmt.Sprintf("counts include %s whose times are unknown\n", terminal.Count(n, "kernel"))
	}
	return text
}

func cellsOf[T any](rows []T, cell func(*T) string) []string {
	cells := make([]string, len(rows))
	for i := range rows {
		cells[i] = cell(&rows[i])
	}
	return cells
}

func nameColumns(by kernelstats.By, kernels, ops []string) (columns []terminal.Column) {
	if by != kernelstats.ByOp {
		columns = append(columns, terminal.Column{Heading: "KERNEL", Name: true, Cells: kernels})
	}
	if by == kernelstats.ByOp || anyKnown(ops) {
		columns = append(columns, terminal.Column{Heading: "OP", Name: true, Cells: ops})
	}
	return columns
}

func sourceColumns(rows []kernelstats.Row, ops []string) []terminal.Column {
	return []terminal.Column{
		{Heading: "SOURCE", Name: true, Cells: cellsOf(rows, func(r *kernelstats.Row) string { return orUnknown(shortPlace(r.Source.Value)) })},
		{Heading: "FUNCTION", Name: true, Cells: cellsOf(rows, func(r *kernelstats.Row) string { return orUnknown(r.Function.Value) })},
		{Heading: "OP", Name: true, Optional: 5, Cells: ops},
	}
}

// shortPlace keeps a file's own folder, and drops those above it.
func shortPlace(place string) string {
	parts := strings.Split(place, "/")
	return strings.Join(parts[max(0, len(parts)-2):], "/")
}

func judgedByName(r kernelstats.Row) bool {
	return r.UsesTensorCores.Known && r.Evidence.Value != arch.MachineCode
}

func missesTensorCores(r kernelstats.Row) bool {
	return r.OpEligible.Value && r.UsesTensorCores.Known && !r.UsesTensorCores.Value
}

func showVerdict(r *kernelstats.Row) string {
	text := showMaybe(r.UsesTensorCores, func(uses bool) string {
		if uses {
			return "yes"
		}
		return "no"
	})
	if names := r.TensorCore.Value.Names(); len(names) == 1 {
		text = names[0]
	}
	if judgedByName(*r) {
		text += "?"
	}
	if missesTensorCores(*r) {
		text += "!"
	}
	return text
}

func showOp(op kernelstats.Maybe[string]) string {
	return showMaybe(op, func(name string) string { return strings.TrimPrefix(name, "autograd::engine::evaluate_function: ") })
}

func showMaybe[T comparable](m kernelstats.Maybe[T], show func(T) string) string {
	if !m.Known {
		return unknownCell
	}
	return show(m.Value)
}

func showNumber(n int64) string { return strconv.FormatInt(n, 10) }

// anyKnown reports whether some cell of a column holds a value.
func anyKnown(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return cell != unknownCell })
}

func showDuration(d measure.Duration) string { return terminal.Duration(int64(d)) }

// about is the mark that goes before a total that is an estimate.
func about(t kernelstats.Times) string {
	if t.Estimated {
		return "~"
	}
	return ""
}

// aboutCount is the same for a count, which may be exact where the total is not.
func aboutCount(t kernelstats.Times) string {
	if t.ExactCount {
		return ""
	}
	return about(t)
}

func showCount(t kernelstats.Times) string { return aboutCount(t) + showNumber(t.Occurrences) }

func showTotal(t kernelstats.Times) string { return about(t) + showDuration(t.Total) }

func showError(r *kernelstats.Row) string {
	return showMaybe(r.Estimate.ErrorBound(), func(bound measure.Duration) string { return "±" + showShare(bound, r.Estimate.Total) })
}

func showTime(r *kernelstats.Row, d measure.Duration) string {
	return showMaybe(r.Timed(d), showDuration)
}

func showShare(part, whole measure.Duration) string {
	if whole == 0 {
		return unknownCell
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}

func showLimits(limits arch.Limits) string {
	return strings.NewReplacer("registers", "regs", "shared_memory", "shared").Replace(strings.Join(limits.Names(), ","))
}

func showSize(size [3]uint32) string {
	return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("%dx%dx%d", size[0], size[1], size[2]), "x1"), "x1")
}
