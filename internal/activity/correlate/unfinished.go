package correlate

import "github.com/gpuspan/gpuspan/internal/activity"

// An UnfinishedObserver is an Observer that is also told of work that has not ended.
type UnfinishedObserver interface {
	// Unfinished gives the work and, if known, what was open at its launch. It comes again before each Advance.
	Unfinished(activity.Unfinished, Scope)
}

// Unfinished implements activity.UnfinishedSink.
func (j *Join) Unfinished(u activity.Unfinished) {
	var scope Scope
	if l := j.launches.find(u.Correlation); l != nil {
		u.Launched, u.Thread, scope = l.Start, l.Thread, l.Scope
	} else if j.scopes != nil && j.scopes.threads[u.Thread] != nil && u.Launched < j.marker.Time {
		scope, _ = j.scopes.at(u.Thread, u.Launched)
	}
	for _, o := range j.extras.unfinished {
		o.Unfinished(u, scope)
	}
}
