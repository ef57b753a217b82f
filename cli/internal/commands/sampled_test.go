package commands_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/activity"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

const (
	misaligned = "cutlass_75_tensorop_f16_s1688gemm_f16_256x128_32x2_tn_align1"
	allReduce  = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
)

// sampledTraining has 12 steps of 10 ms. Each has 8 products, of which one is timed, and 2 collectives.
// The products take so long, give or take 10 µs. Every launch of the seventh step is timed, which makes it take 12 ms.
func sampledTraining(t *testing.T, product int64) string {
	return recordScript(t, func(s *at.Script) {
		s.UseStamps()
		s.Property(activity.Property{Kind: activity.Environment, Key: "RANK", Value: "0"})
		now := at.Ms
		for step := range int64(12) {
			products, length := at.Counted{Name: misaligned, Launches: 8, Timed: []int64{product + (step%3-1)*10*at.Us}, Weight: 8}, 10*at.Ms
			if step == 6 {
				products.Timed, products.Weight, products.Detailed = slices.Repeat([]int64{product}, 8), 1, true
				length = 12 * at.Ms
			}
			s.Push(1, now, 1, "step")
			s.Count(0, 1, now, length-5*at.Us, products, at.Counted{Name: allReduce, Launches: 2})
			now += length
			s.Pop(1, now, 1)
		}
	})
}

func TestTheReportOfTheModeSampledGivesEstimatesAsSuch(t *testing.T) {
	path := sampledTraining(t, at.Ms)
	stdout, _, _ := commandOutput("report", path)
	for _, want := range []string{
		`A step takes 10.0 ms .*, ~8.0\d ms in kernels.`, `11 steady, 1 slowed by gpuspan`, `time +~8.0\d ms +80%`, `launches +10\b`, `untimed +2\b`,
		`~88.\d ms  A misaligned size`, `leaves out 1 step in which every launch was timed`, `include all\s+collectives`,
	} {
		assert.Regexp(t, want, stdout)
	}
	assert.NotContains(t, stdout, "idle for")

	report := jsonRows(t, "report", path)[0]
	assert.Equal(t, []string{"unknown true"}, fieldsOf([]map[string]any{report}, "bound", "top_kernels_estimated"))
	assert.Equal(t, json.Number("0"), report["budget_ns"].(map[string]any)["compute"], "an estimate is no part of the budget")
	assert.Equal(t, "detail", report["steps"].([]any)[6].(map[string]any)["slowed_by"])
	estimated := report["estimated"].(map[string]any)
	assert.InDelta(t, 8e6, asNumber(t, estimated["kernel_ns"]), asNumber(t, estimated["kernel_error_ns"]))
	assert.Equal(t, []string{"misaligned_gemm true 11"}, fieldsOf(jsonRows(t, "findings", path), "id", "estimated", "steps"))
}

func TestRegionsAndRanksOfTheModeSampledHaveWhatItCounted(t *testing.T) {
	path := sampledTraining(t, at.Ms)
	stdout, _, _ := commandOutput("regions", path)
	assert.Regexp(t, `^REGION +COUNT +TIME +KERNELS +KERNEL TIME +UNTIMED\nstep +12 +122.0 ms +120 +~96.\d ms +24\n~ estimated.*\n$`, stdout,
		"it lists no calls, since it records only a few")

	stdout, stderr, _ := commandOutput("ranks", path)
	assert.Regexp(t, `0 +12 +10.0 ms( +-)+ +0/24 +- +-\n$`, stdout)
	assert.Contains(t, stderr, "time no collectives")
}

func TestTheTimelineOfTheModeSampledHasItsTimedKernels(t *testing.T) {
	path := sampledTraining(t, at.Ms)
	stdout, _, _ := commandOutput("export", path, "--format", "jsonl")
	assert.Equal(t, 11+8, strings.Count(stdout, `"timing":"stamps"`))
	assert.Equal(t, []string{"96 19", "24 0"}, fieldsOf(jsonRows(t, "kernels", path, "--region", "step"), "occurrences", "timed_launches"))
	_, stderr, _ := commandOutput("export", path, "--format", "pprof")
	assert.Contains(t, stderr, "have a count and no time")
}

func TestDiffCountsNoChangeWithinAnEstimatesError(t *testing.T) {
	before := sampledTraining(t, at.Ms)
	for product, want := range map[int64]int{1004 * at.Us: 0, 1100 * at.Us: 3} {
		_, stderr, status := commandOutput("diff", before, sampledTraining(t, product), "--threshold", "0.1%", "--floor", "0s")
		assert.Equal(t, want, status, stderr)
		assert.Contains(t, stderr, "leave out 1 kernel that the mode sampled never timed")
	}
}

func TestTheTwoModesAgreeOnTheSameProgram(t *testing.T) {
	paths := []string{"diff", ownRecording("decode-continuous"), ownRecording("decode-sampled")}
	rows := jsonRows(t, append(paths, "--warmup")...)
	var before, after float64
	for _, row := range rows {
		assert.Equal(t, row["before_occurrences"], row["after_occurrences"], row["kernel"])
		before += asNumber(t, row["before_total_us"])
		after += asNumber(t, row["after_total_us"])
	}
	require.NotEmpty(t, rows)
	assert.InEpsilon(t, before, after, 0.05)
	for _, row := range rows {
		assert.Less(t, math.Abs(asNumber(t, row["before_total_us"])/before-asNumber(t, row["after_total_us"])/after), 0.015, row["kernel"])
	}

	stdout, stderr, _ := commandOutput(paths...)
	assert.Contains(t, stderr, "rows are compared by kernel")
	assert.Contains(t, stdout, "step time: ", "both find the loop, though nothing marks it")
	assert.NotContains(t, stdout, "BUDGET")
	_, stderr, status := commandOutput(append(paths, "--by", "op")...)
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "use --by kernel")
}

func TestARequestOfTheModeSampledHasItsGPUTime(t *testing.T) {
	path := recordScript(t, func(s *at.Script) {
		s.UseStamps()
		s.Enter(1, at.Ms, at.Span(1))
		s.Count(0, 1, 2*at.Ms, 9*at.Ms, at.Counted{Name: "gemm", Launches: 2, Timed: []int64{at.Ms, 2 * at.Ms}, Detailed: true},
			at.Counted{Name: allReduce, Launches: 1})
		s.Enter(1, 12*at.Ms, activity.TraceContext{})
		s.Event(&activity.Event{Kind: activity.SpanEnd, Thread: 1, Time: 12 * at.Ms, Context: at.Span(1), Name: "GET", Request: true})
	})
	assert.Equal(t, []string{"null 9000000 3000000 1 true"},
		fieldsOf(jsonRows(t, "requests", path), "busy_ns", "device_ns", "estimated_kernel_ns", "untimed_kernels", "detailed"))
	stdout, _, _ := commandOutput("requests", path)
	assert.Regexp(t, `GPU TIME +IN KERNELS +TOP KERNEL\n.* \*11.0 ms +9.00 ms +~3.00 ms +gemm\n`, stdout)
	stdout, _, _ = commandOutput("requests", path, "--trace", "010000")
	assert.Contains(t, stdout, "Its GPU time is 9.00 ms, with ~3.00 ms in kernels.")
}
