package commands

import (
	"fmt"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// stepChangeText is what a comparison leads with: the change in the step's time, and in each part of its budget.
func stepChangeText(c *report.StepChange) string {
	a, b := &c.Before.Steady, &c.After.Steady
	noise := "with too few steps to tell the noise"
	if c.Noise.Known {
		noise = "beyond the noise of ±" + terminal.Duration(c.Noise.Value)
		if c.IsWithinNoise() {
			noise = "within the noise of ±" + terminal.Duration(c.Noise.Value)
		}
	}
	text := fmt.Sprintf("step time: %s → %s, %s (%+.1f%%), %s\n", terminal.Duration(a.Mean), terminal.Duration(b.Mean),
		signed(c.Added), 100*float64(c.Added)/float64(max(a.Mean, 1)), noise)
	if !c.HasBudgets() {
		return text + "\n"
	}

	var changes measure.Budget
	for part := range changes {
		changes[part] = max(b.Budget[part]-a.Budget[part], a.Budget[part]-b.Budget[part])
		if changes[part] == 0 && a.Budget[part] > 0 {
			changes[part] = 1 // so that it is listed, last
		}
	}
	parts := largestParts(&changes)
	column := func(heading string, cell func(measure.Part) string) terminal.Column {
		return terminal.Column{Heading: heading, Left: heading == "BUDGET", Cells: cellsOf(parts, func(part *measure.Part) string { return cell(*part) })}
	}
	return text + terminal.Table([]terminal.Column{
		column("BUDGET", measure.Part.String),
		column("A", func(part measure.Part) string { return terminal.Duration(a.Budget[part]) }),
		column("B", func(part measure.Part) string { return terminal.Duration(b.Budget[part]) }),
		column("CHANGE", func(part measure.Part) string { return signed(b.Budget[part] - a.Budget[part]) }),
	}, screenWidth) + "\n"
}

// whichSteps says what the rows of a comparison cover.
func whichSteps(c *report.StepChange) string {
	describe := func(r *report.Report) string {
		if r.Active.Budget.Busy() == 0 { // its mode does not see busy time
			return fmt.Sprintf("%d steady steps", r.Steady.Count)
		}
		return fmt.Sprintf("%d steady steps, with %s of its GPU time", r.Steady.Count, terminal.Percent(r.Steady.Total.Budget.Busy(), r.Active.Budget.Busy()))
	}
	text := fmt.Sprintf("The rows cover A's %s, and B's %s; --warmup covers all.", describe(c.Before), describe(c.After))
	if c.Scale != 1 {
		text += fmt.Sprintf(" A's totals are multiplied by %.3g before they are compared.", c.Scale)
	}
	var s screen
	s.paragraph("", text)
	return s.String()
}

func signed(ns int64) string {
	if ns > 0 {
		return "+" + terminal.Duration(ns)
	}
	return terminal.Duration(ns)
}

// disturbanceOf says what may have slowed the second run's kernels, with a warning for each run that may have shared its GPU.
func disturbanceOf(runs [2][]*report.Report, paths []string) (disturbance kernelstats.Disturbance, warnings []string) {
	var uneven [2]bool
	for side, reports := range runs {
		main := report.Main(reports)
		if main == nil {
			continue
		}
		uneven[side] = main.Uneven != nil
		switch isSecond := side == 1; {
		case main.Shared.Value && isSecond:
			disturbance = kernelstats.Shared
			warnings = append(warnings, paths[side]+" shared its GPU with other processes, so its kernel times are too long and "+
				"none counts as a regression; record it again on a GPU of its own")
		case main.Shared.Value:
			warnings = append(warnings, paths[side]+" shared its GPU with other processes, so its kernel times are too long")
		case uneven[side], main.Nearby:
			text := paths[side] + " may have shared its GPU: other processes ran on it around the start or the end of its steps"
			if uneven[side] {
				text = fmt.Sprintf("%s may have shared its GPU: the same kernels took from %s to %s a step",
					paths[side], terminal.Duration(main.Uneven.Least), terminal.Duration(main.Uneven.Most))
			}
			if isSecond && !uneven[0] { // where both are uneven, that is the program's nature
				disturbance = kernelstats.MaybeShared
				text += "; so a kernel counts as a regression only if its quickest launch got slower"
			}
			warnings = append(warnings, text)
		}
	}
	return disturbance, warnings
}
