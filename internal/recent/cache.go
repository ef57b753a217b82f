package recent

import "unsafe"

const cacheBits = 11

// A Cache goes in front of a map whose keys are pointers, on a path that each record takes: a hit is far
// cheaper. Each key has one slot, which another key may take over. The zero Cache is empty.
type Cache[K, V any] [1 << cacheBits]struct {
	key   *K
	value V
}

// Slot returns the place of a key's value, which is zero if the Cache did not hold the key.
func (c *Cache[K, V]) Slot(key *K) *V { return c.SlotFor(key, 0) }

// SlotFor is Slot for one of several users that take turns with the same keys. It
// mostly keeps them apart, but the value must say whose it is.
func (c *Cache[K, V]) SlotFor(key *K, user int) *V {
	const goldenRatio = 0x9e3779b97f4a7c15
	slot := &c[(uint64(uintptr(unsafe.Pointer(key)))+uint64(user)<<32)*goldenRatio>>(64-cacheBits)]
	if slot.key != key {
		var none V
		slot.key, slot.value = key, none
	}
	return &slot.value
}
