package spans_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/gpuspan/gpuspan/internal/activity"
	at "github.com/gpuspan/gpuspan/internal/activity/activitytest"
	"github.com/gpuspan/gpuspan/internal/activity/wire"
	"github.com/gpuspan/gpuspan/internal/otlp/spans"
)

// troubles lists the spans that say anything of a fault.
func (o *output) troubles() (found []string) {
	for _, span := range o.spans {
		var says []string
		for _, key := range []string{"fault", "fault_suspects", "gpu.fault.suspect", "gpu.error.deferred"} {
			if value, has := fields(span)[key]; has {
				says = append(says, fmt.Sprint(key, "=", value))
			}
		}
		if span.Status().Code() == ptrace.StatusCodeError {
			says = append(says, "failed")
		}
		if len(says) > 0 {
			found = append(found, fmt.Sprint(span.TraceID()[0]%16, " ", span.Name(), ": ", strings.Join(says, " ")))
		}
	}
	return found
}

// The recording is gpucheck/programs/illegal.cu on an H200: request 2 launches the kernel, and request 3 is told.
func TestARealFaultLandsOnTheRequestThatLaunchedIt(t *testing.T) {
	file, err := os.Open("../../../testdata/recordings/illegal.gpuspan")
	require.NoError(t, err)
	defer file.Close()
	out := &output{t: t}
	_, err = wire.Read(file, func(id activity.ProcessID) activity.Sink { return out.join(id, spans.Options{Cap: 256}) })
	require.NoError(t, err)
	assert.Equal(t, []string{
		"2 gpu summary: fault=cudaErrorIllegalAddress fault_suspects=1 failed", "2 cudaLaunchKernel: gpu.fault.suspect=bad failed",
		"3 cudaStreamSynchronize: gpu.error.deferred=true failed", "4 cudaLaunchKernel: gpu.error.deferred=true failed",
	}, out.troubles())
}

func TestAFaultBesideOtherWorkHasSuspectsAndNoCulprit(t *testing.T) {
	for result, want := range map[uint32][]string{
		710: {
			"1 gpu summary: fault=cudaErrorAssert fault_suspects=2", "1 cudaLaunchKernel: gpu.fault.suspect=innocent",
			"2 gpu summary: fault=cudaErrorAssert fault_suspects=2", "2 cudaLaunchKernel: gpu.fault.suspect=bad",
			"3 cudaDeviceSynchronize: gpu.error.deferred=true failed",
		},
		1: {"3 cudaDeviceSynchronize: failed"}, // no kernel's doing
	} {
		s, out := start(t, spans.Options{Cap: 1})
		for i, name := range []string{"innocent", "bad", "behind"} {
			begin := int64(i+1) * 10 * ms
			s.Enter(1, begin, at.Span(byte(i+1)))
			s.Launch("good", 1, begin+us, us)
			call := s.NewCall("cudaLaunchKernel", 1, begin+ms, begin+2*ms)
			// As a probe names work that came with no times: ahead of its call, and knowing nothing of that.
			s.Sink.(activity.UnfinishedSink).Unfinished(activity.Unfinished{Launched: at.S, Kernel: name, Correlation: call.Correlation, Stream: uint32(min(i, 1))})
			s.Call(call)
		}
		told := s.NewCall("cudaDeviceSynchronize", 1, 40*ms, 50*ms)
		told.Result = result
		s.Call(told)
		s.Finish(at.S)
		assert.Equal(t, want, out.troubles())
	}
}

func TestAFaultInAGraphsNodeIsCertainUnlessWorkWentUnseen(t *testing.T) {
	for paused, want := range map[bool]string{false: "fault_suspects=1 failed", true: "fault_suspects=2"} {
		s, out := start(t, spans.Options{})
		if s.Enter(1, 0, at.Span(1)); paused {
			s.Rest(activity.PauseSampled, ms, 5*ms)
		}
		launch, told := s.NewCall("cudaGraphLaunch", 1, 10*ms, 11*ms), s.NewCall("cudaDeviceSynchronize", 1, 12*ms, 20*ms)
		node := s.NewKernel("good", launch, 12*ms, 13*ms)
		node.Node, told.Result = 1<<32, 700
		s.Work(node)
		s.Sink.(activity.UnfinishedSink).Unfinished(activity.Unfinished{Launched: at.S, Kernel: "bad", Correlation: launch.Correlation})
		s.Call(launch)
		s.Call(told)
		s.Finish(at.S)
		assert.Equal(t, []string{"1 gpu summary: fault=cudaErrorIllegalAddress " + want}, out.troubles())
	}
}
