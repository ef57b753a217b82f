// Package version says which release of gpuspan a program was built from.
package version

import (
	"runtime/debug"
	"strings"
)

// stamped is set by make.
var stamped string

// String returns a version such as 0.1.0, or "unknown" for a bare go build.
func String() string {
	if stamped != "" {
		return stamped
	}
	// go install knows the version that it fetched.
	if info, ok := debug.ReadBuildInfo(); ok {
		if version, ok := strings.CutPrefix(info.Main.Version, "v"); ok {
			return version
		}
	}
	return "unknown"
}
