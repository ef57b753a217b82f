package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/gpuspan/gpuspan/internal/device"
	"github.com/gpuspan/gpuspan/internal/device/nvml"
	"github.com/gpuspan/gpuspan/internal/launch"
	"github.com/gpuspan/gpuspan/internal/probeserver"
	"github.com/gpuspan/gpuspan/internal/sampler"
)

// childGrace is how long children that outlive the program get to finish.
const childGrace = 3 * time.Second

var fullDetail = map[string]string{"mode": "continuous", "share": "0.02", "api": "all", "graphs": "nodes", "ops": "true"}

func runCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "run [flags] -- PROGRAM [ARG...]",
		Short: "Record a program and its children, then print a summary",
		Long: "Record a program and its children, then print a summary. It needs no collector.\n" +
			"Where NVML is at hand, it also records the metrics of the GPUs that the program uses.\n\n" +
			"The summary goes to stderr, so that stdout is the program's alone. The exit status is the program's.",
		Example: "  gpuspan run --output train.gpuspan -- python train.py",
		Args:    needs("a program to run"),
		RunE:    func(cmd *cobra.Command, args []string) error { return run(cmd, args, output) },
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", outputUsage)
	addBoundFlags(cmd)
	addProbeFlags(cmd, func(key string) string { return fullDetail[key] })
	addSamplingFlag(cmd)
	return cmd
}

func run(cmd *cobra.Command, args []string, output string) error {
	variables, err := attachment(cmd, fullDetail)
	if err = errors.Join(err, checkSamplingFlag(cmd, variables)); err != nil {
		return err
	}
	program, err := launch.LookUp(args)
	if err != nil {
		return err
	}
	folder, err := socketFolder()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	recorder, err := openOutput(cmd, output, args)
	if err != nil {
		return err
	}
	endpoint := filepath.Join(folder, "probe.sock")
	metrics := sampler.New(recorder, nvml.New(device.Request{Interval: sampler.Interval}, zap.NewNop()))
	server, err := probeserver.Start(endpoint, probeserver.DefaultSettings(), metrics)
	if err != nil {
		return errors.Join(err, recorder.Finish())
	}
	stopSampling := startSampling(cmd, metrics)
	status, runErr := program.Run(launch.Merge(os.Environ(), append(variables, launch.Variable{Name: "GPUSPAN_ENDPOINT", Value: endpoint})))

	// From here on, no failure of ours may hide the program's status.
	if err := errors.Join(server.Shutdown(context.Background(), childGrace), metrics.Finish(), recorder.Finish()); err != nil {
		warn(cmd, err.Error())
	}
	stopSampling()
	if runErr != nil {
		return runErr
	}
	if err := recorder.summarise(cmd); err != nil {
		warn(cmd, err.Error())
	}
	if status != 0 {
		return exitStatus(status)
	}
	return nil
}

// socketFolder makes a private folder whose path is short enough for a socket.
func socketFolder() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil || probeserver.CheckEndpoint(filepath.Join(parent, "gpuspan-4294967295", "probe.sock")) != nil {
		parent = "/tmp"
	}
	folder, err := os.MkdirTemp(parent, "gpuspan-")
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a folder that this user can write to", err)
	}
	return folder, nil
}
