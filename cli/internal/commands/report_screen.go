package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/findings"
	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// These keep a report to one screen.
const (
	screenWidth                                 = 80
	shownChanges, shownOutliers, shownProcesses = 3, 3, 8
	// longestSubject bounds a name of the program's in a sentence.
	longestSubject = 60
)

// reportScreens gives the report of the main process under a line for each, or else the reports of all.
func reportScreens(reports []*report.Report, all bool) string {
	switch {
	case len(reports) == 0:
		return report.WhyNoFindings(nil) + "\n"
	case len(reports) == 1:
		return reportScreen(reports[0], "")
	case !all:
		main := report.Main(reports)
		return processTable(reports, main) + "\n" + reportScreen(main, findings.Label(main.Process)+": ")
	}
	screens := make([]string, len(reports))
	for i, r := range reports {
		screens[i] = reportScreen(r, findings.Label(r.Process)+": ")
	}
	return strings.Join(screens, strings.Repeat("-", screenWidth)+"\n")
}

func processTable(reports []*report.Report, main *report.Report) string {
	shown := slices.Clone(reports[:min(len(reports), shownProcesses)])
	if !slices.Contains(shown, main) {
		shown[len(shown)-1] = main
	}
	column := func(heading string, left bool, cell func(*report.Report) string) terminal.Column {
		return terminal.Column{Heading: heading, Left: left, Cells: cellsOf(shown, func(r **report.Report) string { return cell(*r) })}
	}
	text := terminal.Table([]terminal.Column{
		column("PROCESS", true, func(r *report.Report) string { return findings.Label(r.Process) }),
		column("STEPS", false, func(r *report.Report) string { return showNumber(int64(len(r.Steps))) }),
		column("STEP", false, func(r *report.Report) string {
			return showMaybe(measure.KnownIf(r.Steady.Mean, r.Steady.Count > 0), terminal.Duration)
		}),
		column("BOUND BY", true, func(r *report.Report) string {
			budget := &r.Usage.Budget
			if budget.Total() == 0 {
				return unknownCell
			}
			return fmt.Sprintf("%s, %s", budget.Bound(), terminal.Percent(budget[budget.Bound()], budget.Total()))
		}),
	}, screenWidth)
	return text + fmt.Sprintf("Of %d processes, one is shown below; --all shows each.\n", len(reports))
}

// A screen gathers lines that fit screenWidth.
type screen struct{ strings.Builder }

// paragraph wraps some text, with a lead before its first line and as many spaces before the others.
func (s *screen) paragraph(lead, text string) {
	for _, line := range wrap(terminal.Plain(text), screenWidth-terminal.Cells(lead)) {
		s.WriteString(lead + line + "\n")
		lead = strings.Repeat(" ", terminal.Cells(lead))
	}
}

func reportScreen(r *report.Report, label string) string {
	var s screen
	s.paragraph("", label+headline(r))
	if len(r.Steps) > 0 {
		s.paragraph("", describeSteps(r))
	}
	if r.Usage.Budget.Total() > 0 {
		s.WriteString("\n" + budgetBesideKernels(r) + "\n")
	}
	s.outOfMemory(r)
	s.outliers(r)
	s.changes(r)
	for _, note := range r.Notes() {
		s.paragraph("Note: ", note)
	}
	return s.String()
}

func headline(r *report.Report) string {
	budget := &r.Usage.Budget
	if budget.Total() == 0 {
		return "The GPU's work has no true times."
	}
	bound := "bound by " + budget.Bound().String()
	if budget.Bound() == measure.PartUnknown {
		bound = "and what bounds it is unknown"
	}
	if e := r.Estimate(); e != nil && e.Time != nil && 2*e.Untimed < e.Kernels {
		bound = showEstimate(*e.Time) + " in kernels"
	}
	if r.Steady.Count == 0 {
		return fmt.Sprintf("From its first GPU work to its last, it took %s, %s.", terminal.Duration(budget.Total()), bound)
	}
	return fmt.Sprintf("A step takes %s (median %s, p99 %s), %s.",
		terminal.Duration(r.Steady.Mean), terminal.Duration(r.Steady.Median), terminal.Duration(r.Steady.P99), bound)
}

