package kernelstats_test

import (
	"math"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/activity/wire"
	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/measure"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
	"github.com/gpuspan/gpuspan/internal/testrig/checkout"
)

func sampledRows(script func(*at.Script)) []kernelstats.Row {
	var table kernelstats.Table
	s := at.Start(correlate.New(1, correlate.Live, table.Observe))
	s.UseStamps()
	script(s)
	s.Finish(100 * at.S)
	return table.Rows()
}

func fieldsOf(rows []kernelstats.Row, i int, names ...string) (values []any) {
	for _, name := range names {
		for _, field := range kernelstats.FieldsFor(rows) {
			if field.Name == name {
				values = append(values, field.Value(&rows[i]))
			}
		}
	}
	return values
}

func TestATimedLaunchCountsForTheLaunchesThatItStandsFor(t *testing.T) {
	rows := sampledRows(func(s *at.Script) {
		s.Count(0, 1, at.Ms, at.Ms, at.Counted{Name: "gemm", Launches: 2, Timed: []int64{100 * at.Us}, Weight: 2})
		s.Count(0, 1, at.S, at.S, at.Counted{Name: "gemm", Launches: 198, Timed: []int64{10 * at.Us}, Weight: 198}, at.Counted{Name: "nccl", Launches: 7})
	})
	names := []string{"occurrences", "estimated_occurrences", "timed_launches", "untimed_launches", "total_us", "estimated_total_us", "avg_us"}
	assert.Equal(t, []any{
		int64(200), int64(200), int64(2), int64(0), measure.Duration(110 * at.Us), measure.Duration(2180 * at.Us), measure.Duration(10900),
	}, fieldsOf(rows, 0, names...))
	assert.Equal(t, []any{int64(7), int64(7), int64(0), int64(7), nil, nil, nil}, fieldsOf(rows, 1, names...))
}

func TestAKernelInsideAGraphHasItsOwnMeanOrElseThatOfItsOtherLaunches(t *testing.T) {
	rows := sampledRows(func(s *at.Script) {
		s.Count(0, 1, at.Ms, at.Ms, at.Counted{Name: "a", Launches: 1, Timed: []int64{9000}}, at.Counted{Name: "b", Launches: 1, Timed: []int64{4000}})
		s.Count(3, 1, at.S, at.Ms, at.Counted{Name: "a", Launches: 10, Timed: []int64{2000}}, at.Counted{Name: "b", Launches: 10})
	})
	assert.Equal(t, []measure.Duration{9000 + 10*2000, 11 * 4000}, []measure.Duration{rows[0].Whole().Total, rows[1].Whole().Total})
}

func TestTheErrorBoundHoldsNineteenTimesInTwentyAndIsNoWiderThanItNeeds(t *testing.T) {
	const trials, launches, gap = 300, 3000, 100
	random := rand.New(rand.NewPCG(1, 2))
	var held int
	var bounds, squares float64
	for range trials {
		kernel := at.Counted{Name: "k", Launches: launches, Weight: gap}
		var truth int64
		for i := range launches {
			duration := 100*at.Us + random.Int64N(400*at.Us)
			truth += duration
			if i%gap == 0 {
				kernel.Timed = append(kernel.Timed, duration)
			}
		}
		estimate := sampledRows(func(s *at.Script) { s.Count(0, 1, at.Ms, 2*at.S, kernel) })[0].Estimate
		miss, bound := float64(int64(estimate.Total)-truth), float64(estimate.ErrorBound().Value)
		if math.Abs(miss) <= bound {
			held++
		}
		bounds += bound
		squares += miss * miss
	}
	assert.GreaterOrEqual(t, held, trials*92/100)
	assert.InDelta(t, 2, bounds/trials/math.Sqrt(squares/trials), 0.3, "the bound, in standard deviations")
}

func recordedRows(t *testing.T, mode string) []kernelstats.Row {
	t.Helper()
	file, err := os.Open(checkout.Path("testdata/recordings/decode-" + mode + ".gpuspan"))
	require.NoError(t, err)
	defer file.Close()
	var table kernelstats.Table
	_, err = wire.Read(file, correlate.Opener(correlate.Live, table.Observe))
	require.NoError(t, err)
	return table.Rows()
}

// The two recordings are of one program on an H200: 60 eager steps and 60 in a graph, which take 2 s.
func TestTheModeSampledAgreesWithCUPTIOnARealGPU(t *testing.T) {
	sampled, cupti := recordedRows(t, "sampled"), recordedRows(t, "continuous")
	type shape struct {
		kernel      string
		grid, block [3]uint32
		shared      int64
	}
	launches := func(rows []kernelstats.Row) map[shape]int64 {
		counts := map[shape]int64{}
		for _, r := range rows {
			counts[shape{r.Kernel.Value, r.Grid.Value, r.Block.Value, r.SharedMemory.Value}] += r.Occurrences
		}
		return counts
	}
	assert.Equal(t, launches(cupti), launches(sampled))

	ours, theirs := kernelstats.Sum(sampled), kernelstats.Sum(cupti)
	assert.InDelta(t, int64(theirs.Total), int64(ours.Total), float64(ours.ErrorBound().Value))
	assert.InEpsilon(t, int64(theirs.Total), int64(ours.Total), 0.05)
	shares := map[string]float64{}
	for _, r := range cupti {
		shares[r.Kernel.Value] += float64(r.Total) / float64(theirs.Total)
	}
	for _, r := range sampled {
		shares[r.Kernel.Value] -= float64(r.Whole().Total) / float64(ours.Total)
	}
	for kernel, difference := range shares {
		assert.InDelta(t, 0, difference, 0.016, kernel)
	}
}
