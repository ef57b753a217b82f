package commands

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// statusRegression lets a CI job tell a slower program from a failure to compare.
const statusRegression exitStatus = 3

type diffFlags struct {
	kernelFlags
	compare, threshold, floor string
	warmup                    bool
}

func diffCommand() *cobra.Command {
	var flags diffFlags
	cmd := &cobra.Command{
		Use:   "diff A B [flags]",
		Short: "Show how the step changed, and which kernels and ops got slower or faster",
		Long: "Show how the step's time and budget changed from A to B, and which kernels and ops got slower or faster.\n" +
			"Where both have three steady steps or more, only those are compared.\n\n" +
			"A and B are recordings, other tools' profiles, or folders of either. With --threshold, the exit status is 3 if\n" +
			"a row or the whole got slower by more than that, and by at least --floor. A new kernel counts only if its op did.",
		Example: "  gpuspan diff main.gpuspan branch.gpuspan\n  gpuspan diff main.gpuspan branch.gpuspan --by op --threshold 10%",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return fmt.Errorf("diff needs two files or folders; usage: %s", cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, paths []string) error { return diff(cmd, paths, &flags) },
	}
	flags.add(cmd, []kernelstats.By{kernelstats.ByPair, kernelstats.ByKernel, kernelstats.ByOp})
	cmd.Flags().StringVar(&flags.compare, "compare", "total", "total, or avg for runs of different lengths")
	cmd.Flags().StringVar(&flags.threshold, "threshold", "", "exit with status 3 if anything is more than this many `percent` slower")
	cmd.Flags().StringVar(&flags.floor, "floor", "1%", "the least added `time` that --threshold counts: a duration such as 50us, or a share of A's kernel time")
	cmd.Flags().BoolVar(&flags.warmup, "warmup", false, "compare all kernels: those of start-up, warm-up and outliers too")
	return cmd
}

func (f *diffFlags) comparison() (kernelstats.Comparison, error) {
	how := kernelstats.Comparison{By: kernelstats.By(f.by), PerLaunch: f.compare == "avg"}
	problems := []error{f.check(), checkChoice("compare", f.compare, "total", "avg")}
	how.Threshold.Value, how.Threshold.Known = parsePercent(f.threshold)
	if !how.Threshold.Known && f.threshold != "" {
		problems = append(problems, fmt.Errorf("--threshold: %q is not a percentage such as 10%%", f.threshold))
	}
	if floor, err := time.ParseDuration(f.floor); err == nil && floor >= 0 {
		how.Floor = measure.Duration(floor)
	} else if share, ok := parsePercent(f.floor); ok && share <= 100 && strings.HasSuffix(f.floor, "%") {
		how.FloorPercent = share
	} else {
		problems = append(problems, fmt.Errorf("--floor: %q is neither a duration such as 50us nor a share such as 1%%", f.floor))
	}
	return how, errors.Join(problems...)
}

func parsePercent(text string) (percent float64, ok bool) {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	return percent, err == nil && percent >= 0 && !math.IsInf(percent, 0)
}

