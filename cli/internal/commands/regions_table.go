package commands

import (
	"fmt"
	"slices"

	"github.com/gpuspan/gpuspan/internal/analysis/regions"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// regionTable draws the outline of the tree, with functions under its regions.
func regionTable(report *regions.Report, flags *regionFlags, width int) string {
	lines := report.Outline(flags.limit)
	if len(lines) == 0 {
		return ""
	}
	columns := []terminal.Column{
		{Heading: "REGION", Name: true, Enough: max(26, width*3/8)},
		{Heading: "COUNT"}, {Heading: "TIME"}, {Heading: "IN CUDA"}, {Heading: "CUDA%"},
		{Heading: "BLOCKED", Optional: 2}, {Heading: "GPU BUSY"}, {Heading: "GPU IDLE"}, {Heading: "KERNELS", Optional: 3},
	}
	// Without collectives, the split says little that GPU BUSY does not.
	withSplit := slices.ContainsFunc(lines, func(l *regions.Line) bool { return l.Split.Communication() > 0 })
	if withSplit {
		columns = append(columns, []terminal.Column{
			{Heading: "COMPUTE", Optional: 2}, {Heading: "HIDDEN", Optional: 2}, {Heading: "EXPOSED", Optional: 1}, {Heading: "COPIES", Optional: 4},
		}...)
	}
	withEstimate := slices.ContainsFunc(lines, func(l *regions.Line) bool { return l.Counted })
	if withEstimate {
		columns = append(columns, terminal.Column{Heading: "KERNEL TIME"}, terminal.Column{Heading: "UNTIMED", Optional: 1})
	}
	columns = append(columns, terminal.Column{Left: true})
	add := func(depth int, cells []string) {
		cells = append(cells, make([]string, len(columns)-len(cells))...)
		for i := range columns {
			columns[i].Cells = append(columns[i].Cells, cells[i])
		}
		columns[0].Depths = append(columns[0].Depths, depth)
	}
	functions, unlisted := functionLists(report, lines, flags)
	for _, line := range lines {
		add(line.Depth, regionCells(line, flags.api, withSplit, withEstimate))
		for _, f := range functions[line] {
			add(line.Depth+f.depth, []string{"· " + f.Name, showNumber(f.Count), "", terminal.Duration(f.Length)})
		}
	}

	var note string
	if withEstimate { // that mode knows little of the other columns
		columns = slices.DeleteFunc(columns, func(c terminal.Column) bool { return !anyKnown(c.Cells) })
		note = estimateNote
	}
	text := terminal.Table(columns, width) + note + regionNotes(lines, len(report.Tree))
	if unlisted > 0 {
		text += fmt.Sprintf("functions are left out under %s; --calls %d lists them\n", terminal.Count(unlisted, "region"), flags.calls)
	}
	return text
}

func regionCells(line *regions.Line, api regions.API, withSplit, withEstimate bool) []string {
	n := line.Numbers(api)
	cells := []string{
		regionName(line), showNumber(n.Occurrences), terminal.Duration(n.Duration),
		orDash(n.CUDA, terminal.Duration), orDash(n.Percent, func(p float64) string { return fmt.Sprintf("%.1f%%", p) }),
		orDash(n.Blocked, terminal.Duration), orDash(n.Busy, terminal.Duration), orDash(n.Idle, terminal.Duration),
		orDash(n.Kernels, showNumber),
	}
	if withSplit {
		for _, time := range []*int64{n.Compute, n.Hidden, n.Exposed, n.Copies} {
			cells = append(cells, orDash(time, terminal.Duration))
		}
	}
	if withEstimate {
		cells = append(cells, orDash(n.EstimatedTime, showEstimate), showNumber(n.Untimed))
	}
	var marks string
	for _, mark := range regionMarks {
		if mark.count(line) > 0 {
			marks += mark.sign
		}
	}
	return append(cells, marks)
}

func regionName(line *regions.Line) string {
	if line.Siblings > 0 {
		return fmt.Sprintf("(%d more)", line.Siblings)
	}
	name := line.Name
	if line.Nesting > 1 {
		name += fmt.Sprintf(" (%d deep)", line.Nesting)
	}
	if line.Folded > 0 {
		name += fmt.Sprintf(" +%d", line.Folded)
	}
	return name
}

// regionMarks stand beside a region of which some occurrences are not what they seem.
var regionMarks = []struct {
	sign, meaning string
	count         func(*regions.Line) int64
}{
	{"*", "never closed: it ends where its thread or the recording does", func(l *regions.Line) int64 { return l.Unfinished }},
	{"!", "records may be missing: times in CUDA and on the GPU are lower bounds", func(l *regions.Line) int64 { return l.Incomplete }},
	{"/", "cut: only its part within the chosen time counts", func(l *regions.Line) int64 { return l.Cut }},
}

// regionNotes explains the marks, and says how many of the tree's nodes have no line of their own.
func regionNotes(lines []*regions.Line, nodes int) (text string) {
	for _, mark := range regionMarks {
		if slices.ContainsFunc(lines, func(l *regions.Line) bool { return mark.count(l) > 0 }) {
			text += mark.sign + " " + mark.meaning + "\n"
		}
	}
	shown := 0
	for _, line := range lines {
		if line.Siblings == 0 {
			shown++
		}
	}
	if shown < nodes {
		text += fmt.Sprintf("%d of %d regions are folded; --region NAME opens one, --limit 0 shows all\n", nodes-shown, nodes)
	}
	return text
}

func orDash[T any](value *T, show func(T) string) string {
	if value == nil {
		return unknownCell
	}
	return show(*value)
}
