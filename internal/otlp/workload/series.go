package workload

import (
	"maps"
	"time"
)

// A series is one set of labels of a counter.
type series struct {
	amount
	start, updated time.Time
}

// A quota is how many more series a metric may have, over all services.
type quota struct{ free int }

// A table is one service's series of a metric. What the quota has no room for
// is summed in overflow, so the table's total is always exact.
type table[K comparable] struct {
	byKey    map[K]*series
	overflow *series
}

// series returns the one to add to for a key.
func (t *table[K]) series(key K, q *quota, now time.Time) *series {
	s := t.byKey[key]
	switch {
	case s != nil:
	case q.free > 0:
		if t.byKey == nil {
			t.byKey = map[K]*series{}
		}
		q.free--
		s = &series{start: now}
		t.byKey[key] = s
	case t.overflow == nil:
		t.overflow = &series{start: now}
		fallthrough
	default:
		s = t.overflow
	}
	s.updated = now
	return s
}

// expire returns to the quota the series that have not changed since a time.
func (t *table[K]) expire(before time.Time, q *quota) {
	q.free += len(t.byKey)
	maps.DeleteFunc(t.byKey, func(_ K, s *series) bool { return s.updated.Before(before) })
	q.free -= len(t.byKey)
}
