package ranks

import (
	"fmt"
	"slices"

	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/measure/idle"
)

// A Rank is what is known of one; a nil field is unknown. The JSON names are public.
type Rank struct {
	Rank    int               `json:"rank"`
	Compute *measure.Duration `json:"compute_us"`
	Hidden  *measure.Duration `json:"hidden_communication_us"`
	Exposed *measure.Duration `json:"exposed_communication_us"`
	Copies  *measure.Duration `json:"exposed_copy_us"`
	Idle    *measure.Duration `json:"idle_us"`
	Total   *measure.Duration `json:"total_us"`

	Steps    int               `json:"steps"`
	StepTime *measure.Duration `json:"median_step_us"`

	Collectives int `json:"collectives"`
	Matched     int `json:"matched_collectives"`
	// Compared are the matched collectives but for those of the start-up. Waited, Late and the rest cover them.
	Compared     int               `json:"compared_collectives"`
	Waited       *measure.Duration `json:"waited_us"`
	Late         *measure.Duration `json:"late_us"`
	LateArrivals *int              `json:"late_collectives"`
	LongestLate  *measure.Duration `json:"longest_late_us"`
	// WaitedFor is the root of most of its waiting, and CausedWait is the other ranks' waiting whose root it is.
	WaitedFor  *int              `json:"waited_for"`
	CausedWait *measure.Duration `json:"caused_wait_us"`

	Straggler *bool `json:"straggler"`
	// A straggler fell behind its peers in DelayedSteps, and Delay is the median by which it did.
	Delay        *measure.Duration `json:"delay_us"`
	DelayedSteps *int              `json:"delayed_steps"`
	// Cause is what a rank that was late spent CauseTime more on than its peers did, and CausePart is that of a step's budget.
	Cause     *string `json:"cause"`
	CausePart *string `json:"cause_part"`
	// CauseRegion is the region in which its host was held, and CauseOp the op or call.
	CauseRegion *string           `json:"cause_region"`
	CauseOp     *string           `json:"cause_op"`
	CauseTime   *measure.Duration `json:"cause_us"`

	Host *string `json:"host"`
	// Complete is false if records are missing, in which case times are lower bounds.
	Complete bool `json:"complete"`
}

// A Report has a Rank for each that was found, in order.
type Report struct {
	Ranks []Rank
	// Collectives has the longest first.
	Collectives []Collectives
	Warnings    []string
}

func (r *Report) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Report compares the processes, once all have been read.
func (j *Job) Report() *Report { return j.ReportOn(&steps.Selection{}) }

// ReportOn is Report for some of their work.
func (j *Job) ReportOn(selection *steps.Selection) *Report {
	var candidates []*member
	for _, p := range j.processes {
		candidates = append(candidates, p.members(selection)...)
	}
	report := &Report{}
	members := choose(candidates, report)
	isWhole := len(members) > 0 && members[0].jobSize > 0 && len(missing(members)) == 0
	communicators := findCommunicators(members, isWhole)
	meetings := append(matchByIdentity(members, communicators), matchByTime(members)...)
	teams := formTeams(members, meetings)
	compare(members, meetings)
	for _, t := range teams {
		t.judge(selection)
	}

	for _, m := range members {
		report.Ranks = append(report.Ranks, m.describe())
	}
	report.Collectives = tabulate(members, communicators)
	report.warnOfGaps(members)
	return report
}

func (m *member) describe() Rank {
	rank := Rank{Rank: m.rank, Steps: len(m.run.Steps), Complete: m.Finished && (m.light() || !m.mayLackWork())}
	if host := m.host(); host != "" {
		rank.Host = &host
	}
	if steady := m.run.Steady(); steady.Count > 0 {
		rank.StepTime = new(measure.Duration(steady.Median))
	}
	if m.worked() {
		m.describeSplit(&rank)
	}
	m.describeCollectives(&rank)
	if rank.Compared > 0 {
		m.describeVerdict(&rank)
	}
	return rank
}

