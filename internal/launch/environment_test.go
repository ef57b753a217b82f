package launch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var installed = Probe{Library: "/g/libgpuspan.so", Shim: "/g/shim.so", Python: "/g/boot"}

func attach(p Probe, environment map[string]string, preload bool) (map[string]string, []string) {
	variables, warnings := p.Variables(func(name string) string { return environment[name] }, preload)
	set := map[string]string{}
	for _, v := range variables {
		set[v.Name] = v.Value
	}
	return set, warnings
}

func TestWhatWasThereIsKeptAndAttachingTwiceChangesNothing(t *testing.T) {
	once, warnings := attach(installed, map[string]string{"LD_PRELOAD": "libasan.so /a/b.so", "PYTHONPATH": ":/mine", "ASAN_OPTIONS": "verbosity=1"}, true)
	assert.Empty(t, warnings)
	assert.Equal(t, map[string]string{
		"CUDA_INJECTION64_PATH": "/g/libgpuspan.so", "NVTX_INJECTION64_PATH": "/g/libgpuspan.so",
		"LD_PRELOAD": "/g/shim.so:libasan.so:/a/b.so", "PYTHONPATH": "/g/boot::/mine",
		"ASAN_OPTIONS": "verbosity=1:verify_asan_link_order=0",
	}, once)
	twice, _ := attach(installed, once, true)
	assert.Equal(t, once, twice)
}

func TestTheCurrentFolderIsNotAddedToPythonsPath(t *testing.T) {
	set, _ := attach(installed, nil, false)
	assert.Equal(t, "/g/boot", set["PYTHONPATH"])
	assert.NotContains(t, set, "LD_PRELOAD")
}

func TestAnotherToolKeepsItsInjection(t *testing.T) {
	set, warnings := attach(installed, map[string]string{"CUDA_INJECTION64_PATH": "/nsys/lib.so"}, true)
	assert.Equal(t, "/nsys/lib.so", set["CUDA_INJECTION64_PATH"])
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "unset it")
}

func TestAPathWithASpaceIsNotPreloaded(t *testing.T) {
	spaced := installed
	spaced.Shim = "/my tools/shim.so"
	set, warnings := attach(spaced, nil, true)
	assert.NotContains(t, set, "LD_PRELOAD")
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "no space")
}

func TestFindNamesTheFix(t *testing.T) {
	t.Setenv("GPUSPAN_PROBE", "")
	_, err := Find()
	require.ErrorContains(t, err, "set GPUSPAN_PROBE")

	lib := t.TempDir()
	t.Setenv("GPUSPAN_PROBE", filepath.Join(lib, libraryName))
	_, err = Find()
	require.ErrorContains(t, err, "does not exist")

	require.NoError(t, os.WriteFile(filepath.Join(lib, libraryName), nil, 0o600))
	require.NoError(t, os.MkdirAll(filepath.Join(lib, "python/gpuspan/_boot"), 0o700))
	probe, err := Find()
	require.NoError(t, err)
	assert.Equal(t, Probe{Library: filepath.Join(lib, libraryName), Python: filepath.Join(lib, "python/gpuspan/_boot")}, probe)
}

func TestOnlyTheModesWithCuptiMakeWayForNsightSystems(t *testing.T) {
	const tool = "/opt/nsys/libToolsInjection64.so"
	for mode, warned := range map[string]bool{"": true, "continuous": true, "light": false, "sampled": false} {
		environment := map[string]string{"NSYS_PROFILING_SESSION_ID": "1", "CUDA_INJECTION64_PATH": tool, "GPUSPAN_MODE": mode}
		set, warnings := attach(installed, environment, true)
		assert.Equal(t, tool, set["CUDA_INJECTION64_PATH"], mode)
		assert.Equal(t, warned, len(warnings) > 0, mode)
	}
}
