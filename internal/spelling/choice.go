package spelling

import (
	"fmt"
	"slices"
	"strings"
)

// OneOf returns an error that lists the choices, unless value is among them.
func OneOf[T ~string](value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("%q is not one of: %s", value, List(choices))
}

// List puts commas between the names.
func List[T ~string](names []T) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = string(name)
	}
	return strings.Join(texts, ", ")
}
