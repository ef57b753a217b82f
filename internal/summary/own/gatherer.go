package own

import (
	"cmp"
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/arch"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/cause"
	"github.com/gpuspan/gpuspan/internal/measure/gpuload"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
	"github.com/gpuspan/gpuspan/internal/recent"
	"github.com/gpuspan/gpuspan/internal/summary"
	"github.com/gpuspan/gpuspan/internal/summary/blame"
	"github.com/gpuspan/gpuspan/internal/summary/peers"
)

// Uncapped is the Cap that keeps every record.
const Uncapped = math.MaxInt

// Options say what a Gatherer keeps, and where its Reports go.
type Options struct {
	// Cap bounds the device work and calls that one part keeps.
	Cap int
	// OuterSpans gives a span Reports even if all its work is that of spans inside it.
	OuterSpans bool
	// LongestStepsOnly leaves most of a language model's steps with only their summaries. Of those that a marker completes, the longest of each phase keeps its details.
	LongestStepsOnly bool
	// Limits may be nil, for none.
	Limits Limits
	// History, if not nil, gives Reports their Load. It is shared with the Gatherers of other processes.
	History *gpuload.History
	// Peers, if not nil, tells collectives how long they waited. It is shared too.
	Peers *peers.Board
	// Write takes the Reports that were complete at one time. They are valid only during the call.
	Write func([]Report)
	// Dropped, if not nil, is told of spans that will not be made.
	Dropped func(reason string, spans int64)
}

// A Gatherer is the correlate.Observer that sorts one process's records into parts. It shows
// each record, with the state of its part, to those that work out findings, blame and estimates.
type Gatherer struct {
	correlate.Ignore
	process *correlate.Process
	options Options
	limits  Limits

	groups     map[parent]*group
	groupsMade int
	// Consecutive records nearly always share their parent, and so their part.
	lastParent parent
	lastPart   *part
	totals     recent.Cache[activity.Kernel, kernelTotal]

	// held counts the records in parts that have not been reported.
	held uint64
	// refusedWork counts the work of spans that were not admitted, since the last marker.
	refusedWork int64
	// unfinished has the launches that have not ended, of those made since settled.
	unfinished []unfinished
	settled    int64
	// waiting has the parts that are complete but for their Load.
	waiting      []delivery
	spareReports []Report

	causes   *cause.Tracker
	accounts accounts
	// ownGap is scratch, for a gap that began before its work's parent.
	ownGap   idle.Gap
	roots    rootIDs
	findings *findings.Tracker
	faults   blame.Tracker
	graphs   *measure.Graphs
	loads    loads
	kernels  arch.Inspector
}

// A kernelTotal is where some work counts a kernel.
type kernelTotal struct {
	work *summary.Work
	*measure.Total
}

// NewGatherer returns the Gatherer for a process.
func NewGatherer(p *correlate.Process, options Options) *Gatherer {
	causes := cause.NewTracker(p)
	return &Gatherer{
		process: p, options: options, limits: cmp.Or[Limits](options.Limits, unlimited{}),
		groups: map[parent]*group{}, settled: measure.Never,
		causes: causes, accounts: accounts{causes: causes, bySpan: map[*correlate.Context]*account{}}, findings: findings.NewTracker(p),
		graphs: measure.NewGraphs(p), loads: newLoads(p, options.History),
	}
}

// Causes returns the Tracker that the Gatherer gives its records to, for the observers that come after it.
func (g *Gatherer) Causes() *cause.Tracker { return g.causes }

// Held counts the calls and work that are in parts which have not been reported.
func (g *Gatherer) Held() uint64 { return g.held }

func (g *Gatherer) hold(p *part) {
	p.records++
	g.held++
}

// Call implements correlate.Observer.
func (g *Gatherer) Call(c *correlate.Call) {
	g.causes.Call(c)
	g.completeUnfinished(c)
	p := g.addCall(c)
	g.faults.Call(c, p.launchesOrNil())
}

// HeldCall implements correlate.Observer: the call counts, but its time does not.
func (g *Gatherer) HeldCall(c *correlate.Call) { g.addCall(c) }

func (g *Gatherer) addCall(c *correlate.Call) *part {
	p := g.partFor(c.Scope, c.Start)
	if p != nil {
		g.hold(p)
		p.addCall(c)
	}
	return p
}

// Nested implements correlate.Observer.
func (g *Gatherer) Nested(nested *activity.Call, outer *correlate.Call) {
	g.causes.Nested(nested, outer)
	if p := g.partFor(outer.Scope, outer.Start); p != nil {
		g.hold(p)
		p.addNested(nested, outer)
	}
}

// Work implements correlate.Observer.
func (g *Gatherer) Work(w *correlate.Work) {
	p := g.addWork(w)
	g.causes.Work(w)
	g.accounts.advance()
	gap := g.causes.Gap()
	if p != nil {
		gap = g.gapFrom(p.answersFrom())
		p.tally.AddGap(gap)
		if p.group.context != nil {
			g.account(w, p)
		}
	}
	g.findings.Work(w, gap, p.evidenceOrNil())
	g.addToTotals(w, p)
}

