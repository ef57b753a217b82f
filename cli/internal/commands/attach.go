package commands

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/internal/launch"
	"github.com/gpuspan/gpuspan/internal/probeserver"
	"github.com/gpuspan/gpuspan/internal/spelling"
)

const fromCollector = "the collector's"

// addProbeFlags adds the flags of the commands that attach the probe. defaults
// says, for the help, where a setting comes from that the user does not give.
func addProbeFlags(cmd *cobra.Command, defaults func(key string) string) {
	flags := cmd.Flags()
	flags.SetInterspersed(false) // what follows the program's name is the program's
	for key, usage := range map[string]string{
		"mode":   "when to trace",
		"api":    "which CUDA calls to record",
		"graphs": "how to trace CUDA graphs",
	} {
		flags.String(key, "", fmt.Sprintf("%s: %s (default: %s)", usage, strings.Join(probeserver.Choices[key], ", "), defaults(key)))
	}
	flags.String("share", "", fmt.Sprintf("how much --mode sampled or --graphs sampled times, such as 0.1; 1 is every launch (default: %s)", defaults("share")))
	for key, usage := range map[string]string{
		"ops":    "name the framework's ops",
		"stacks": "take the Python stack of each launch and wait",
		"shapes": "take the shapes of PyTorch's ops",
	} {
		flags.Bool(key, false, fmt.Sprintf("%s; --%s=false turns it off (default: %s)", usage, key, defaults(key)))
	}
	flags.Bool("no-preload", false, "leave LD_PRELOAD alone, at the cost of machine code and nested driver calls")
	addCounterFlags(cmd)
}

func addCollectorFlags(cmd *cobra.Command) {
	addProbeFlags(cmd, func(string) string { return fromCollector })
	cmd.Flags().String("endpoint", "", "the collector's socket (default: this user's, then /run/gpuspan/probe.sock)")
}

// attachment returns the variables that attach the probe as the flags ask. A
// setting is its flag, else its variable, else its value in defaults if any.
func attachment(cmd *cobra.Command, defaults map[string]string) ([]launch.Variable, error) {
	var settings []launch.Variable
	for _, setting := range probeserver.DefaultSettings().Properties() {
		key, name := setting.Key, "GPUSPAN_"+strings.ToUpper(setting.Key)
		value, origin := os.Getenv(name), name
		if flag := cmd.Flag(key); flag.Changed {
			value, origin = flag.Value.String(), "--"+key
		} else if value == "" {
			value = defaults[key]
			if value == "" {
				continue
			}
		}
		if err := probeserver.CheckSetting(key, value); err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
		settings = append(settings, launch.Variable{Name: name, Value: value})
	}
	if flag := cmd.Flag("endpoint"); flag != nil && flag.Changed {
		if err := probeserver.CheckEndpoint(flag.Value.String()); err != nil {
			return nil, fmt.Errorf("--endpoint: %w", err)
		}
		path, err := filepath.Abs(flag.Value.String()) // the program may change folder
		if err != nil {
			return nil, err
		}
		settings = append(settings, launch.Variable{Name: "GPUSPAN_ENDPOINT", Value: path})
	}

	counters, err := counterVariables(cmd)
	if err != nil {
		return nil, err
	}
	settings = append(settings, counters...)

	if warning := launch.NsightCompute(cmd.Flags().Args(), os.Getenv); warning != "" {
		warn(cmd, warning)
		return nil, nil
	}
	probe, err := launch.Find()
	if err != nil {
		return nil, err
	}
	getenv := func(name string) string {
		if i := slices.IndexFunc(settings, func(v launch.Variable) bool { return v.Name == name }); i >= 0 {
			return settings[i].Value
		}
		return os.Getenv(name)
	}
	variables, warnings := probe.Variables(getenv, cmd.Flag("no-preload").Value.String() != "true")
	warn(cmd, warnings...)
	return append(variables, settings...), nil
}

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "exec [flags] -- PROGRAM [ARG...]",
		Short:   "Run a program attached to this node's collector",
		Example: "  gpuspan exec -- python serve.py",
		Args:    needs("a program to run"),
		RunE: func(cmd *cobra.Command, args []string) error {
			variables, err := attachment(cmd, nil)
			if err != nil {
				return err
			}
			program, err := launch.LookUp(args)
			if err != nil {
				return err
			}
			return program.Exec(launch.Merge(os.Environ(), variables))
		},
	}
	addCollectorFlags(cmd)
	return cmd
}

func envCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "env",
		Short:   "Print the variables that attach programs to this node's collector",
		Example: `  eval "$(gpuspan env)"`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			variables, err := attachment(cmd, nil)
			if err != nil {
				return err
			}
			var script strings.Builder
			for _, v := range variables {
				fmt.Fprintf(&script, "export %s=%s\n", v.Name, spelling.ForShell(v.Value))
			}
			_, err = fmt.Fprint(cmd.OutOrStdout(), script.String())
			return err
		},
	}
	addCollectorFlags(cmd)
	return cmd
}
