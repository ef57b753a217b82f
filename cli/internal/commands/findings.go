package commands

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

func findingsCommand() *cobra.Command {
	var flags reportFlags
	cmd := &cobra.Command{
		Use:   "findings FILE... [flags]",
		Short: "Show what is costing the GPU time, and what to try",
		Long: "Show what is costing the GPU time, and what to try, ranked by the most that a repair could save.\n" +
			"Findings about DRAM and L2 need a recording made with gpuspan run --counters.",
		Example: "  gpuspan findings train.gpuspan\n  gpuspan findings trace.json.gz --format json",
		Args:    needs("a file"),
		RunE: func(cmd *cobra.Command, files []string) error {
			reports, err := flags.read(cmd, files)
			if err != nil {
				return err
			}
			out, all := cmd.OutOrStdout(), report.Findings(reports)
			switch {
			case flags.format == "json":
				return writeJSON(out, all)
			case len(all) == 0:
				_, err = fmt.Fprintln(out, strings.Join(wrap(report.WhyNoFindings(reports), terminal.Width(out)), "\n"))
			default:
				_, err = io.WriteString(out, findingList(all, terminal.Width(out)))
			}
			return err
		},
	}
	flags.add(cmd)
	return cmd
}

// findingList gives each finding a paragraph, with its time at stake in the margin.
func findingList(all []findings.Finding, width int) string {
	const narrowest, widest, longestName = 30, 100, 200
	margin := 10
	if slices.ContainsFunc(all, func(f findings.Finding) bool { return f.Estimated }) {
		margin++ // for the mark
	}
	width = min(max(width-margin, narrowest), widest)
	var out strings.Builder
	write := func(stake, text string) {
		for _, line := range wrap(terminal.Plain(text), width) {
			fmt.Fprintf(&out, "%*s  %s\n", margin-2, stake, line)
			stake = ""
		}
	}
	write("AT STAKE", "FINDING")
	for i, f := range all {
		if i > 0 {
			out.WriteString("\n")
		}
		write(stakeText(&f), fmt.Sprintf("%s [%s]", f.Title, f.ID))
		for _, kernel := range f.Kernels {
			write("", fmt.Sprintf("Kernel: %.*s", longestName, kernel))
		}
		for _, named := range [...][2]string{
			{"Op", f.Op}, {"Region", f.Region}, {"Source", sourceText(&f)}, {"Module", f.Module},
			{"Products", strings.Join(f.Products, ", ")}, {"Process", processText(&f)},
		} {
			if named[1] != "" {
				write("", fmt.Sprintf("%s: %.*s", named[0], longestName, named[1]))
			}
		}
		write("", f.Detail+stepsText(&f))
		write("", "→ "+f.Advice)
	}
	return out.String()
}

func stakeText(f *findings.Finding) string {
	switch {
	case f.AtStake == nil:
		return "unknown"
	case *f.AtStake == 0:
		return "none"
	case f.Estimated:
		return showEstimate(*f.AtStake)
	}
	return terminal.Duration(*f.AtStake)
}

func stepsText(f *findings.Finding) string {
	if f.Steps == 0 || f.AtStake == nil || *f.AtStake == 0 {
		return ""
	}
	return fmt.Sprintf(" The time at stake is that of %s.", terminal.Count(int64(f.Steps), "step"))
}

func sourceText(f *findings.Finding) string {
	if f.OtherSources > 0 {
		return fmt.Sprintf("%s, and %s", f.Source, terminal.Count(int64(f.OtherSources), "other line"))
	}
	return f.Source
}

func processText(f *findings.Finding) string {
	if f.Processes > 1 {
		return fmt.Sprintf("%s, the worst of %d", f.Process, f.Processes)
	}
	return f.Process
}

// wrap breaks text at spaces. A word longer than the width is left whole, so that a name can be copied.
func wrap(text string, width int) (lines []string) {
	for word := range strings.FieldsSeq(text) {
		last := len(lines) - 1
		if last >= 0 && (terminal.Cells(lines[last]+word) < width || terminal.Cells(word) >= width) {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
