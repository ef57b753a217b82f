package spans_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

func TestARequestGetsEstimatedKernelsAndOneInDetailTheirSpansToo(t *testing.T) {
	s, out := start(t, options{Cap: 100})
	s.UseStamps()
	s.Enter(1, 0, at.Span(1))
	s.Count(0, 1, ms, ms, at.Counted{Name: "gemm", Launches: 2, Timed: []int64{50 * at.Us, 50 * at.Us}, Detailed: true})
	s.Leave(1, 5*ms, at.Span(1))
	s.Enter(1, 10*ms, at.Span(2))
	s.Count(0, 1, 11*ms, 9*ms, at.Counted{Name: "gemm", Launches: 100}, at.Counted{Name: "norm", Launches: 4, Timed: []int64{2 * at.Us}}, at.Counted{Name: "nccl", Launches: 3})
	s.Leave(1, 30*ms, at.Span(2))
	s.Finish(at.S)

	summaries, kernels := map[byte]map[string]any{}, map[byte]int{}
	for _, span := range out.spans {
		switch attributes := fields(span); attributes["gpu.activity"] {
		case "summary":
			summaries[span.TraceID()[0]] = attributes
		case "kernel":
			kernels[span.TraceID()[0]]++
			assert.Equal(t, "stamps", attributes["gpu.timing"])
		}
	}
	assert.Equal(t, map[byte]int{1: 2}, kernels)
	require.Len(t, summaries, 2)
	assert.Subset(t, summaries[1], map[string]any{"detailed": true, "device_ns": ms, "estimated.kernel_ns": 100 * at.Us})
	assert.Subset(t, summaries[2], map[string]any{
		"device_ns": 9 * ms, "estimated.kernels": int64(107), "estimated.kernel_ns": 5008 * at.Us, "estimated.untimed_kernels": int64(3),
		"estimated.top_kernels.names": []any{"gemm", "norm"}, "estimated.top_kernels.counts": []any{int64(100), int64(4)},
	})
	assert.Contains(t, summaries[2], "estimated.kernel_error_ns")
	for _, key := range []string{"detailed", "busy_ns", "kernel_ns", "estimated.memcpys", "incomplete"} {
		assert.NotContains(t, summaries[2], key)
	}
}

func TestWithTwinsAnEstimateHasTheKernelsInAndOutsideGraphs(t *testing.T) {
	s, out := start(t, options{Cap: 100})
	s.UseTwins()
	s.Enter(1, 0, at.Span(1))
	s.Launch("gemm", 1, ms, 300*at.Us)
	s.Count(1, 1, 2*ms, ms, at.Counted{Name: "gemm", Launches: 10}, at.Counted{Name: "norm", Launches: 20})
	s.Count(1, 1, 4*ms, 2*ms, at.Counted{Name: "gemm", Launches: 10, Timed: []int64{20 * at.Us}}, at.Counted{Name: "norm", Launches: 20, Timed: []int64{15 * at.Us}})
	s.Leave(1, 10*ms, at.Span(1))
	s.Finish(at.S)

	var twins []any
	for _, span := range out.spans {
		switch attributes := fields(span); attributes["gpu.activity"] {
		case "graph":
			twins = append(twins, attributes["gpu.graph.twin"])
		case "summary":
			assert.Subset(t, attributes, map[string]any{
				"busy_ns": 3300 * at.Us, "kernels": int64(1), "graphs": int64(2), "estimated.kernels": int64(61), "estimated.kernel_ns": 1300 * at.Us,
				"estimated.top_kernels.names": []any{"gemm", "norm"}, "estimated.top_kernels.ns": []any{700 * at.Us, 600 * at.Us},
			})
			assert.NotContains(t, attributes, "estimated.unseen_graphs")
		}
	}
	assert.Equal(t, []any{nil, true}, twins)
}
