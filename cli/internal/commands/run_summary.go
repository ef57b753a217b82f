package commands

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/report"
	"github.com/gpuspan/gpuspan/internal/measure"
	"github.com/gpuspan/gpuspan/internal/terminal"
)

// runTotals counts a whole recording.
type runTotals struct {
	correlate.Ignore
	calls, failed int64
	// counted and stamped are the kernels that the mode "sampled" counted and timed.
	counted, stamped int64
	work             [activity.KindInterval + 1]measure.Total
}

func (t *runTotals) Call(c *correlate.Call) {
	t.calls++
	if c.Failed() {
		t.failed++
	}
}

// HeldCall implements correlate.Observer.
func (t *runTotals) HeldCall(c *correlate.Call) { t.Call(c) }

func (t *runTotals) Work(w *correlate.Work) { t.work[w.Kind].Add(measure.Once(w.End - w.Start)) }

func (t *runTotals) Untimed(w *correlate.Work) { t.work[w.Kind].Count++ }

// Interval implements correlate.Observer.
func (t *runTotals) Interval(w *correlate.Work) { t.Work(w) }

// Stamps implements correlate.Observer.
func (t *runTotals) Stamps(w *correlate.Work) {
	for _, count := range w.Stamps.Counts {
		t.counted += int64(count.Launches)
	}
	if w.Kind == activity.KindKernel {
		t.stamped++
	}
}

// summarise prints what a new recording holds.
func summarise(cmd *cobra.Command, path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() { // a pipe cannot be read back
		return err
	}
	var totals runTotals
	var job report.Job
	var processes []*correlate.Process
	observe := func(p *correlate.Process) correlate.Observer {
		processes = append(processes, p)
		return correlate.Observers{&totals, job.Observe(p)}
	}
	if err := readInputs(cmd, []string{path}, observe); err != nil {
		return err
	}
	say(cmd, "recorded %s (%s)", path, terminal.Bytes(info.Size()))
	if totals == (runTotals{}) {
		say(cmd, "no CUDA activity was seen: %s", whyNone(processes))
		return nil
	}
	onlyLight := anyInMode(processes, activity.ModeLight) && totals.work[activity.KindKernel].Count == 0
	if !onlyLight {
		cmd.PrintErrf("  %s, %d failed\n", terminal.Count(totals.calls, "CUDA call"), totals.failed)
	}
	if totals.counted > 0 {
		var where string
		if !onlyLight {
			where = " in graphs"
		}
		cmd.PrintErrf("  %s%s, %d of them timed\n", terminal.Count(totals.counted, "kernel"), where, totals.stamped)
	}
	for kind, total := range totals.work {
		if total.Count > 0 {
			kind := activity.WorkKind(kind)
			cmd.PrintErrf("  %s, %s %s\n", terminal.Count(total.Count, kind.String()), terminal.Duration(total.Time), meaningOfTime(kind))
		}
	}
	cmd.PrintErr("\n", reportScreens(job.Reports(&report.Selection{}), false))
	return nil
}

func anyInMode(processes []*correlate.Process, mode activity.Mode) bool {
	return slices.ContainsFunc(processes, func(p *correlate.Process) bool { return p.Mode == mode })
}

// meaningOfTime says what the summed durations of a kind of work are.
func meaningOfTime(kind activity.WorkKind) string {
	if kind == activity.KindInterval {
		return "from first launch to last, idle gaps included"
	}
	return "on the GPU"
}

func whyNone(processes []*correlate.Process) string {
	if slices.ContainsFunc(processes, (*correlate.Process).HasPaused) {
		return "the program launched nothing in the time that was traced"
	}
	return "the program did not use CUDA, or the probe said above why it could not follow it"
}
