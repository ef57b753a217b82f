package probetest

import (
	"math"
	"strings"
	"testing"

	"github.com/gpuspan/gpuspan/internal/activity"
)

const newGraphNotice = "while any graph exists that was made during the program's own profiler"

// awaitTracing waits until tracing has resumed after so many pauses, with a setting for graphs.
func (c *collector) awaitTracing(t *testing.T, pauses int, graphs string) {
	t.Helper()
	c.see("tracing resume with graphs: "+graphs, func(s *stream) bool {
		resumed := len(s.rests(t)) == pauses && !pausedAt(s.rests(t), math.MaxInt64)
		return resumed && s.property(activity.Setting, "graphs") == graphs
	})
}

// afterProfiler runs a script with one session of a profiler, and another once graphs have a setting again.
func (r rig) afterProfiler(session, then, graphs string, env ...string) *stream {
	r.Helper()
	c := r.listen()
	p := r.start(session+" wait "+then, append([]string{shim}, env...)...)
	c.awaitTracing(r.T, 1, graphs)
	p.resume()
	stdout := p.succeed()
	s := c.finished(1)[0]
	s.stdout = stdout
	s.checkWhole(r.T)
	return s
}

func TestGraphsAreTracedWholeAgainAfterEachSessionOfAProfiler(t *testing.T) {
	for _, profiler := range []string{"torch", "jax", "v2"} {
		t.Run(profiler, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				c, first, second := r.listen(), r.signal(), r.signal()
				// The thread's next call shows that it is not in one which began while there were no callbacks.
				session := func(stop signal) string {
					return " profile:" + profiler + " replay sync profile-end" + stop.loop("replay sync sleep:5") + "replay sync "
				}
				p := r.start("capture launch:node:2 instantiate replay sync"+session(first)+session(second), shim)
				for n, stop := range []signal{first, second} {
					p.hear("profiler: 2 kernels, 0 foreign buffers, 0 errors")
					c.awaitTracing(r.T, n+1, "whole")
					stop.raise()
				}
				p.succeed()
				s := c.finished(1)[0]
				s.checkWhole(r.T)
				launches := s.byNode(r.T, 2)
				equal(r.T, "whether the last launch was by node", launches[len(launches)-1], false)
				equal(r.T, "drops", s.counts.TotalDropped(), 0)
			})
		})
	}
}

// The stand-in aborts if such a graph is launched whole.
func TestGraphsStayByNodeWhileOneFromTheProfilersSessionExists(t *testing.T) {
	for name, script := range map[string]string{
		"captured in it":      "init profile:torch capture launch:a instantiate destroy:source profile-end",
		"captured before it":  "capture launch:a profile:torch instantiate destroy:source profile-end",
		"with no callbacks":   "init profile:jax profile-end capture launch:a instantiate destroy:source",
		"before CUDA started": "profile:torch capture launch:a instantiate destroy:source profile-end",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, plain)
			c := r.listen()
			p := r.start(script+" wait replay sync", shim)
			c.awaitTracing(t, 1, "nodes")
			c.see("the notice", func(s *stream) bool { return strings.Contains(s.notices(), newGraphNotice) })
			p.resume()
			p.succeed()
			equal(t, "launches by node", c.finished(1)[0].byNode(t, 1), []bool{true})
		})
	}
}

func TestGraphsAreTracedWholeOnceThoseFromTheProfilersSessionAreDestroyed(t *testing.T) {
	eachBuild(t, func(r rig) {
		c := r.listen()
		p := r.start("init profile:torch profile-end capture launch:a instantiate wait replay destroy:source destroy wait "+
			"capture launch:b instantiate replay sync", shim)
		c.see("the notice", func(s *stream) bool { return strings.Contains(s.notices(), newGraphNotice) })
		c.awaitTracing(r.T, 1, "nodes")
		p.resume()
		c.awaitTracing(r.T, 1, "whole")
		p.resume()
		p.succeed()
		equal(r.T, "launches by node", c.finished(1)[0].byNode(r.T, 1), []bool{true, false})
	})
}

func TestAGraphThatIsGoneInTheFirstInstantOfASessionDoesNotKeepOthersByNode(t *testing.T) {
	for _, profiler := range []string{"torch", "jax", "v2"} {
		t.Run(profiler, func(t *testing.T) {
			r := newRig(t, plain)
			c, stop := r.listen(), r.signal()
			session := "init flush profile:" + profiler + " capture launch:a instantiate destroy:source destroy profile-end"
			p := r.start(session+stop.loop("launch:eager sync sleep:5"), shim)
			c.awaitTracing(t, 1, "whole")
			stop.raise()
			p.succeed()
		})
	}
}

func TestGraphsAreTracedWholeAfterAProfilerThatStartedBeforeCuda(t *testing.T) {
	s := newRig(t, plain).afterProfiler("profile:torch launch:theirs sync profile-end", "capture launch:a instantiate replay sync", "whole")
	equal(t, "launches by node", s.byNode(t, 1), []bool{false})
}

// The stand-in aborts if the switch moves during the launch, which begins while nobody has the subscription.
func TestGraphsStayByNodeWhileALaunchThatBeganUnseenIsBlocked(t *testing.T) {
	s := newRig(t, plain).afterProfiler("capture launch:a instantiate profile:jax profile-end replay-blocked:1600 sync", "replay sync", "whole")
	contains(t, "notices", s.notices(), "until every thread is known to be outside")
}

// The stand-in also adds a millisecond to the times of nodes that a whole launch overwrites before they are read.
func TestThreadsMayLaunchGraphsThroughoutAProfilersSession(t *testing.T) {
	for _, profiler := range []string{"torch", "jax"} {
		t.Run(profiler, func(t *testing.T) {
			eachBuild(t, func(r rig) {
				c, stop := r.listen(), r.signal()
				thread := "thread [ capture launch:a:1:20 instantiate say:made" + stop.loop("replay:3 sleep:1") + "] "
				p := r.start("init "+thread+thread+"wait profile:"+profiler+" sleep:20 profile-end join sync", shim)
				p.hear("made")
				p.hear("made")
				p.resume()
				c.awaitTracing(r.T, 1, "whole")
				stop.raise()
				contains(r.T, "output", p.succeed(), ", 0 errors")
				s := c.finished(1)[0]
				for _, w := range s.work {
					if w.Start > s.rests(r.T)[0].End {
						equal(r.T, "a launch's time", w.End-w.Start, 20_000)
					}
				}
			})
		})
	}
}

func TestWithoutTheShimGraphsStayByNodeAfterAProfiler(t *testing.T) {
	r := newRig(t, plain)
	c := r.listen()
	p := r.start("init load-profiler flush flush profile:torch profile-end wait")
	c.see("the notice", func(s *stream) bool { return strings.Contains(s.notices(), "since the program's own profiler has run") })
	p.resume()
	p.succeed()
	equal(t, "the setting", c.finished(1)[0].property(activity.Setting, "graphs"), "nodes")
}

// The stand-in aborts, as CUPTI crashes, if the profiler subscribes before that callback has returned.
func TestAProfilerWaitsForTheProbesCallbackOnAnotherThread(t *testing.T) {
	script := "init thread [ capture launch:a ] sleep:50 profile:torch join profile-end"
	s := newRig(t, plain).trace(script, shim, "GPUSPAN_GRAPHS=nodes", "STANDIN_CUPTI_SLOW=1")
	contains(t, "output", s.stdout, ", 0 errors")
}
