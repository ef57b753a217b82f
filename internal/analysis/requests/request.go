package requests

import (
	"encoding/hex"
	"encoding/json"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// A Request is a span that an SDK reported as one, with what one GPU process did for it or during it. Times are in nanoseconds.
type Request struct {
	activity.TraceContext
	Name string
	// Interval is in Unix time. It reaches to the end of the request's own work, if that outlasted its span.
	activity.Interval

	// Processes counts the GPU processes that have a summary of it. With none, all that follows is unknown.
	// The numbers are those of the one with the most compute, since the others wait for it.
	Processes int
	PID       uint32
	// Shared means that it launched nothing itself, so that the numbers cover all of the process's work in its time.
	Shared bool
	// Incomplete means that its totals may be too low.
	Incomplete bool

	Busy measure.Maybe[int64]
	// Device stands for Busy in the modes "light" and "sampled". It is the time of its intervals and graphs, gaps included.
	Device measure.Maybe[int64]
	// Share counts the steps that served it, if any did.
	Share measure.Total
	// Budget adds up to its length.
	Budget  measure.Maybe[measure.RequestBudget]
	Kernels []measure.KernelTotal
	// Estimated means that the times of its Kernels are those of the mode "sampled".
	Estimated bool
	// KernelTime is then that of all its kernels but the Untimed ones. Detailed means that every launch was timed, which slowed it.
	KernelTime, Untimed int64
	Detailed            bool
	Findings            []findings.Finding

	// workers are the processes that have a shared summary of it, and links the spans that those link to.
	workers []activity.ProcessID
	links   []activity.TraceContext
	// processes has all that were read with it. Unlike those of a second reading, they know their clocks from the start.
	processes map[activity.ProcessID]*correlate.Process
}

// offsetOf leads from a process's clock to Unix time, as the wall clock stood during the request.
func (r *Request) offsetOf(id activity.ProcessID) int64 {
	p := r.processes[id]
	if p == nil {
		return 0
	}
	return p.WallOffset(r.Start - p.WallOffset(p.Start))
}

// EstimatedTime is its KernelTime, if any of its kernels has an estimate.
func (r *Request) EstimatedTime() measure.Maybe[int64] {
	return measure.KnownIf(r.KernelTime, r.Estimated && len(r.Kernels) > 0)
}

// TraceText is its trace's id, as backends write it.
func (r *Request) TraceText() string { return hex.EncodeToString(r.TraceID[:]) }

// SpanText is its span's id, likewise.
func (r *Request) SpanText() string { return hex.EncodeToString(r.SpanID[:]) }

type kernelJSON struct {
	Kernel      string `json:"kernel"`
	Occurrences int64  `json:"occurrences"`
	Total       int64  `json:"total_ns"`
}

// MarshalJSON writes the fields that docs/reference/spans.md#json lists.
func (r *Request) MarshalJSON() ([]byte, error) {
	var budget map[string]int64
	var bound any
	if b := &r.Budget.Value; r.Budget.Known {
		budget, bound = map[string]int64{}, b.Bound().String()
		for part, time := range b.Parts {
			budget[part.String()] = time
		}
	}
	kernels := []kernelJSON{}
	for _, k := range r.Kernels {
		kernels = append(kernels, kernelJSON{k.Name, k.Count, k.Time})
	}
	ifSummarised := func(value any) any { return measure.KnownIf(value, r.Processes > 0).OrNil() }
	return json.Marshal(struct {
		TraceID    string             `json:"trace_id"`
		SpanID     string             `json:"span_id"`
		Name       string             `json:"name"`
		Start      int64              `json:"start_ns"`
		Duration   int64              `json:"duration_ns"`
		Busy       any                `json:"busy_ns"`
		Share      any                `json:"share_ns"`
		Budget     map[string]int64   `json:"budget_ns"`
		Bound      any                `json:"bound"`
		Steps      any                `json:"steps"`
		Shared     any                `json:"shared"`
		Incomplete any                `json:"incomplete"`
		PID        any                `json:"pid"`
		Processes  int                `json:"processes"`
		Kernels    []kernelJSON       `json:"top_kernels"`
		Estimated  bool               `json:"top_kernels_estimated,omitempty"`
		Findings   []findings.Finding `json:"findings"`
		Device     any                `json:"device_ns,omitempty"`
		KernelTime any                `json:"estimated_kernel_ns,omitempty"`
		Untimed    int64              `json:"untimed_kernels,omitempty"`
		Detailed   bool               `json:"detailed,omitempty"`
	}{
		TraceID: r.TraceText(), SpanID: r.SpanText(), Name: r.Name, Start: r.Start, Duration: r.Length(),
		Busy: r.Busy.OrNil(), Share: measure.KnownIf(r.Share.Time, r.Share.Count > 0).OrNil(), Budget: budget, Bound: bound,
		Steps: measure.KnownIf(r.Share.Count, r.Share.Count > 0).OrNil(), Shared: ifSummarised(r.Shared), Incomplete: ifSummarised(r.Incomplete),
		PID: ifSummarised(r.PID), Processes: r.Processes, Kernels: kernels, Estimated: r.Estimated,
		Findings: append([]findings.Finding{}, r.Findings...),
		Device:   r.Device.OrNil(), KernelTime: r.EstimatedTime().OrNil(), Untimed: r.Untimed, Detailed: r.Detailed,
	})
}
