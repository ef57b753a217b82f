package commands_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The recording is of 3,000 launches of a graph of 100 kernels, on an H200. Its probe traced 17 of them by node, as probes did
// before twins. The values are those that the release of that probe gave.
func TestARecordingOfGraphsSampledByNodeKeepsItsResults(t *testing.T) {
	const path = "../../../testdata/formats/v1-graphs-by-node.gpuspan"
	assert.Equal(t, []string{"node 1700 6253.788 3.679 300000 1103609.647"},
		fieldsOf(jsonRows(t, "kernels", path), "kernel", "occurrences", "total_us", "avg_us", "estimated_occurrences", "estimated_total_us"))

	spans, _, status := commandOutput("export", path)
	require.Zero(t, status)
	for field, value := range map[string]string{
		"kernels": "1700", "graphs": "2983", "graph_ns": "1124201351",
		"estimated.kernels": "300000", "estimated.kernel_ns": "1117066311", "estimated.memcpys": "0",
	} {
		assert.Contains(t, spans, `{"key":"gpu.summary.`+field+`","value":{"intValue":"`+value+`"}}`)
	}
}
