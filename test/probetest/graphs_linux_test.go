package probetest

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// origins tells the stream's origin records in short: "layer/mlp", or "?" for unknown.
func (s *stream) origins() string {
	return join(s.nodes, func(n activity.GraphNode) string {
		if n.Origin == nil {
			return ""
		}
		if len(n.Origin.Ranges) == 0 {
			return "?"
		}
		return strings.ReplaceAll(join(n.Origin.Ranges, func(r activity.NodeRange) string { return r.Name }), " ", "/")
	})
}

// byNode lists, for each launch of a graph, whether it was traced by node. Each must be traced one way, in full.
func (s *stream) byNode(t *testing.T, nodes int) (launches []bool) {
	t.Helper()
	// Buffers can complete out of order.
	slices.SortFunc(s.calls, func(a, b activity.Call) int { return cmp.Compare(a.Correlation, b.Correlation) })
	slices.SortStableFunc(s.work, func(a, b activity.Work) int { return cmp.Compare(a.Correlation, b.Correlation) })
	kernels, graphs := map[uint32]int{}, map[uint32]int{}
	for _, w := range s.work {
		if w.Kind == activity.KindGraph {
			graphs[w.Correlation]++
		} else if w.Stamps == nil {
			kernels[w.Correlation]++
		}
	}
	for _, c := range s.calls {
		if c.Function.Name != "cudaGraphLaunch" {
			continue
		}
		if kernels[c.Correlation]+nodes*graphs[c.Correlation] != nodes {
			t.Fatalf("launch %d has %d kernels and %d graphs", c.Correlation, kernels[c.Correlation], graphs[c.Correlation])
		}
		launches = append(launches, kernels[c.Correlation] > 0)
	}
	return launches
}

func TestAProfilerMayStartWhileOtherThreadsLaunchGraphs(t *testing.T) {
	for _, graphs := range []string{"whole", "sampled"} {
		t.Run(graphs, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				c, stop := r.listen(), r.signal()
				thread := "thread [ capture launch:a instantiate" + stop.loop("replay:20 sync") + "] "
				p := r.start("init "+thread+thread+"wait profile:torch say:started join sync profile-end", shim, "GPUSPAN_GRAPHS="+graphs)
				c.see("graphs", func(s *stream) bool { return len(s.work) > 0 })
				p.resume()
				p.hear("started")
				stop.raise()
				contains(r.T, "output", p.succeed(), ", 0 errors")
			})
		})
	}
}

// The stand-in aborts if the switch moves during the launch.
func TestAProfilerWaitsForALaunchThatIsBlocked(t *testing.T) {
	for name, c := range map[string]struct{ milliseconds, kernels, notices string }{
		"for a second": {"1000", "1", "nothing is traced while"},
		"for too long": {"9000", "0", "sees no kernels inside graphs"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newRig(t, plain).trace("capture launch:a instantiate load-profiler thread [ capture launch:b instantiate replay-blocked:"+
				c.milliseconds+" ] await-launch profile:torch join sync profile-end profile:torch replay sync profile-end", shim)
			equal(t, "the second session", strings.Split(s.stdout, "\n")[1], "profiler: "+c.kernels+" kernels, 0 foreign buffers, 0 errors")
			contains(t, "notices", s.notices(), c.notices)
		})
	}
}

func TestACuptiThatCrashesOnWholeGraphsTracesThemByNode(t *testing.T) {
	s := newRig(t, plain).trace("capture launch:a instantiate replay:2 sync", shim, "STANDIN_CUPTI_VERSION=22")
	equal(t, "launches by node", s.byNode(t, 1), []bool{true, true})
	contains(t, "notices", s.notices(), "before CUDA 12.5")
}

func TestANewCollectorLearnsKernelsCodeAndNodesOrigins(t *testing.T) {
	eachBuild(t, func(r rig) {
		first := r.listen()
		p := r.start("module:cuda13-sm_90.cubin region:layer capture push:mlp launch:tensor pop memset:8 "+
			"conditional push:body launch:b pop conditional:0 instantiate region-end replay sync flush wait replay:2 sync",
			shim, "GPUSPAN_GRAPHS=nodes")
		first.see("the first launch", func(s *stream) bool {
			equal(r.T, "origins that graph nodes already tell", s.origins(), "")
			return len(s.work) == 3
		})
		first.kill()
		second := r.listen()
		second.see("a segment", func(s *stream) bool { return len(s.markers) > 0 })
		p.resume()
		p.succeed()
		s := second.finished(1)[0]
		equal(r.T, "origins", s.origins(), "layer/mlp layer layer/body")
		equal(r.T, "the kernel has its code", s.work[0].Shape.Kernel.Code != nil, true)
	})
}

func TestOriginsFollowAnUpdateFromItsLaunchOn(t *testing.T) {
	eachBuild(t, func(r rig) {
		// The first launch is still running, and so unreported, when both updates are made.
		s := r.trace("capture push:old launch:a:1:400000 pop instantiate replay "+
			"capture push:new launch:b pop update replay:2 capture launch:c update replay sync", shim, "GPUSPAN_GRAPHS=nodes")
		equal(r.T, "kernels", s.kernels(), "a b b c")
		equal(r.T, "origins", s.origins(), "new ?")
	})
}

// Such a graph was instantiated to be traced whole, which shifts the ids of its body's nodes.
func TestTheBodyOfAConditionalNodeGetsNoWrongOrigin(t *testing.T) {
	s := newRig(t, plain).afterProfiler("capture launch:a conditional push:one launch:b pop push:two launch:c pop instantiate "+
		"profile:torch conditional:0 thread [ capture launch:new instantiate ] join profile-end", "replay sync", "nodes", sampledGraphs)
	equal(t, "kernels", s.kernels(), "a b c")
	equal(t, "the body's correlation id", s.work[2].Correlation, 0)
	equal(t, "origins", s.origins(), "? ?")
}
