package wire

import (
	"iter"
	"maps"
	"slices"
)

// A table finds definitions by id. Writers count ids from 1, so a slice holds them. An id far
// beyond those defined goes in a map, so that a record of a few bytes cannot take megabytes.
type table[T any] struct {
	near []*T
	far  map[uint64]*T
}

func (t *table[T]) get(id uint64) *T {
	if id < uint64(len(t.near)) && t.near[id] != nil {
		return t.near[id]
	}
	return t.far[id]
}

func (t *table[T]) set(id uint64, v *T) {
	const maxSkipped = 16
	if id > uint64(len(t.near))+maxSkipped {
		if t.far == nil {
			t.far = map[uint64]*T{}
		}
		t.far[id] = v
		return
	}
	for id >= uint64(len(t.near)) {
		t.near = append(t.near, nil)
	}
	t.near[id] = v
	delete(t.far, id)
}

// all yields the definitions in a fixed order.
func (t *table[T]) all() iter.Seq2[uint64, *T] {
	return func(yield func(uint64, *T) bool) {
		for id, v := range t.near {
			if v != nil && !yield(uint64(id), v) {
				return
			}
		}
		for _, id := range slices.Sorted(maps.Keys(t.far)) {
			if !yield(id, t.far[id]) {
				return
			}
		}
	}
}
