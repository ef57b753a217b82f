package shared_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuspan/gpuspan/internal/activity"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

func TestEstimatesConvergeOnTheTrueTotals(t *testing.T) {
	for name, server := range map[string]at.Server{"time": {Share: 0.1, ByNodeEvery: 10}, "graphs": {ByNodeEvery: 50}} {
		t.Run(name, func(t *testing.T) {
			h := live()
			front, worker := h.frontEnd("f", ""), h.worker(0, "w f", "")
			var kernels at.Ran
			for _, ran := range server.Run(worker, 50*s) {
				kernels = at.Ran{Count: kernels.Count + ran.Count, Time: kernels.Time + ran.Time}
			}
			request(front, 1, 0, 50*s)
			worker.Settle(51 * s)

			got := h.only(t, 1)
			assert.InEpsilon(t, kernels.Count, got["estimated.kernels"], 0.03)
			assert.InEpsilon(t, kernels.Time, got["estimated.kernel_ns"], 0.03)
			assert.Equal(t, []any{"gemm", "embed", "norm"}, got["estimated.top_kernels.names"])
			if server.Share == 0 {
				assert.Subset(t, got, map[string]any{"busy_ns": kernels.Time, "idle_ns": 50*s - kernels.Time})
				return
			}
			assert.InEpsilon(t, kernels.Time, got["estimated.busy_ns"], 0.03)
			assert.InEpsilon(t, 5*s, got["traced_ns"], 0.1)
			assert.Equal(t, []any{true, nil, nil}, []any{got["incomplete"], got["idle_ns"], got["longest_gap_ns"]})
		})
	}
}

func TestALaunchThatCrossesTheEdgeStandsForItsShareOfTheGraph(t *testing.T) {
	h := live()
	front, worker := h.frontEnd("f", ""), h.worker(0, "w f", "")
	worker.Set("graphs", "sampled")
	launch := worker.NewCall("cudaGraphLaunch", 1, ms, 2*ms)
	node := worker.NewKernel("k", launch, 2*ms, 10*ms)
	node.Node = 1 << 32
	worker.Call(launch)
	worker.Work(node)
	worker.Graph(1, 1, 20*ms-5*us, 8*ms)
	request(front, 1, 26*ms, 30*ms)
	worker.Settle(s)
	assert.Subset(t, h.only(t, 1), map[string]any{"graph_ns": 2 * ms, "estimated.kernel_ns": 2 * ms})
}

func TestARequestInAPauseGetsNoSummaryAndIsNoLoss(t *testing.T) {
	for _, reason := range []activity.PauseReason{activity.PauseSampled, activity.PauseIdle} {
		h := live()
		front, worker := h.frontEnd("f", ""), h.worker(0, "w f", "")
		run(worker, "gemm", 10*ms, 20*ms)
		worker.Pause(activity.Pause{Start: 50 * ms, Reason: reason})
		request(front, 1, 0, 100*ms)
		request(front, 2, 2*s, 3*s)
		worker.Settle(s)
		worker.Settle(4 * s)
		assert.Empty(t, h.summaries[2])
		assert.Empty(t, h.dropped)
		got := h.only(t, 1)
		assert.Subset(t, got, map[string]any{"busy_ns": 10 * ms, "traced_ns": 50 * ms, "untraced_ns": 50 * ms, "incomplete": true})
		assert.Equal(t, reason == activity.PauseSampled, got["estimated.busy_ns"] == 20*ms)
		assert.NotContains(t, got, "idle_ns")
	}
}

func TestAWindowIsNotIdleUntilTheWorkFromItsPauseHasDrained(t *testing.T) {
	h := live()
	front, worker := h.frontEnd("f", ""), h.worker(0, "w f", "")
	worker.Rest(activity.PauseSampled, ms, 100*ms)
	run(worker, "gemm", 120*ms, 125*ms)
	request(front, 1, 105*ms, 122*ms)
	request(front, 2, 123*ms, 130*ms)
	worker.Settle(s)
	assert.Equal(t, []any{true, nil}, []any{h.only(t, 1)["incomplete"], h.only(t, 1)["idle_ns"]})
	assert.Equal(t, []any{nil, 5 * ms}, []any{h.only(t, 2)["incomplete"], h.only(t, 2)["idle_ns"]})
}

func TestLightGivesOnlyGPUTime(t *testing.T) {
	h := live()
	front, worker := h.frontEnd("f", ""), h.worker(0, "w f", "")
	worker.Set("mode", "light")
	worker.Interval(1, 10*ms, 5*ms, 30)
	worker.Graph(1, 1, 20*ms, 2*ms)
	request(front, 1, 0, 100*ms)
	worker.Settle(s)
	assert.Equal(t, map[string]any{
		"gpu.activity": "summary", "shared": true, "pid": int64(42), "hw.id": at.UUID,
		"device_ns": 7 * ms, "graphs": int64(1), "graph_ns": 2 * ms, "intervals": int64(1), "interval_ns": 5 * ms,
	}, h.only(t, 1))
}

func TestSampledEstimatesTheKernelsThatRanDuringARequest(t *testing.T) {
	h := live()
	front, worker := h.frontEnd("f", ""), h.worker(0, "w f", "")
	worker.UseStamps()
	gemms := at.Counted{Name: "gemm", Launches: 40}
	worker.Count(1, 1, ms, 2*ms, at.Counted{Name: "gemm", Launches: 40, Timed: []int64{30 * at.Us}})
	worker.Count(1, 1, 20*ms, 2*ms, gemms)
	worker.Count(1, 1, 99*ms-5*at.Us, 2*ms, gemms) // half of it is inside
	worker.Count(1, 1, 200*ms, 2*ms, gemms)
	request(front, 1, 10*ms, 100*ms)
	worker.Settle(s)
	assert.Subset(t, h.only(t, 1), map[string]any{
		"device_ns": 3 * ms, "estimated.kernels": int64(60), "estimated.kernel_ns": 1800 * at.Us, "estimated.top_kernels.names": []any{"gemm"},
	})
}

func TestWithTwinsAnEstimateHasTheKernelsInAndOutsideGraphs(t *testing.T) {
	h := live()
	front, worker := h.frontEnd("f", ""), h.worker(0, "w f", "")
	worker.UseTwins()
	worker.Count(1, 1, ms, 2*ms, at.Counted{Name: "gemm", Launches: 40, Timed: []int64{30 * at.Us}})
	worker.Launch("sample", 1, 15*ms, 2*ms)
	worker.Count(1, 1, 20*ms, 2*ms, at.Counted{Name: "gemm", Launches: 40})
	request(front, 1, 10*ms, 100*ms)
	worker.Settle(s)
	assert.Subset(t, h.only(t, 1), map[string]any{
		"busy_ns": 4 * ms, "estimated.kernels": int64(41), "estimated.kernel_ns": 3200 * at.Us, "estimated.top_kernels.names": []any{"sample", "gemm"},
	})
}
