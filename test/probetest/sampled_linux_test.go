package probetest

import (
	"bytes"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/activity/wire"
	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
)

const (
	sampled     = "GPUSPAN_MODE=sampled"
	everyLaunch = "GPUSPAN_SHARE=1"
	// untilTwin launches the graph 8 times, which is often enough for the probe's thread to make its twin.
	untilTwin = " nodes-run:8 flush flush "
)

// A kernelRow is a row of the kernel table. Its mean is in whole microseconds, and 0 if it is unknown.
type kernelRow struct{ launches, mean int64 }

func (s *stream) kernelTable(t *testing.T) *kernelstats.Table {
	t.Helper()
	var table kernelstats.Table
	_, err := wire.Read(bytes.NewReader(s.raw), correlate.Opener(correlate.Live, table.Observe))
	check(t, err)
	return &table
}

func (s *stream) kernelRows(t *testing.T) map[string]kernelRow {
	t.Helper()
	rows := map[string]kernelRow{}
	for _, r := range kernelstats.Merge(s.kernelTable(t).Rows(), kernelstats.ByKernel) {
		rows[r.Kernel.Value] = kernelRow{r.Occurrences, int64(math.Round(float64(r.Mean().Value) / 1000))}
	}
	return rows
}

// stamped returns the timed kernels.
func (s *stream) stamped() (kernels []activity.Work) {
	for _, w := range s.work {
		if w.Kind == activity.KindKernel {
			kernels = append(kernels, w)
		}
	}
	return kernels
}

// probeUse is what the stand-in driver has seen of the probe, at the script's last "probe-use".
type probeUse struct{ gates, twinLaunches, twins, clones int }

// sample runs a script in the mode, and checks that the program's work and errors are those of an untraced run.
func (r rig) sample(script string, env ...string) (*stream, probeUse) {
	r.Helper()
	s := r.trace(script+" results probe-use", append([]string{sampled, shim}, env...)...)
	untraced := r.startUntraced(script + " results").succeed()
	output, last, _ := strings.Cut(s.stdout, "gates ")
	equal(r.T, "the output", output, untraced)
	var use probeUse
	_, err := fmt.Sscanf(last, "%d twin-launches %d twins %d clones %d", &use.gates, &use.twinLaunches, &use.twins, &use.clones)
	check(r.T, err)
	return s, use
}

func TestSampledCountsEveryLaunchAndTimesFewWithoutCUPTI(t *testing.T) {
	eachBuild(t, func(r rig) {
		s, _ := r.sample("on:0 repeat:20 [ run:300:2 run-kind:100:5:library copy:10 ] run:2:900 await")
		equal(r.T, "kernels", s.kernelRows(r.T), map[string]kernelRow{"spin_2_0": {6000, 2}, "spin_5_0": {2000, 5}, "spin_900_0": {2, 900}})
		if timed := len(s.stamped()); timed > 120 {
			r.Errorf("%d of 8,002 launches were timed, want about 1 in 400 and a few of each new shape", timed)
		}
		equal(r.T, "the settings", s.property(activity.Setting, "mode")+" "+s.property(activity.Setting, "share"), "sampled 0.02")
		equal(r.T, "CUPTI's version", s.property(activity.Fact, "cupti.version"), "")
	})
}

func TestSampledTimesLongKernelsMoreOften(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 hold run:2:3000 let-go await flush hold run:50:3000 let-go await")
	equal(t, "timed launches", len(s.stamped()), 51)
}

func TestSampledWeightsAddUpToTheLaunches(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 run:5000:1 await")
	var weights uint32
	for _, w := range s.stamped() {
		weights += w.Stamps.Weight
	}
	// The first launch stands for nothing, and the longest gap is 783.
	if weights > 4999 || weights < 4999-783 {
		t.Errorf("the timed launches stand for %d of 5,000", weights)
	}
}

func TestSampledTellsShapesApartAndKnowsTheirResources(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 run:2:7 run-kind:3:7:4 run-kind:1:9:library await")
	var got []string
	for _, r := range s.kernelTable(t).Rows() {
		got = append(got, fmt.Sprint(r.Kernel.Value, r.Grid.Value, r.Block.Value, r.Registers.Value, r.SharedMemory.Value, r.Occurrences, r.Occupancy.Known))
	}
	equal(t, "rows", got, []string{
		"spin_7_0[1 1 1] [1 1 1] 40 512 2 true", "spin_7_0[2 3 4] [5 6 7] 40 520 3 true", "spin_9_0[1 1 1] [1 1 1] 40 512 1 true",
	})
}

