package probetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gpuspan/gpuspan/internal/activity"
)

const sampledGraphs = "GPUSPAN_GRAPHS=sampled"

// sampleGraphs is sample for the mode "continuous" with sampled graphs.
func (r rig) sampleGraphs(script string, env ...string) (*stream, probeUse) {
	r.Helper()
	return r.sample(script, append([]string{"GPUSPAN_MODE=continuous", sampledGraphs}, env...)...)
}

// graphLaunches counts the records of whole graphs by their graph's id, and those of them that are a twin's.
func (s *stream) graphLaunches() (byGraph map[uint64]int, twins int) {
	byGraph = map[uint64]int{}
	for _, w := range s.work {
		if w.Kind == activity.KindGraph {
			byGraph[w.Node]++
		}
		if w.Twin {
			twins++
		}
	}
	return byGraph, twins
}

// callCounts counts calls by their function.
func (s *stream) callCounts() map[string]int {
	counts := map[string]int{}
	for _, c := range s.calls {
		counts[c.Function.Name]++
	}
	return counts
}

func TestSampledGraphsShowTheProgramsOwnWorkAndNoneOfTheProbes(t *testing.T) {
	// Inside a runtime call, the probe's calls and its kernel have the correlation id of the program's launch.
	for _, run := range []string{"nodes-run", "nodes-run-nested"} {
		t.Run(run, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				script := "on:0 run:3:7 nodes:10,m,20,10" + untilTwin + run + ":12 record await"
				s, use := r.sampleGraphs(script, everyLaunch, "GPUSPAN_API=all")
				equal(r.T, "kernels", s.kernelRows(r.T), map[string]kernelRow{"spin_7_0": {3, 7}, "spin_10_0": {40, 10}, "spin_20_0": {20, 20}})
				equal(r.T, "warnings", s.kernelTable(r.T).Warnings(), nil)

				r.endpoint += "2"
				whole := r.trace(script, shim, "GPUSPAN_API=all")
				equal(r.T, "calls, against those with graphs traced whole", s.callCounts(), whole.callCounts())
				got, twins := s.graphLaunches()
				want, _ := whole.graphLaunches()
				equal(r.T, "launches by graph", got, want)
				equal(r.T, "launches of the twin, and those marked so", []int{use.twinLaunches, twins}, []int{12, 12})
			})
		})
	}
}

func TestATwinsKernelsLieInsideItsLaunch(t *testing.T) {
	s, _ := newRig(t, plain).sampleGraphs("on:0 nodes:10,20"+untilTwin+"nodes-run:3 await", everyLaunch)
	var launch activity.Work
	var kernels []string
	for _, w := range s.work {
		if w.Kind == activity.KindGraph {
			launch = w
		}
		if w.Kind == activity.KindKernel {
			// The stand-in's stamps take 2.7 µs each.
			kernels = append(kernels, fmt.Sprintf("%d from %d", (w.End-w.Start+500)/1000, (w.Start-launch.Start)/10_000*10))
		}
	}
	equal(t, "microseconds", kernels, []string{"10 from 0", "20 from 10", "10 from 0", "20 from 10"})
}

func TestSampledGraphsLaunchFewTwinsAtTheDefaultShare(t *testing.T) {
	s, use := newRig(t, plain).sampleGraphs("on:0 nodes:1,2" + untilTwin + "nodes-run:1992 await")
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_1_0": {2000, 1}, "spin_2_0": {2000, 2}})
	if use.twinLaunches > 30 {
		t.Errorf("the twin ran for %d of 2,000 launches, want about 1 in 200 and a few at first", use.twinLaunches)
	}
}

func TestASampledGraphWithNoTwinIsCountedAndUntimed(t *testing.T) {
	for name, script := range map[string]string{
		"a collective": "nodes:5,c9,5", "a conditional node": "nodes:5,5,i", "a failing launch": "break:cuGraphLaunch nodes:5,5",
		"no kernels of the probe's": "break:cuModuleLoadData nodes:5,5",
	} {
		t.Run(name, func(t *testing.T) {
			s, use := newRig(t, plain).sampleGraphs("on:0 "+script+untilTwin+"nodes-run:4 await", everyLaunch)
			equal(t, "the kernel", s.kernelRows(t)["spin_5_0"], kernelRow{24, 0})
			equal(t, "launches of a twin, and of graphs", []int{use.twinLaunches, s.callCounts()["cuGraphLaunch"]}, []int{0, 12})
			equal(t, "whether counts are said to be short", len(s.kernelTable(t).Warnings()) > 0, name == "a conditional node")
		})
	}
}