func describeSteps(r *report.Report) string {
	counts := []string{fmt.Sprintf("%d steady", r.Steady.Count)}
	if warmup := r.Sum(func(s *steps.Step) bool { return s.Warmup }).Count; warmup > 0 {
		counts = append(counts, fmt.Sprintf("%d of warm-up", warmup))
	}
	if outliers := len(outliersOf(r)); outliers > 0 {
		counts = append(counts, terminal.Count(int64(outliers), "outlier"))
	}
	if slowed := r.Sum(func(s *steps.Step) bool { return s.Usual() && !s.Steady() }).Count; slowed > 0 {
		counts = append(counts, fmt.Sprintf("%d slowed by gpuspan", slowed))
	}
	source := map[steps.Source]string{
		steps.FromRegions: "the regions named step", steps.FromProfiler: "ProfilerStep", steps.FromOptimizer: "Optimizer.step",
		steps.FromModules: "XLA's " + subject(r.Module), steps.FromPeriod: "the launches' period",
	}[r.Source]
	return fmt.Sprintf("%s, by %s: %s.", terminal.Count(int64(len(r.Steps)), "step"), source, strings.Join(counts, ", "))
}

// budgetLines list the parts that have any time, the largest first.
func budgetLines(budget *measure.Budget) []string {
	lines := []string{"BUDGET"}
	for _, part := range largestParts(budget) {
		lines = append(lines, budgetLine(part.String(), terminal.Duration(budget[part]), terminal.Percent(budget[part], budget.Total())))
	}
	return lines
}

func budgetLine(name, value, share string) string {
	return fmt.Sprintf("%-13s %9s %4s", name, value, share)
}

// estimateLines stand in place of the budget of the mode "sampled", which is all unknown.
func estimateLines(r *report.Report, e *report.Estimate) []string {
	lines := []string{"ALL KERNELS" + inAStep(r)}
	if e.Time != nil {
		lines = append(lines,
			budgetLine("time", showEstimate(*e.Time), terminal.Percent(*e.Time, r.Usage.Budget.Total())),
			budgetLine("error", "±"+terminal.Duration(*e.Error), ""))
	}
	lines = append(lines, budgetLine("launches", showNumber(e.Kernels), ""))
	if e.Untimed > 0 {
		lines = append(lines, budgetLine("untimed", showNumber(e.Untimed), ""))
	}
	return lines
}

func inAStep(r *report.Report) string {
	if r.Steady.Count == 0 {
		return ""
	}
	return ", in a step"
}

func budgetBesideKernels(r *report.Report) string {
	left, right := budgetLines(&r.Usage.Budget), topKernelLines(r)
	if e := r.Estimate(); e != nil {
		left = estimateLines(r, e)
	}
	var s screen
	for i := range max(len(left), len(right)) {
		var cells [2]string
		for side, lines := range [...][]string{left, right} {
			if i < len(lines) {
				cells[side] = lines[i]
			}
		}
		padding := strings.Repeat(" ", max(0, budgetWidth-terminal.Cells(cells[0])))
		s.WriteString(strings.TrimRight(cells[0]+padding+cells[1], " ") + "\n")
	}
	if r.Arithmetic != nil {
		s.paragraph("", describeArithmetic(r.Arithmetic))
	}
	if tracing := r.Tracing(); tracing.Known {
		s.paragraph("", describeTracing(tracing.Value))
	}
	return s.String()
}

const budgetWidth = 31

func largestParts(budget *measure.Budget) (parts []measure.Part) {
	for part, time := range budget {
		if time > 0 {
			parts = append(parts, measure.Part(part))
		}
	}
	slices.SortStableFunc(parts, func(a, b measure.Part) int { return cmp.Compare(budget[b], budget[a]) })
	return parts
}

func topKernelLines(r *report.Report) []string {
	rows := r.TopKernels()
	showsGraphs := r.RanksWholeGraphs()
	if len(rows) == 0 && !showsGraphs {
		return nil
	}
	lines := []string{"TOP KERNELS" + inAStep(r)}
	const timeWidth = 9
	if showsGraphs {
		lines = append(lines, fmt.Sprintf("%*s %s", timeWidth, terminal.Duration(r.Usage.Graphs), measure.WholeGraphs))
	}
	for i, name := range kernelNames(rows, screenWidth-budgetWidth-timeWidth-1) {
		lines = append(lines, fmt.Sprintf("%*s %s", timeWidth, timeInStep(&rows[i], r), name))
	}
	if kernelstats.Sum(rows).Estimated {
		lines = append(lines, strings.TrimSpace(estimateNote))
	}
	return lines
}

func timeInStep(row *kernelstats.Row, r *report.Report) string {
	return showMaybe(row.WholeTotal(), func(total measure.Duration) string {
		return about(row.Whole()) + terminal.Duration(int64(total)/int64(max(r.Steady.Count, 1)))
	})
}

