package probetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// tracePython returns the stream of a Python that initialises CUDA, and then runs some code that prints nothing.
func tracePython(t *testing.T, flag, code string) *stream {
	python, err := exec.LookPath("python3")
	if err != nil {
		t.Skip("python3 is not installed")
	}
	r := newRig(t, plain)
	c := r.listen()
	cmd := exec.CommandContext(t.Context(), python, flag, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1]).cuInit(0)\n"+code,
		filepath.Join(plain.folder(), "libcuda.so.1"))
	cmd.Env = slices.Concat(os.Environ(), []string{
		"GPUSPAN_ENDPOINT=" + r.endpoint, "GPUSPAN_CUPTI=" + plain.folder(), "CUDA_INJECTION64_PATH=" + plain.probe(), shim,
		"PYTHONPATH=" + filepath.Join(root, "sdk", "python", "gpuspan", "_boot"),
	})
	out, err := cmd.CombinedOutput()
	check(t, err)
	equal(t, "output", string(out), "")
	return c.finished(1)[0]
}

func TestAGarbageCollectionIsARegionUnderTheNameThatAnalysesRead(t *testing.T) {
	s := tracePython(t, "-B", "import gc, gpuspan; gc.disable(); gpuspan.instrument(); gc.collect()")
	want := "push(gpuspan " + activity.GarbageCollectionRegion + " 1) pop(gpuspan 1)"
	contains(t, "events", story(s.events), want)
	equal(t, "origin", s.events[0].Origin, activity.OriginRegion)
}

func TestAModelsStepHasALinkForEachOfItsRequests(t *testing.T) {
	const requests = 600 // more than one of the probe's events holds
	s := tracePython(t, "-B", `
import array, gpuspan
gpuspan.instrument()
probe, numbers = gpuspan._current.probe, range(1, 601)
keys, tokens = array.array("Q", (n << 40 for n in numbers)).tobytes(), array.array("I", numbers).tobytes()
start_step, end_step = probe.step_functions(None)
end_step(start_step((b"mixed", b"llama", keys, tokens, bytes([1, 3]) * 300, 600)))
probe.keyed_request_end(None, b"", 0, 5, 6, 1 << 40, b"red", 3)`)
	links := slices.DeleteFunc(slices.Clone(s.events), func(e activity.Event) bool { return e.Kind != activity.Link })
	equal(t, "links", len(links), requests)
	equal(t, "model", links[0].Name, "llama")
	for i, link := range links {
		phase := []activity.Phase{activity.PhaseFirstPrefill, activity.PhaseDecode}[i%2]
		equal(t, "link", [4]uint64{link.Key, uint64(link.Weight), uint64(link.Depth), uint64(link.Phase)},
			[4]uint64{uint64(i+1) << 40, uint64(i + 1), requests, uint64(phase)})
	}
	end := s.events[slices.IndexFunc(s.events, func(e activity.Event) bool { return e.Kind == activity.SpanEnd })]
	equal(t, "the request's end", [4]any{end.Key, end.Domain, end.Request, end.WallEnd}, [4]any{uint64(1 << 40), "red", false, int64(6)})
}
