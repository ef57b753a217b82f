package web

import (
	"slices"

	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/analysis/requests"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// A digest is the reports and the requests as the page shows them, placed on the timeline.
type digest struct {
	// Parts names those of a budget, in the order of every list of their times.
	Parts   []string     `json:"parts"`
	Reports []reportInfo `json:"reports"`
	// Main is the place of the report to look at first, or -1.
	Main     int           `json:"main"`
	Verdicts []string      `json:"verdicts"`
	Requests []requestInfo `json:"requests"`
	OneTrace bool          `json:"one_trace"`
}

type reportInfo struct {
	Process   int            `json:"process"`
	Label     string         `json:"label"`
	Sentences []string       `json:"sentences"`
	Alert     string         `json:"alert,omitempty"`
	Budget    measure.Budget `json:"budget"`
	Median    any            `json:"median_ns"`
	Steps     []stepInfo     `json:"steps"`
	Kernels   []topKernel    `json:"kernels"`
	Changes   []change       `json:"changes"`
	// JudgedTime is that in which the Changes could save their time.
	JudgedTime    int64    `json:"judged_ns"`
	WhyNoFindings string   `json:"why_no_findings,omitempty"`
	Notes         []string `json:"notes"`
}

type stepInfo struct {
	Start    int64          `json:"start"`
	End      int64          `json:"end"`
	Parts    measure.Budget `json:"parts"`
	Warmup   bool           `json:"warmup,omitempty"`
	SlowedBy steps.Slowdown `json:"slowed_by,omitempty"`
	// Cause and Holder are set for an outlier.
	Cause  string `json:"cause,omitempty"`
	Holder string `json:"holder,omitempty"`
}

type topKernel struct {
	Label string `json:"label"`
	// Time is that in the mean steady step, or in all if there are no steps.
	Time      any  `json:"time_ns"`
	Estimated bool `json:"estimated,omitempty"`
	Graphs    bool `json:"graphs,omitempty"`
}

type change struct {
	findings.Finding
	FirstAdvice string `json:"first_advice"`
}

type requestInfo struct {
	Start int64 `json:"start"`
	// Event is its span's region, if the timeline has that.
	Event string `json:"event,omitempty"`
	// During has the process, start and end of each time in which a batching server served it.
	During  [][3]int64        `json:"during,omitempty"`
	Request *requests.Request `json:"request"`
}

func (v *Viewer) makeDigest() digest {
	go v.budgetRows() // the page asks for these next
	reports := v.reports()
	d := digest{
		Reports: []reportInfo{}, Main: slices.Index(reports, report.Main(reports)),
		Verdicts: append([]string{}, v.contents.Verdicts...), Requests: v.placeRequests(), OneTrace: v.contents.IsOneTrace,
	}
	for part := range measure.Part(measure.Parts) {
		d.Parts = append(d.Parts, part.String())
	}
	for _, r := range reports {
		d.Reports = append(d.Reports, v.describeReport(r))
	}
	return d
}

func (v *Viewer) processOf(r *report.Report) *timeline.Process {
	return v.Processes[slices.IndexFunc(v.Processes, func(p *timeline.Process) bool { return p.Process == r.Process })]
}

// offsetOf leads from a process's clock to the timeline's, even if the timeline has none of its events.
func (v *Viewer) offsetOf(p *timeline.Process) int64 { return p.WallOffset(p.Start) - v.Start }

func (v *Viewer) describeReport(r *report.Report) reportInfo {
	p := v.processOf(r)
	info := reportInfo{
		Process: p.Index, Label: findings.Label(r.Process), Budget: r.Usage.Budget,
		Median: measure.KnownIf(r.Steady.Median, r.Steady.Count > 0).OrNil(), Steps: make([]stepInfo, len(r.Steps)),
		Kernels: v.topKernels(r), Changes: []change{}, JudgedTime: r.JudgedTime, Notes: append([]string{}, r.Notes()...),
	}
	info.Sentences, info.Alert = v.contents.Describe(r)
	offset := v.offsetOf(p)
	for i := range r.Steps {
		s := &r.Steps[i]
		info.Steps[i] = stepInfo{Start: s.Start + offset, End: s.End + offset, Parts: s.Budget, Warmup: s.Warmup, SlowedBy: s.SlowedBy}
		if s.Outlier {
			info.Steps[i].Cause, info.Steps[i].Holder = s.Cause.String(), s.Holder.Name
		}
	}
	for _, f := range r.Changes() {
		info.Changes = append(info.Changes, change{f, f.FirstAdvice()})
	}
	if len(r.Findings) == 0 {
		info.WhyNoFindings = r.WhyNoFindings()
	}
	return info
}

func (v *Viewer) topKernels(r *report.Report) []topKernel {
	top := []topKernel{}
	if r.RanksWholeGraphs() {
		top = append(top, topKernel{Label: measure.WholeGraphs, Time: r.Usage.Graphs, Graphs: true})
	}
	for _, row := range r.TopKernels() {
		total := row.WholeTotal()
		inStep := measure.KnownIf(int64(total.Value)/int64(max(r.Steady.Count, 1)), total.Known)
		top = append(top, topKernel{Label: v.kernelIndex().label(&row), Time: inStep.OrNil(), Estimated: row.Whole().Estimated})
	}
	return top
}

func (v *Viewer) placeRequests() []requestInfo {
	regions := map[[8]byte]*timeline.Region{}
	for id := range v.Regions {
		if r := &v.Regions[id]; r.Span.Valid() && regions[r.Span.SpanID] == nil {
			regions[r.Span.SpanID] = r
		}
	}
	placed := make([]requestInfo, len(v.contents.Requests))
	for i, request := range v.contents.Requests {
		placed[i] = requestInfo{Start: request.Start - v.Start, Request: request}
		if r := regions[request.SpanID]; r != nil && r.Span.TraceID == request.TraceID {
			placed[i].Event = r.Place.String()
		}
		alone := requests.Trace{ID: request.TraceID, Requests: requests.List{request}}
		for _, p := range v.Processes {
			for _, when := range alone.SharedTimes(p.Process) {
				when = when.Shift(v.offsetOf(p))
				placed[i].During = append(placed[i].During, [3]int64{int64(p.Index), when.Start, when.End})
			}
		}
	}
	return placed
}
