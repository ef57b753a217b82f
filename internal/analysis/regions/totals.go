package regions

import (
	"math"
	"slices"

	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/spelling"
)

// API says which calls count.
type API int

// The choices.
const (
	Both API = iota
	Runtime
	Driver
	apis
)

var apiNames = [apis]string{"both", "runtime", "driver"}

// APIs lists every API.
var APIs = []API{Both, Runtime, Driver}

func (a API) String() string { return apiNames[a] }

// ParseAPI reads an API's name.
func ParseAPI(name string) (API, error) {
	if i := slices.Index(apiNames[:], name); i >= 0 {
		return API(i), nil
	}
	return 0, spelling.OneOf(name, apiNames[:]...)
}

// Totals describe one occurrence of a region, or the sum of several. Times are in nanoseconds.
type Totals struct {
	Occurrences, Duration int64
	// CUDA is the part of Duration in which at least one of its calls was running.
	CUDA [apis]int64
	// Blocked is the part in which one of them was waiting for the GPU.
	Blocked int64
	// Busy is how long the work that it launched kept a GPU busy, whenever that ran.
	Busy int64
	// Idle is the part of Duration in which no GPU was running anything for its process.
	Idle int64
	// Kernels counts those that it launched.
	Kernels int64
	// Counted means that the mode "sampled" counted some of those. EstimatedTime is then their time, which leaves out the Untimed ones.
	Counted       bool
	EstimatedTime float64
	Untimed       int64
	// Split divides the time of that work. Its Idle is not used.
	Split measure.Split

	// Unfinished counts occurrences whose end was never seen.
	Unfinished int64
	// Incomplete counts those from which records may be missing. Times in CUDA and Busy may then be too low.
	Incomplete int64
	// Cut counts those of which only a part is in the times that were kept.
	Cut int64
	// NoIdle means that work may be missing from the time of one of them.
	NoIdle bool
	// NoCalls and NoWork mean that a process has no record of that sort at all, so that nothing is known of them.
	NoCalls, NoWork bool
	// NoKernels means that its kernels were not even counted.
	NoKernels bool
}

func (t *Totals) add(other *Totals) {
	t.Occurrences += other.Occurrences
	t.Duration += other.Duration
	for api, time := range other.CUDA {
		t.CUDA[api] += time
	}
	t.Blocked += other.Blocked
	t.Busy += other.Busy
	t.Idle += other.Idle
	t.Kernels += other.Kernels
	t.Counted = t.Counted || other.Counted
	t.EstimatedTime += other.EstimatedTime
	t.Untimed += other.Untimed
	t.NoKernels = t.NoKernels || other.NoKernels
	t.Split.Add(other.Split)
	t.Unfinished += other.Unfinished
	t.Incomplete += other.Incomplete
	t.Cut += other.Cut
	t.NoCalls = t.NoCalls || other.NoCalls
	t.NoWork = t.NoWork || other.NoWork
	t.NoIdle = t.NoIdle || other.NoIdle
}

// Numbers are Totals as users get them: nil is unknown. The JSON names are public.
type Numbers struct {
	Occurrences int64    `json:"occurrences"`
	Duration    int64    `json:"duration_ns"`
	CUDA        *int64   `json:"cuda_ns"`
	Percent     *float64 `json:"cuda_percent"`
	Blocked     *int64   `json:"blocked_ns"`
	Busy        *int64   `json:"gpu_busy_ns"`
	Idle        *int64   `json:"gpu_idle_ns"`
	Kernels     *int64   `json:"kernels"`
	Unfinished  int64    `json:"unfinished"`
	Incomplete  int64    `json:"incomplete"`
	Cut         int64    `json:"cut,omitempty"`
	// These are set only in the mode "sampled". The time is left out if none of the kernels has one.
	EstimatedTime *int64 `json:"estimated_kernel_ns,omitempty"`
	Untimed       int64  `json:"untimed_kernels,omitempty"`
	Split
}

// Percent is the share of the time that was spent in CUDA calls, from 0 to 100.
func (t *Totals) Percent(api API) (percent float64, known bool) {
	if t.NoCalls || t.Duration == 0 {
		return 0, false
	}
	return 100 * (float64(t.CUDA[api]) / float64(t.Duration)), true
}

// Numbers leaves out what is not known.
func (t *Totals) Numbers(api API) Numbers {
	return Numbers{
		Occurrences: t.Occurrences, Duration: t.Duration, Unfinished: t.Unfinished, Incomplete: t.Incomplete, Cut: t.Cut, Split: t.split(),
		CUDA: knownIf(t.CUDA[api], !t.NoCalls), Percent: knownIf(t.Percent(api)), Blocked: knownIf(t.Blocked, !t.NoCalls),
		Busy: knownIf(t.Busy, !t.NoWork), Kernels: knownIf(t.Kernels, !t.NoKernels), Idle: knownIf(t.Idle, !t.NoWork && !t.NoIdle),
		EstimatedTime: knownIf(int64(math.Round(t.EstimatedTime)), t.Counted && (t.Untimed < t.Kernels || t.Kernels == 0)), Untimed: t.Untimed,
	}
}

func knownIf[T any](value T, known bool) *T {
	if !known {
		return nil
	}
	return &value
}
