package stacktest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/ops"
)

// One process serves all these checks, since PyTorch is slow to import.
func TestPyTorch(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"sdk-oldest", "sdk-newest"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := record(t, tool(name), "training.py")
			named := func(kernel string) int {
				return slices.IndexFunc(r.kernels, func(w correlate.Work) bool { return w.Shape.Kernel.Name == kernel })
			}
			step, rest := r.kernels[named("second step")+1:named("after the steps")], r.kernels[named("after the steps")+1:]
			t.Run("backward kernels have their forward op's line and module", func(t *testing.T) { checkLines(t, r, step) })
			t.Run("FLOPs are flop_counter's", func(t *testing.T) { checkFLOPs(t, r, step) })
			t.Run("shapes hold no values, and a new module has its own name", func(t *testing.T) { checkRest(t, r, rest) })
			t.Run("a loop has shapes now and then, and the table has them for all", func(t *testing.T) { checkLoop(t, r) })
			t.Run("memory is held by the line that allocated it", func(t *testing.T) { checkMemory(t, r) })
		})
	}
}

// PyTorch's headers are slow to compile, and the probe tries these offsets in every program, so only a release is held to them.
func TestTheOffsetsAreThoseOfPyTorchsHeaders(t *testing.T) {
	t.Parallel()
	for _, prefix := range filepath.SplitList(os.Getenv("TEST_PYTORCHES")) {
		wheel, _ := filepath.Glob(filepath.Join(prefix, "lib", "python3.*", "site-packages", "torch", "include"))
		probe := filepath.Join(root, "probe")
		compiler := exec.CommandContext(t.Context(), "c++", "-std=c++20", "-fsyntax-only", "-fno-access-control", "-w",
			"-I", filepath.Join(probe, "src"), "-I", wheel[0], "-I", filepath.Join(prefix, "include"), filepath.Join(probe, "test", "torch_abi.cpp"))
		if out, err := compiler.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", prefix, err, out)
		}
	}
}

// nameOfLine returns the name that the program gave to a site's line.
func nameOfLine(r *run, site *activity.Site) string {
	for name, line := range r.expected {
		if frame := site.SourceFrame(); frame != nil && string(line) == fmt.Sprint(frame.Line) {
			return name
		}
	}
	return "no line"
}

func checkLines(t *testing.T, r *run, step []correlate.Work) {
	var got []string
	for _, w := range step {
		pass := "forward"
		if w.Site.Forward != nil {
			pass = "backward"
		}
		got = append(got, fmt.Sprintf("%s %s, %s, %s", pass, w.Op().Name, nameOfLine(r, w.Site), w.Site.Module))
	}
	slices.Sort(got)
	want := []string{
		"backward aten::add_, backward, ", // it accumulates a parameter's gradient
		"backward aten::convolution_backward, stem, Model.stem",
		"backward aten::mm, block, Model.blocks.0.up",
		"backward aten::mm, block, Model.blocks.1.up",
		"backward aten::mm, head, Model.head",
		"backward aten::neg, own backward, Model",
		"backward aten::tanh_backward, checkpointed, Model",
		"forward aten::addmm, head, Model.head",
		"forward aten::mm, block, Model.blocks.0.up",
		"forward aten::mm, block, Model.blocks.1.up",
	}
	got = slices.Compact(got)
	if !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}

func checkFLOPs(t *testing.T, r *run, step []correlate.Work) {
	got := map[string]int64{}
	for _, w := range step {
		got[w.Site.Op] += ops.CostOf(w.Site.Op, ops.ParseInputs(w.Site.Inputs)).FLOPs.Value
	}
	want := expected[map[string]int64](t, r, "flops")
	want["aten.addmm"] += 3 * 7 // it leaves the bias out
	for _, op := range []string{"mm", "addmm", "convolution_backward"} {
		if got["aten::"+op] != want["aten."+op] || want["aten."+op] == 0 {
			t.Errorf("%s has %d FLOPs, want %d", op, got["aten::"+op], want["aten."+op])
		}
	}
}

func checkRest(t *testing.T, r *run, rest []correlate.Work) {
	var inputs, modules []string
	for _, w := range rest {
		switch w.Shape.Kernel.Name {
		case "aten::_foreach_mul_", "aten::sub":
			inputs = append(inputs, w.Site.Inputs)
		case "aten::neg":
			modules = append(modules, w.Site.Module)
		case "greenlet":
			if want := expected[[]string](t, r, "greenlet"); !slices.Equal(lines(w.Site), want) {
				t.Errorf("the greenlet's stack is %q, want %q", lines(w.Site), want)
			}
		}
	}
	if want := []string{"2:float32[10] -", "float16[1,1,1,1,2,9*] int64[] -"}; !slices.Equal(inputs, want) {
		t.Errorf("the inputs are %q, want %q", inputs, want)
	}
	if want := []string{"Linear", "Bilinear", "Linear"}; !slices.Equal(modules, want) {
		t.Errorf("the modules are %q, want %q", modules, want)
	}
}

func checkLoop(t *testing.T, r *run) {
	log := ops.NewLog(r.process)
	for i := range r.kernels {
		log.Work(&r.kernels[i])
	}
	var table ops.Table
	table.Add(log, nil)
	rows := map[string]ops.Row{}
	for _, row := range table.Rows() {
		rows[row.Op] = row
	}
	if loop := rows["aten::cos"]; loop.Occurrences != 2000 || loop.Bytes.Value != 16 || loop.Inferred < 1700 || loop.Inferred > 1950 {
		t.Errorf("%d occurrences of %d bytes, %d with inferred shapes", loop.Occurrences, loop.Bytes.Value, loop.Inferred)
	}
	if node := rows["aten::tan"]; node.Occurrences != 1 || node.Bytes.Value != 16 || node.Inferred != 0 {
		t.Errorf("the graph's node is %+v", node)
	}
}

func checkMemory(t *testing.T, r *run) {
	if len(r.errors) != 1 {
		t.Fatalf("%d errors", len(r.errors))
	}
	got := []string{nameOfLine(r, r.errors[0].Site)}
	for _, h := range r.errors[0].Holders {
		got = append(got, fmt.Sprintf("%s: %d in %d", nameOfLine(r, h.Site), h.Bytes, h.Blocks))
	}
	if want := []string{"failed", "largest: 16777216 in 1", "kept: 6291456 in 3", "no line: 1024 in 2"}; !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}
