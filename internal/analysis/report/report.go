package report

import (
	"slices"
	"sync"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/summary/memory"
)

// busyShare is how much of its time a GPU must work to count as busy.
const busyShare = 0.8

// A Report is what is known of one process.
type Report struct {
	*steps.Run
	// Steady sums up its steady steps. It counts none if there are no steps.
	Steady steps.Figures
	// Usage is that of the mean steady step, or else of all its active time.
	Usage steps.Usage
	Sharing
	// Findings are about the steps after the warm-up, which took JudgedTime. With no steps, they are about all its active time.
	Findings   []findings.Finding
	JudgedTime int64
	// Arithmetic is nil if it is unknown.
	Arithmetic *Arithmetic
	// Shortages are the latest of the process's ShortageCount out-of-memory errors, whatever is selected.
	Shortages     []*memory.Shortage
	ShortageCount int64

	hasWork bool
	// kernels gives those of the steady steps, or else of all the work, the most time first.
	kernels func() []kernelstats.Row
}

func newReport(run *steps.Run, all []*steps.Log, onlySteady bool) *Report {
	r := &Report{Run: run, Steady: run.Steady(), Usage: run.Active}
	r.kernels = sync.OnceValue(r.gatherKernels)
	isJudged := func(s *steps.Step) bool { return s.Steady() || s.Outlier && !onlySteady }
	judged := run.Sum(isJudged)
	if count := int64(r.Steady.Count); count > 0 {
		total := &r.Steady.Total
		r.Usage = steps.Usage{Budget: r.Steady.Budget, Graphs: total.Graphs / count, Tracing: total.Tracing / count, Launches: total.Launches / count}
	} else {
		judged.Total = run.Active
	}
	r.Usage.Tracing = min(r.Usage.Tracing, r.Usage.Budget.Total())
	r.JudgedTime = judged.Total.Budget.Total()
	r.Sharing = sharingOf(run, all)

	r.judge(isJudged, &judged)
	return r
}

// judge replays the work for the findings.
func (r *Report) judge(isJudged func(*steps.Step) bool, judged *steps.Figures) {
	hasSteps := r.Steady.Count > 0
	tracker, evidence := findings.NewTracker(r.Process), findings.Evidence{InSteps: hasSteps, MayServe: r.Source == steps.FromPeriod, ServesModel: r.ServesModel()}
	for _, sample := range r.Samples {
		tracker.Sample(sample)
	}
	var counted findings.Counted
	r.Replay(func(p *steps.Piece) {
		r.hasWork = r.hasWork || p.Selected
		isEvidence := p.Selected && (!hasSteps || p.Step != nil && isJudged(p.Step))
		switch {
		case p.Counters != nil && p.Selected: // counters are as true in one step as in another
			tracker.Profiled(p.Work, &evidence)
		case r.Process.CountsKernels && isEvidence && p.Stamps != nil:
			counted.Stamps(p.Work)
		case r.Process.CountsKernels && isEvidence && p.Gap != nil:
			counted.Work(p.Work, p.Gap)
		case p.Gap == nil || r.Process.Mode == activity.ModeLight:
		case isEvidence:
			evidence.Outlier = hasSteps && p.Step.Outlier
			tracker.Work(p.Work, p.Gap, &evidence)
		default:
			tracker.Work(p.Work, p.Gap, nil)
			if p.Step != nil && p.Step.Usual() { // it is left out only for having taken shapes
				tracker.Site(p.Work, &evidence)
			}
		}
	})

	for i := range r.Steps {
		if s := &r.Steps[i]; s.Outlier && isJudged(s) {
			evidence.AddOutlier(s.Holder, &s.Budget, &r.Steady.Budget)
		}
	}

	r.Findings = append([]findings.Finding{}, tracker.Findings(&evidence, &judged.Total.Budget)...)
	r.Findings = append(r.Findings, counted.Findings(r.Process)...)
	if r.Shared.Value || r.Uneven != nil {
		r.Findings = findings.Ranked(append(r.Findings, findings.OfSharing(r.Shared.Value, r.Uneven)))
	}
	for i := range r.Findings {
		r.Findings[i].Steps = judged.Count
	}
}

// IsBusy reports whether the budget shows a GPU that is kept busy with kernels.
func (r *Report) IsBusy() bool {
	budget := &r.Usage.Budget
	return budget.Total() > 0 && float64(budget.Busy()) >= busyShare*float64(budget.Total()) && !r.mostlyCopies()
}

func (r *Report) mostlyCopies() bool {
	return 2*r.Usage.Budget[measure.PartCopy] > r.Usage.Budget.Total()
}

// Tracing estimates how much of the host's time in the Usage is tracing's own. The mode "light" sees too little to tell.
func (r *Report) Tracing() measure.Maybe[int64] {
	return measure.KnownIf(r.Usage.Tracing, r.Usage.Tracing > 0 && r.Process.Mode != activity.ModeLight)
}

// Changes are the Findings to act on. One with nothing at stake only explains a number, and a shared GPU has a note.
func (r *Report) Changes() []findings.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f findings.Finding) bool {
		return f.AtStake != nil && *f.AtStake == 0 || f.IsOfSharing()
	})
}
