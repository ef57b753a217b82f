package commands

import (
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gpuspan/gpuspan/cli/internal/pprof"
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/requests"
	"github.com/gpuspan/gpuspan/internal/summary/profile"
)

func exportProfile(cmd *cobra.Command, files []string, trace *requests.Trace, output string) error {
	if stdout, ok := cmd.OutOrStdout().(*os.File); ok && (output == "" || output == "-") && term.IsTerminal(int(stdout.Fd())) {
		return errors.New("a pprof profile is not text; save it with --output gpu.pb.gz")
	}
	return writeOutput(cmd, output, files, func(out io.Writer) error {
		builder := pprof.Builder{WithSpans: trace != nil}
		var processes []*correlate.Process
		observe := func(p *correlate.Process) correlate.Observer {
			processes = append(processes, p)
			return builder.Observe(p)
		}
		if trace != nil {
			observe = narrowed(trace, observe)
		}
		if err := readInputs(cmd, files, observe); err != nil {
			return err
		}
		warnOfProfile(cmd, &builder, processes)
		return builder.Write(out)
	})
}

func warnOfProfile(cmd *cobra.Command, builder *pprof.Builder, processes []*correlate.Process) {
	switch {
	case builder.Has(func(s *profile.Sample) bool { return s.Estimated }): // that mode has no stacks, and counts the kernels in graphs
		if builder.Has(func(s *profile.Sample) bool { return s.Estimated && s.Time == 0 }) {
			warn(cmd, "kernels that were never timed, such as collectives, have a count and no time; gpuspan kernels lists them last")
		}
		return
	case !builder.Has(func(*profile.Sample) bool { return true }):
		warn(cmd, "the profile is empty: no kernel was traced")
	case !builder.Has(func(s *profile.Sample) bool { return s.Stack != nil || s.Forward != nil }):
		warn(cmd, noStacks)
	}
	if builder.Has(func(s *profile.Sample) bool { return s.Kernel == nil }) {
		warn(cmd, "graphs that were traced whole are under the sample type graph_time; to see their kernels, record with --graphs nodes")
	}
	if anyInMode(processes, activity.ModeSampled) {
		warn(cmd, onlySampled)
	}
}
