package kernelstats

import (
	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/arch"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// Maybe is a value that can be unknown.
type Maybe[T comparable] = measure.Maybe[T]

// Times sums up a number of launches.
type Times struct {
	Occurrences int64
	// Untimed is how many of them have no known time. The durations leave those out.
	Untimed         int64
	Total, Min, Max measure.Duration
	// Estimated means that Occurrences and Total are scaled up from a sample.
	Estimated bool
	// ExactCount means that only Total is, to within Error.
	ExactCount bool
	Error      measure.Error
}

func (t Times) countIsEstimated() bool { return t.Estimated && !t.ExactCount }

// ErrorBound is how far an estimated Total may be from the truth, at 95%, where that is known.
func (t Times) ErrorBound() Maybe[measure.Duration] {
	return measure.KnownIf(measure.Duration(t.Error.Bound()), t.ExactCount && t.HasTimes())
}

// HasTimes reports whether the time of any launch is known.
func (t Times) HasTimes() bool { return t.Occurrences > t.Untimed }

// Timed returns one of the durations, which is unknown where no launch has a true time.
func (t Times) Timed(d measure.Duration) Maybe[measure.Duration] {
	return measure.KnownIf(d, t.HasTimes())
}

// Average is rounded to the nearest nanosecond. It is 0 for no timed launches.
func (t Times) Average() measure.Duration {
	n := measure.Duration(max(t.Occurrences-t.Untimed, 1))
	return (t.Total + n/2) / n
}

func (t *Times) add(other Times) {
	switch {
	case !other.HasTimes():
	case !t.HasTimes():
		t.Min, t.Max = other.Min, other.Max
	default:
		t.Min, t.Max = min(t.Min, other.Min), max(t.Max, other.Max)
	}
	t.ExactCount = (t.ExactCount || other.ExactCount) && !t.countIsEstimated() && !other.countIsEstimated()
	t.Error.Add(other.Error)
	t.Estimated = t.Estimated || other.Estimated
	t.Occurrences += other.Occurrences
	t.Untimed += other.Untimed
	t.Total += other.Total
}

// A Row describes a set of launches. A fact is unknown if it was not seen, or if it differs between them.
type Row struct {
	// Kernel is the full demangled name, and Short is activity.Kernel's. Op is the innermost op, else region.
	Kernel, Short, Op Maybe[string]
	// Symbol is the name as CUDA has it, which is what cuobjdump and Nsight Compute take.
	Symbol Maybe[string]
	// Source is the file and line of the user's own code, in the function Function. Both are known only in a Table WithSources.
	Source, Function Maybe[string]
	// OpEligible says whether the op is of a kind that Tensor Cores can serve.
	OpEligible Maybe[bool]

	Registers, SharedMemory Maybe[int64]
	Block, Grid             Maybe[[3]uint32]
	Occupancy               Maybe[float64] // percent
	OccupancyLimits         Maybe[arch.Limits]

	UsesTensorCores Maybe[bool]
	Evidence        Maybe[arch.Evidence]
	TensorCore, TMA Maybe[arch.Instructions]
	BuiltFor        Maybe[arch.Architecture]

	// Times leaves out the launches whose counters were read, which Counters has. Either can be empty.
	Times
	Counters activity.CounterMean
	// Estimate is what Times stands for, where it is a sample. Otherwise it is zero.
	Estimate Times
	// PeakDRAMBandwidth is the GPU's, in bytes a second.
	PeakDRAMBandwidth Maybe[uint64]

	// durations are those that Times sums, or nil if there are none.
	durations *distribution
}

// WithoutTimes returns the row with no counts or times of launches. Two such rows can be compared with ==.
func (r *Row) WithoutTimes() Row {
	facts := *r
	facts.Times, facts.Estimate, facts.durations = Times{}, Times{}, nil
	return facts
}

// absorb leaves the durations to the merger, which joins all of a row's at once.
func (r *Row) absorb(other *Row) {
	r.Kernel.Agree(other.Kernel)
	r.Short.Agree(other.Short)
	r.Symbol.Agree(other.Symbol)
	r.Op.Agree(other.Op)
	r.Source.Agree(other.Source)
	r.Function.Agree(other.Function)
	r.OpEligible.Agree(other.OpEligible)
	r.Registers.Agree(other.Registers)
	r.SharedMemory.Agree(other.SharedMemory)
	r.Block.Agree(other.Block)
	r.Grid.Agree(other.Grid)
	r.Occupancy.Agree(other.Occupancy)
	r.OccupancyLimits.Agree(other.OccupancyLimits)
	r.UsesTensorCores.Agree(other.UsesTensorCores)
	r.Evidence.Agree(other.Evidence)
	r.TensorCore.Agree(other.TensorCore)
	r.TMA.Agree(other.TMA)
	r.BuiltFor.Agree(other.BuiltFor)
	r.PeakDRAMBandwidth.Agree(other.PeakDRAMBandwidth)
	r.Counters.Merge(&other.Counters)
	if r.Estimate.Estimated || other.Estimate.Estimated {
		r.Estimate = r.Whole()
		r.Estimate.add(other.Whole())
	}
	r.add(other.Times)
}

// Whole is the row's Estimate if it has one, and else its Times.
func (r *Row) Whole() Times {
	if r.Estimate.Estimated {
		return r.Estimate
	}
	return r.Times
}

// Mean is the mean duration of a launch. Timed launches that stand for others count by how many that is.
func (r *Row) Mean() Maybe[measure.Duration] {
	if r.Estimate.ExactCount {
		return r.Estimate.Timed(r.Estimate.Average())
	}
	return r.Timed(r.Average())
}

// WholeTotal is the total of Whole.
func (r *Row) WholeTotal() Maybe[measure.Duration] { return r.Whole().Timed(r.Whole().Total) }

// Counter returns a counter's mean per launch.
func (r *Row) Counter(c activity.Counter) Maybe[float64] {
	return measure.KnownIf(r.Counters.Counters().Get(c))
}

// Profiled counts the launches of all rows whose counters were read.
func Profiled(rows []Row) (launches int64) {
	for i := range rows {
		launches += rows[i].Counters.Launches
	}
	return launches
}

// Untimed counts the launches of all rows whose time is neither known nor estimated.
func Untimed(rows []Row) (launches int64) {
	for i := range rows {
		launches += rows[i].untimed()
	}
	return launches
}

func (r *Row) untimed() int64 {
	if r.Estimate.ExactCount {
		return r.Estimate.Untimed
	}
	return r.Untimed
}

// Sum adds up the launches of all rows, estimated ones included.
func Sum(rows []Row) (all Times) {
	for i := range rows {
		all.add(rows[i].Whole())
	}
	return all
}
