package commands

import (
	"fmt"
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

var counterHeadings = [activity.CounterKinds]string{"DRAM RD", "DRAM WR", "L2", "LOADS", "ASYNC", "TMA LD", "TMA ST", "TENSOR%"}

// counterOptional says how readily a narrow table gives each counter up.
var counterOptional = [activity.CounterKinds]int{1, 4, 3, 2, 5, 1, 7, 6}

// withCounterColumns adds a column for each counter that some row has. They
// were asked for, so a narrow table keeps them before its other details.
func withCounterColumns(columns []terminal.Column, rows []kernelstats.Row) []terminal.Column {
	var counters []terminal.Column
	for c := range activity.Counter(activity.CounterKinds) {
		show := showBytes
		if c == activity.TensorActivePercent {
			show = showPercent
		}
		cells := cellsOf(rows, func(r *kernelstats.Row) string { return showMaybe(r.Counter(c), show) })
		if anyKnown(cells) {
			counters = append(counters, terminal.Column{Heading: counterHeadings[c], Optional: counterOptional[c], Cells: cells})
		}
	}
	for i := range columns {
		if len(counters) > 0 && columns[i].Optional > 0 {
			columns[i].Optional += activity.CounterKinds
		}
	}
	return append(columns, counters...)
}

func showBytes(mean float64) string { return terminal.Bytes(int64(math.Round(mean))) }

// showPercent never rounds something to nothing.
func showPercent(percent float64) string {
	if percent > 0 && percent < 0.05 {
		return "<0.1%"
	}
	return fmt.Sprintf("%.1f%%", percent)
}
