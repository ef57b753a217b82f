package correlate

import "github.com/gpuspan/gpuspan/internal/activity"

// A NestingObserver is an Observer that is also told what each region and span
// opens inside. The join itself keeps no such links between spans, since a
// chain of them could grow without bound.
type NestingObserver interface {
	// RegionOpened comes before any call in the region.
	RegionOpened(region *Range, around Scope)
	// SpanOpened comes when a thread is first seen in a span.
	SpanOpened(span *Context, thread uint32, around Scope)
}

// extras are the observers that take more than an Observer does.
type extras struct {
	intervals  []IntervalObserver
	profiles   []ProfileObserver
	heldCalls  []HeldCallObserver
	unfinished []UnfinishedObserver
	samples    []activity.SampleSink
	allocators []activity.AllocatorSink
}

func extrasOf(o Observer) extras {
	return extras{
		observersOf[IntervalObserver](o), observersOf[ProfileObserver](o), observersOf[HeldCallObserver](o),
		observersOf[UnfinishedObserver](o), observersOf[activity.SampleSink](o), observersOf[activity.AllocatorSink](o),
	}
}

// observersOf returns those among an Observer and its members that are also a T.
func observersOf[T any](o Observer) (found []T) {
	if members, ok := o.(Observers); ok {
		for _, member := range members {
			found = append(found, observersOf[T](member)...)
		}
	} else if t, ok := o.(T); ok {
		found = append(found, t)
	}
	return found
}

// Sample implements activity.SampleSink. It goes at once to each observer that is one too.
func (j *Join) Sample(s activity.Sample) {
	for _, sink := range j.extras.samples {
		sink.Sample(s)
	}
}

// Allocator implements activity.AllocatorSink. It goes at once to each observer that is one too.
func (j *Join) Allocator(a activity.Allocator) {
	for _, sink := range j.extras.allocators {
		sink.Allocator(a)
	}
}

// announceRegion must come before the range is added to its thread.
func (s *scopes) announceRegion(t *thread, r *Range) {
	if r.Op || r.context != nil {
		return
	}
	for _, o := range s.nesting {
		around, _ := s.at(r.Thread, max(r.Start, s.known))
		if r.task && (r.parent != nil || t.region != nil) {
			around.Stack = r.Opening.Outer // its task's regions, whichever the thread has set
		}
		o.RegionOpened(r, around)
	}
}

// enter returns the context that an event puts its thread in.
func (s *scopes) enter(id activity.TraceContext, e *activity.Event) *Context {
	fresh := len(s.nesting) > 0 && s.contexts[id] == nil
	c := s.context(id, e.Time)
	if fresh && c != nil {
		around, _ := s.at(e.Thread, max(e.Time, s.known))
		for _, o := range s.nesting {
			o.SpanOpened(c, e.Thread, around)
		}
	}
	return c
}
