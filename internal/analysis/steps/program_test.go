package steps_test

import (
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

const us, ms = at.Us, at.Ms

type program struct {
	*at.Program
	log *steps.Log
}

func start() *program {
	p := &program{}
	p.Program = at.StartProgram(correlate.New(1, correlate.Live, p.observe))
	return p
}

func (p *program) observe(process *correlate.Process) correlate.Observer {
	p.log = steps.NewLog(process)
	return p.log
}

func (p *program) divide() *steps.Run {
	p.End()
	return p.log.Divide(&steps.Selection{})
}

// stepsOf marks a step for each duration, in which one kernel takes that long and the host waits for it.
func stepsOf(durations ...int64) *program {
	p := start()
	for _, duration := range durations {
		p.InRegion("step", func() {
			p.RunNamed("work", duration)
			p.Synchronize()
		})
	}
	return p
}

// roles gives a letter for each step: w for warm-up, o for an outlier, s for one that the probe slowed, and a dot for a steady one.
func roles(r *steps.Run) (letters string) {
	for _, s := range r.Steps {
		switch {
		case s.Warmup:
			letters += "w"
		case s.Outlier:
			letters += "o"
		case s.SlowedBy != "":
			letters += "s"
		default:
			letters += "."
		}
	}
	return letters
}
