package report_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/measure"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

const us, ms = at.Us, at.Ms

func ids(r *report.Report) (ids []string) {
	for _, f := range r.Findings {
		ids = append(ids, f.ID)
	}
	return ids
}

func reportsOf(selection *report.Selection, plays ...func(*at.Program)) []*report.Report {
	var job report.Job
	for i, play := range plays {
		p := at.StartProgram(correlate.New(activity.ProcessID(i), correlate.Live, job.Observe))
		play(p)
		p.End()
	}
	return job.Reports(selection)
}

func reportOf(play func(*at.Program)) *report.Report { return reportsOf(&report.Selection{}, play)[0] }

// training takes some marked steps of a kernel of 10 ms, and does something at the start of each.
func training(count int, before func(p *at.Program, step int)) func(*at.Program) {
	return func(p *at.Program) {
		p.RunNamed("initialise", ms)
		p.Synchronize()
		for step := range count {
			p.InRegion("step", func() {
				before(p, step)
				p.RunNamed("work", 10*ms)
				p.Synchronize()
			})
		}
	}
}

func nothing(*at.Program, int) {}

func TestThePublicFields(t *testing.T) {
	text, err := json.Marshal(reportOf(training(1, func(p *at.Program, _ int) { p.InRegion("dataloader", p.Spend(30*ms)) })))
	require.NoError(t, err)
	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &fields))
	for field, want := range map[string]string{
		"rank": `null`, "pid": `42`, "step_source": `"region"`, "steps_left_out": `0`, "bound": `"input"`, "shared_gpu": `null`,
		"steps":       `[{"start_ns":1800000000002004000,"duration_ns":40004000,"warmup":false,"outlier":false,"slowed_by":null,"cause":null,"cause_name":null}]`,
		"step_ns":     `{"mean":40004000,"median":40004000,"p99":40004000}`,
		"budget_ns":   `{"compute":10000000,"communication":0,"copy":0,"input":30000000,"sync":0,"launch":4000,"load":0,"host":0,"unknown":0}`,
		"top_kernels": `[{"kernel":"work","occurrences":1,"total_ns":10000000}]`,
		"notes":       `["With one step, warm-up cannot be told from the steady state."]`,
	} {
		assert.Equal(t, want, string(fields[field]), field)
	}
}

func TestTheCopiesOfACheckpointAreAtStakeWithItsPause(t *testing.T) {
	r := reportOf(training(60, func(p *at.Program, step int) {
		if step == 12 {
			p.Copy(activity.Work{Direction: activity.DeviceToHost, Destination: activity.MemoryPageable, Bytes: 1 << 27}, 50*ms)
			p.Host += 110 * ms
		}
	}))
	require.Equal(t, []string{"pause"}, ids(r))
	assert.Equal(t, 160*ms, *r.Findings[0].AtStake)
	assert.Contains(t, r.Findings[0].FirstAdvice(), "stream of their own")
}

func TestAPauseIsAFindingUnlessOnlySteadyStepsAreAskedFor(t *testing.T) {
	play := training(20, func(p *at.Program, step int) {
		if step == 12 {
			p.InRegion("garbage collection", p.Spend(800*ms))
		}
	})
	r := reportOf(play)
	require.Equal(t, []string{"pause"}, ids(r))
	assert.Equal(t, []any{800 * ms, "garbage collection", 20}, []any{*r.Findings[0].AtStake, r.Findings[0].Region, r.Findings[0].Steps})
	assert.Equal(t, 10*ms+4*us, r.Steady.Mean)

	assert.Empty(t, reportsOf(&report.Selection{Steady: true}, play)[0].Findings)
}

func TestRareWaitsForInputAreOutliersAndStillAFinding(t *testing.T) {
	r := reportOf(training(64, func(p *at.Program, step int) {
		if step%16 == 15 {
			p.InRegion("dataloader", p.Spend(400*ms))
		}
	}))
	assert.Equal(t, measure.PartCompute, r.Usage.Budget.Bound())
	require.Equal(t, []string{"input_bound"}, ids(r))
	assert.Equal(t, 1600*ms, *r.Findings[0].AtStake)
}

func TestARecompilationIsNamedAsOne(t *testing.T) {
	r := reportOf(training(30, func(p *at.Program, step int) {
		if step == 0 || step == 20 {
			p.InRegion("torch.compile", p.Spend(3000*ms))
		}
	}))
	require.Equal(t, []string{"module_load"}, ids(r))
	assert.Equal(t, 3000*ms, *r.Findings[0].AtStake, "the first is warm-up")
	assert.Contains(t, r.Findings[0].Advice, "TORCH_LOGS=recompiles")
}