// collectiveOf returns nil unless the work is a kernel whose communication is known.
func (g *Gatherer) collectiveOf(w *correlate.Work) *peers.Kernel {
	if w.Submission() == nil {
		return nil
	}
	kernel, _ := g.options.Peers.Note(g.process, w)
	return &kernel
}

// gapFrom returns the gap before the latest work, less what comes before a time.
func (g *Gatherer) gapFrom(time int64) *idle.Gap {
	gap := g.causes.Gap()
	if time <= gap.Start {
		return gap
	}
	charges := append(g.ownGap.Charges[:0], gap.Charges...)
	g.ownGap = *gap
	g.ownGap.Charges = charges
	g.ownGap.StartAt(time)
	return &g.ownGap
}

// SpanOpened implements correlate.Observer.
func (g *Gatherer) SpanOpened(span *correlate.Context, _ uint32, around correlate.Scope) {
	g.accounts.open(span, around.Context, g.process.Segment)
}

// RegionOpened implements correlate.Observer.
func (g *Gatherer) RegionOpened(r *correlate.Range, around correlate.Scope) {
	g.causes.RegionOpened(r, around)
}

// Range implements correlate.Observer.
func (g *Gatherer) Range(r *correlate.Range) { g.causes.Range(r) }

// Untimed implements correlate.Observer.
func (g *Gatherer) Untimed(w *correlate.Work) {
	p := g.addWork(w)
	g.addToTotals(w, p)
}

// Interval implements correlate.Observer.
func (g *Gatherer) Interval(w *correlate.Work) {
	g.addWork(w)
	g.causes.Interval(w)
}

// Stamps implements correlate.Observer. A timed kernel gets a span only where all of its trace's or step's were timed.
func (g *Gatherer) Stamps(w *correlate.Work) {
	p := g.partFor(w.Call.Scope, w.Asked())
	if p == nil {
		return
	}
	g.hold(p)
	p.tally.Counted.Add(&w.Work)
	if w.Stamps.Detailed {
		p.offerWork(w, w.End-w.Start, nil)
	}
}

// Profiled implements correlate.Observer.
func (g *Gatherer) Profiled(w *correlate.Work) {
	p := g.partFor(w.Call.Scope, w.Asked())
	g.findings.Profiled(w, p.evidenceOrNil())
	if p != nil {
		g.hold(p)
		p.addProfiled(w)
	}
}

// Sample implements correlate.Observer.
func (g *Gatherer) Sample(s activity.Sample) {
	g.findings.Sample(s)
	g.causes.Sample(s)
}

func (g *Gatherer) addWork(w *correlate.Work) *part {
	if len(g.unfinished) > 0 {
		g.finish(w)
	}
	p := g.partFor(w.Call.Scope, w.Asked())
	g.causes.Parent = nil
	if p != nil {
		g.causes.Parent = &p.top
		g.hold(p)
		p.addWork(w, g.collectiveOf(w))
	} else if w.Call.Context.Sampled() {
		g.refusedWork++
	}
	g.faults.Work(w, p.launchesOrNil())
	if !w.Untimed {
		g.loads.note(w, p)
	}
	return p
}

// addToTotals adds work to the totals of its kernel or its graph.
func (g *Gatherer) addToTotals(w *correlate.Work, p *part) {
	g.graphs.Work(w)
	switch {
	case p == nil:
	case w.Kind == activity.KindKernel:
		work, total := p.tally.WorkFor(w), g.totals.SlotFor(w.Shape.Kernel, p.group.order)
		if total.work != work {
			*total = kernelTotal{work, work.Kernel(w.Shape.Kernel)}
		}
		total.Add(measure.Once(w.End - w.Start))
	case w.Kind == activity.KindGraph && g.process.SamplesByNode():
		p.tally.WorkFor(w).AddGraph(&w.Work)
	}
}

// Advance implements correlate.Observer: it reports the parts that are complete.
func (g *Gatherer) Advance(progress correlate.Progress) {
	g.causes.Advance(progress)
	g.findings.Advance()
	g.graphs.Advance(progress)
	if report := g.faults.Pending(); report != nil {
		if progress.Settled <= report.End {
			return // any part may yet turn out to be a suspect
		}
		g.blame(report)
	}
	g.abandonUnfinished(progress)
	if progress.Ended {
		g.openLastParts(progress.Time)
		g.faults = blame.Tracker{}
	}
	g.deliver(g.takeDue(progress.Settled), progress)
	g.accounts.forget(progress.Settled)
	g.limits.Advance(g.bytes(), progress.Settled)
	g.drop(reasonMemory, g.refusedWork)
	g.refusedWork = 0
}

// blame marks the parts that may have caused the fault that a call reported.
func (g *Gatherer) blame(report *correlate.Call) {
	if report.Function.Launches() {
		g.faults.SuspectReport(g.partFor(report.Scope, report.Start).launchesOrNil())
	}
	var owners []*blame.Launches
	for p := range g.openParts {
		owners = append(owners, &p.launches)
	}
	g.faults.Blame(g.process, owners, g.unfinishedOnOneStream())
	for p := range g.openParts {
		if s := p.launches.Suspicion; s != nil && s.Launch != nil {
			p.offerCall(s.Launch, rankOfFailure) // its work has no times, and so no span
		}
	}
}
