package correlate

// A slab hands out values from blocks, since a program can push a range for each kernel. A value
// that is kept keeps its block, with all that the block points to: so blocks must form no chain.
type slab[T any] struct {
	free []T
	size int
}

func (s *slab[T]) new() *T {
	const maxBlock = 32
	if len(s.free) == 0 {
		s.size = min(2*s.size+1, maxBlock)
		s.free = make([]T, s.size)
	}
	v := &s.free[0]
	s.free = s.free[1:]
	return v
}