func diff(cmd *cobra.Command, paths []string, flags *diffFlags) error {
	how, err := flags.comparison()
	if err != nil {
		return err
	}
	var reports [2][]*report.Report
	var jobs [2][]*steps.Run
	for i := range paths {
		job, selection, err := flags.readJob(cmd, paths[i:i+1])
		if err != nil {
			return err
		}
		jobs[i] = job.Runs(&selection.Selection)
		reports[i] = job.ReportsOn(jobs[i], false)
	}
	if err := flags.matchRows(cmd, jobs); err != nil {
		return err
	}
	how.By = kernelstats.By(flags.by)
	stepChange := report.CompareSteps(reports[0], reports[1])
	onlySteady := stepChange != nil && stepChange.HasEnoughSteps() && !flags.warmup
	if onlySteady {
		how.Scale = stepChange.Scale
	}
	var warnings []string
	how.Disturbance, warnings = disturbanceOf(reports, paths)
	warn(cmd, warnings...)

	var runs [2][]kernelstats.Row
	for i, path := range paths {
		table := flags.newTable()
		for _, run := range jobs[i] {
			run.ShowWork(onlySteady, table.ObserveWithin)
		}
		runs[i] = flags.rowsOf(cmd, table, path)
		if len(runs[i]) == 0 && how.Threshold.Known { // a job that traced nothing must not pass
			return fmt.Errorf("--threshold needs kernels on both sides; check how %s was recorded, and the filters", path)
		}
	}
	changes, whole := how.Compare(runs[0], runs[1])
	warnOfComparison(cmd, runs, &whole)
	if stepChange != nil && flags.format == "table" {
		lead := stepChangeText(stepChange)
		if onlySteady {
			lead += whichSteps(stepChange)
		}
		if _, err := io.WriteString(cmd.OutOrStdout(), lead); err != nil {
			return err
		}
	}
	if err := writeChanges(cmd, changes, &whole, &flags.kernelFlags); err != nil {
		return err
	}
	return reportRegressions(cmd, append(changes, whole), flags.threshold)
}

// matchRows has rows compared by their kernel alone if only one run is of the mode "sampled", which sees other ops than the rest do.
func (f *diffFlags) matchRows(cmd *cobra.Command, jobs [2][]*steps.Run) error {
	isSampled := func(r *steps.Run) bool { return r.Process.CountsKernels }
	if slices.ContainsFunc(jobs[0], isSampled) == slices.ContainsFunc(jobs[1], isSampled) {
		return nil
	}
	const why = "only one run is of the mode sampled, which sees no ops"
	switch kernelstats.By(f.by) {
	case kernelstats.ByOp:
		return errors.New("--by op: " + why + "; use --by kernel, or record both in one mode")
	case kernelstats.ByPair:
		warn(cmd, why+", so rows are compared by kernel")
		f.by = string(kernelstats.ByKernel)
	default:
	}
	return nil
}

func warnOfComparison(cmd *cobra.Command, runs [2][]kernelstats.Row, whole *kernelstats.Change) {
	if n := kernelstats.Profiled(runs[0]) + kernelstats.Profiled(runs[1]); n > 0 {
		warn(cmd, "true times leave out "+terminal.Count(n, "profiled kernel")+", so rows are compared per launch; "+
			"record without --counters to compare totals")
	}
	if n := len(kernelstats.NeverTimed(runs[:]...)); n > 0 {
		warn(cmd, "both runs' rows and totals leave out "+terminal.Count(int64(n), "kernel")+" that the mode sampled never timed; "+
			"gpuspan kernels lists such kernels last")
	}
	if aboutCount(whole.Before)+aboutCount(whole.After) != "" {
		warn(cmd, "some totals are estimates, which differ between runs by chance, and a rare kernel may only seem new or vanished; "+
			"--compare avg is steadier")
	}
}

// reportRegressions names each on stderr, since a table may not reach it. The last change is the whole.
func reportRegressions(cmd *cobra.Command, changes []kernelstats.Change, threshold string) (status error) {
	labels := kernelLabels(changes, func(c *kernelstats.Change) (full, short kernelstats.Maybe[string]) { return c.Kernel, c.Short })
	for i := range changes {
		c := &changes[i]
		if !c.Regression {
			continue
		}
		var what string
		switch {
		case i == len(changes)-1:
			what = "all kernels together"
		case c.Kernel.Known && c.Op.Known:
			what = labels[i] + " in " + showOp(c.Op)
		case c.Kernel.Known:
			what = labels[i]
		case c.Op.Known:
			what = showOp(c.Op)
		default:
			what = "kernels with no op"
		}
		say(cmd, "over the threshold of %s%%: %s: %s (%s)", strings.TrimSuffix(threshold, "%"), what, showAdded(c), showChange(c))
		status = statusRegression
	}
	return status
}
