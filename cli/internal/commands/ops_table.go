package commands

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gpuspan/gpuspan/internal/analysis/ops"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// opsTable lays out the first rows, up to a limit unless that is 0. Shares are of all the rows' time.
func opsTable(all []ops.Row, limit, width int) string {
	rows := all
	if limit > 0 {
		rows = all[:min(limit, len(all))]
	}
	var total measure.Duration
	for i := range all {
		total += all[i].GPU
	}
	var columns []terminal.Column
	add := func(column terminal.Column, cell func(*ops.Row) string) {
		column.Cells = cellsOf(rows, cell)
		if anyKnown(column.Cells) {
			columns = append(columns, column)
		}
	}
	add(terminal.Column{Heading: "GPU"}, func(r *ops.Row) string { return showMaybe(r.GPUTime(), showDuration) })
	add(terminal.Column{Heading: "GPU%", Optional: 3}, func(r *ops.Row) string { return showShare(r.GPU, total) })
	add(terminal.Column{Heading: "COUNT"}, func(r *ops.Row) string { return showNumber(r.Occurrences) })
	add(terminal.Column{Heading: "HOST", Optional: 7}, func(r *ops.Row) string { return showMaybe(r.Host, showDuration) })
	add(terminal.Column{Heading: "TFLOP/S"}, func(r *ops.Row) string { return showMaybe(r.TeraFLOPs(), showFigure) })
	add(terminal.Column{Heading: "GB/S", Optional: 4}, func(r *ops.Row) string { return showMaybe(r.Gigabytes(), showFigure) })
	add(terminal.Column{Heading: "ROOF"}, func(r *ops.Row) string {
		return showMaybe(r.RooflinePercent(), func(percent float64) string { return fmt.Sprintf("%.0f%%", percent) })
	})
	add(terminal.Column{Heading: "LIMIT", Left: true, Optional: 5}, func(r *ops.Row) string { return orUnknown(r.Limit().Value) })
	add(terminal.Column{Heading: "DTYPE", Left: true, Optional: 2}, func(r *ops.Row) string { return orUnknown(r.Type) })
	add(terminal.Column{Heading: "OP", Name: true}, func(r *ops.Row) string { return showOp(measure.UnlessZero(r.Op)) })
	add(terminal.Column{Heading: "SHAPES", Name: true, Enough: 27}, func(r *ops.Row) string { return orUnknown(showShapes(r.Inputs)) })
	add(terminal.Column{Heading: "SOURCE", Name: true}, showOpSource)
	add(terminal.Column{Heading: "MODULE", Name: true, Optional: 6}, func(r *ops.Row) string { return orUnknown(ops.WithoutRoot(r.Module)) })

	text := terminal.Table(columns, width)
	if slices.ContainsFunc(rows, func(r ops.Row) bool { return r.RooflinePercent().Known }) {
		text += "ROOF is the least time that the GPU's peak arithmetic and bandwidth allow, as a share of the time taken\n"
	}
	if slices.ContainsFunc(rows, func(r ops.Row) bool { return r.Sources > 1 }) {
		text += "+N counts the other lines that ran the same op with the same shapes\n"
	}
	if slices.ContainsFunc(rows, func(r ops.Row) bool { return r.Inferred > 0 }) {
		text += "shapes were taken now and then; an op in between has those that the same stack and launch shape always had\n"
	}
	if len(rows) < len(all) {
		text += fmt.Sprintf("%d of %d rows; --limit 0 shows all\n", len(rows), len(all))
	}
	known := ops.ThroughputOf(all).GPU
	return text + fmt.Sprintf("%s in all, of which %s has known FLOPs\n", showDuration(total), terminal.Percent(int64(known), int64(total)))
}

func orUnknown(text string) string {
	if text == "" {
		return unknownCell
	}
	return text
}

// showFigure keeps three significant digits, and never uses an exponent.
func showFigure(rate float64) string {
	decimals := 0
	for limit := 100.0; rate < limit && decimals < 4; limit /= 10 {
		decimals++
	}
	return strconv.FormatFloat(rate, 'f', decimals, 64)
}

// showShapes lists the tensors that have dimensions.
func showShapes(inputs ops.Inputs) string {
	var shapes []string
	for _, in := range inputs {
		sizes := make([]string, len(in.Sizes))
		for i, size := range in.Sizes {
			sizes[i] = showNumber(size)
		}
		if in.Tensors > 0 {
			shapes = append(shapes, fmt.Sprintf("%s(%d tensors)", strings.Join(sizes, "x"), in.Tensors))
		} else if len(sizes) > 0 {
			shapes = append(shapes, strings.Join(sizes, "x"))
		}
	}
	return strings.Join(shapes, " ")
}

func showOpSource(r *ops.Row) string {
	switch {
	case r.Source == nil:
		return unknownCell
	case r.Sources > 1:
		return fmt.Sprintf("%s +%d", path.Base(r.Source.Place()), r.Sources-1)
	}
	return path.Base(r.Source.Place())
}
