package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	libraryName = "libgpuspan.so"
	shimName    = "libgpuspan_shim.so"
)

// A Probe is the files that attach to a program. Their paths are absolute.
type Probe struct {
	Library string
	// Shim and Python are empty where they are not installed.
	Shim string
	// Python is the folder that loads the SDK when it is on PYTHONPATH.
	Python string
}

// Find returns the probe that GPUSPAN_PROBE names, or else the one installed with this program.
func Find() (Probe, error) {
	if path := os.Getenv("GPUSPAN_PROBE"); path != "" {
		path, err := filepath.Abs(path)
		if err != nil || !exists(path) {
			return Probe{}, fmt.Errorf("GPUSPAN_PROBE names %s, which does not exist; set it to the path of %s", path, libraryName)
		}
		return around(path), nil
	}
	self, err := os.Executable()
	if err != nil {
		return Probe{}, fmt.Errorf("cannot find %s: %w; set GPUSPAN_PROBE to its path", libraryName, err)
	}
	// A checkout, the tarball or a system package, the wheel, and files copied into one folder.
	bin := filepath.Dir(self) // the kernel has resolved any symbolic link
	folders := []string{filepath.Join(bin, "../lib"), filepath.Join(bin, "../lib/gpuspan"), filepath.Join(bin, "../libexec/gpuspan"), bin}
	if library := first(folders, libraryName); library != "" {
		return around(library), nil
	}
	return Probe{}, fmt.Errorf("%s not found in %s; install gpuspan whole (in a checkout, run make), or set GPUSPAN_PROBE to its path", libraryName, strings.Join(folders, ", "))
}

// around finds the rest of an installation, or of a checkout, from its library.
func around(library string) Probe {
	lib := filepath.Dir(library)
	return Probe{
		Library: library,
		Shim:    first([]string{lib}, shimName),
		Python:  first([]string{filepath.Join(lib, "python"), filepath.Join(lib, "../sdk/python")}, "gpuspan/_boot"),
	}
}

func first(folders []string, name string) string {
	for _, folder := range folders {
		if path := filepath.Join(folder, name); exists(path) {
			return path
		}
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
