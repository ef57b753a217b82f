package gpureceiver

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/testrig/checkout"
)

// moduleRoot is found before TestMain leaves it.
var moduleRoot = checkout.Path(".")

// Whatever this module requires, every collector that takes the receiver requires too.
func TestTheModuleRequiresNoLibraryOfTheCLIOrOfBrowserTests(t *testing.T) {
	for _, file := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(moduleRoot, file))
		require.NoError(t, err)
		for _, library := range []string{"chromedp", "spf13/cobra", "spf13/pflag", "sqlite"} {
			assert.NotContains(t, string(text), library, "%s: the code that needs it belongs in cli/ or test/", file)
		}
	}
}

// One manifest may serve a user's collectors on every system, so no file of the receiver may need Linux to compile.
func TestTheReceiverCompilesForWindowsAndMacOS(t *testing.T) {
	for system, architecture := range map[string]string{"windows": "amd64", "darwin": "arm64"} {
		check := exec.CommandContext(t.Context(), "go", "-C", moduleRoot, "run", "./internal/testrig/typecheck", system, architecture, ".")
		output, err := check.CombinedOutput()
		assert.NoError(t, err, "%s: %s", system, output)
	}
}
