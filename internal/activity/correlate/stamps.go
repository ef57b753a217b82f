package correlate

import "github.com/gpuspan/gpuspan/internal/activity"

const (
	maxStrata = 1 << 17
	// A stratum's earlier launches count for half after each so many more, since kernels change with a server's load.
	halvingLaunches = 64
)

// RecentStamps sums up the timed launches of a stratum so far, with the later ones counting for more.
// If it has none, it takes the same shape's launches inside or outside graphs.
func (p *Process) RecentStamps(of activity.Stratum) activity.StampSums {
	if sums, timed := p.stamps[of]; timed {
		return sums
	}
	of.InGraph = !of.InGraph
	return p.stamps[of]
}

func (p *Process) addStamp(w *activity.Work) {
	of := activity.StratumOf(w, w.Shape)
	sums, known := p.stamps[of]
	if p.stamps == nil || !known && len(p.stamps) == maxStrata {
		p.stamps = map[activity.Stratum]activity.StampSums{}
	}
	if sums.Launches%halvingLaunches == 0 {
		sums.Halve()
	}
	sums.Add(w)
	p.stamps[of] = sums
}

// releaseStamps passes on a record that has Stamps. It lies inside an interval or a graph, so it has no part in their order.
func (j *Join) releaseStamps(w *Work, captured *Stack, l *launch) {
	*w = Work{Work: w.Work, Captured: captured}
	if l != nil {
		w.Call = l.Call
		l.answered = true
	} else {
		j.process.Gaps[UnknownCall]++
	}
	if w.Kind == activity.KindKernel {
		j.process.addStamp(&w.Work)
	}
	j.observer.Stamps(w)
}
