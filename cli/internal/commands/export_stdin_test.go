package commands_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// pipeToStdin makes the standard input a pipe that gives some text, and that can be read only once.
func pipeToStdin(t *testing.T, text string) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	original := os.Stdin
	os.Stdin = reader
	t.Cleanup(func() {
		os.Stdin = original
		assert.NoError(t, reader.Close())
	})
	go func() {
		_, _ = writer.WriteString(text) // it fails if the command stops reading, which the test then shows
		_ = writer.Close()
	}()
}

func TestExportTakesADashForItsInputAndItsOutput(t *testing.T) {
	path := ownRecording("children")
	for _, format := range []string{"otlp-json", "perfetto", "jsonl", "pprof"} {
		want, _, _ := commandOutput("export", path, "--format", format)
		require.NotEmpty(t, want, format)
		pipeToStdin(t, contentOf(t, path))
		got, stderr, status := commandOutput("export", "-", "--format", format, "--output", "-")
		require.Zero(t, status, stderr)
		assert.Equal(t, want, got, format)
	}
}

func TestExportReadsTheStandardInputOnlyOnce(t *testing.T) {
	// Several files may be a job's ranks, which are read twice unless one of them cannot be.
	alone, _, _ := commandOutput("export", ownRecording("children"))
	other, _, _ := commandOutput("export", ownRecording("illegal"))
	pipeToStdin(t, contentOf(t, ownRecording("children")))
	both, stderr, status := commandOutput("export", "-", ownRecording("illegal"))
	require.Zero(t, status, stderr)
	assert.Equal(t, strings.Count(alone+other, `"spanId"`), strings.Count(both, `"spanId"`))

	_, stderr, status = commandOutput("export", "-", "--trace", "010000")
	assert.Equal(t, 1, status)
	assert.Contains(t, stderr, "save it to a file first")
}
