package wire_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/wire"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

func TestTheRecordsOfTheModesAreAsTheFormatSpecifies(t *testing.T) {
	ending := frame(1, 0, record(1, 5, 42, 0, 7, 9, 0, 0, 0, 0, 0, 4),
		record(50, 1, 2, 1), record(50, 3, 4, 77), record(50, 5),
		record(24, 20, 5, 6, 0, 7, 40), record(10, 9, 1, 3, 'r', 3), record(53, 2, 'n', 'o'))
	log, warnings := read(t, recording(ending))
	assert.Empty(t, warnings)
	assert.Equal(t, []any{
		activity.Segment{Time: 5, PID: 42, Earlier: activity.Counts{Made: 9, Dropped: [activity.DropReasons]uint64{activity.DropCollector: 4}}},
		activity.Pause{Start: 1, End: 2, Reason: activity.PauseSampled}, activity.Pause{Start: 3, End: 4}, activity.Pause{Start: 5},
		activity.Work{Kind: activity.KindInterval, Start: 10, End: 15, Correlation: 3, Stream: 7, Launches: 40},
		activity.GraphNode{ID: 9, Origin: &activity.NodeOrigin{Ranges: []activity.NodeRange{{Name: "r", Origin: activity.OriginOp}}}},
		at.CaptureEnd("no"),
	}, log.Records)
	refusal, ended := wire.Frame(ending).TraceEnd()
	assert.Equal(t, []any{"no", true}, []any{refusal, ended})
}

func TestRequestsAndReceiptsAreAsTheFormatSpecifies(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, wire.WriteTrace(&out, 100))
	assert.Equal(t, frame(0, 0, record(54, 100)), out.Bytes())
	assert.Equal(t, wire.Frame(frame(0, 0, record(55, 7, 3))), wire.Receipt{Records: 7, Frames: 3}.Frame())
	for body, ahead := range map[string]time.Duration{"\x01\x02": 0, "\x01\x02\x03": 3} {
		request, ok := wire.Frame(frame(0, 0, record(52, []byte(body)...))).CaptureRequest()
		assert.True(t, ok)
		assert.Equal(t, wire.CaptureRequest{Last: 1, PID: 2, Duration: ahead}, request)
	}
}

func TestTheRecordsOfTwinsAreAsTheFormatSpecifies(t *testing.T) {
	start, shape := record(1, 5, 42), record(7, 1, 3, 'k', 2)
	graph, counts, kernel := record(21, 20, 5, 6, 0, 7, 9, 1), record(25, 20, 5, 6, 0, 7, 9, 2, 1, 30, 0, 77), record(26, 22, 3, 6, 0, 7, 1, 8, 100, 0, 77)
	log, warnings := read(t, recording(frame(1, 0, start, shape, graph, counts, kernel)))
	assert.Empty(t, warnings)
	again, _ := read(t, encoded(func(sink activity.Sink) {
		sink.Segment(activity.Segment{})
		for _, w := range at.Only[activity.Work](log) {
			sink.Work(&w)
		}
		sink.Close()
	}))
	for _, work := range [][]activity.Work{at.Only[activity.Work](log), at.Only[activity.Work](again)} {
		require.Len(t, work, 3)
		assert.Equal(t, activity.Work{Kind: activity.KindGraph, Start: 10, End: 15, Correlation: 3, Stream: 7, Node: 9, Twin: true}, work[0])
		assert.Equal(t, activity.Stamps{Counts: []activity.KernelCount{{Shape: work[2].Shape, Launches: 30}}, OriginNode: 77}, *work[1].Stamps)
		assert.Equal(t, activity.Stamps{Weight: 100, OriginNode: 77}, *work[2].Stamps)
	}
}

func TestTheRecordsOfStampsAreAsTheFormatSpecifies(t *testing.T) {
	start, shape := record(1, 5, 42), record(7, 1, 3, 'k', 2)
	log, warnings := read(t, recording(frame(1, 0, start, shape, record(25, 20, 5, 6, 0, 7, 9, 4, 1, 30, 1, 2, 1), record(26, 22, 3, 6, 0, 7, 1, 8, 100, 1))))
	assert.Empty(t, warnings)
	work := at.Only[activity.Work](log)
	require.Len(t, work, 2)
	k := work[1].Shape
	assert.Equal(t, []any{"k", uint32(2)}, []any{k.Kernel.Name, k.Grid[0]})
	assert.Equal(t, []activity.Work{
		{
			Kind: activity.KindCounts, Start: 10, End: 15, Correlation: 3, Stream: 7, Node: 9,
			Stamps: &activity.Stamps{Counts: []activity.KernelCount{{Shape: k, Launches: 30}, {Shape: k, Launches: 2}}, Partial: true},
		},
		{Start: 11, End: 14, Correlation: 3, Stream: 7, Node: 4, Shape: k, Stamps: &activity.Stamps{Weight: 100, Detailed: true}},
	}, work)

	again, _ := read(t, encoded(func(sink activity.Sink) {
		sink.Segment(activity.Segment{})
		sink.Work(&work[0])
		sink.Work(&work[1])
		sink.Close()
	}))
	assert.Equal(t, work, at.Only[activity.Work](again), "after writing and reading them")

	_, warnings = read(t, recording(frame(1, 0, start, shape, record(25, 20, 5, 6, 0, 7, 0, 2, 9, 30))))
	assert.Contains(t, strings.Join(warnings, ""), "an undefined shape")
}
