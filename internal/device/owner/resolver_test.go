package owner

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	podresources "k8s.io/kubelet/pkg/apis/podresources/v1"

	"github.com/gpuspan/gpuspan/internal/activity/activitytest"
	"github.com/gpuspan/gpuspan/internal/device"
)

type kubelet struct {
	podresources.UnimplementedPodResourcesListerServer
	pods [][]string // a name, and device ids
}

func (k kubelet) List(context.Context, *podresources.ListPodResourcesRequest) (*podresources.ListPodResourcesResponse, error) {
	var reply podresources.ListPodResourcesResponse
	for _, pod := range k.pods {
		reply.PodResources = append(reply.PodResources, &podresources.PodResources{Name: pod[0], Namespace: "ml", Containers: []*podresources.ContainerResources{
			{Name: "main", Devices: []*podresources.ContainerDevices{{ResourceName: "nvidia.com/gpu", DeviceIds: pod[1:]}}},
		}})
	}
	return &reply, nil
}

func pods(names ...string) (all []device.Container) {
	for _, name := range names {
		all = append(all, device.Container{Namespace: "ml", Pod: name, Name: "main"})
	}
	return all
}

func TestOwnersAreNamedOnlyWhereThereIsNoDoubt(t *testing.T) {
	folder := activitytest.ShortTempDir(t)
	listener, err := net.Listen("unix", folder+"/kubelet.sock")
	require.NoError(t, err)
	server := grpc.NewServer()
	podresources.RegisterPodResourcesListerServer(server, kubelet{pods: [][]string{
		{"whole", "GPU-a"}, {"one", "GPU-b::0", "GPU-b::1"}, {"two", "GPU-b::2"}, {"mig", "MIG-x::3"}, {"gke", "nvidia2/gi2"}, {"old", "MIG-GPU-c/3/0"},
	}})
	go server.Serve(listener) //nolint:errcheck // it ends with Stop
	defer server.Stop()

	known, other := strings.Repeat("a", 64), strings.Repeat("b", 64)
	inPod := "0::/kubepods.slice/kubepods-pod12345678_1234_1234_1234_123456789abc.slice/cri-containerd-"
	for name, text := range map[string]string{
		"1/cgroup": inPod + other + ".scope\n", "1/comm": "train\n", "2/cgroup": inPod + known + ".scope\n",
		"3/cgroup": "0::/system.slice/slurmstepd.scope/job_77/step_0/user/task_0\n", "3/environ": "SLURM_JOB_ID=1\x00",
		"4/cgroup": "0::/user.slice\n", "4/environ": "A=b\x00SLURM_JOB_ID=88\x00", "self/ns/x": "", "logs/two_ml_main-" + known + ".log": "",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	require.NoError(t, os.Symlink(hostPIDNamespace, folder+"/self/ns/pid"))
	r := NewResolver(Config{Endpoint: folder + "/kubelet.sock", ContainerLogs: folder + "/logs"})
	r.proc = folder
	defer r.Close()

	gpus := []device.Reading{
		{Identity: device.Identity{UUID: "GPU-a"}, Usage: device.Usage{Processes: []device.Process{{PID: 1}, {PID: 3}, {PID: 4}}}},
		{Identity: device.Identity{UUID: "GPU-b"}, Usage: device.Usage{Processes: []device.Process{{PID: 1}, {PID: 2}, {PID: 99}}}},
		{Identity: device.Identity{UUID: "GPU-c", File: "nvidia2"}, Instances: []device.Instance{{ID: 1, UUIDs: []string{"MIG-x"}}, {ID: 2}, {ID: 3}}},
	}
	require.NoError(t, r.Annotate(t.Context(), gpus))
	assert.Equal(t, [][]device.Container{pods("whole"), pods("one", "two"), nil, pods("mig"), pods("gke"), pods("old")}, [][]device.Container{
		gpus[0].Holders, gpus[1].Holders, gpus[2].Holders, gpus[2].Instances[0].Holders, gpus[2].Instances[1].Holders, gpus[2].Instances[2].Holders,
	})
	var owners []device.Owner
	for _, p := range append(gpus[0].Processes, gpus[1].Processes...) {
		owners = append(owners, p.Owner)
	}
	assert.Equal(t, []device.Owner{
		{Executable: "train", ContainerID: other, Container: pods("whole")[0]}, {SlurmJob: "77"}, {SlurmJob: "88"},
		{Executable: "train", ContainerID: other}, {ContainerID: known, Container: pods("two")[0]}, {},
	}, owners)
	assert.Equal(t, "mig", r.Owner(t.Context(), Process{}, []string{"GPU-x"}).Pod)

	// A process is not read again while it stays listed. A pid that comes back is another process's.
	require.NoError(t, os.WriteFile(folder+"/4/environ", []byte("SLURM_JOB_ID=99\x00"), 0o600))
	r.now = func() time.Time { return r.listed[1].at }
	require.NoError(t, r.Annotate(t.Context(), gpus))
	assert.Equal(t, "88", gpus[0].Processes[2].SlurmJob)
	require.NoError(t, r.Annotate(t.Context(), gpus[1:]))
	require.NoError(t, r.Annotate(t.Context(), gpus))
	assert.Equal(t, "99", gpus[0].Processes[2].SlurmJob)

	// In another pid namespace, the driver's pid 1 is not the pid 1 that is seen.
	require.NoError(t, os.Remove(folder+"/self/ns/pid"))
	server.Stop()
	r.now = func() time.Time { return time.Now().Add(processMaxAge) }
	require.ErrorContains(t, r.Annotate(t.Context(), gpus), "no pod names from the kubelet")
	assert.Empty(t, gpus[0].Holders)
	assert.Zero(t, gpus[0].Processes[0].Owner)
}
