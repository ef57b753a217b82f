package recent_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/recent"
)

func TestACacheNeverGivesAnotherKeysValue(t *testing.T) {
	var cache recent.Cache[int, int]
	keys := make([]int, 5000)
	for i := range keys {
		require.Zero(t, *cache.Slot(&keys[i]))
		*cache.Slot(&keys[i]) = i + 1
		assert.Equal(t, i+1, *cache.Slot(&keys[i]))
	}
}
