package probetest

import (
	"fmt"
	"strings"
	"testing"
)

func TestTwinsTimeAGraphsKernelsAndKeepItsDependencies(t *testing.T) {
	for name, nodes := range map[string]string{"a chain": "10,20,10", "branches": "10,20,f10", "roots": "10,f10,20", "memsets": "m,10,m,20,10,m"} {
		t.Run(name, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				s, use := r.sample("on:0 nodes:"+nodes+untilTwin+"nodes-run:12 await", everyLaunch)
				equal(r.T, "kernels", s.kernelRows(r.T), map[string]kernelRow{"spin_10_0": {40, 10}, "spin_20_0": {20, 20}})
				equal(r.T, "launches of the twin", use.twinLaunches, 12)
			})
		})
	}
}

func TestTwinsAreRareAtTheDefaultShare(t *testing.T) {
	s, use := newRig(t, plain).sample("on:0 nodes:1,2" + untilTwin + "nodes-run:1992 await")
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_1_0": {2000, 1}, "spin_2_0": {2000, 2}})
	if use.twinLaunches > 60 {
		t.Errorf("the twin ran for %d of 2,000 launches, want about 1 in 100 and a few at first", use.twinLaunches)
	}
}

// A program that queues much work spends nearly all its time in launches that block.
func TestATwinIsMadeWhileItsGraphIsBeingLaunched(t *testing.T) {
	eachBuild(t, func(r rig) {
		s := r.trace("on:0 nodes:1,2 nodes-run:8 break:queue nodes-run flush nodes-run:3 await", sampled, everyLaunch, shim)
		equal(r.T, "kernels", s.kernelRows(r.T), map[string]kernelRow{"spin_1_0": {12, 1}, "spin_2_0": {12, 2}})
	})
}

func TestAGraphThatIsSeldomLaunchedGetsNoTwin(t *testing.T) {
	s, use := newRig(t, plain).sample("on:0 nodes:1 nodes-run:7 flush flush await", everyLaunch)
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_1_0": {7, 0}})
	equal(t, "twins", use.twins, 0)
}

func TestAGraphThatIsInDoubtIsCountedAndGetsNoTwin(t *testing.T) {
	for name, script := range map[string]string{
		"a host function": "nodes:5,h,5", "memory": "nodes:a,5,5", "a child graph": "nodes:5,g5", "a node that the GPU may change": "nodes:5,u5",
		"launches from the GPU": "nodes:5,5:4", "a collective": "nodes:5,c9,5", "a conditional node": "nodes:5,5,i",
		"no clone": "break:cuGraphClone nodes:5,5", "no instance": "break:cuGraphInstantiate nodes:5,5", "a failing launch": "break:cuGraphLaunch nodes:5,5",
		"little free memory": "break:memory nodes:5,5", "a function with no wrapper": "nodes:5,6 node-set:1:6:cuGraphExecSetLater nodes-update:5,5",
	} {
		t.Run(name, func(t *testing.T) {
			s, use := newRig(t, plain).sample("on:0 "+script+untilTwin+"nodes-run:4 await", everyLaunch)
			equal(t, "the kernel", s.kernelRows(t)["spin_5_0"], kernelRow{24, 0})
			equal(t, "launches of a twin", use.twinLaunches, 0)
			equal(t, "whether counts are said to be short", len(s.kernelTable(t).Warnings()) > 0, name == "a conditional node")
		})
	}
}

func TestATwinLeavesCooperativeAndProgrammaticNodesUntimed(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 nodes:1,2,p3,4,v5,6,7,l8"+untilTwin+"nodes-run:4 await", everyLaunch)
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{
		"spin_1_0": {12, 1}, "spin_2_0": {12, 2}, "spin_3_0": {12, 0}, "spin_4_0": {12, 4}, "spin_5_0": {12, 0}, "spin_6_0": {12, 6},
		"spin_7_0": {12, 0}, "spin_8_0": {12, 0},
	})
}

