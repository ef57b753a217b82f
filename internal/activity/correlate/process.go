package correlate

import (
	"maps"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// Gap is a way in which the join's picture falls short.
type Gap uint8

// The gaps.
const (
	// UnknownCall counts work, and nested calls, whose call was never seen.
	UnknownCall Gap = iota
	// UnknownScope counts calls made while it was not known what was open on their thread.
	UnknownScope
	// LateWork counts work that came after the join had moved past its start.
	LateWork
	// Timeout counts the times that the join stopped waiting for the source.
	Timeout
	UnfinishedRange
	StrayPop
	// NoLastFlush is 1 if a process that had a GPU left no final marker, as after SIGKILL.
	// What it did after Promised may be missing.
	NoLastFlush
	// OverLimit counts what was given up at a limit: definitions, events, and what was known of threads or graphs.
	OverLimit
	// ImpossibleTimes counts work whose recorded times cannot be true. It reaches Observer.Untimed.
	ImpossibleTimes
	Gaps = iota
)

func (g Gap) String() string {
	return [...]string{
		"unknown_call", "unknown_scope", "late_work", "timeout", "unfinished_range", "stray_pop", "no_last_flush", "over_limit", "impossible_times",
	}[g]
}

// Limits on what a process can say of itself.
const (
	maxProperties  = 512
	maxDevices     = 1024
	maxThreadNames = 1 << 16
	maxClocks      = 1024
)

// A Process is what is known of a process so far. The join updates it between
// calls to the Observer.
type Process struct {
	ID  activity.ProcessID
	PID uint32
	// User is the account that pays for it: one user in one pod. Whoever makes the join sets it, if they know.
	User int
	// Start is when its first segment began, and Segment its latest.
	Start, Segment int64
	// Promised is the time up to which its markers say that calls and their work are complete.
	Promised int64
	// Finished means that it ended in good order.
	Finished bool
	// Rejoined means that it ran before Start, so what was open then has a past that was not seen.
	Rejoined bool

	// Properties are in the order given. A later value for a key replaces the earlier.
	Properties []activity.Property
	// Mode is its setting of that name. SamplesGraphs means that it traces graphs whole, and that their kernels are estimated.
	Mode          activity.Mode
	SamplesGraphs bool
	// HasTwins means that it does so with Stamps.
	HasTwins bool
	// CountsKernels means that its mode is today's "sampled". Mode is then ModeLight, on which that builds.
	CountsKernels bool
	Devices       map[uint32]activity.Device
	Threads       map[uint32]string
	// Counts leave out what the process's earlier connections accounted for.
	Counts activity.Counts
	Gaps   [Gaps]uint64
	// ProfiledLaunches counts the launches whose counters were read.
	ProfiledLaunches uint64
	// Pause is the latest, or zero if there has been none.
	Pause activity.Pause

	stamps map[activity.Stratum]activity.StampSums
	clocks []activity.Clock
	drops  []drop
	pauses [activity.PauseReasons]pauses // all but the latest
	// stalls has the times in which the profiler held a call up.
	// untimed has the times in which work may have run whose own times are unknown.
	stalls, untimed intervalSet
	// The join ends startUp at the process's first step that serves requests.
	startUp StartUpTraces
}

// Property returns "" for one that the process does not have.
func (p *Process) Property(kind activity.PropertyKind, key string) string {
	for _, have := range p.Properties {
		if have.Kind == kind && have.Key == key {
			return have.Value
		}
	}
	return ""
}

// Snapshot returns a copy that the join does not change, and that another goroutine may therefore read.
func (p *Process) Snapshot() *Process {
	s := *p
	s.Properties = slices.Clone(p.Properties)
	s.Devices = maps.Clone(p.Devices)
	s.stamps = maps.Clone(p.stamps)
	s.Threads = maps.Clone(p.Threads)
	s.clocks, s.drops = slices.Clone(p.clocks), slices.Clone(p.drops)
	s.stalls, s.untimed = slices.Clone(p.stalls), slices.Clone(p.untimed)
	for reason := range s.pauses {
		s.pauses[reason] = slices.Clone(p.pauses[reason])
	}
	return &s
}

// SamplesByNode reports whether it traces some launches of its graphs by node, to stand for the rest, as probes did before twins.
func (p *Process) SamplesByNode() bool { return p.SamplesGraphs && !p.HasTwins }

// RunsCUDA reports whether it has initialised CUDA, as far as is known.
func (p *Process) RunsCUDA() bool { return len(p.Devices) > 0 || p.Mode != "" }

// Placement is the process's place in a distributed job, if it has one.
func (p *Process) Placement() (placement activity.Placement, known bool) {
	return activity.PlacementOf(func(name string) string { return p.Property(activity.Environment, name) })
}

// Rank is that of its Placement.
func (p *Process) Rank() (rank int, ok bool) {
	placement, known := p.Placement()
	return placement.Rank, known
}

// Notices returns what the probe says that it cannot see.
func (p *Process) Notices() []string {
	var notices []string
	for _, have := range p.Properties {
		if isNotice(have) {
			notices = append(notices, have.Value)
		}
	}
	return notices
}

func isNotice(p activity.Property) bool {
	return p.Kind == activity.Fact && p.Key == activity.FactNotice
}

func (p *Process) setProperty(property activity.Property) {
	i := slices.IndexFunc(p.Properties, func(have activity.Property) bool {
		return have == property || have.Kind == property.Kind && have.Key == property.Key && !isNotice(have)
	})
	if i >= 0 {
		p.Properties[i] = property
	} else if len(p.Properties) < maxProperties {
		p.Properties = append(p.Properties, property)
	} else {
		p.Gaps[OverLimit]++
	}
	if property.Kind == activity.Setting {
		p.Mode = activity.Mode(p.Property(activity.Setting, "mode"))
		p.HasTwins = p.Property(activity.Setting, "timing") == "twins"
		p.SamplesGraphs = p.HasTwins || p.Property(activity.Setting, "graphs") == "sampled"
		p.CountsKernels = p.Property(activity.Setting, "timing") == "stamps"
		if p.CountsKernels {
			p.Mode, p.SamplesGraphs = activity.ModeLight, false
		}
	}
}

// WallOffset is what to add to a time to get Unix nanoseconds, as the wall
// clock stood then. Use one offset for both ends of an interval, so that a
// step of the clock changes no duration.
func (p *Process) WallOffset(time int64) int64 {
	for i, c := range slices.Backward(p.clocks) {
		if c.Time <= time || i == 0 {
			return c.Wall - c.Time
		}
	}
	return 0
}

func (p *Process) setClock(c activity.Clock) {
	if len(p.clocks) == maxClocks {
		p.clocks = slices.Delete(p.clocks, 0, maxClocks/2)
	}
	p.clocks = append(p.clocks, c)
}