func TestSampledCountsButNeverTimesALaunchThatIsInDoubt(t *testing.T) {
	// The numbers are those of launch attributes: cooperative, programmatic, a programmatic event, a completion event, and one yet to come.
	for _, kind := range []string{"cooperative", "2", "6", "7", "12", "99", "collective"} {
		t.Run(kind, func(t *testing.T) {
			s, use := newRig(t, plain).sample("on:0 run-kind:30:4:"+kind+" await", everyLaunch)
			name := map[bool]string{false: "spin_4_0", true: "ncclDevKernel_4_0"}[kind == "collective"]
			equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{name: {30, 0}})
			equal(t, "gates", use.gates, 0)
		})
	}
}

func TestSampledTimesAllButTheFirstLaunchWithAShareOfOne(t *testing.T) {
	for _, way := range []string{"runtime", "per-thread", "dlsym", "link"} {
		t.Run(way, func(t *testing.T) {
			s, _ := newRig(t, plain).sample("via:"+way+" on:0 hold run:20:3 let-go await", everyLaunch)
			equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_3_0": {20, 3}})
			equal(t, "timed launches", len(s.stamped()), 19)
		})
	}
}

func TestSampledLeavesACaptureAlone(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 stream:s run:3:5 await graph-begin run:10:5 graph-end graph-run:2 await", everyLaunch)
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_5_0": {3, 5}})
	contains(t, "warnings", fmt.Sprint(s.kernelTable(t).Warnings()), "not counted", "graphs: 2")
}

func TestSampledPassesErrorsOnAndCountsOnlyWhatWasLaunched(t *testing.T) {
	eachBuild(t, func(r rig) {
		s, _ := r.sample("on:0 run:3:1 run-bad run-bad run:2:1 await flush run-fault run:2:1 await", everyLaunch)
		equal(r.T, "kernels", s.kernelRows(r.T), map[string]kernelRow{"spin_1_0": {5, 1}, "spin_0_0": {1, 0}})
		contains(r.T, "stdout", s.stdout, "error 1\nerror 1\nerror 700")
	})
}

func TestSampledDropsTheTimeOfALaunchWhoseGateTimedOut(t *testing.T) {
	s, use := newRig(t, plain).sample("on:0 run-loading:1 run-loading:1 run-loading:1 await", everyLaunch)
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_1_0": {3, 0}})
	equal(t, "whether there were gates", use.gates > 0, true)
}

func TestSampledStillCountsWhereItCannotTime(t *testing.T) {
	for name, c := range map[string]struct{ script, env, notice string }{
		"no kernels":        {"break:cuModuleLoadData", everyLaunch, "CUDA error 999"},
		"failing launches":  {"break:cuLaunchKernel", everyLaunch, ""},
		"blocking launches": {"", "CUDA_LAUNCH_BLOCKING=1", "CUDA_LAUNCH_BLOCKING"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := newRig(t, plain).sample(c.script+" on:0 run:20:3 await", c.env)
			equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_3_0": {20, 0}})
			contains(t, "notices", s.notices(), c.notice)
		})
	}
}

func TestSampledKeepsTheCountsOfAnIntervalThatHasNoTimes(t *testing.T) {
	for name, script := range map[string]string{"unfinished at exit": "hold run:7:3", "its context is reset": "hold run:7:3 reset on:0"} {
		t.Run(name, func(t *testing.T) {
			s, _ := newRig(t, plain).sample("on:0 " + script)
			equal(t, "launches", s.kernelRows(t)["spin_3_0"].launches, 7)
			equal(t, "intervals with no times", s.counts.Dropped[activity.DropUntimed] > 0, true)
		})
	}
}

func TestSampledKeepsCountingWhenItHasNoEventsLeft(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 nodes:1,1 hold nodes-run:9000 run:3:2 let-go await")
	rows := s.kernelRows(t)
	equal(t, "launches", []int64{rows["spin_1_0"].launches, rows["spin_2_0"].launches}, []int64{18000, 3})
	equal(t, "graphs and intervals past the 8,192 that have times", s.counts.Dropped[activity.DropLimit] > 9000-8192, true)
}

func TestSampledAsksForANameAgainAfterAnUnload(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 run:3:5 await unload-code run:4:5 await", everyLaunch)
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_5_0": {3, 5}, "spin_5_1": {4, 5}})
}

func TestSampledBoundsItsShapesAndWhatItTimesOfNewOnes(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 run-grids:70000 await")
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_1_0": {70000, 1}})
	equal(t, "rows, one of them of unknown size", len(s.kernelTable(t).Rows()), 1<<16+1)
	if timed := len(s.stamped()); timed > 15000 { // 2,000 at once, and 200 for each second that the test may take
		t.Errorf("%d launches were timed", timed)
	}
}

func TestSampledCountsExactlyOnManyThreads(t *testing.T) {
	eachBuild(t, func(r rig) {
		thread := "thread [ on:0 stream:%s repeat:20 [ run:25:2 run-kind:5:3:4 await ] ] "
		script := "on:0 run:1:2 " + fmt.Sprintf(strings.Repeat(thread, 4), "a", "a", "b", "") + "join"
		rows := r.trace(script, sampled, shim, "GPUSPAN_SHARE=0.5").kernelRows(r.T)
		equal(r.T, "launches", []int64{rows["spin_2_0"].launches, rows["spin_3_0"].launches}, []int64{2001, 400})
	})
}

