package report

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// The JSON names in this file are public. A nil field is unknown.

type reportJSON struct {
	Rank         any                `json:"rank"`
	PID          any                `json:"pid"`
	StepSource   any                `json:"step_source"`
	Steps        []stepJSON         `json:"steps"`
	LeftOut      int                `json:"steps_left_out"`
	StepTime     *stepTimeJSON      `json:"step_ns"`
	Budget       *budgetJSON        `json:"budget_ns"`
	Bound        any                `json:"bound"`
	Tracing      any                `json:"tracing_ns"`
	SharedGPU    any                `json:"shared_gpu"`
	TopKernels   []kernelJSON       `json:"top_kernels"`
	TopEstimated bool               `json:"top_kernels_estimated"`
	Findings     []findings.Finding `json:"findings"`
	Notes        []string           `json:"notes"`
	Arithmetic   *Arithmetic        `json:"arithmetic"`
	Estimate     *Estimate          `json:"estimated"`
	OutOfMemory  []shortageJSON     `json:"out_of_memory"`
}

type stepJSON struct {
	Start    int64 `json:"start_ns"`
	Duration int64 `json:"duration_ns"`
	Warmup   bool  `json:"warmup"`
	Outlier  bool  `json:"outlier"`
	SlowedBy any   `json:"slowed_by"`
	Cause    any   `json:"cause"`
	Holder   any   `json:"cause_name"`
}

type stepTimeJSON struct {
	Mean   int64 `json:"mean"`
	Median int64 `json:"median"`
	P99    int64 `json:"p99"`
}

type kernelJSON struct {
	Kernel      any   `json:"kernel"`
	Occurrences int64 `json:"occurrences"`
	Total       any   `json:"total_ns"`
}

type budgetJSON measure.Budget

// MarshalJSON keeps the parts in their order.
func (b *budgetJSON) MarshalJSON() ([]byte, error) {
	fields := make([][]byte, len(b))
	for part, time := range b {
		fields[part] = fmt.Appendf(nil, "%q:%d", measure.Part(part), time)
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(fields, []byte(","))), nil
}

// MarshalJSON gives the public form.
func (r *Report) MarshalJSON() ([]byte, error) {
	p := r.Process
	out := reportJSON{
		Rank: measure.KnownIf(p.Rank()).OrNil(), PID: measure.UnlessZero(p.PID).OrNil(),
		StepSource: measure.UnlessZero(r.Source).OrNil(), Steps: make([]stepJSON, len(r.Steps)), LeftOut: r.LeftOut,
		Tracing: r.Tracing().OrNil(), SharedGPU: r.Shared.OrNil(), TopKernels: []kernelJSON{},
		Findings: r.Findings, Notes: append([]string{}, r.Notes()...), Arithmetic: r.Arithmetic, OutOfMemory: r.describeShortages(),
		Estimate: r.Estimate(),
	}
	offset := p.WallOffset(p.Start)
	for i := range r.Steps {
		out.Steps[i] = describeStep(&r.Steps[i], offset)
	}
	if r.Steady.Count > 0 {
		out.StepTime = &stepTimeJSON{r.Steady.Mean, r.Steady.Median, r.Steady.P99}
	}
	if budget := &r.Usage.Budget; budget.Total() > 0 {
		out.Budget, out.Bound = (*budgetJSON)(budget), budget.Bound().String()
	}
	for _, row := range r.TopKernels() {
		total := row.WholeTotal()
		out.TopEstimated = out.TopEstimated || row.Whole().Estimated
		out.TopKernels = append(out.TopKernels, kernelJSON{
			row.Kernel.OrNil(), row.Whole().Occurrences, measure.KnownIf(int64(total.Value), total.Known).OrNil(),
		})
	}
	return json.Marshal(out)
}

func describeStep(s *steps.Step, wallOffset int64) stepJSON {
	return stepJSON{
		Start: s.Start + wallOffset, Duration: s.Duration(), Warmup: s.Warmup, Outlier: s.Outlier,
		SlowedBy: measure.UnlessZero(s.SlowedBy).OrNil(),
		Cause:    measure.KnownIf(s.Cause.String(), s.Outlier).OrNil(),
		Holder:   measure.UnlessZero(s.Holder.Name).OrNil(),
	}
}