// outliersOf returns the places of the outliers among the steps, the longest first.
func outliersOf(r *report.Report) (places []int) {
	for i := range r.Steps {
		if r.Steps[i].Outlier {
			places = append(places, i)
		}
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(r.Steps[b].Duration(), r.Steps[a].Duration()) })
	return places
}

func (s *screen) outliers(r *report.Report) {
	places := outliersOf(r)
	if len(places) == 0 {
		return
	}
	s.WriteString("OUTLIERS\n")
	shown := min(len(places), shownOutliers)
	for _, place := range places[:shown] {
		step := &r.Steps[place]
		s.paragraph(fmt.Sprintf("%9s  ", terminal.Duration(step.Duration())),
			fmt.Sprintf("step %d, at %s: %s", place+1, terminal.Duration(step.Start-r.Process.Start), describeCause(r, step)))
	}
	if rest := places[shown:]; len(rest) > 0 {
		text := fmt.Sprintf("and %d more", len(rest))
		if r.Process.Mode != activity.ModeLight {
			text += ": " + countCauses(r, rest)
		}
		s.paragraph(strings.Repeat(" ", 11), text)
	}
	s.WriteString("\n")
}

func describeCause(r *report.Report, step *steps.Step) string {
	switch {
	case step.SlowedBy == steps.ByDetail:
		return "every launch in it was timed, which slows it"
	case r.Process.Mode == activity.ModeLight: // which has no budget, and sees few of the calls
		return "its cause is unknown"
	}
	cause := fmt.Sprintf("%s was %s", step.Cause, terminal.Duration(step.Budget[step.Cause]))
	if step.Holder.Name != "" {
		cause += " in " + subject(step.Holder.Name)
	}
	if times := float64(step.Launches) / float64(max(r.Usage.Launches, 1)); times >= 1.5 {
		cause += fmt.Sprintf(", with %.1f times the launches", times)
	}
	return cause
}

func countCauses(r *report.Report, places []int) string {
	var counts measure.Budget
	for _, place := range places {
		counts[r.Steps[place].Cause]++
	}
	var texts []string
	for _, cause := range largestParts(&counts) {
		texts = append(texts, fmt.Sprintf("%d by %s", counts[cause], cause))
	}
	return strings.Join(texts, ", ")
}

// changes gives the first advice of each of the top findings.
func (s *screen) changes(r *report.Report) {
	worthwhile := r.Changes()
	shown := worthwhile[:min(len(worthwhile), shownChanges)]
	switch {
	case len(r.Findings) == 0:
		s.paragraph("", r.WhyNoFindings())
	case len(shown) > 0 && shown[0].Steps > 0:
		fmt.Fprintf(s, "CHANGES, by the most that each could save in %s of %s together\n",
			terminal.Count(int64(shown[0].Steps), "step"), terminal.Duration(r.JudgedTime))
	case len(shown) > 0:
		s.WriteString("CHANGES, by the most that each could save\n")
	}
	for _, f := range shown {
		title := f.Title
		if name := cmp.Or(f.Op, f.Region, f.Kernel); name != "" {
			title += ": " + subject(name)
		}
		lead := fmt.Sprintf("%9s  ", stakeText(&f))
		s.paragraph(lead, title)
		for _, line := range describeSource(&f) {
			s.paragraph(strings.Repeat(" ", terminal.Cells(lead)), line)
		}
		s.paragraph(strings.Repeat(" ", terminal.Cells(lead))+"→ ", f.FirstAdvice())
	}
	isOnlyShared := len(r.Findings) == 1 && r.Findings[0].IsOfSharing()
	if rest := len(r.Findings) - len(shown); rest > 0 && !isOnlyShared {
		s.paragraph("", fmt.Sprintf("gpuspan findings has %d more, and the details of each.", rest))
	}
}

// subject makes a name of the program's fit to stand in a sentence.
func subject(name string) string {
	return terminal.Shorten([]string{terminal.Plain(showOp(measure.Known(name)))}, longestSubject)[0]
}

func describeTracing(ns int64) string {
	return fmt.Sprintf("Tracing itself took about %s of the host's time.", terminal.Duration(ns))
}

func describeEstimate(r *report.Report, e *report.Estimate) string {
	text := "It launches " + terminal.Count(e.Kernels, "kernel")
	if r.Steady.Count > 0 {
		text += " in a step"
	}
	if e.Untimed > 0 {
		text += fmt.Sprintf(", %d of them untimed", e.Untimed)
	}
	if e.Time != nil {
		text += ". Their time is estimated from a sample, to within " + terminal.Duration(*e.Error)
	}
	return text + "."
}
