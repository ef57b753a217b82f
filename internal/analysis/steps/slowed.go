package steps

import "github.com/gpuspan/gpuspan/internal/activity"

// A Slowdown is something that a probe does only in some steps, and that slows those. Its values are public.
type Slowdown string

// The slowdowns.
const (
	ByShapes Slowdown = "shapes" // it took the shapes of ops, which costs a loop that is bound by launches about a tenth
	ByDetail Slowdown = "detail" // the mode "sampled" timed every launch, which costs about a third
)

// The steps that were not slowed stand for the loop if there are at least minUnslowed, and they are that share of the usual steps.
const minUnslowed, minUnslowedShare = 5, 0.25

// tookShapes reports whether its op's shapes were read as it was launched. A graph's node has those of its capture.
func (l *label) tookShapes() bool { return l.Node == 0 && l.Site != nil && l.Site.Op != "" }

// noteDetail finds the steps whose launches were all timed.
func (r *Run) noteDetail() {
	finder := stepFinder{steps: r.Steps}
	for i := range r.timeless {
		w := &r.timeless[i]
		if w.Kind != activity.KindKernel || w.Stamps == nil || !w.Stamps.Detailed {
			continue
		}
		if step := finder.at(w.Asked()); step != nil {
			step.slowdown = ByDetail
		}
	}
}

// markSlowed marks the steps that the probe slowed, if the others can stand for them.
func markSlowed(steps []Step) {
	var usual, unslowed int
	var busiest int64
	for i := range steps {
		s := &steps[i]
		if !s.Usual() {
			continue
		}
		usual++
		if s.slowdown == "" {
			unslowed++
			busiest = max(busiest, s.Budget.Busy())
		}
	}
	if unslowed < minUnslowed || float64(unslowed) < minUnslowedShare*float64(usual) {
		return
	}
	for i := range steps {
		// Ops on large tensors always have their shapes taken. No other step stands for one that has far more work for the GPU.
		if s := &steps[i]; !isSlow(s.Budget.Busy(), busiest) {
			s.SlowedBy = s.slowdown
		}
	}
}