func TestSampledGraphsKeepTheRangesInWhichNodesWereCaptured(t *testing.T) {
	s, _ := newRig(t, plain).sampleGraphs("on:0 push:mlp nodes-part:10,20 pop push:norm nodes-part:10 pop nodes:30 push:decode"+untilTwin+
		"nodes-run:4 push:next nodes-update:10,10,10,10 pop nodes-run pop await", everyLaunch)
	var rows []string
	for _, r := range s.kernelTable(t).Rows() {
		rows = append(rows, fmt.Sprint(r.Op.Value, " ", r.Kernel.Value, " ", r.Occurrences, " ", r.Occurrences-r.Untimed))
	}
	contains(t, "ops, kernels, launches and timed launches", "|"+strings.Join(rows, "|")+"|",
		"|mlp spin_10_0 12 3|", "|mlp spin_20_0 12 3|", "|norm spin_10_0 12 3|", "|decode spin_30_0 12 3|", "|next spin_10_0 4 0|")
	equal(t, "rows", len(rows), 5)
}

func TestSampledGraphsSurviveStreamsChangesAndAReset(t *testing.T) {
	eachBuild(t, func(r rig) {
		s, _ := r.sampleGraphs("on:0 stream:a nodes:900"+untilTwin+"repeat:3 [ stream:a nodes-run:2 stream:b nodes-run:2 ] await "+
			"node-set:0:2 nodes-run:3 await flush stream reset on:0 nodes:3"+untilTwin+"nodes-run:2 await", everyLaunch)
		equal(r.T, "kernels", s.kernelRows(r.T), map[string]kernelRow{"spin_900_0": {20, 900}, "spin_2_0": {3, 0}, "spin_3_0": {10, 3}})
	})
}

func TestTwinsYieldToTheProgramsProfilerAndComeBack(t *testing.T) {
	eachBuild(t, func(r rig) {
		s := r.afterProfiler("on:0 nodes:10,20"+untilTwin+"nodes-run:2 await profile:torch flush nodes-run:3 await profile-end probe-use",
			"nodes-run:4 await probe-use", "sampled", sampledGraphs, everyLaunch)
		contains(r.T, "stdout", s.stdout, "profiler: 6 kernels, 0 foreign buffers, 0 errors\ngates 0 twin-launches 2 ", "twin-launches 5 ")
		equal(r.T, "kernels", s.kernelRows(r.T), map[string]kernelRow{"spin_10_0": {14, 10}, "spin_20_0": {14, 20}})
	})
}

func TestAGraphThatIsUpdatedInAProfilersSessionGetsANewTwinAfterIt(t *testing.T) {
	// The second flush gives the probe time to share the profiler's callbacks.
	s := newRig(t, plain).afterProfiler("on:0 nodes:10,20 profile:torch flush flush nodes-update:10,30 nodes-run await profile-end",
		untilTwin+"nodes-run:2 await", "sampled", sampledGraphs, everyLaunch)
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_10_0": {10, 10}, "spin_30_0": {10, 30}})
}

func TestSampledGraphsAreTracedWholeWhereThereAreNoWrappers(t *testing.T) {
	for notice, env := range map[string][]string{
		"put this release's in LD_PRELOAD": nil, "set GPUSPAN_GRAPHS=sampled too": {shim, "GPUSPAN_MODE=continuous"},
	} {
		t.Run(notice, func(t *testing.T) {
			r := newRig(t, plain)
			c := r.listen("graphs", "sampled")
			r.start("capture launch:a instantiate replay:2 sync", env...).succeed()
			s := c.finished(1)[0]
			equal(t, "launches by node", s.byNode(t, 1), []bool{false, false})
			equal(t, "the setting", s.property(activity.Setting, "graphs"), "whole")
			contains(t, "notices", s.notices(), notice)
		})
	}
}

func TestWholeGraphsGetNoneOfTheProbesKernels(t *testing.T) {
	s := newRig(t, plain).trace("on:0 nodes:1,2"+untilTwin+"nodes-run:4 await probe-use", shim, everyLaunch)
	equal(t, "stdout", s.stdout, "gates 0 twin-launches 0 twins 0 clones 0\n")
}
