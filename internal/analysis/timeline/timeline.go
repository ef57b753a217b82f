package timeline

import (
	"cmp"
	"fmt"
	"sort"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
)

// A Timeline is all that some processes did. Its times are nanoseconds from its start.
type Timeline struct {
	// Start is in Unix nanoseconds.
	Start, Duration int64
	Processes       []*Process
	// Tracks are in the order in which to show them.
	Tracks   []*Track
	Counters []*Counter
	Labels   []Label
	// Regions come after those that they are inside.
	Regions []Region
	// Scopes lists sets of regions. Scope 0 is empty.
	Scopes [][]int32

	scopesOf [][]uint32          // for each region
	starts   []activity.Interval // bounds those of each scope's events
}

// A Process is one process of a Timeline.
type Process struct {
	*correlate.Process
	// Index is its place in Timeline.Processes.
	Index  int
	Tracks []*Track
	// Blocked holds the "asynchronous" calls that waited for their own copy, in order of their start.
	Blocked []Event
	// Profiled has the launches whose counters were read, and Untimed the work whose recorded times cannot be true.
	Profiled, Untimed []Untracked
	// stamps has the counts and timed kernels of the mode "sampled", which lie inside its intervals and graphs.
	stamps []Untracked
	// Offset is what was added to its times.
	Offset int64
}

// Kind is what a track holds.
type Kind string

// The kinds of track.
const (
	Regions Kind = "regions"
	Ops     Kind = "ops"
	Calls   Kind = "calls"
	Stream  Kind = "stream"
)

// A Track holds one kind of event, of one thread or one stream.
type Track struct {
	Kind    Kind
	Process *Process
	// Thread is set for all but a stream, and Device and Stream for a stream.
	Thread, Device, Stream uint32
	// Rows go from outer events to inner ones.
	Rows []Row
}

// A Row is events that do not overlap, in order.
type Row struct {
	Events []Event
	// sums[i] is the total duration of the first i*stride events.
	sums []int64
}

// Between returns the indices [first, end) of the events that touch the times from and to, or lie between.
func (r *Row) Between(from, to int64) (first, end int) {
	first = sort.Search(len(r.Events), func(i int) bool { return r.Events[i].End >= from })
	end = sort.Search(len(r.Events), func(i int) bool { return r.Events[i].Start > to })
	return first, max(first, end)
}

// An Event is a region, an op, a call or device work.
type Event struct {
	Start, End int64
	Label      uint32
	// Scope is the regions around a call, or around the call that launched the work.
	Scope uint32
	// Link is a region's index, or else the correlation id of a call or of launched work. It is 0 for an op.
	Link uint32
}

// A Label is what events have in common. Work, Function and Range say which sort they are.
type Label struct {
	Name string

	// For a call. Outer is the runtime function that a nested call is inside, and Error is empty on success.
	Function, Outer *activity.Function
	Error           string

	// Work has no times, correlation id, device or stream.
	Work *activity.Work
	// Op is like the op, or else the region, that launched the work.
	Op *correlate.Range
	// captured is the scope in which a graph's node was captured.
	captured uint32
	// graph is the one that the work is a launch or a node of, and unsampled is a correlate.Work's.
	graph     uint32
	unsampled bool

	// Stamped marks a kernel that the mode "sampled" timed, which lies inside an interval or a graph.
	Stamped bool
	// Unfinished marks an op whose end was never seen.
	Unfinished bool
}

// FullName is a kernel's whole demangled name, and any other label's Name.
func (l *Label) FullName() string {
	if l.Work != nil && l.Work.Shape != nil && l.Work.Shape.Kernel != nil && l.Work.Shape.Kernel.Named() {
		return l.Work.Shape.Kernel.Name
	}
	return l.Name
}

// WholeRun names the region of a process that has none of its own.
const WholeRun = "whole run"

// A Region is one occurrence of a range that is no op, or of a span of the application.
type Region struct {
	Name       string
	Start, End int64
	Process    *Process
	Thread     uint32
	// Parent is the region that it opened inside, or -1.
	Parent int32
	// Span is valid for a span.
	Span activity.TraceContext
	// Unfinished means that its end was never seen.
	Unfinished bool
	// Place is where its event is.
	Place Place
}

// A Place says where an event is.
type Place struct{ Track, Row, Index int }

// String gives the form that users see: "2.0.17".
func (p Place) String() string { return fmt.Sprintf("%d.%d.%d", p.Track, p.Row, p.Index) }

// At returns the event at a place, or nil.
func (t *Timeline) At(p Place) *Event {
	if p.Track < 0 || p.Track >= len(t.Tracks) || p.Row < 0 || p.Row >= len(t.Tracks[p.Track].Rows) {
		return nil
	}
	if events := t.Tracks[p.Track].Rows[p.Row].Events; p.Index >= 0 && p.Index < len(events) {
		return &events[p.Index]
	}
	return nil
}

// Untraced returns the pauses of a process, as far as they lie in the Timeline.
func (t *Timeline) Untraced(p *Process) (pauses []Event) {
	from, to := -p.Offset, t.Duration-p.Offset
	for pause := range p.Pauses(from, to) {
		pauses = append(pauses, Event{Start: max(pause.Start, from) + p.Offset, End: min(cmp.Or(pause.End, to), to) + p.Offset})
	}
	return pauses
}

// Len counts the events.
func (t *Timeline) Len() (n int) {
	for _, track := range t.Tracks {
		for i := range track.Rows {
			n += len(track.Rows[i].Events)
		}
	}
	return n
}

// A Counter is the samples of one metric of one GPU.
type Counter struct {
	Process *Process
	Device  uint32
	// Name and Unit are an activity.Sample's.
	Name, Unit string
	Times      []int64
	Values     []float64
}
