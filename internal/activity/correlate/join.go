package correlate

import (
	"math"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// Limits bound what a Join holds while it waits for its source.
type Limits struct {
	// Wait is how long, on the process's clock, it waits for a marker to pass a record.
	Wait int64
	// Records is how many of each sort it holds.
	Records int
	// Punctual means that the source keeps its markers' promises to the letter,
	// and that work's call comes by the time that Calls passes the work's end.
	// Nothing is then held in case of delay.
	Punctual bool
}

var (
	// Live suits a probe's stream, live or recorded.
	Live = Limits{Wait: 30e9, Records: 1 << 19}
	// Patient suits a source of known size, whose markers can be trusted to come.
	Patient = Limits{Wait: math.MaxInt64 / 4, Records: math.MaxInt / 8}
	// Sorted suits a source that has read all its records, and gives them in time order.
	Sorted = Limits{Wait: Patient.Wait, Records: Patient.Records, Punctual: true}
)

// A Join is the activity.Sink of one process.
type Join struct {
	process  *Process
	observer Observer
	limits   Limits

	scopes   *scopes
	launches launches
	graphs   graphs
	windows  windows

	collectives collectives
	// claimed has what ClaimedWork was told.
	claimed map[*activity.NodeOrigin]*facts

	// These are the records that wait for a marker.
	events queue[activity.Event]
	calls  list[activity.Call]
	nested []activity.Call
	held   queue[heldWork]
	// eventWeight is that of the events.
	eventWeight int
	sorter      sorter

	// These spare most markers the search for impossible times.
	heardOfWholeGraphs, mayHoldNodes, mayHoldLongWork bool
	// impossible has what that search has just found, by correlation id.
	impossible map[uint32]*impossibleLaunch

	marker activity.Marker // the latest, with its times never going back
	latest int64           // of any record
	// released is the start of the last work observed.
	released int64
	// timedOut is set while markers lag by more than the limit.
	timedOut bool
	// unplaced counts drops that the next marker will give a time to.
	unplaced Drops
	// earlier has the counts of the process's earlier connections, which are no concern of this join.
	earlier activity.Counts
	call    Call // reused, as is work
	work    Work
}

// New returns the Join of a process. observe is called once, before any record.
func New(id activity.ProcessID, limits Limits, observe func(*Process) Observer) *Join {
	p := &Process{ID: id, Devices: map[uint32]activity.Device{}, Threads: map[uint32]string{}}
	o := observe(p)
	return &Join{process: p, observer: o, limits: limits, graphs: newGraphs()}
}

// Opener returns an activity.Opener that joins each process of a source.
func Opener(limits Limits, observe func(*Process) Observer) activity.Opener {
	return func(id activity.ProcessID) activity.Sink { return New(id, limits, observe) }
}

// Segment implements activity.Sink.
func (j *Join) Segment(s activity.Segment) {
	if j.scopes == nil {
		j.process.Start = s.Time
		j.process.Rejoined = s.Resumed
		j.earlier = s.Earlier
		j.marker = activity.Marker{Time: s.Time, Calls: math.MinInt64 / 2, Work: math.MinInt64 / 2}
	}
	j.endSegment()
	if j.process.Pause.Reason == activity.PauseIdle {
		j.graphs = newGraphs() // CUPTI starts afresh at each capture, and may give the same ids to other graphs
	}
	j.process.PID, j.process.Segment = s.PID, s.Time
	// A segment repeats what is open at its start, not what was open during earlier calls.
	known := int64(math.MinInt64)
	if s.Resumed {
		known = s.Time
	}
	j.scopes, j.launches = newScopes(j.process, j.observer, known), newLaunches()
	j.latest = max(j.latest, s.Time)
}

// Property implements activity.Sink.
func (j *Join) Property(p activity.Property) {
	j.process.setProperty(p)
	if p.Kind == activity.Environment && p.Key == "TRACEPARENT" {
		if id, ok := activity.ParseTraceparent(p.Value); ok {
			j.scopes.inherited = &Context{TraceContext: id, Inherited: true}
		}
	}
}

// Device implements activity.Sink.
func (j *Join) Device(d activity.Device) {
	if _, known := j.process.Devices[d.ID]; known || len(j.process.Devices) < maxDevices {
		j.process.Devices[d.ID] = d
	} else {
		j.process.Gaps[OverLimit]++
	}
}

// Thread implements activity.Sink.
func (j *Join) Thread(id uint32, name string) {
	if _, known := j.process.Threads[id]; known || len(j.process.Threads) < maxThreadNames {
		j.process.Threads[id] = name
	} else {
		j.process.Gaps[OverLimit]++
	}
	j.scopes.nameThread(id, name)
}

// Clock implements activity.Sink.
func (j *Join) Clock(c activity.Clock) { j.process.setClock(c) }

// Call implements activity.Sink.
func (j *Join) Call(c *activity.Call) {
	if c.Nested {
		j.nested = append(j.nested, *c)
	} else {
		*j.calls.push() = *c
	}
	j.heard(c.End, max(j.calls.len(), len(j.nested)))
}

// Work implements activity.Sink.
func (j *Join) Work(w *activity.Work) {
	var node uint64
	switch {
	case w.Kind == activity.KindGraph:
		j.heardOfWholeGraphs = true
	case w.Stamps != nil:
		node = w.Stamps.OriginNode
	case w.Node != 0:
		j.mayHoldNodes = true
		node = w.Node
	}
	var ofNode *facts
	if node != 0 {
		if o := j.graphs.origins.get(node); o != nil {
			ofNode = &o.facts
		}
	}
	j.hold(w, ofNode)
}

// hold keeps work until its turn. known may be nil.
func (j *Join) hold(w *activity.Work, known *facts) {
	j.held.push(w.Start).pack(w, known)
	time := w.End
	if duration := w.End - w.Start; duration >= margin {
		j.mayHoldLongWork = true
		if duration > callGrace { // so late an end counts only once it has been examined
			time = w.Start
		}
	}
	j.heard(time, j.held.len())
}

// Event implements activity.Sink.
func (j *Join) Event(e *activity.Event) {
	*j.events.push(e.Time) = *e
	j.eventWeight += weight(e)
	j.heard(e.Time, j.eventWeight)
}

// weight is how many records an event counts as. Each can bring a long text of its own.
func weight(e *activity.Event) int { return 1 + (len(e.Name)+len(e.Domain))/256 }

// GraphNode implements activity.Sink.
func (j *Join) GraphNode(n activity.GraphNode) {
	j.graphs.add(n, j.latest)
	if j.graphs.weight > maxGraphWeight {
		j.process.Gaps[OverLimit]++
		j.graphs = newGraphs()
	}
}

// heard notes a record, of a sort of which so many are now held.
func (j *Join) heard(time int64, held int) {
	j.latest = max(j.latest, time)
	if held > 2*j.limits.Records { // markers are not coming
		j.giveUpWaiting()
	}
}

func (j *Join) giveUpWaiting() {
	j.process.Gaps[Timeout]++
	j.advance(activity.Marker{Time: j.latest + 1, Calls: j.latest + callGrace + slack, Work: j.marker.Work})
}

// Sample implements activity.Sink.
func (j *Join) Sample(s activity.Sample) { j.observer.Sample(s) }

// Allocator implements activity.Sink.
func (j *Join) Allocator(a activity.Allocator) { j.observer.Allocator(a) }

// CaptureEnd implements activity.Sink. The pause and the marker before it have told the join all that it needs.
func (j *Join) CaptureEnd(string) {}

// Counts implements activity.Sink.
func (j *Join) Counts(c activity.Counts) {
	c = c.Since(j.earlier)
	j.unplaced.add(c.Since(j.process.Counts).Dropped)
	j.process.Counts = c
}

// Pause implements activity.Sink.
func (j *Join) Pause(p activity.Pause) {
	j.process.setPause(p)
	j.windows.note(p)
}

// Marker implements activity.Sink.
func (j *Join) Marker(m activity.Marker) {
	j.latest = max(j.latest, m.Time)
	j.placeDrops()
	j.process.Finished = m.Final
	j.marker = activity.Marker{Time: max(m.Time, j.marker.Time), Calls: max(m.Calls, j.marker.Calls), Work: max(m.Work, j.marker.Work)}
	j.process.Promised = min(j.marker.Calls, j.marker.Work)
	if !m.Final {
		j.advance(j.marker)
		return
	}
	j.endSegment()
	j.scopes = newScopes(j.process, j.observer, math.MaxInt64) // for any record that follows all the same
}

// placeDrops gives a time to the records that were dropped since the last marker: any time that this marker had not yet promised.
func (j *Join) placeDrops() {
	if j.unplaced != (Drops{}) {
		j.process.addDrop(drop{activity.Between(min(j.marker.Calls, j.marker.Work), j.latest), j.unplaced})
		j.unplaced = Drops{}
	}
}

// Held is how many calls, pieces of work and events have not reached the observer yet.
func (j *Join) Held() uint64 {
	return uint64(j.events.len() + j.calls.len() + len(j.nested) + j.held.len())
}

// OpenBytes is roughly the memory that the open ranges take.
func (j *Join) OpenBytes() int {
	if j.scopes == nil {
		return 0
	}
	return 256 * j.scopes.open // see weight
}

// SetMaxRecords replaces Limits.Records, for a join that shares its memory with others.
func (j *Join) SetMaxRecords(records int) { j.limits.Records = records }

// Close implements activity.Sink: all that is held goes to the observer.
func (j *Join) Close() {
	if !j.process.Finished && len(j.process.Devices) > 0 {
		j.process.Gaps[NoLastFlush] = 1
	}
	j.endSegment()
}

func (j *Join) endSegment() {
	if j.scopes == nil {
		return
	}
	j.placeDrops()
	j.drain(math.MaxInt64, math.MaxInt64, math.MaxInt64)
	j.scopes.finish(j.latest)
	j.scopes = nil
	j.observer.Advance(Progress{Time: j.latest, Settled: math.MaxInt64, Ended: true})
}
