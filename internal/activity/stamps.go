package activity

// Stamps is what the mode "sampled" and sampled graphs add to some Work: the kernels that an interval or a graph ran,
// or the standing of one timed kernel.
// Sources may share one value between records, so it must not be changed.
type Stamps struct {
	// Counts are for KindCounts. Partial means that the graph may have run other kernels too.
	Counts  []KernelCount
	Partial bool
	// Weight is how many launches of its shape a timed kernel stands for, itself included.
	Weight uint32
	// Detailed means that every launch of its trace or step was timed, which slowed that down.
	Detailed bool
	// OriginNode is the ID of the GraphNode whose Origin its kernels have, or 0.
	OriginNode uint64
}

// A KernelCount is how often a shape was launched.
type KernelCount struct {
	Shape    *Shape
	Launches uint32
}

// A Stratum is the launches that are expected to take alike, so that some can stand for the rest.
type Stratum struct {
	Shape   *Shape
	Device  uint32
	InGraph bool
}

// StratumOf returns the Stratum of one of the shapes that a record of the mode "sampled" names.
func StratumOf(w *Work, shape *Shape) Stratum {
	return Stratum{Shape: shape, Device: w.Device, InGraph: w.Node != 0}
}

// StampSums sum up the timed launches of a Stratum. The zero StampSums has none.
type StampSums struct {
	Launches int64
	// These sum the weights, their squares, and the weights times the durations and times the squares of those.
	Weight, SquaredWeight, Time, SquaredTime float64
}

// Add adds a timed kernel.
func (s *StampSums) Add(w *Work) {
	weight, time := float64(w.Stamps.Weight), float64(w.End-w.Start)
	s.Launches++
	s.Weight += weight
	s.SquaredWeight += weight * weight
	s.Time += weight * time
	s.SquaredTime += weight * time * time
}

// Halve makes all the launches so far count for half.
func (s *StampSums) Halve() {
	s.Weight /= 2
	s.SquaredWeight /= 4
	s.Time /= 2
	s.SquaredTime /= 2
}
