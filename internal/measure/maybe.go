package measure

// Maybe is a value that can be unknown. The zero Maybe is unknown.
type Maybe[T comparable] struct {
	Value T
	Known bool
}

// Known returns a value that is known.
func Known[T comparable](value T) Maybe[T] { return Maybe[T]{Value: value, Known: true} }

// KnownIf returns a value that is known only on some condition.
func KnownIf[T comparable](value T, known bool) Maybe[T] {
	if !known {
		return Maybe[T]{}
	}
	return Known(value)
}

// Agree makes m unknown unless other says the same.
func (m *Maybe[T]) Agree(other Maybe[T]) {
	if *m != other {
		*m = Maybe[T]{}
	}
}

// OrNil is the value, or nil if that is unknown.
func (m Maybe[T]) OrNil() any {
	if !m.Known {
		return nil
	}
	return m.Value
}

// UnlessZero takes the zero value for an unknown one.
func UnlessZero[T comparable](value T) Maybe[T] {
	var zero T
	return KnownIf(value, value != zero)
}