func (m *member) describeSplit(to *Rank) {
	split, extent := m.work.time.Total(), m.work.sweep.Extent()
	total := extent.Length() - m.ProfilerTime(extent.Start, extent.End)
	if m.work.regions != nil { // the time between them is no part of it
		total = m.run.Active.Budget.Total()
		split.Idle = total - split.Busy()
	}
	to.Total = new(measure.Duration(total))
	if !m.ordered() {
		return
	}
	if split.Known() {
		to.Compute = new(measure.Duration(split.Compute))
		to.Hidden = new(measure.Duration(split.Hidden))
		to.Exposed = new(measure.Duration(split.Exposed))
		to.Copies = new(measure.Duration(split.Copies))
	}
	if !m.mayLackWork() {
		to.Idle = new(measure.Duration(split.Idle))
	}
}

func (m *member) describeCollectives(to *Rank) {
	var waited, late, longestLate int64
	lateArrivals := 0
	to.Collectives = m.work.counted
	for i := range m.all {
		c := &m.all[i]
		if !c.selected {
			continue
		}
		to.Collectives++
		if c.matched {
			to.Matched++
		}
		if c.compared {
			to.Compared++
		}
		if c.late > 0 {
			lateArrivals++
		}
		waited += c.wait.length
		late += c.late
		longestLate = max(longestLate, c.late)
	}
	if to.Compared > 0 {
		to.Waited = new(measure.Duration(waited))
		to.Late, to.LongestLate = new(measure.Duration(late)), new(measure.Duration(longestLate))
		to.LateArrivals = &lateArrivals
	}
}

func (v *verdict) describeVerdict(to *Rank) {
	to.Straggler = new(v.straggler)
	to.CausedWait = new(measure.Duration(v.caused))
	if v.waitedFor != nil {
		to.WaitedFor = new(v.waitedFor.rank)
	}
	if v.countsSteps {
		to.Delay = new(measure.Duration(measure.Median(v.habit.delays)))
		to.DelayedSteps = new(len(v.habit.delays))
	}
	if v.cause == nil {
		return
	}
	to.Cause, to.CausePart = new(v.cause.name), new(v.cause.part.String())
	if v.cause.excess > 0 {
		to.CauseTime = new(measure.Duration(v.cause.excess))
	}
	switch holder := v.cause.holder; holder.Kind {
	case idle.RegionHolder:
		to.CauseRegion = &holder.Name
	case idle.OpHolder, idle.CallHolder:
		to.CauseOp = &holder.Name
	case idle.NoHolder:
	}
}

func (r *Report) warnOfGaps(members []*member) {
	talking := 0
	for _, m := range members {
		talking += min(len(m.all), 1)
	}
	for _, gap := range []struct {
		applies func(*member) bool
		text    string
	}{
		{func(m *member) bool { return !m.Finished }, "cut off; what comes before the cut is analysed"},
		{func(m *member) bool { return m.mayLackWork() && !m.light() && m.ProfiledLaunches == 0 }, "records are missing, so times are lower bounds and idle time is unknown"},
		{func(m *member) bool { return m.ProfiledLaunches > 0 }, "kernels whose counters were read have no times, so times are lower bounds and idle time is unknown"},
		{func(m *member) bool { return !m.ordered() }, "work came out of order, so its time cannot be split"},
		{
			func(m *member) bool { return !m.work.time.Total().Known() && !m.light() },
			"CUDA graphs were traced whole, which hides their collectives; record with --graphs nodes",
		},
		{
			func(m *member) bool { return m.light() && len(m.all) == 0 },
			"the modes light and sampled time no collectives, so it is unknown who waited for whom; record with --mode continuous",
		},
		{func(m *member) bool { return len(members) > 1 && len(m.all) == 0 && !m.light() }, "no collectives, so nothing to compare with other ranks"},
		{
			func(m *member) bool {
				return talking > 1 && len(m.all) > 0 && !slices.ContainsFunc(m.all, func(c collective) bool { return c.matched })
			},
			"no collective could be matched with another rank's for certain; record the same steps of one job, and more of them",
		},
	} {
		var ranks []int
		for _, m := range members {
			if gap.applies(m) {
				ranks = append(ranks, m.rank)
			}
		}
		if len(ranks) > 0 {
			r.warn("%s: %s", List(ranks), gap.text)
		}
	}
}
