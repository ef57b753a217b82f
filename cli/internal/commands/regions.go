package commands

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/regions"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

type regionFlags struct {
	selectionFlags
	format, apiName string
	calls, limit    int
	// These follow from the flags, once they have been checked.
	api             regions.API
	callsEverywhere bool
}

func regionsCommand() *cobra.Command {
	var flags regionFlags
	cmd := &cobra.Command{
		Use:   "regions FILE... [flags]",
		Short: "Show each region's time in CUDA calls, and what the GPU did for it",
		Long: "Show each region's time in CUDA calls, and what the GPU did for it, as a tree.\n" +
			"The longest come first. The table folds the smallest; json and jsonl have all.\n\n" +
			"IN CUDA   the time in which one of its calls was running\n" +
			"CUDA%     that time as a share of its own TIME\n" +
			"BLOCKED   the part of that spent waiting for the GPU\n" +
			"GPU BUSY  how long the work that it launched ran, during the region or after it\n" +
			"GPU IDLE  the part of TIME in which the process had nothing running on a GPU",
		Example: "  gpuspan regions train.gpuspan\n  gpuspan regions train.gpuspan --region backward --from 30s\n" +
			"  gpuspan regions trace.json.gz --api driver --calls 10",
		Args: needs("a file"),
		RunE: func(cmd *cobra.Command, files []string) error {
			if err := flags.check(cmd); err != nil {
				return err
			}
			report, err := flags.read(cmd, files)
			if err != nil {
				return err
			}
			return writeRegions(cmd, report, &flags)
		},
	}
	flags.add(cmd)
	return cmd
}

func (f *regionFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.format, "format", "table", "table; json: each name's calls, as /api/v1/regions gives them; jsonl: the whole tree, one region a line")
	flags.StringVar(&f.apiName, "api", "both", "the calls that count: runtime, driver or both")
	flags.IntVar(&f.calls, "calls", 3, "how many functions the table lists under every region; without it, a long table has them under a few")
	flags.IntVarP(&f.limit, "limit", "n", 20, "how many regions the table shows before it folds the rest; 0 folds nothing")
	f.selectionFlags.add(cmd)
	f.addSteady(cmd)
}

func (f *regionFlags) check(cmd *cobra.Command) (err error) {
	f.callsEverywhere = f.limit == 0 || cmd.Flags().Changed("calls")
	f.api, err = regions.ParseAPI(f.apiName)
	switch {
	case err != nil:
		return fmt.Errorf("--api: %w", err)
	case f.calls < 0:
		return fmt.Errorf("--calls: %d is negative; give 0 or more", f.calls)
	}
	return errors.Join(checkLimit(f.limit), f.selectionFlags.check(), checkChoice("format", f.format, "table", "json", "jsonl"))
}

// readKept measures the times that the flags keep of each process.
func (f *regionFlags) readKept(cmd *cobra.Command, files []string) (measured *regions.Report, err error) {
	var during regions.During
	var others []func(*correlate.Process) correlate.Observer
	switch {
	case f.steady:
		var job report.Job
		others, during = append(others, job.Observe), f.steadyTimes(cmd, &job)
	case f.limitsTime():
		during = func(p *correlate.Process) []activity.Interval { return []activity.Interval{f.window(p)} }
	}
	measured, _, err = readTimelineDuring(cmd, files, false, nil, during, others...)
	return measured, err
}

// read returns the regions that the flags choose, and says so if there are none.
func (f *regionFlags) read(cmd *cobra.Command, files []string) (*regions.Report, error) {
	report, err := f.readKept(cmd, files)
	if err != nil {
		return nil, err
	}
	inputs := strings.Join(files, ", ")
	switch {
	case report.HasCalls():
	case slices.ContainsFunc(report.Timeline.Processes, func(p *timeline.Process) bool { return p.Mode == activity.ModeLight }):
		if f.format == "json" { // which has only the calls; the mode's own warning does for the rest
			warn(cmd, "the modes light and sampled do not count CUDA calls; --format jsonl has each region's time")
		}
	default:
		warn(cmd, "there are no CUDA calls in "+inputs)
	}
	if f.region != "" {
		report = report.Inside(f.namedRegions(cmd, report))
	}
	if all := int64(len(report.Timeline.Regions)); all > 0 && len(report.Tree) == 0 {
		say(cmd, "no regions match the filters, out of %s in %s", terminal.Count(all, "region"), inputs)
	}
	return report, nil
}

func writeRegions(cmd *cobra.Command, report *regions.Report, flags *regionFlags) error {
	out := cmd.OutOrStdout()
	switch flags.format {
	case "json":
		return writeJSON(out, report.Summary(flags.api))
	case "jsonl":
		return buffered(out, func(out io.Writer) error { return writeRegionLines(out, report, flags.api) })
	}
	text := regionTable(report, flags, terminal.Width(out))
	if calls, length := report.Outside(); calls > 0 && flags.region == "" {
		text += fmt.Sprintf("outside any region: %s, %s\n", terminal.Count(calls, "CUDA call"), terminal.Duration(length))
	}
	_, err := io.WriteString(out, text)
	return err
}

// A regionLine is a node of the tree as one flat object. The JSON names are public.
type regionLine struct {
	Region string   `json:"region"`
	Path   []string `json:"path"`
	regions.Numbers
}

func writeRegionLines(out io.Writer, report *regions.Report, api regions.API) error {
	for _, node := range report.Tree {
		if err := writeJSON(out, regionLine{node.Name, node.Path(), node.Numbers(api)}); err != nil {
			return err
		}
	}
	return nil
}
