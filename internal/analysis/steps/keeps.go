package steps

import "github.com/gpuspan/gpuspan/internal/activity"

// Keeps returns a test of whether some work, which was asked for at a time, is selected. Unless inStep
// is nil, the work must also have been launched in a step that passes that. The test is for one goroutine.
func (r *Run) Keeps(inStep func(*Step) bool) func(work activity.Interval, asked int64) bool {
	finder := stepFinder{steps: r.Steps}
	return func(work activity.Interval, asked int64) bool {
		if !r.filter.keeps(work) {
			return false
		}
		if inStep == nil {
			return true
		}
		step := finder.at(asked)
		return step != nil && inStep(step)
	}
}
