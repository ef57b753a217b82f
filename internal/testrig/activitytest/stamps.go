package activitytest

import "github.com/gpuspan/gpuspan/internal/activity"

// Counted is the launches of one kernel in an interval or a graph of the mode "sampled".
type Counted struct {
	Name     string
	Launches uint32
	// Timed has the durations of those that were timed. Each stands for Weight launches.
	Timed    []int64
	Weight   uint32
	Detailed bool
}

// UseStamps says that the process is in the mode "sampled".
func (s *Script) UseStamps() {
	s.Set("mode", "sampled")
	s.Set("timing", "stamps")
}

// UseTwins says that the process is in the mode "continuous", and samples its graphs with twins.
func (s *Script) UseTwins() {
	s.Set("graphs", "sampled")
	s.Set("timing", "twins")
	s.hasTwins = true
}

// Count sends what the mode "sampled" does for an interval, or for a launch of a graph if that is not 0.
// After UseTwins, a launch with timed kernels is a twin's.
func (s *Script) Count(graph uint64, thread uint32, time, duration int64, kernels ...Counted) {
	call := s.NewCall("cuLaunchKernel", thread, time, time+2*Us)
	s.Call(call)
	around := activity.Work{Start: time + 5*Us, End: time + 5*Us + duration, Correlation: call.Correlation, Stream: 7, Node: graph}
	counts := around
	counts.Kind, counts.Stamps = activity.KindCounts, &activity.Stamps{}
	start := around.Start
	for _, k := range kernels {
		counts.Stamps.Counts = append(counts.Stamps.Counts, activity.KernelCount{Shape: s.NewKernel(k.Name, call, 0, 0).Shape, Launches: k.Launches})
		around.Launches += k.Launches
		for _, timed := range k.Timed {
			w := s.NewKernel(k.Name, call, start, start+timed)
			around.Twin = s.hasTwins
			w.Node, w.Stamps = graph<<32, &activity.Stamps{Weight: max(k.Weight, 1), Detailed: k.Detailed}
			s.Work(w)
			start = w.End
		}
	}
	around.Kind = activity.KindInterval
	if graph != 0 {
		around.Kind, around.Launches = activity.KindGraph, 0
	}
	s.Work(&around)
	s.Work(&counts)
}
