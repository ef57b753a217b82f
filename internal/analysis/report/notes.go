package report

import (
	"fmt"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// noteworthy is the share of the time that something must have to get a note.
const noteworthy = 0.05

// Notes say what its numbers leave out, or cannot tell. They hold none of the program's own text.
func (r *Report) Notes() (notes []string) {
	for _, note := range [...]func() string{
		r.noteOnSharing, r.noteOnFewSteps, r.noteOnKinds, r.noteOnLeftOut, r.noteOnShapes, r.noteOnDetail,
		r.noteOnOutside, r.noteOnUntimed, r.noteOnUnknown, r.noteOnGraphs, r.noteOnGPUs,
	} {
		if text := note(); text != "" {
			notes = append(notes, text)
		}
	}
	return notes
}

func (r *Report) isNoteworthy(time int64) bool {
	return time > 0 && float64(time) >= noteworthy*float64(r.Usage.Budget.Total())
}

func (r *Report) noteOnSharing() string {
	switch {
	case r.Shared.Value:
		return "Other processes ran on this GPU, so kernel times are too long."
	case r.Uneven != nil:
		return fmt.Sprintf("The same kernels took from %s to %s a step. The GPU may have been shared, which makes kernel times too long.",
			terminal.Duration(r.Uneven.Least), terminal.Duration(r.Uneven.Most))
	case r.Nearby:
		return "Other processes ran on this GPU around the start or the end of these steps. If they overlapped, kernel times are too long."
	}
	return ""
}

func (r *Report) noteOnFewSteps() string {
	switch {
	case len(r.Steps) == 1:
		return "With one step, warm-up cannot be told from the steady state."
	case len(r.Steps) == 0 && r.LeftOut == 0:
		return "No steps were found, so start-up is included. A region named step marks one."
	}
	return ""
}

func (r *Report) noteOnKinds() string {
	kinds := r.Steady.Kinds()
	if kinds == nil {
		return ""
	}
	return fmt.Sprintf("Steps are of two kinds: %d take about %s, and %d about %s. The budget is the mean of both.",
		kinds[0].Count, terminal.Duration(kinds[0].Median), kinds[1].Count, terminal.Duration(kinds[1].Median))
}

func (r *Report) noteOnLeftOut() string {
	if r.LeftOut == 0 {
		return ""
	}
	why := "tracing was paused or cut off"
	if r.Process.ProfiledLaunches > 0 {
		why = "counters were read, or tracing was paused"
	}
	return fmt.Sprintf("It leaves out %s in which %s.", terminal.Count(int64(r.LeftOut), "step"), why)
}

func (r *Report) noteOnShapes() string {
	return r.noteOnSlowed(steps.ByShapes, "ops' shapes were taken")
}

func (r *Report) noteOnDetail() string {
	return r.noteOnSlowed(steps.ByDetail, "every launch was timed")
}

func (r *Report) noteOnSlowed(by steps.Slowdown, what string) string {
	slowed := r.Slowed(by)
	if slowed.Count == 0 {
		return ""
	}
	return fmt.Sprintf("It leaves out %s in which %s, since that slows the program. The median there was %s.",
		terminal.Count(int64(slowed.Count), "step"), what, terminal.Duration(slowed.Median))
}

// noteOnUntimed names no kernel, since their names are the program's own text.
func (r *Report) noteOnUntimed() string {
	if e := r.Estimate(); e == nil || e.Untimed == 0 {
		return ""
	}
	if slices.ContainsFunc(r.kernels(), func(row kernelstats.Row) bool { return activity.NewKernel(row.Symbol.Value).Collective }) {
		return "The estimate leaves out the untimed kernels, which include all collectives. gpuspan kernels lists them last."
	}
	return "The estimate leaves out the untimed kernels. gpuspan kernels lists them last."
}

func (r *Report) noteOnOutside() string {
	outside, all := r.BeforeSteps+r.AfterSteps, r.Active.Budget.Busy()
	if len(r.Steps) == 0 || 2*outside <= all {
		return ""
	}
	where := "before the first step"
	if r.AfterSteps > r.BeforeSteps {
		where = "after the last step"
	}
	return fmt.Sprintf("%s of the GPU's work ran outside these steps, mostly %s.", terminal.Percent(outside, all), where)
}

func (r *Report) noteOnUnknown() string {
	unknown := r.Usage.Budget[measure.PartUnknown]
	if !r.isNoteworthy(unknown) {
		return ""
	}
	when := r.Extent
	if n := len(r.Steady.Launched); n > 0 {
		when = r.Steady.Launched[0].Join(r.Steady.Launched[n-1])
	}
	switch coverage := measure.Cover(r.Process, when); {
	case r.Process.CountsKernels:
		return "The mode sampled sees no copies, waits or idle time. For a budget, record with --mode continuous."
	case coverage.Light:
		return "The mode light sees no kernels, so the time cannot be divided. Record with --mode continuous."
	case r.GraphPart() == measure.PartUnknown && 2*r.Usage.Graphs >= unknown:
		return "The unknown time is in CUDA graphs, which may hold collectives. Record with --graphs nodes."
	case coverage.LostRecords() || coverage.Untimed:
		return "The unknown time is where records were lost, or have no true times."
	case coverage.Untraced > 0 && r.Steady.Count == 0:
		return "The unknown time is where tracing was paused."
	}
	return "In the unknown time, queued work waited for something that the file lacks: another process, another GPU, or work that was not traced."
}

func (r *Report) noteOnGraphs() string {
	if r.GraphPart() != measure.PartCompute || !r.isNoteworthy(r.Usage.Graphs) || r.Process.SamplesGraphs {
		return ""
	}
	return "To see the kernels inside the CUDA graphs, record with --graphs nodes."
}

func (r *Report) noteOnGPUs() string {
	if count := r.CountGPUs(); count > 1 {
		return fmt.Sprintf("The process drove %d GPUs. It counts as busy while any of them was.", count)
	}
	return ""
}

// WhyNoFindings says in a sentence why a report has none. It says "No findings." only of a GPU that is kept busy.
func (r *Report) WhyNoFindings() string {
	budget := &r.Usage.Budget
	total, idle := budget.Total(), budget.Total()-budget.Busy()
	switch estimate := r.Estimate(); {
	case estimate != nil && estimate.Time != nil && total > 0:
		share := terminal.Percent(*estimate.Time, total)
		if float64(*estimate.Time) >= busyShare*float64(total) {
			return fmt.Sprintf("No findings among the kernels, which take about %s of the time.", share)
		}
		return fmt.Sprintf("No advice: kernels take about %s of the time, and it is unknown what the rest went on.", share)
	case r.IsBusy():
		return "No findings."
	case total == 0:
		return "No advice: none of the work has true times."
	case r.mostlyCopies():
		return fmt.Sprintf("No advice, though copies took %s of the time. They may only have been loading the data.", terminal.Percent(budget[measure.PartCopy], total))
	case r.Process.Mode == activity.ModeLight || 2*budget[measure.PartUnknown] >= idle:
		return fmt.Sprintf("No advice: it is unknown what %s of the time went on.", terminal.Percent(budget[measure.PartUnknown], total))
	}
	why := "No one cause is large or frequent enough."
	if len(r.Steps) == 0 {
		why = "With no steps, that may all be start-up or time with nothing to do."
	}
	if launching := budget[measure.PartLaunch]; 2*launching >= idle && 2*r.Usage.Tracing >= launching {
		why = "Tracing's own cost may explain that, so time the program untraced."
	}
	return fmt.Sprintf("No advice, though the GPU stood idle for %s of the time. %s", terminal.Percent(idle, total), why)
}