func TestSampledTimesEveryLaunchOfAFewSampledTraces(t *testing.T) {
	unsampled := strings.TrimSuffix(traceparent(9), "1") + "0"
	request := func(context string) string { return " context:" + context + " hold run:40:2 let-go await context" }
	other := strings.Replace(traceparent(2), "-"+traceparent(2)[3:5], "-ee", 1)
	// At this share the first choice comes after 20 ms, and one that takes 2 s rules the next out.
	script := "on:0 run:1:2 await sleep:30" + request(unsampled) + " context:" + traceparent(1) + " hold run:39:2 run:1:2000000 let-go await context flush" + request(other)
	equal(t, "kernels in detail, by span", kernelsInDetail(t, script), map[byte]int{1: 39})
}

func TestSampledEarnsDetailByGPUWorkAndNotByWaiting(t *testing.T) {
	request := func(number int, launches string) string {
		context := traceparent(number)
		context = fmt.Sprintf("%s%02x%s", context[:3], number, context[5:])
		return " context:" + context + " hold " + launches + " let-go await context flush"
	}
	// A choice must be followed by 10 ms of other work. The third request does that much.
	script := "on:0 run:1:2 await sleep:30" + request(1, "run:5:2") + " sleep:100" +
		request(2, "run:5:2") + request(3, "run:1:2000000") + request(4, "run:7:2")
	equal(t, "kernels in detail, by span", kernelsInDetail(t, script), map[byte]int{1: 5, 4: 7})
}

// kernelsInDetail runs a script at a share of a half.
func kernelsInDetail(t *testing.T, script string) map[byte]int {
	s := newRig(t, plain).trace(script, sampled, shim, "GPUSPAN_SHARE=0.5")
	o := &detailedSpans{kernels: map[byte]int{}}
	_, err := wire.Read(bytes.NewReader(s.raw), correlate.Opener(correlate.Live, func(*correlate.Process) correlate.Observer { return o }))
	check(t, err)
	return o.kernels
}

type detailedSpans struct {
	correlate.Ignore
	kernels map[byte]int
}

func (o *detailedSpans) Stamps(w *correlate.Work) {
	if w.Stamps.Detailed && w.Launched() {
		o.kernels[w.Call.Context.SpanID[7]]++
	}
}

func TestSampledAddsNoKernelsWhileTheProgramsProfilerRuns(t *testing.T) {
	s := newRig(t, plain).trace("on:0 profile:torch launch:theirs:4 run:5:2 await probe-use sync profile-end run:5:3 await", sampled, everyLaunch, shim)
	contains(t, "stdout", s.stdout, "gates 0 ", "profiler: 9 kernels, 0 foreign buffers, 0 errors")
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_2_0": {5, 0}, "spin_3_0": {5, 3}})
	contains(t, "notices", s.notices(), "another profiler")
}

// nsightSystems gives the variables with which that tool starts a program. It takes the probe's own.
func (r rig) nsightSystems() []string {
	tool := filepath.Join(r.build.folder(), "nsight.so")
	return []string{"NSYS_PROFILING_SESSION_ID=1", "CUDA_INJECTION64_PATH=" + tool, "NVTX_INJECTION64_PATH=" + tool}
}

func TestSampledOnlyCountsBesideNsightSystems(t *testing.T) {
	r := newRig(t, plain)
	s := r.trace("on:0 run:5:2 await probe-use", append(r.nsightSystems(), sampled, everyLaunch, shim)...)
	contains(t, "output", s.stdout, "nsight: started", "gates 0 ")
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_2_0": {5, 0}})
	contains(t, "notices", s.notices(), "while Nsight Systems runs the program")
}

func TestNoOtherModeStartsBesideNsightSystems(t *testing.T) {
	r := newRig(t, plain)
	stdout, stderr, status := r.start("launch:a sync inspect", append(r.nsightSystems(), shim)...).end()
	equal(t, "status and stderr", []any{status, stderr}, []any{0, ""})
	contains(t, "output", stdout, "nsight: started", "cupti absent")
}

func TestSampledReadsTheMachineCodeOfACubinThatTheProgramLoads(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 hold run:2:5 sleep:3 load-code:cuda13-sm_90.cubin run-kind:2:4:tensor let-go await")
	var got []string
	for _, r := range s.kernelTable(t).Rows() {
		got = append(got, fmt.Sprintln(r.Kernel.Value, r.BuiltFor.OrNil(), r.UsesTensorCores.OrNil()))
	}
	equal(t, "rows", got, []string{"spin_5_0 <nil> <nil>\n", "tensor sm_90 true\n"})
}
