package findings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpuspan/gpuspan/internal/measure"
)

// The ids of the findings. They are public, and never change.
const (
	noTensorCores        = "no_tensor_cores"
	launchBound          = "launch_bound"
	hostSync             = "host_sync"
	pageableCopy         = "pageable_copy"
	lowOccupancy         = "low_occupancy"
	smallGrid            = "small_grid"
	dramBound            = "dram_bound"
	l2ServedLoads        = "l2_served_loads"
	l2HoldsStores        = "l2_holds_stores"
	olderInstructions    = "older_instructions"
	moduleLoad           = "module_load"
	throttling           = "throttling"
	inputBound           = "input_bound"
	hostOp               = "host_op"
	hostWork             = "host_work"
	pause                = "pause"
	exposedCommunication = "exposed_communication"
	exposedCopy          = "exposed_copy"
	layoutConversion     = "layout_conversion"
	misalignedGEMM       = "misaligned_gemm"
	sharedGPU            = "shared_gpu"
	unevenKernels        = "uneven_kernels"
	kernelCompiled       = "kernel_compiled"
	graphsStopped        = "graphs_stopped"
	longPrefill          = "long_prefill"
)

// A Finding is one thing worth a look. Its kernels, Op, Region, Source, Function and Module are the program's own text, and no other field holds any.
type Finding struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// AtStake is the most that a repair could save, in nanoseconds. It is nil where no true time is known.
	AtStake *int64 `json:"at_stake_ns"`
	// Estimated means that its times are estimates of the mode "sampled".
	Estimated bool `json:"estimated,omitempty"`
	// Kernel is a short name. Where several kernels share a finding, it and Op are those with the most time.
	Kernel string `json:"kernel,omitempty"`
	// Kernels names all that share it, the most time first.
	Kernels []string `json:"kernels,omitempty"`
	Op      string   `json:"op,omitempty"`
	Region  string   `json:"region,omitempty"`
	// Source is the line of the user's own code that caused the most of it, besides so many OtherSources.
	Source       string `json:"source,omitempty"`
	OtherSources int    `json:"other_sources,omitempty"`
	Function     string `json:"function,omitempty"`
	Module       string `json:"module,omitempty"`
	// Products gives the sizes of the matrices that were multiplied, the most time first.
	Products []string `json:"products,omitempty"`
	// Detail gives the Numbers in words.
	Detail  string  `json:"detail"`
	Advice  string  `json:"advice"`
	Numbers numbers `json:"numbers"`
	// Steps counts those that AtStake is summed over, if it was judged on steps.
	Steps int `json:"steps,omitempty"`
	// Process is set where there are several: it names the one that the numbers are from.
	Process string `json:"process,omitempty"`
	// Processes counts those that have this finding, if more than one does.
	Processes int `json:"processes,omitempty"`

	// weight orders findings with nothing known to be at stake.
	weight int64
}

type numbers map[string]float64

// stake ranks an unknown time below any true one, but above an explanation, which has nothing at stake.
func (f *Finding) stake() int64 {
	if f.AtStake == nil {
		return 1
	}
	return *f.AtStake
}

// Ranked sorts findings by their time at stake, and keeps the first few of each id.
func Ranked(all []Finding) []Finding {
	slices.SortStableFunc(all, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.stake(), a.stake()), cmp.Compare(b.weight, a.weight))
	})
	kept := map[string]int{}
	return slices.DeleteFunc(all, func(f Finding) bool {
		kept[f.ID]++
		return kept[f.ID] > maxOfOneID
	})
}

// Findings judges some Evidence that this Tracker has charged, with the budget of the same time. The most time at stake comes first.
func (t *Tracker) Findings(e *Evidence, budget *measure.Budget) []Finding {
	var all []Finding
	for _, rule := range [...]func(*Evidence) (Finding, bool){launchBoundHost, hostSyncs, pageableCopies, moduleLoads, t.throttled} {
		if f, found := rule(e); found {
			all = append(all, f)
		}
	}
	for _, rule := range [...]func(*Evidence, *measure.Budget) (Finding, bool){starvedByInput, exposedCollectives, exposedCopies} {
		if f, found := rule(e, budget); found {
			all = append(all, f)
		}
	}
	for _, f := range hostStalls(e, budget) {
		e.sitesOfOp(f.Op).locate(&f)
		all = append(all, f)
	}
	return Ranked(append(all, t.ofKernels(e)...))
}

func (t *Tracker) ofKernels(e *Evidence) (all []Finding) {
	launches := t.launches(e)
	if found := layoutConversions(e); found != nil {
		all = append(all, found...)
		// That repair replaces these kernels, so their other faults need none.
		launches = slices.DeleteFunc(launches, func(one launch) bool { return one.layout() != anyLayout })
	}
	all = append(all, misalignedProducts(e, launches)...)
	all = append(all, withoutTensorCores(e, launches)...)
	all = append(all, withOlderInstructions(e, launches)...)
	all = append(all, underfilled(e, launches)...)
	return append(all, byCounters(launches)...)
}

// Top returns at most so many of the Findings, each with another id.
func (t *Tracker) Top(e *Evidence, budget *measure.Budget, limit int) (top []Finding) {
	for _, f := range t.Findings(e, budget) {
		repeats := slices.ContainsFunc(top, func(have Finding) bool { return have.ID == f.ID })
		if len(top) < limit && !repeats {
			top = append(top, f)
		}
	}
	return top
}

// FirstAdvice is the first sentence of its Advice, which is the most specific.
func (f *Finding) FirstAdvice() string {
	if first, _, more := strings.Cut(f.Advice, ". "); more {
		return first + "."
	}
	return f.Advice
}

// Text is the finding in sentences.
func (f *Finding) Text() string { return f.Title + ". " + f.Detail + " " + f.Advice }
