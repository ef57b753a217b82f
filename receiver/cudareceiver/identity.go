package cudareceiver

import (
	"context"
	"slices"
	"strings"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/activity/correlate"
	"github.com/gpuspan/gpuspan/internal/device/owner"
	"github.com/gpuspan/gpuspan/internal/otlp"
)

// maxGPUs bounds what is remembered of a process that names many.
const maxGPUs = 256

// identified replaces what a process says of its identity with what the kernel and the kubelet say.
type identified struct {
	*correlate.Join
	pid     int
	process owner.Process
	owners  *owner.Resolver
	uuids   []string
}

func (i *identified) Segment(s activity.Segment) {
	if i.pid != 0 {
		s.PID = uint32(i.pid)
	}
	i.Join.Segment(s)
	i.stateOwner()
}

// Device can settle the pod, where only the holder of a GPU is known.
func (i *identified) Device(d activity.Device) {
	i.Join.Device(d)
	if len(i.uuids) < maxGPUs && !slices.Contains(i.uuids, d.UUID) {
		i.uuids = append(i.uuids, d.UUID)
		i.stateOwner()
	}
}

func (i *identified) stateOwner() {
	owner := i.owners.Owner(context.Background(), i.process, i.uuids)
	for _, fact := range otlp.OwnerFacts {
		i.Join.Property(activity.Property{Kind: activity.Fact, Key: fact.Key, Value: fact.Of(owner)})
	}
}

func (i *identified) Property(p activity.Property) {
	for _, fact := range otlp.OwnerFacts {
		if p.Kind == activity.Fact && p.Key == fact.Key {
			return
		}
	}
	if i.owners.InNoPod(i.process) {
		if p.Kind == activity.Resource && namesPod(p.Key) {
			return
		}
		if p.Kind == activity.Environment && p.Key == "OTEL_RESOURCE_ATTRIBUTES" {
			p.Value = strings.Join(slices.DeleteFunc(strings.Split(p.Value, ","), claimsPod), ",")
		}
	}
	i.Join.Property(p)
}

func namesPod(attribute string) bool {
	return slices.ContainsFunc([]string{"k8s.pod.", "k8s.namespace.", "k8s.container."}, func(prefix string) bool {
		return strings.HasPrefix(attribute, prefix)
	})
}

func claimsPod(pair string) bool {
	for key := range otlp.Pairs(pair) {
		return namesPod(key)
	}
	return false
}
