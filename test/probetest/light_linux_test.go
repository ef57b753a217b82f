package probetest

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/activity/wire"
)

const light = "GPUSPAN_MODE=light"

// unsuspected gets past the first launches of a process, each of which is followed by an event.
const unsuspected = "on:0 stream:warm hold repeat:1100 [ run context ] let-go await stream "

// A timed is the sum of a scope's intervals or graphs. A thread that stalls splits an interval, and leaves the sum.
type timed struct{ launches, microseconds int64 }

type timedScopes struct {
	correlate.Ignore
	launches, nanoseconds map[string]int64
}

func (o *timedScopes) add(w *correlate.Work, kind string, launches int64) {
	var path []string
	for s := w.Call.Stack; s != nil; s = s.Outer {
		path = append([]string{s.Range.Name}, path...)
	}
	if c := w.Call.Context; c != nil {
		path = append([]string{fmt.Sprint("span", c.SpanID[7])}, path...)
	}
	if len(path) > 0 {
		key := strings.Join(path, "/") + kind
		o.launches[key] += launches
		o.nanoseconds[key] += w.End - w.Start
	}
}

func (o *timedScopes) Work(w *correlate.Work)     { o.add(w, " graph", 1) }
func (o *timedScopes) Interval(w *correlate.Work) { o.add(w, "", int64(w.Launches)) }

// timedByScope joins the stream, and leaves out the work that has no scope.
func (s *stream) timedByScope(t *testing.T) map[string]timed {
	t.Helper()
	o := &timedScopes{launches: map[string]int64{}, nanoseconds: map[string]int64{}}
	_, err := wire.Read(bytes.NewReader(s.raw), correlate.Opener(correlate.Live, func(*correlate.Process) correlate.Observer { return o }))
	check(t, err)
	sums := map[string]timed{}
	for key, launches := range o.launches {
		sums[key] = timed{launches, (o.nanoseconds[key] + 500) / 1000}
	}
	return sums
}

func (s *stream) launches() (sum int) {
	for _, w := range s.work {
		sum += int(w.Launches)
	}
	return sum
}

func TestLightTimesEachScopeWithoutCUPTI(t *testing.T) {
	eachBuild(t, func(r rig) {
		s := r.trace("on:1 hold context:"+traceparent(1)+" run:3:100 region:outer run-ex:50 push:inner copy:7000 run:1:3 pop run:2:10 region-end"+
			" context:"+traceparent(2)+" task:a run:4:5 task-end context let-go await inspect", light, shim)
		equal(r.T, "scopes", s.timedByScope(r.T), map[string]timed{
			"span1": {3, 300}, "span1/outer": {3, 70}, "span1/outer/inner": {2, 10}, "span2/a": {4, 20},
		})
		contains(r.T, "stdout", s.stdout, "cupti absent")
		contains(r.T, "calls", functions(s.calls), "cuLaunchKernel ", "cuLaunchKernelEx", "cuMemcpyDtoHAsync")
		equal(r.T, "device", s.work[0].Device, 1)
		equal(r.T, "dropped", s.counts.TotalDropped(), 0)
	})
}

func TestLightSeesEveryWayToTheDriver(t *testing.T) {
	for _, way := range []string{"runtime", "per-thread", "dlsym", "link"} {
		t.Run(way, func(t *testing.T) {
			s := newRig(t, plain).trace("via:"+way+" on:0 hold push:a run:3:100 pop let-go await", light, shim)
			equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {3, 300}})
		})
	}
}

func TestLightSeesALinkedLibraryThatIsLoadedLater(t *testing.T) {
	r := newRig(t, plain)
	source, library := filepath.Join(t.TempDir(), "late.c"), filepath.Join(t.TempDir(), "late.so")
	check(t, os.WriteFile(source, []byte(`
		int cuLaunchKernel(long, int, int, int, int, int, int, int, void*, void**, void**);
		void load(void) {}
		void launch(void) { void* p[2]; cuLaunchKernel(40000, 1, 1, 1, 1, 1, 1, 0, 0, p, p + 1); }`), 0o600))
	out, err := exec.Command("cc", "-shared", "-fPIC", "-Wl,-z,relro,-z,now", source, filepath.Join(plain.folder(), "libcuda.so.1"), "-o", library).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	s := r.trace("on:0 library:"+library+":load flush flush hold push:a library:"+library+":launch pop let-go await", light, shim)
	equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {1, 40}})
}

