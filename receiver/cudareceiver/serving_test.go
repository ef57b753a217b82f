package cudareceiver

import (
	"bytes"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"

	"github.com/gpuspan/gpuspan/internal/activity"
	at "github.com/gpuspan/gpuspan/internal/activity/activitytest"
	"github.com/gpuspan/gpuspan/internal/activity/wire"
	"github.com/gpuspan/gpuspan/internal/metadata"
	"github.com/gpuspan/gpuspan/internal/metadatatest"
	"github.com/gpuspan/gpuspan/internal/probeserver"
)

type frameWriter struct{ probeserver.Stream }

func (w frameWriter) Write(frame []byte) (int, error) { return len(frame), w.Frame(frame) }

func TestOnlyRootCapturesAnotherUsersProcesses(t *testing.T) {
	r := startReceiver(t, consumertest.NewNop())
	defer func() { require.NoError(t, r.Shutdown(t.Context())) }()
	for _, id := range []int{1000, 2000} {
		stream := r.pipeline.Open(probeserver.Peer{UID: id, PID: id})
		at.Start(wire.NewEncoder(frameWriter{stream}, activity.ProcessID(id))).Settle(at.S)
		stream.Close()
	}
	capture := func(user int, pid uint32) (ids []activity.ProcessID) {
		out := bytes.NewBuffer(wire.Preamble())
		_ = r.pipeline.Capture(t.Context(), probeserver.Peer{UID: user, PID: os.Getpid()}, wire.CaptureRequest{Last: time.Hour, PID: pid}, out)
		_, err := wire.Read(out, func(id activity.ProcessID) activity.Sink {
			ids = append(ids, id)
			return &at.Log{}
		})
		require.NoError(t, err)
		return ids
	}
	assert.Equal(t, []activity.ProcessID{1000, 2000}, capture(0, 0))
	assert.Equal(t, []activity.ProcessID{2000}, capture(0, 2000))
	assert.Equal(t, []activity.ProcessID{1000}, capture(1000, 0))
	assert.Empty(t, capture(1000, 2000))
}

// BenchmarkStream gives the time for each record of a process at 250,000 a second, with and without serving.
func BenchmarkStream(b *testing.B) {
	for _, on := range []bool{false, true} {
		b.Run(fmt.Sprint("serving=", on), func(b *testing.B) {
			cfg := DefaultConfig()
			if cfg.FlightRecorder.MaxBytes, cfg.MaxHistoryBytes = 8<<20, 4<<20; !on {
				cfg.FlightRecorder.MaxBytes, cfg.MaxHistoryBytes = 0, 0
			}
			r, err := New(cfg, metadata.NewDefaultMetricsBuilderConfig(), metadatatest.NewSettings(componenttest.NewTelemetry()))
			require.NoError(b, err)
			r.SetTraces(consumertest.NewNop())
			require.NoError(b, r.pipeline.startServing())
			const launchesPerMarker = 31250
			recording := bytes.NewBuffer(wire.Preamble())
			s := at.Start(wire.NewEncoder(recording, 1))
			for i := range int64(b.N / 2) {
				if s.Launch(string(rune('a'+i%26)), 1, i*8*at.Us, 5*at.Us); i%launchesPerMarker == 0 {
					s.Settle(i * 8 * at.Us)
				}
			}
			s.Close()
			frames, err := wire.NewFrameReader(recording)
			require.NoError(b, err)
			stream := r.pipeline.Open(probeserver.Peer{})
			defer stream.Close()
			b.ReportAllocs()
			b.ResetTimer()
			for frame, err := frames.Next(); err == nil; frame, err = frames.Next() {
				require.NoError(b, stream.Frame(frame))
			}
		})
	}
}