func TestAChangeEndsTheTwinAndTheCountsFollow(t *testing.T) {
	for change, want := range map[string]map[string]int64{
		"nodes-update:1,3":                 {"spin_1_0": 15, "spin_2_0": 12, "spin_3_0": 3},
		"node-set:1:3":                     {"spin_1_0": 15, "spin_2_0": 12, "spin_3_0": 3},
		"node-enable:1:0":                  {"spin_1_0": 15, "spin_2_0": 12},
		"node-enable:1:0 node-enable:1:1":  {"spin_1_0": 15, "spin_2_0": 15},
		"node-enable:1:0 nodes-update:1,3": {"spin_1_0": 12, "spin_2_0": 12}, // which node is off is no longer known
	} {
		t.Run(change, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				s, use := r.sample("on:0 nodes:1,2"+untilTwin+"nodes-run:4 "+change+" nodes-run:3 await", everyLaunch)
				got := map[string]int64{}
				for name, row := range s.kernelRows(r.T) {
					got[name] = row.launches
				}
				equal(r.T, "launches", got, want)
				equal(r.T, "twins and their launches", []int{use.twins, use.twinLaunches}, []int{0, 4})
				equal(r.T, "whether counts are said to be short", len(s.kernelTable(r.T).Warnings()) > 0, want["spin_1_0"] < 15)
			})
		})
	}
}

func TestAChangeByAnUnknownFunctionEndsTheTwin(t *testing.T) {
	s, use := newRig(t, plain).sample("on:0 nodes:1,2"+untilTwin+"nodes-run:4 node-set:1:3:cuGraphExecSetLater nodes-run:3 await", everyLaunch)
	equal(t, "launches of the twin", use.twinLaunches, 4)
	contains(t, "notices", s.notices(), "does not know")
}

func TestAnUpdatedGraphGetsANewTwin(t *testing.T) {
	s, _ := newRig(t, plain).sample("on:0 nodes:1,2"+untilTwin+"nodes-run:2 nodes-update:1,3"+untilTwin+"nodes-run:2 await", everyLaunch)
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_1_0": {20, 1}, "spin_2_0": {10, 2}, "spin_3_0": {10, 3}})
}

func TestAGraphThatIsUpdatedOftenSeldomGetsANewTwinUnlessItHasNewKernels(t *testing.T) {
	request := func(nodes string) string { return " nodes-update:" + nodes + untilTwin + "nodes-run:4" }
	s, use := newRig(t, plain).sample("on:0 nodes:1,2" + strings.Repeat(request("1,2"), 40) + request("1,3") + " await")
	equal(t, "kernels", s.kernelRows(t), map[string]kernelRow{"spin_1_0": {492, 1}, "spin_2_0": {480, 2}, "spin_3_0": {12, 3}})
	if use.twinLaunches > 40 {
		t.Errorf("twins ran %d times, and would run 82 times or more if each of 41 updates had one", use.twinLaunches)
	}
}

func TestAGraphThatIsUpdatedForTheFirstTimeGetsANewTwinAtOnce(t *testing.T) {
	_, use := newRig(t, plain).sample("on:0 nodes:1,2" + untilTwin + "nodes-run:2 nodes-update:1,2" + untilTwin + "nodes-run:2 await")
	equal(t, "launches of twins", use.twinLaunches, 4)
}

// The stand-in aborts if a launch of the twin and one of the graph overlap.
func TestAGraphsLaunchesStayInOrderAcrossStreams(t *testing.T) {
	eachBuild(t, func(r rig) {
		_, use := r.sample("on:0 stream:a nodes:3000"+untilTwin+"repeat:3 [ stream:a nodes-run:2 stream:b nodes-run:2 ] await", everyLaunch)
		equal(r.T, "launches of the twin, which are those behind a launch on the same stream", use.twinLaunches, 7)
	})
}

func TestTwinsAndClonesGoWithTheirGraphs(t *testing.T) {
	eachBuild(t, func(r rig) {
		racing := fmt.Sprintf("repeat:%d [ nodes:1,2 nodes-run:9 sleep:3 nodes-run nodes-destroy ]", 30)
		s, use := r.sample("on:0 nodes:1,2 nodes-destroy nodes:1,2"+untilTwin+"nodes-run:2 nodes-destroy "+racing+" await", everyLaunch)
		equal(r.T, "twins and clones", []int{use.twins, use.clones}, []int{0, 0})
		equal(r.T, "launches", s.kernelRows(r.T)["spin_2_0"].launches, 310)
	})
}

func TestTwinsSurviveAReset(t *testing.T) {
	eachBuild(t, func(r rig) {
		s, _ := r.sample("on:0 nodes:1"+untilTwin+"nodes-run:2 await nodes:2 nodes-run:8 await reset on:0 flush nodes:3"+untilTwin+"nodes-run:2 await", everyLaunch)
		equal(r.T, "the kernel after it", s.kernelRows(r.T)["spin_3_0"], kernelRow{10, 3})
	})
}