func TestLightCanComeFromTheCollector(t *testing.T) {
	r := newRig(t, plain)
	// The probe waits only briefly for the offer.
	for range 20 {
		c := r.listen("mode", "light")
		r.start("on:0 hold push:a run:2:100 pop let-go await", shim).succeed()
		s := c.finished(1)[0]
		c.kill()
		if s.property(activity.Setting, "mode") == "light" {
			equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {2, 200}})
			return
		}
	}
	t.Fatal("the probe never took the offer")
}

func TestOtherModesRecordNoEvents(t *testing.T) {
	s := newRig(t, plain).trace("on:0 push:a run:3 pop await events", shim)
	equal(t, "stdout", s.stdout, "events 0\n")
}

func TestLightWithoutTheShimSaysSoAndLetsTheProgramRun(t *testing.T) {
	stdout, stderr, status := newRig(t, plain).start("on:0 run:3 await events", light).end()
	equal(t, "outcome", fmt.Sprint(status, " ", stdout), "0 events 0\n")
	contains(t, "stderr", stderr, "libgpuspan_shim.so", "LD_PRELOAD")
}

func TestLightTimesEachGraphLaunchAndLeavesCapturesAlone(t *testing.T) {
	for name, script := range map[string]string{
		"same stream":     "stream:s hold run graph-begin run:2:100 pop push:b run:1:50",
		"legacy stream":   "hold run stream:s:blocking graph-begin run:2:100 pop push:b run:1:50",
		"joining stream":  "stream:t hold run stream:s graph-begin run:2:100 record stream:t wait-for run:1:50 pop push:b stream:s",
		"another thread":  "thread [ on:0 stream:s hold run ] join stream:s graph-begin run:5:50",
		"work beside it":  "stream:s graph-begin run:5:50 stream:t run:2 pop push:b stream:s",
		"a thread beside": "stream:s graph-begin run:5:50 thread [ on:0 stream:t run:2 await ] join",
	} {
		t.Run(name, func(t *testing.T) {
			s := newRig(t, plain).trace(unsuspected+"push:a "+script+" flush graph-end pop let-go await"+
				" hold push:replay run:1:7 graph-run:3 run:1:8 pop let-go await", light, shim)
			equal(t, "stdout", s.stdout, "captured 250\n")
			sums := s.timedByScope(t)
			equal(t, "graphs", sums["replay graph"], timed{3, 750})
			equal(t, "launches beside them", sums["replay"], timed{2, 15})
		})
	}
}

func TestLightGivesANewGraphANewID(t *testing.T) {
	s := newRig(t, plain).trace("on:0 stream:s graph-begin run graph-end graph-run:2 graph-destroy graph-run await", light, shim)
	equal(t, "ids", join(s.work, func(w activity.Work) string { return fmt.Sprint(w.Node) }), "1 1 2")
}

func TestLightKeepsStreamsAndDevicesApart(t *testing.T) {
	const streams = 12 // more than a thread has intervals open
	var each string
	for i := range streams {
		each += fmt.Sprintf(" stream:s%d VERB", i)
	}
	do := func(verb string) string { return strings.ReplaceAll(each, "VERB", verb) }
	s := newRig(t, plain).trace("on:0"+do("hold")+" stream hold on:1 hold on:0 push:a"+do("run:1:10")+do("run:1:10")+
		" stream run:1:100 on:1 run:1:1000 pop let-go await on:0 await"+do("await"), light, shim)
	equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {2*streams + 2, 20*streams + 1100}})
	devices := map[uint32]uint32{}
	for _, w := range s.work {
		devices[w.Stream] = w.Device
	}
	equal(t, "streams", len(devices), streams+2)
	equal(t, "streams of device 1", strings.Count(fmt.Sprint(devices), ":1"), 1)
}

func TestLightLeavesOutWhatAStreamOnlyWaitsFor(t *testing.T) {
	for name, script := range map[string]string{
		"an event":          "stream:t hold run:1:5000 record stream:s hold push:a run:2:10 wait-for pop",
		"a blocking stream": "hold push:a run:2:10 thread [ on:0 stream:s:blocking run:1:5000 ] join pop stream:s",
		"the legacy stream": "stream:s:blocking hold push:a run:2:10 thread [ on:0 run:1:5000 ] join pop stream",
	} {
		t.Run(name, func(t *testing.T) {
			s := newRig(t, plain).trace(unsuspected+script+" let-go await", light, shim)
			equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {2, 20}})
		})
	}
}