func TestNoFindingsIsSaidOnlyOfABusyGPU(t *testing.T) {
	for want, play := range map[string]func(*at.Program){
		"No findings.": training(5, nothing),
		"Tracing's own cost may explain that": training(5, func(p *at.Program, _ int) {
			for range 2000 {
				p.Run(at.Shape("tiny"), us)
				p.CallFor("cudaGetDevice", 0)
			}
		}),
		"copies took 100% of the time": func(p *at.Program) { p.Copy(activity.Work{}, 50*ms) },
		"With no steps": func(p *at.Program) {
			p.RunNamed("first", ms)
			p.Host += 50 * ms
			p.RunNamed("second", ms)
		},
		"it is unknown what 100% of the time went on": func(p *at.Program) {
			p.Set("mode", "light")
			p.Interval(1, ms, 50*ms, 100)
		},
	} {
		r := reportOf(play)
		assert.Empty(t, r.Findings, want)
		assert.Contains(t, r.WhyNoFindings(), want)
	}
	assert.Empty(t, reportsOf(&report.Selection{}, func(p *at.Program) { p.InRegion("step", p.Spend(ms)) }))
}

func TestAGPUIsSharedAsItsSamplesSay(t *testing.T) {
	sampled := func(others ...float64) measure.Maybe[bool] {
		return reportOf(func(p *at.Program) {
			training(30, nothing)(p)
			for i, count := range others {
				p.Sample(activity.Sample{Time: int64(i) * 100 * ms, UUID: at.UUID, Name: activity.SampleOtherProcesses, Value: count})
			}
		}).Shared
	}
	assert.Equal(t, measure.Maybe[bool]{}, sampled())
	assert.Equal(t, measure.Maybe[bool]{}, sampled(0, 0), "they stop early")
	assert.Equal(t, measure.Known(false), sampled(0, 0, 0, 0, 0))
	assert.Equal(t, measure.Known(false), sampled(1, 0, 0, 0, 0, 1), "the others ran before and after")
	assert.Equal(t, measure.Known(true), sampled(0, 0, 2, 0, 0))
	assert.Equal(t, measure.Maybe[bool]{}, sampled(0, 1, 0, 0, 0), "they may have ended before the first step")
	assert.Equal(t, measure.Maybe[bool]{}, sampled(0, 0, 0, 0, 1), "they may have begun after the last")
}

func TestProcessesOfOneFileShareAGPUOnlyIfTheyRanMeanwhile(t *testing.T) {
	later := func(p *at.Program) {
		p.Host += 5000 * ms
		training(5, nothing)(p)
	}
	assert.False(t, reportsOf(&report.Selection{}, training(5, nothing), later)[0].Shared.Known)
	together := reportsOf(&report.Selection{}, later, later)[0]
	assert.Equal(t, measure.Known(true), together.Shared)
	assert.Equal(t, []string{"shared_gpu"}, ids(together))
}

func TestAChangeInTheStepIsHeldAgainstItsNoise(t *testing.T) {
	run := func(extra int64) []*report.Report {
		return reportsOf(&report.Selection{}, training(10, func(p *at.Program, step int) { p.Host += extra + 2*ms + int64(step%2)*2*ms }))
	}
	small, large := report.CompareSteps(run(0), run(ms/2)), report.CompareSteps(run(0), run(3*ms))
	// Each run's steps deviate by 1.054 ms, so the difference has a standard error of 0.471 ms. Student's factor is 2.262.
	assert.InEpsilon(t, 1.066e6, small.Noise.Value, 0.01)
	assert.Equal(t, []any{ms / 2, true, 3 * ms, false}, []any{small.Added, small.IsWithinNoise(), large.Added, large.IsWithinNoise()})
}

func TestStepsThatTookShapesAreNotTimedButStillNameTheSizes(t *testing.T) {
	r := reportOf(func(p *at.Program) {
		for step := range 12 {
			p.Site = nil
			p.InRegion("step", func() {
				if step < 4 {
					p.Site = &activity.Site{Op: "aten::mm", Inputs: "float16[4096,768] float16[768,50257]"}
					p.Host += 900 * us
				}
				p.InOp("aten::mm", func() { p.RunNamed("cutlass_75_tensorop_f16_s1688gemm_f16_256x128_32x2_tn_align1", 10*ms) })
				p.Synchronize()
			})
		}
	})
	assert.Equal(t, 8, r.Steady.Count)
	assert.Equal(t, 10*ms+4*us, r.Steady.Mean)
	assert.Equal(t, []string{"It leaves out 4 steps in which ops' shapes were taken, since that slows the program. The median there was 10.9 ms."}, r.Notes())
	assert.EqualValues(t, 8, r.TopKernels()[0].Occurrences)
	require.Len(t, r.Findings, 1)
	assert.Equal(t, 8, r.Findings[0].Steps)
	assert.Equal(t, []string{"4096x768@768x50257"}, r.Findings[0].Products)
}
