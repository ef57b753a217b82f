package commands

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/ops"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/arch"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

const onlySampled = "counts and times are those of the sampled launches alone; gpuspan kernels estimates the totals"

type opsFlags struct {
	selectionFlags
	name, format string
	limit        int
}

func opsCommand() *cobra.Command {
	var flags opsFlags
	cmd := &cobra.Command{
		Use:   "ops FILE... [flags]",
		Short: "Show each op's shapes, FLOPs and line, and how near it came to the GPU's peak",
		Long: "Show each op's shapes, FLOPs and line, and how near it came to the GPU's peak.\n\n" +
			"FILE is a recording by gpuspan run, a PyTorch trace made with record_shapes=True, or a folder of either. A row is\n" +
			"an op and the shapes of its inputs. A narrow table leaves columns out; csv and json are complete.",
		Example: "  gpuspan ops train.gpuspan --steady\n  gpuspan ops trace.json.gz --name mm --format csv",
		Args:    needs("a file"),
		RunE: func(cmd *cobra.Command, files []string) error {
			err := errors.Join(checkLimit(flags.limit), flags.check(), checkChoice("format", flags.format, "table", "csv", "json"))
			if err != nil {
				return err
			}
			rows, err := flags.read(cmd, files)
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			switch {
			case flags.format == "json":
				return kernelstats.WriteJSON(out, ops.Fields, rows)
			case flags.format == "csv":
				return kernelstats.WriteCSV(out, ops.Fields, rows)
			case len(rows) == 0:
				return nil
			}
			_, err = fmt.Fprint(out, opsTable(rows, flags.limit, terminal.Width(out)))
			return err
		},
	}
	cmd.Flags().StringVar(&flags.format, "format", "table", "table, csv or json")
	cmd.Flags().IntVarP(&flags.limit, "limit", "n", 30, "the most rows in a table, 0 for all; csv and json always have all")
	cmd.Flags().StringVar(&flags.name, "name", "", "only ops whose name contains this `text`, in any case")
	flags.add(cmd)
	flags.addSteady(cmd)
	return cmd
}

// read returns the rows of the files, and says what they lack.
func (f *opsFlags) read(cmd *cobra.Command, files []string) ([]ops.Row, error) {
	var logs []*ops.Log
	keeps, err := f.readSelected(cmd, files, func(p *correlate.Process) correlate.Observer {
		logs = append(logs, ops.NewLog(p))
		return logs[len(logs)-1]
	})
	if err != nil {
		return nil, err
	}
	var table ops.Table
	for _, log := range logs {
		table.Add(log, keeps(log.Process))
	}
	rows := table.Rows()
	if len(rows) == 0 && slices.ContainsFunc(logs, func(log *ops.Log) bool { return log.Process.Mode == activity.ModeLight }) {
		say(cmd, "the modes sampled and light do not see ops; to see them, record with --mode continuous")
		return nil, nil
	}
	if len(rows) == 0 {
		say(cmd, "no kernels in %s", f.describe(files))
	}
	warn(cmd, opsWarnings(logs, rows)...)
	all := len(rows)
	rows = slices.DeleteFunc(rows, func(r ops.Row) bool { return !strings.Contains(strings.ToLower(r.Op), strings.ToLower(f.name)) })
	if len(rows) == 0 && all > 0 {
		say(cmd, "no op's name contains %q", f.name)
	}
	return rows, nil
}

func opsWarnings(logs []*ops.Log, rows []ops.Row) (warnings []string) {
	hasFLOPs := slices.ContainsFunc(rows, func(r ops.Row) bool { return r.FLOPs.Known })
	if len(rows) > 0 && !slices.ContainsFunc(rows, func(r ops.Row) bool { return r.Inputs != nil }) {
		warnings = append(warnings, "no op has shapes, so FLOPs and bytes are unknown; "+
			"record a PyTorch program with gpuspan run, or profile it with record_shapes=True")
	}
	var wholeGraphs int64
	for _, log := range logs {
		wholeGraphs += log.WholeGraphs
		if log.Process.Mode == activity.ModeSampled {
			warnings = append(warnings, onlySampled)
		}
		if hasFLOPs && len(log.Process.Devices) == 0 {
			warnings = append(warnings, "the file does not name its GPU, so the roofline is unknown")
		}
		for _, device := range log.Process.Devices {
			if hasFLOPs && arch.PeaksOf(device).FLOPs[arch.FP32] == 0 {
				warnings = append(warnings, fmt.Sprintf("the peak FLOP/s of the GPU %q are not known, so neither is its roofline", device.Name))
			}
		}
	}
	if wholeGraphs > 0 {
		warnings = append(warnings, fmt.Sprintf("ops inside CUDA graphs are not counted where a graph was traced whole (launches: %d); "+
			"to see them, record with --graphs nodes", wholeGraphs))
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// readSelected gives all of some files to observers. It returns, for each process, a test of whether the flags keep some work.
func (f *selectionFlags) readSelected(
	cmd *cobra.Command, files []string, observe func(*correlate.Process) correlate.Observer,
) (func(*correlate.Process) ops.Keep, error) {
	if !f.steady && f.region == "" {
		return func(p *correlate.Process) ops.Keep {
			window := f.window(p)
			return func(work activity.Interval, _ int64) bool {
				return window.Start <= work.Start && work.Start < window.End
			}
		}, readInputs(cmd, files, observe)
	}
	job, selection, err := f.readJob(cmd, files, observe)
	if err != nil {
		return nil, err
	}
	runs, keeps := job.Runs(&selection.Selection), map[*correlate.Process]ops.Keep{}
	var inStep func(*steps.Step) bool
	if f.steady {
		warnOfNoSteps(cmd, runs)
		inStep = (*steps.Step).Usual // shapes that vary are known only in the steps that took them
	}
	for _, run := range runs {
		keeps[run.Process] = run.Keeps(inStep)
	}
	return func(p *correlate.Process) ops.Keep { return keeps[p] }, nil
}