func TestLightFollowsScopesThatAnotherThreadEnds(t *testing.T) {
	s := newRig(t, plain).trace("on:0 hold start:a run:2:10 thread [ end ] join push:b pop run:1:500"+
		" push:step lend thread [ on:0 borrow run:3:100 ] join lend-end pop push:update run:1:40 pop let-go await", light, shim)
	equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {2, 20}, "step": {3, 300}, "update": {1, 40}})
}

func TestLightNeedsFewEventsForManyLaunches(t *testing.T) {
	s := newRig(t, plain).trace(unsuspected+"hold push:a run:20000 pop events let-go await", light, shim)
	var events int
	_, err := fmt.Sscanf(s.stdout, "events %d", &events)
	check(t, err)
	// Each time that the thread loses its processor can cost a thousand.
	if events > 10000 {
		t.Errorf("%d events for 20000 launches", events)
	}
	equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {20000, 20000}})
}

func TestLightDropsAnEndThatItMissedAndThenForeseesIt(t *testing.T) {
	r := newRig(t, plain)
	// A stall in the script can make the probe suspect every launch, so that it misses nothing.
	for range 20 {
		c := r.listen()
		r.start(unsuspected+dawdles("missed", "run:5:10")+unsuspected+dawdles("foreseen", "run:5:10")+"await", light, shim).succeed()
		s := c.finished(1)[0]
		c.kill()
		s.checkWhole(t)
		sums := s.timedByScope(t)
		if maps.Equal(sums, map[string]timed{"foreseen": {5, 50}}) && s.counts.Dropped[activity.DropUntimed] == 1 {
			return
		}
		for name, sum := range sums {
			equal(t, "microseconds of "+name, sum.microseconds, 10*sum.launches)
		}
	}
	t.Fatal("no run missed the first end and foresaw the second")
}

// dawdles runs a scope whose stream stands empty before the scope ends.
func dawdles(scope, launches string) string {
	return " push:" + scope + " hold " + launches + " let-go sleep:9 pop "
}

func TestLightSparesTheEventWhereIntervalsAlwaysGoOn(t *testing.T) {
	const steps = "repeat:200 [ hold push:step run:6:20 pop let-go await ] "
	r := newRig(t, plain)
	// A stall in the script can make the probe suspect every launch.
	for range 20 {
		c := r.listen()
		stdout := r.start(unsuspected+dawdles("learnt", "run:5:10")+unsuspected+steps+"events "+steps+"events"+
			dawdles("foreseen", "run:5:10")+"await", light, shim).succeed()
		sums := c.finished(1)[0].timedByScope(t)
		c.kill()
		var before, after int
		_, err := fmt.Sscanf(stdout, "events %d\nevents %d", &before, &after)
		check(t, err)
		if after-before == 2*200 {
			equal(t, "the interval that ends after another fifth kernel", sums["foreseen"], timed{5, 50})
			return
		}
	}
	t.Fatal("no run had only two events for each step")
}

func TestLightForeseesARareEndWhereMostIntervalsGoOn(t *testing.T) {
	const steps = "repeat:200 [ hold run:6:10 context let-go await ]"
	s := newRig(t, plain).trace(unsuspected+dawdles("learnt", "run:5:10")+unsuspected+steps+dawdles("foreseen", "run:5:10")+"await", light, shim)
	equal(t, "the interval", s.timedByScope(t)["foreseen"], timed{5, 50})
}

func TestLightEndsAnIntervalThatIsStillRunningWhileItsThreadSleeps(t *testing.T) {
	r := newRig(t, plain)
	c := r.listen()
	p := r.start(unsuspected+"hold push:a run:50:10 say:launched wait let-go await pop", light, shim)
	p.hear("launched")
	c.see("a second of markers", func(s *stream) bool { return len(s.markers) > 4 })
	p.resume()
	p.succeed()
	equal(t, "scopes", c.finished(1)[0].timedByScope(t), map[string]timed{"a": {50, 500}})
}

func TestLightCutsAnIntervalThatGoesOnAndOn(t *testing.T) {
	s := newRig(t, plain).trace("on:0 hold push:a repeat:600 [ run sleep:1 ] pop let-go await", light, shim)
	equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {600, 600}})
	equal(t, "it was cut", len(s.work) > 1, true)
}

