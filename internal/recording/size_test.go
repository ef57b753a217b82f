package recording_test

import (
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/activity/wire"
)

func TestRealRecordingsTakeUnder16BytesARecord(t *testing.T) {
	for _, name := range []string{"serve", "train"} {
		file, err := os.Open("../../testdata/recordings/" + name + ".gpuspan")
		require.NoError(t, err)
		defer file.Close()
		frames, err := wire.NewFrameReader(file)
		require.NoError(t, err)
		var bytes, records float64
		frame, err := frames.Next()
		for ; err == nil; frame, err = frames.Next() {
			bytes, records = bytes+float64(len(frame)), records+float64(frame.Counted())
		}
		require.ErrorIs(t, err, io.EOF)
		t.Logf("%s: %.1f bytes for each of %.0f records", name, bytes/records, records)
		assert.Less(t, bytes/records, 16.0, name)
	}
}
