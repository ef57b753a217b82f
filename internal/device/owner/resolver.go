package owner

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/gpuspan/gpuspan/internal/device"
	"github.com/gpuspan/gpuspan/internal/device/lane"
)

// maxAge is less than it takes for a GPU to pass from one pod to the next.
const maxAge = 2 * time.Second

// processMaxAge is how long a process that the driver goes on listing is not looked at again.
// Its pid is not reused that soon.
const processMaxAge = 8 * time.Second

// Config says where the kubelet is. An empty path turns its use off.
type Config struct {
	Endpoint      string `mapstructure:"endpoint"`
	ContainerLogs string `mapstructure:"container_logs"`
}

// DefaultConfig has the kubelet's own defaults.
func DefaultConfig() Config {
	return Config{Endpoint: "/var/lib/kubelet/pod-resources/kubelet.sock", ContainerLogs: "/var/log/containers"}
}

// Resolver names the owners of GPUs and processes. It is safe for concurrent use.
type Resolver struct {
	config       Config
	proc         string
	now          func() time.Time
	environments [64]lane.Lane

	mu      sync.Mutex
	kubelet *grpc.ClientConn
	node    node
	listed  map[int]inspection // by the last Annotate; never changed
}

type inspection struct {
	Process
	at time.Time
}

// node is what the kubelet said at one time. It is never changed.
type node struct {
	at         time.Time
	holders    holders
	containers map[string]device.Container
	err        error
}

// NewResolver returns a Resolver that connects when it is first asked.
func NewResolver(config Config) *Resolver {
	return &Resolver{config: config, proc: "/proc", now: time.Now}
}

// Close drops the connection to the kubelet.
func (r *Resolver) Close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.disconnect()
}

func (r *Resolver) current(ctx context.Context) node {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.now().Sub(r.node.at) >= maxAge {
		holders, err := r.listHolders(ctx)
		r.node = node{at: r.now(), holders: holders, containers: r.listContainers(), err: err}
	}
	return r.node
}

// Annotate fills in the holders of each GPU and instance, and the owner of each
// process. With an error, only what comes from the kubelet's socket is missing.
func (r *Resolver) Annotate(ctx context.Context, readings []device.Reading) error {
	if len(readings) == 0 {
		return nil
	}
	node := r.current(ctx)
	r.mu.Lock()
	before, seen, now := r.listed, map[int]inspection{}, r.now()
	r.mu.Unlock()
	annotate := func(usage *device.Usage, names ...string) {
		usage.Holders = node.holders.of(names...)
		for i := range usage.Processes {
			pid := usage.Processes[i].PID
			if _, ok := seen[pid]; !ok {
				if seen[pid] = before[pid]; now.Sub(seen[pid].at) >= processMaxAge {
					seen[pid] = inspection{r.inspectReported(ctx, pid), now}
				}
			}
			usage.Processes[i].Owner = node.owner(seen[pid].Process, usage.Holders)
		}
	}
	for i := range readings {
		gpu := &readings[i]
		annotate(&gpu.Usage, gpu.UUID, gpu.File)
		for j := range gpu.Instances {
			instance := &gpu.Instances[j]
			suffix := fmt.Sprintf("/gi%d", instance.ID)
			annotate(&instance.Usage, slices.Concat(instance.UUIDs, []string{gpu.UUID + suffix, gpu.File + suffix})...)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.listed = seen
	return node.err
}

// Owner returns the owner of a process that uses the GPUs with the given UUIDs.
func (r *Resolver) Owner(ctx context.Context, p Process, uuids []string) device.Owner {
	if p.outsidePods {
		return p.Owner
	}
	node := r.current(ctx)
	var names []string
	for _, uuid := range uuids {
		// CUDA gives a MIG instance's UUID without saying that it is one.
		if len(uuid) > len("GPU-") {
			names = append(names, uuid, "MIG-"+uuid[len("GPU-"):])
		}
	}
	return node.owner(p, node.holders.of(names...))
}

// owner names a process's container only where there is no doubt.
func (n node) owner(p Process, holders []device.Container) device.Owner {
	if container, ok := n.containers[p.ContainerID]; ok {
		p.Container = container
	} else if len(holders) == 1 && !p.outsidePods {
		p.Container = holders[0]
	}
	return p.Owner
}
