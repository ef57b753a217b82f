package steps

// A probe takes ops' shapes only now and then, which slows a loop that is bound by launches by about a tenth. The steps
// without shapes stand for the loop if there are at least minWithoutShapes, and they are that share of the usual steps.
const minWithoutShapes, minShareWithoutShapes = 5, 0.25

// tookShapes reports whether its op's shapes were read as it was launched. A graph's node has those of its capture.
func (l *label) tookShapes() bool { return l.Node == 0 && l.Site != nil && l.Site.Op != "" }

// leaveOutShapes marks the usual steps in which shapes were taken, if the others can stand for them.
func leaveOutShapes(steps []Step) {
	var usual, without int
	var busiest int64
	for i := range steps {
		s := &steps[i]
		if !s.Usual() {
			continue
		}
		usual++
		if !s.hasShapes {
			without++
			busiest = max(busiest, s.Budget.Busy())
		}
	}
	if without < minWithoutShapes || float64(without) < minShareWithoutShapes*float64(usual) {
		return
	}
	for i := range steps {
		// Ops on large tensors always have their shapes taken. No other step stands for one that has far more work for the GPU.
		s := &steps[i]
		s.TookShapes = s.Usual() && s.hasShapes && !isSlow(s.Budget.Busy(), busiest)
	}
}
