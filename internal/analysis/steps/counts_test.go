package steps_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gpuspan/gpuspan/internal/analysis/steps"
	at "github.com/gpuspan/gpuspan/internal/testrig/activitytest"
)

// interval counts so many launches of a kernel, which take some time and which the host waits for.
func (p *program) interval(name string, launches uint32, duration int64) {
	p.Count(0, 1, p.Host, duration-10*us, at.Counted{Name: name, Launches: launches})
	p.Host += duration
}

func TestTheModeSampledFindsTokensByTheKernelsOfItsIntervals(t *testing.T) {
	p := start()
	p.UseStamps()
	for range 10 {
		p.interval("prefill", 500, 30*ms)
		for range 20 {
			p.interval("decode", 400, 4*ms)
			p.interval("sample", 3, ms)
		}
	}
	r := p.divide()
	require.Equal(t, steps.FromPeriod, r.Source)
	assert.InDelta(t, 200, len(r.Steps), 1)
	assert.Equal(t, 5*ms, r.Steady().Median)
}

func TestLayersWithRegionsAreNoStepsOfTheModeSampled(t *testing.T) {
	p := start()
	p.UseStamps()
	for range 10 {
		for range 12 {
			p.InRegion("layer", func() { p.interval("layer", 30, ms) })
		}
		p.InRegion("head", func() { p.interval("head", 4, ms) })
	}
	assert.Equal(t, 13*ms, p.divide().Steady().Median)
}

func TestIntervalsThatTheProbeCutByAgeAreNoSteps(t *testing.T) {
	p := start()
	p.UseStamps()
	for range 20 {
		p.interval("work", 25, 250*ms)
	}
	assert.Empty(t, p.divide().Steps)
}
