package commands

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

func writeChanges(cmd *cobra.Command, changes []kernelstats.Change, whole *kernelstats.Change, flags *kernelFlags) error {
	out := cmd.OutOrStdout()
	switch {
	case flags.format == "json":
		return kernelstats.WriteJSON(out, kernelstats.ChangeFields, changes)
	case flags.format == "csv":
		return kernelstats.WriteCSV(out, kernelstats.ChangeFields, changes)
	case len(changes) == 0:
		return nil
	}
	shown := flags.shown(len(changes))
	text := changeTable(changes[:shown], kernelstats.By(flags.by), terminal.Width(out))
	if whole.Estimated() {
		text += estimateNote
	}
	if shown < len(changes) {
		text += fmt.Sprintf("%d of %d rows; --limit 0 shows all\n", shown, len(changes))
	}
	text += fmt.Sprintf("kernel time: %s → %s, %s (%s)", showTotal(whole.Before), showTotal(whole.After), showAdded(whole), showChange(whole))
	if whole.Error.Known {
		text += ", with an error of " + showBound(whole.Error.Value)
	}
	_, err := fmt.Fprintln(out, text)
	return err
}

func changeTable(changes []kernelstats.Change, by kernelstats.By, width int) string {
	type change = kernelstats.Change
	column := func(heading string, optional int, cell func(*change) string) terminal.Column {
		return terminal.Column{Heading: heading, Optional: optional, Cells: cellsOf(changes, cell)}
	}
	ifRan := func(t kernelstats.Times, d measure.Duration) string {
		return showMaybe(kernelstats.Maybe[measure.Duration]{Value: d, Known: t.Occurrences > 0}, showDuration)
	}
	columns := []terminal.Column{
		column("CHANGE", 0, showAdded),
		column("%", 0, showChange),
		column("TOTAL A", 0, func(c *change) string { return about(c.Before) + ifRan(c.Before, c.Before.Total) }),
		column("TOTAL B", 1, func(c *change) string { return about(c.After) + ifRan(c.After, c.After.Total) }),
		column("COUNT", 2, func(c *change) string {
			if showCount(c.Before) == showCount(c.After) {
				return showCount(c.After)
			}
			return showCount(c.Before) + "→" + showCount(c.After)
		}),
		column("AVG A", 3, func(c *change) string { return ifRan(c.Before, c.Before.Average()) }),
		column("AVG B", 3, func(c *change) string { return ifRan(c.After, c.After.Average()) }),
	}
	if slices.ContainsFunc(changes, func(c change) bool { return c.Error.Known }) {
		columns = slices.Insert(columns, 1, column("ERROR", 1, func(c *change) string { return showMaybe(c.Error, showBound) }))
	}
	return terminal.Table(append(columns, nameColumns(by,
		kernelLabels(changes, func(c *change) (full, short kernelstats.Maybe[string]) { return c.Kernel, c.Short }),
		cellsOf(changes, func(c *change) string { return showOp(c.Op) }))...), width)
}

func showBound(d measure.Duration) string { return "±" + showDuration(d) }

func showAdded(c *kernelstats.Change) string {
	mark := cmp.Or(about(c.Before), about(c.After))
	if c.Added > 0 {
		mark += "+"
	}
	return mark + showDuration(c.Added)
}

func showChange(c *kernelstats.Change) string {
	if !c.Percent.Known || c.After.Occurrences == 0 {
		return c.Status()
	}
	return fmt.Sprintf("%+.1f%%", c.Percent.Value)
}