func TestLightLeavesOutTheTimeThatALaunchTakesToLoadItsKernel(t *testing.T) {
	const script = "on:0 run await flush push:a run-loading:200 pop await"
	// The correction is only as good as the clock's anchor, which a stall spoils.
	r := newRig(t, plain)
	for range 20 {
		c := r.listen()
		r.start(script, light, shim).succeed()
		sum := c.finished(1)[0].timedByScope(t)["a"]
		c.kill()
		if sum.launches == 1 && sum.microseconds < 100_000 {
			return
		}
	}
	t.Fatal("the interval always held the 200 ms of loading")
}

func TestLightDeliversUnscopedWorkWhileTheProgramRuns(t *testing.T) {
	r := newRig(t, plain)
	c := r.listen()
	p := r.start("on:0 run:3 wait", light, shim)
	c.see("the launches, and a marker past them", func(s *stream) bool {
		return s.launches() == 3 && s.marker().Work > s.calls[len(s.calls)-1].End
	})
	p.resume()
	p.succeed()
}

func TestLightHoldsMarkersBackForUnfinishedWork(t *testing.T) {
	r := newRig(t, plain)
	c := r.listen()
	p := r.start("on:0 hold push:a run:2:10 pop wait let-go await", light, shim)
	c.see("a second of markers", func(s *stream) bool { return len(s.markers) > 4 })
	p.resume()
	p.succeed()
	s := c.finished(1)[0]
	s.checkWhole(t)
	equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {2, 20}})
}

func TestLightOutlivesStreamsAndContexts(t *testing.T) {
	eachBuild(t, func(r rig) {
		s := r.trace(unsuspected+"stream:s hold push:destroyed run:2:10 stream-destroy:s pop stream let-go"+
			" retain hold push:released run:2:20 release pop let-go await"+
			" hold push:before run:2:30 pop let-go await hold push:killed run reset pop let-go flush"+
			" on:0 hold push:after run:2:40 pop let-go await release flush", light, shim)
		equal(r.T, "scopes", s.timedByScope(r.T), map[string]timed{
			"destroyed": {2, 20}, "released": {2, 40}, "before": {2, 60}, "after": {2, 80},
		})
		equal(r.T, "dropped", s.counts.TotalDropped(), 1)
	})
}

func TestLightPassesErrorsOnAndShowsNoTimeForThem(t *testing.T) {
	s := newRig(t, plain).trace("on:0 push:bad run-bad pop push:fault run-fault run await pop", light, shim)
	equal(t, "stdout", s.stdout, "error 1\nerror 700\nerror 700\n")
	equal(t, "the failed call", fmt.Sprint(s.calls[0].Function.Name, s.calls[0].Result), "cuLaunchKernel1")
	equal(t, "work", len(s.work), 0)
	equal(t, "something was dropped", s.counts.TotalDropped() > 0, true)
}

func TestLightDropsAndCountsWhenItHasNoEventsLeft(t *testing.T) {
	s := newRig(t, plain).trace("on:0 hold repeat:8200 [ push:a run pop ] let-go await flush hold push:later run:1:9 pop let-go await", light, shim)
	equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {8192, 8192}, "later": {1, 9}})
	equal(t, "dropped", s.counts.Dropped[activity.DropLimit], 8)
}

func TestLightCountsWorkThatIsUnfinishedAtExit(t *testing.T) {
	s := newRig(t, plain).trace("on:0 hold run", light, shim)
	equal(t, "work and drops", fmt.Sprint(len(s.work), s.counts.TotalDropped()), "0 1")
}

func TestLightLeavesAForkedChildAlone(t *testing.T) {
	s := newRig(t, plain).trace("on:0 hold push:a run:2:10 fork [ pop push:child run pop _exit:0 ] pop let-go await", light, shim)
	equal(t, "scopes", s.timedByScope(t), map[string]timed{"a": {2, 20}})
}

func TestLightLosesNoLaunchAmongThreadsThatCloseEachOthersIntervals(t *testing.T) {
	eachBuild(t, func(r rig) {
		worker := func(stream string) string {
			return " thread [ on:0 stream" + stream + " repeat:40 [ push:a run:3 pop run:2 await ] ]"
		}
		s := r.trace("on:0"+worker("")+worker("")+worker(":s")+worker(":t:blocking")+
			" repeat:100 [ lend lend-end retain release ] join", light, shim)
		equal(r.T, "launches", s.launches(), 4*40*5)
	})
}
