package launch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A Variable is one entry of an environment.
type Variable struct{ Name, Value string }

// nsightCompute holds the names of Nsight Compute's programs.
var nsightCompute = []string{"ncu", "nv-nsight-cu-cli", "ncu-ui"}

// NsightCompute returns a warning if it is to profile a command, or is around this process. No variable may then
// be set: it refuses to start, or sees no kernel, where the driver is told to load any other library.
func NsightCompute(command []string, getenv func(string) string) (warning string) {
	const aside = "Nsight Compute is profiling this program, so gpuspan stays out of its way"
	switch {
	case getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") != "":
		return aside + "; ncu does not follow programs that gpuspan starts, so give ncu the program itself"
	case len(command) > 0 && slices.Contains(nsightCompute, filepath.Base(command[0])):
		return aside
	}
	return ""
}

// runsBesideNsightSystems says whether the shim starts the probe, in a program that the driver loads that tool into.
func runsBesideNsightSystems(getenv func(string) string) bool {
	mode := getenv("GPUSPAN_MODE")
	return getenv("NSYS_PROFILING_SESSION_ID") != "" && (mode == "light" || mode == "sampled")
}

// Variables returns what attaches the probe to a program whose environment
// getenv reads, keeping what is there. Warnings say what had to be left out.
func (p Probe) Variables(getenv func(string) string, preload bool) (variables []Variable, warnings []string) {
	set := func(name, value string) { variables = append(variables, Variable{name, value}) }
	warn := func(format string, args ...any) { warnings = append(warnings, fmt.Sprintf(format, args...)) }

	// These hold one library each, so keeping another tool's means leaving ours out.
	for _, name := range []string{"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"} {
		if other := getenv(name); other != "" && filepath.Base(other) != libraryName {
			if !runsBesideNsightSystems(getenv) {
				warn("%s is already set to %s, so gpuspan stays out of its way; unset it to trace this program", name, other)
			}
			set(name, other)
		} else {
			set(name, p.Library)
		}
	}

	const withoutShim = "machine code and nested driver calls will be missing"
	switch {
	case !preload:
	case p.Shim == "":
		warn("%s is not beside %s; %s", shimName, p.Library, withoutShim)
	case strings.ContainsAny(p.Shim, " :"):
		warn("LD_PRELOAD cannot hold %q; %s. Install gpuspan under a path with no space or colon", p.Shim, withoutShim)
	default:
		// The shim goes first because it passes every look-up on, which not every library that wraps dlsym does.
		others := without(getenv("LD_PRELOAD"), ": ", p.Shim)
		set("LD_PRELOAD", strings.Join(append([]string{p.Shim}, others...), ":"))
		set("ASAN_OPTIONS", withAnyLinkOrder(getenv("ASAN_OPTIONS")))
	}

	switch {
	case p.Python == "":
		warn("the Python SDK is not installed with %s; Python programs must call gpuspan.instrument()", p.Library)
	case strings.Contains(p.Python, ":"):
		warn("PYTHONPATH cannot hold %q; Python programs must call gpuspan.instrument()", p.Python)
	default:
		// An empty entry stands for the current folder, so empty ones stay.
		entries := []string{p.Python}
		if path := getenv("PYTHONPATH"); path != "" {
			entries = append(entries, slices.DeleteFunc(strings.Split(path, ":"), func(e string) bool { return e == p.Python })...)
		}
		set("PYTHONPATH", strings.Join(entries, ":"))
	}
	return variables, warnings
}

// withAnyLinkOrder adds to AddressSanitizer's options, so that it starts a program although the shim is loaded before it.
// The shim sets the same default itself, but a program's own defaults replace the shim's.
func withAnyLinkOrder(options string) string {
	const anyOrder = "verify_asan_link_order=0"
	switch {
	case options == "":
		return anyOrder
	case strings.HasSuffix(options, anyOrder):
		return options
	}
	return options + ":" + anyOrder
}

func without(list, separators, entry string) []string {
	entries := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(separators, r) })
	return slices.DeleteFunc(entries, func(e string) bool { return e == entry })
}

// Merge returns an environment in os.Environ's form with the variables set.
func Merge(environment []string, variables []Variable) []string {
	merged := slices.Clone(environment)
	for _, v := range variables {
		merged = slices.DeleteFunc(merged, func(entry string) bool { return strings.HasPrefix(entry, v.Name+"=") })
		merged = append(merged, v.Name+"="+v.Value)
	}
	return merged
}
