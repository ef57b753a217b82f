package requests

import (
	"cmp"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/summary"
	"github.com/gpuspan/gpuspan/internal/summary/shared"
)

// This file gives a request the numbers of its summaries.

func (r *Request) takeShared(reports []shared.Report) {
	main := slices.MaxFunc(reports, func(a, b shared.Report) int {
		return cmp.Or(
			cmp.Compare(a.Summary.Budget.Value.Budget[measure.PartCompute], b.Summary.Budget.Value.Budget[measure.PartCompute]),
			cmp.Compare(a.Summary.Busy.Value, b.Summary.Busy.Value),
		)
	})
	s := main.Summary
	r.Processes, r.PID = len(reports), main.Worker.PID
	r.Shared, r.Incomplete = true, s.Incomplete()
	r.Busy = measure.KnownIf(s.Busy.Value, s.Busy.Known && !s.Light)
	r.Share, r.Budget = s.Share, s.Budget
	r.Kernels, r.Findings = kernelsOf(s), main.Findings
	r.Device = measure.KnownIf(s.Busy.Value, s.Busy.Known && s.Light)
	r.addEstimate(s)
	for _, report := range reports {
		r.workers = append(r.workers, report.WorkerID)
		r.links = append(r.links, report.Links...)
	}
}

func hasEstimatedKernels(s *summary.Summary) bool { return s.Estimate != nil && s.Estimate.Counted }

func (r *Request) addEstimate(s *summary.Summary) {
	if hasEstimatedKernels(s) {
		r.Estimated = true
		r.KernelTime += s.Estimate.Work[activity.KindKernel].Time
		r.Untimed += s.Estimate.Untimed
		r.Detailed = r.Detailed || s.Detailed
	}
}

// kernelsOf is empty in the mode "light", which sees graphs but no kernels to rank them with.
func kernelsOf(s *summary.Summary) []measure.KernelTotal {
	if hasEstimatedKernels(s) {
		return s.Estimate.Kernels
	}
	if s.Light {
		return nil
	}
	return s.Kernels
}

// partsAmong returns the request's parts among those of its trace, by process. A span that began during the request, and
// is no request itself, is taken to work for it, as one in a pool's thread or in a child process does.
func (r *Request) partsAmong(parts []*ownPart, isRequest map[spanKey]bool) (byProcess [][]*ownPart) {
	places := map[*correlate.Process]int{}
	for _, part := range parts {
		isWithin := r.Meets(activity.Moment(part.opened)) && !isRequest[keyOf(part.span.TraceContext)]
		if part.span.SpanID != r.SpanID && !isWithin {
			continue
		}
		if _, seen := places[part.process]; !seen {
			places[part.process] = len(byProcess)
			byProcess = append(byProcess, nil)
		}
		place := places[part.process]
		byProcess[place] = append(byProcess[place], part)
	}
	return byProcess
}

func (r *Request) takeOwn(byProcess [][]*ownPart) {
	blank := *r
	for i, parts := range byProcess {
		candidate := blank
		candidate.addUp(parts)
		if i == 0 || candidate.Budget.Value.Budget[measure.PartCompute] > r.Budget.Value.Budget[measure.PartCompute] {
			*r = candidate
		}
	}
	r.Processes = len(byProcess)
}

// addUp takes one process's parts. A span's budget holds the work of those inside it, so only the outermost spans' are added.
func (r *Request) addUp(parts []*ownPart) {
	slices.SortStableFunc(parts, func(a, b *ownPart) int { return cmp.Compare(a.opened, b.opened) })
	var (
		budget            measure.RequestBudget
		outermost         *correlate.Context
		busy, nested, all int64
		isKnown, isLight  = true, true
		kernels           = measure.ByName{}
	)
	for _, part := range parts {
		s := &part.summary
		r.Incomplete = r.Incomplete || s.Incomplete()
		r.addEstimate(s)
		r.Findings = append(r.Findings, part.findings...)
		for _, kernel := range kernelsOf(s) {
			kernels.Add(kernel.Name, kernel.Total)
		}
		isKnown = isKnown && s.Busy.Known && !s.Light
		isLight = isLight && s.Busy.Known && s.Light
		if outermost == nil || outermost.Ended && outermost.EndedAt <= part.span.Opened {
			outermost = part.span
		}
		all += s.Busy.Value
		if part.span == outermost {
			busy += s.Busy.Value
			nested += part.nestedBusy
			budget.Add(&s.Budget.Value)
		}
	}
	r.PID = parts[0].process.PID
	r.Kernels = kernels.Ranked()
	r.Kernels = r.Kernels[:min(len(r.Kernels), summary.TopKernels)]
	r.Findings = firstOfEach(findings.Ranked(r.Findings))

	if isLight { // each interval and graph is in just one part
		r.Device = measure.Known(all)
		return
	}

	// A span that worked beside the outermost, and that no thread opened inside it, is in no budget as this request's.
	if all > busy && nested == 0 {
		budget.Budget[measure.PartUnknown] += budget.OtherRequests.Value + budget.Budget[measure.PartHost]
		budget.OtherRequests, budget.Budget[measure.PartHost] = measure.Maybe[int64]{}, 0
		r.Incomplete = true
	} else {
		r.Busy = measure.KnownIf(busy+nested, isKnown)
	}
	if isKnown && budget.Total() > 0 {
		r.End = max(r.End, r.Start+budget.Total())
		budget.Budget[measure.PartUnknown] += r.Length() - budget.Total()
		r.Budget = measure.Known(budget)
	}
}

// firstOfEach keeps as many findings as a summary has, each with another id.
func firstOfEach(ranked []findings.Finding) (kept []findings.Finding) {
	for _, f := range ranked {
		if len(kept) < summary.TopFindings && !slices.ContainsFunc(kept, func(have findings.Finding) bool { return have.ID == f.ID }) {
			kept = append(kept, f)
		}
	}
	return kept
}
