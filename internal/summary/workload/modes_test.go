package workload_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuspan/gpuspan/internal/activity"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

func TestEstimatesConvergeOnTheTrueTotals(t *testing.T) {
	for name, server := range map[string]at.Server{"time": {Share: 0.05, ByNodeEvery: 5}, "graphs": {ByNodeEvery: 50}} {
		t.Run(name, func(t *testing.T) {
			n := newNode(100)
			s := n.process("api")
			truth := server.Run(s, 200*at.S)
			s.Finish(200 * at.S)
			n.scrape()
			for kernel, ran := range truth {
				sum := func(metric string) float64 { return n.sums[metric+" "+kernel] + n.sums[metric+" true "+kernel] }
				assert.InEpsilon(t, ran.Count, sum("api gpu.kernel.launches"), 0.04, kernel)
				assert.InEpsilon(t, float64(ran.Time)/1e9, sum("api gpu.kernel.time"), 0.04, kernel)
			}
			if server.Share == 0 {
				assert.InDelta(t, truth["embed"].Count, n.sums["api gpu.kernel.launches embed"], 0, "what is outside graphs is exact")
				assert.InDelta(t, truth["norm"].Count, n.sums["api gpu.kernel.launches norm"]+n.sums["api gpu.kernel.launches true norm"], 0)
				return
			}
			assert.InEpsilon(t, 190, n.sums["api gpu.untraced.time"], 0.01)
			assert.InDelta(t, truth["embed"].Count, n.sums["api gpu.step.count"], 0, "steps are seen in pauses too")
			for _, partial := range []string{"gpu.kernel.time embed", "gpu.graph.time", "gpu.sync.time"} {
				assert.NotContains(t, n.sums, "api "+partial)
			}
			gaps := n.histograms["api gpu.idle.gap"]
			assert.Less(t, gaps.Sum(), 10.0, "no pause is a gap")
		})
	}
}

func TestOnDemandWhileIdleSaysOnlyThat(t *testing.T) {
	n := newNode(100)
	s := n.process("api")
	s.Pause(activity.Pause{Reason: activity.PauseIdle})
	s.Settle(at.S)
	s.Settle(3 * at.S)
	n.scrape()
	assert.Equal(t, map[string]float64{"api gpu.untraced.time": 3}, n.sums)
}

func TestLightCountsIntervalsAndGraphs(t *testing.T) {
	n := newNode(100)
	s := n.process("api")
	s.Set("mode", "light")
	s.Enter(1, 0, at.Span(1))
	s.Interval(1, ms, 250*ms, 70)
	s.Graph(1, 1, at.S, 500*ms)
	s.Finish(2 * at.S)
	n.scrape()
	assert.Equal(t, map[string]float64{
		"api gpu.interval.launches": 70, "api gpu.interval.time": 0.25, "api gpu.graph.launches": 1, "api gpu.graph.time": 0.5,
	}, n.sums)
	assert.NotContains(t, n.histograms, "api gpu.idle.gap")
	assert.Equal(t, 1, n.histograms["api gpu.launch.delay"].Exemplars().Len())
}

func TestEachValueIsInTheBucketThatEndsAtOrAfterIt(t *testing.T) {
	n := newNode(100)
	s := n.process("api")
	delays := []int64{0, 1, 2 * us, 2*us + 1, 5 * us, 8191, 8192, ms, ms + 1, at.S, 10 * at.S, 10*at.S + 1}
	for _, delay := range delays {
		call := s.NewCall("cudaLaunchKernel", 1, ms, 2*ms)
		s.Call(call)
		s.Work(s.NewKernel("k", call, ms+delay, 2*ms+delay))
	}
	s.Finish(11 * at.S)
	n.scrape()
	assert.Equal(t, []uint64{3, 2, 2, 0, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1}, n.histograms["api gpu.launch.delay"].BucketCounts().AsRaw())
}

func TestSampledCountsLaunchesAtOnceAndAddsTheirTimeOnceItIsKnown(t *testing.T) {
	n := newNode(100)
	s := n.process("api")
	s.UseStamps()
	s.Count(1, 1, ms, 500*ms, at.Counted{Name: "gemm", Launches: 100}, at.Counted{Name: "nccl", Launches: 3})
	s.Settle(at.S)
	s.Count(1, 1, 2*at.S, 500*ms, at.Counted{Name: "gemm", Launches: 100, Timed: []int64{ms}})
	s.Finish(3 * at.S)
	n.scrape()
	assert.Equal(t, map[string]float64{
		"api gpu.graph.launches": 2, "api gpu.graph.time": 1,
		"api gpu.kernel.launches true gemm": 200, "api gpu.kernel.time true gemm": 0.2, "api gpu.kernel.launches true nccl": 3,
	}, n.sums)
}

func TestWithTwinsOnlyTheKernelsInsideGraphsAreEstimates(t *testing.T) {
	n := newNode(100)
	s := n.process("api")
	s.UseTwins()
	s.Launch("gemm", 1, ms, 250*ms)
	s.Count(1, 1, at.S, 500*ms, at.Counted{Name: "gemm", Launches: 100, Timed: []int64{2 * ms}})
	s.Finish(3 * at.S)
	n.scrape()
	assert.Subset(t, n.sums, map[string]float64{
		"api gpu.graph.launches": 1, "api gpu.kernel.launches gemm": 1, "api gpu.kernel.time gemm": 0.25,
		"api gpu.kernel.launches true gemm": 100, "api gpu.kernel.time true gemm": 0.2,
	})
}
