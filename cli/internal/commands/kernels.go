package commands

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

func kernelsCommand() *cobra.Command {
	var (
		flags    kernelFlags
		field    string
		reversed bool
		memory   bool
	)
	cmd := &cobra.Command{
		Use:   "kernels FILE... [flags]",
		Short: "Show which kernels take the time, and whether they use Tensor Cores",
		Long: "Show which kernels take the time, which op launched them, and whether they use Tensor Cores.\n\n" +
			"FILE is a recording, another tool's profile, or a folder of either. A row is a kernel and its op, split where\n" +
			"launch shapes differ; --by merges rows. A narrow table leaves columns out; csv and json are complete.",
		Example: "  gpuspan kernels train.gpuspan\n  gpuspan kernels trace.json.gz --by op --sort avg_us --format csv",
		Args:    needs("a file"),
		RunE: func(cmd *cobra.Command, files []string) error {
			order, err := kernelstats.OrderBy(field)
			if err != nil {
				err = fmt.Errorf("--sort: %w", err)
			}
			err = errors.Join(err, flags.check())
			if err != nil {
				return err
			}
			if memory && flags.format != "table" {
				return errors.New("--memory draws pictures, so it takes no --format; csv and json have the counters without it")
			}
			rows, err := flags.read(cmd, files...)
			if err != nil {
				return err
			}
			rows = kernelstats.Merge(rows, kernelstats.By(flags.by))
			order.Reversed = reversed
			order.Sort(rows)
			if memory {
				return writeMemoryPictures(cmd, rows, &flags)
			}
			return writeKernels(cmd, rows, &flags)
		},
	}
	flags.add(cmd, append(slices.Clone(kernelstats.Groupings), kernelstats.BySource))
	flags.addSteady(cmd)
	flags.trace.add(cmd)
	cmd.Flags().StringVar(&field, "sort", "total_us", "any `field` of the json format: numbers from the largest, text from A")
	cmd.Flags().BoolVar(&reversed, "reverse", false, "sort the other way")
	cmd.Flags().BoolVar(&memory, "memory", false, "draw where each kernel's bytes came from; needs a recording made with --counters")
	return cmd
}

func writeKernels(cmd *cobra.Command, rows []kernelstats.Row, flags *kernelFlags) error {
	out, fields := cmd.OutOrStdout(), kernelstats.FieldsFor(rows)
	if kernelstats.By(flags.by) == kernelstats.BySource {
		fields = slices.Concat(fields, kernelstats.SourceFields)
		warnOfNoSource(cmd, rows)
	}
	switch {
	case flags.format == "json":
		return kernelstats.WriteJSON(out, fields, rows)
	case flags.format == "csv":
		return kernelstats.WriteCSV(out, fields, rows)
	case len(rows) == 0:
		return nil
	}
	shown := flags.shown(len(rows))
	text := kernelTable(rows, shown, kernelstats.By(flags.by), terminal.Width(out))
	if shown < len(rows) {
		text += fmt.Sprintf("%d of %d rows; --limit 0 shows all\n", shown, len(rows))
	}
	all := kernelstats.Sum(rows)
	_, err := fmt.Fprintf(out, "%s%s, %s in all\n", text, aboutCount(all)+terminal.Count(all.Occurrences, "kernel"), showTotal(all))
	return err
}

const noStacks = "no kernel has a Python stack; record with gpuspan run or --stacks, or profile with with_stack=True"

func warnOfNoSource(cmd *cobra.Command, rows []kernelstats.Row) {
	switch {
	case len(rows) != 1 || rows[0].Source.Known:
	case rows[0].Estimate.ExactCount:
		warn(cmd, "the mode sampled records no Python stacks; to see them, record with --mode continuous")
	default:
		warn(cmd, noStacks)
	}
}
