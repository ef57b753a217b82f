package steps_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/steps"
)

var withShapes = &activity.Site{Op: "aten::mm", Inputs: "float16[8,8] float16[8,8]"}

// takingShapes has a step for each letter. Shapes are taken in all of an s, in the second half of an h, and in an L, which has far more work.
func takingShapes(letters string) *steps.Run {
	p := start()
	for _, letter := range letters {
		p.InRegion("step", func() {
			for _, takers := range []string{"sL", "shL"} {
				p.Site = &activity.Site{}
				if strings.ContainsRune(takers, letter) {
					p.Site = withShapes
					p.Host += 500 * us
				}
				p.RunNamed("work", 5*ms)
				p.Synchronize()
			}
			if letter == 'L' {
				p.RunNamed("prefill", 20*ms)
				p.Synchronize()
			}
		})
	}
	return p.divide()
}

func TestStepsThatTookShapesAreLeftOutIfOthersCanStandForThem(t *testing.T) {
	for program, want := range map[string]string{
		"sss.....hs...":           "sss.....ss...",
		"ssssssss":                "........",
		"ssss....":                "........",
		"ssssssssssssssss.....":   ".....................",
		"ss...L...L...L...s...L.": "ss...............s.....",
	} {
		assert.Equal(t, want, roles(takingShapes(program)), program)
	}
	run := takingShapes("sss.....hs...")
	assert.Equal(t, 8, run.Steady().Count)
	assert.Equal(t, 10*ms+8*us, run.Steady().Mean)
}

func TestAGraphsNodesDoNotShowThatShapesWereTaken(t *testing.T) {
	p := start()
	for step := range 12 {
		p.InRegion("step", func() {
			p.Site = withShapes
			p.Queue(activity.Work{Kind: activity.KindMemset, Node: 1<<32 | 1}, p.CallFor("cudaGraphLaunch", 4*us), 5*ms)
			if step >= 2 {
				p.Site = nil
			}
			p.RunNamed("sample", ms)
			p.Synchronize()
		})
	}
	assert.Equal(t, "ss..........", roles(p.divide()))
}
