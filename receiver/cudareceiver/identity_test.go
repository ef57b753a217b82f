package cudareceiver

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/device"
	"github.com/gpuspan/gpuspan/internal/device/owner"
	"github.com/gpuspan/gpuspan/internal/otlp"
)

func TestSpansNameTheOwnerWhateverTheProcessClaims(t *testing.T) {
	var process *correlate.Process
	sink := &identified{
		Join: correlate.New(1, correlate.Live, func(p *correlate.Process) correlate.Observer {
			process = p
			return correlate.Observers{}
		}),
		owners:  owner.NewResolver(owner.Config{}),
		process: owner.Process{Owner: device.Owner{ContainerID: "abc", SlurmJob: "7", Container: device.Container{Namespace: "ml", Pod: "llm", Name: "main"}}},
	}
	sink.Segment(activity.Segment{PID: 1})
	sink.Property(activity.Property{Kind: activity.Fact, Key: "pod", Value: "forged"})
	sink.Property(activity.Property{Kind: activity.Resource, Key: "slurm.job.id", Value: "8"})
	assert.Subset(t, otlp.Resource(process).Attributes().AsRaw(), map[string]any{
		"container.id": "abc", "slurm.job.id": "7", "k8s.namespace.name": "ml", "k8s.pod.name": "llm", "k8s.container.name": "main",
	})
}
