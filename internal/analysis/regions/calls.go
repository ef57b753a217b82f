package regions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
)

// A Call sums the calls of one function. The JSON names are public.
type Call struct {
	Name   string `json:"name"`
	Count  int64  `json:"count"`
	Length int64  `json:"length_ns"`
	// Children are the driver calls that it made, the longest first.
	Children []*Call `json:"children"`
}

// countsCalls is false in the modes "light" and "sampled", which record only a few of the launches.
func countsCalls(track *timeline.Track) bool {
	return track.Kind == timeline.Calls && track.Process.Mode != activity.ModeLight
}

// Calls breaks down the calls of some regions by function, the longest first. A call counts once,
// however many of the regions it is in.
func (r *Report) Calls(regions []int32, api API) []*Call {
	t := r.Timeline
	selection := t.Select(regions)
	byLabel := map[uint32]*Call{}
	root := &Call{Children: []*Call{}}
	for _, track := range t.Tracks {
		if !countsCalls(track) {
			continue
		}
		selection.Each(track, func(e *timeline.Event) {
			length, met := r.keep[track.Process.Index].within(e.Start, e.End)
			if !met {
				return
			}
			call, known := byLabel[e.Label]
			if !known {
				call = root.place(&t.Labels[e.Label], api)
				byLabel[e.Label] = call
			}
			if call != nil {
				call.Count++
				call.Length += length
			}
		})
	}
	root.sort()
	return root.Children
}

// place returns the node under a root in which a label's calls count, or nil.
func (c *Call) place(label *timeline.Label, api API) *Call {
	switch {
	case api != Both && api != apiOf(label):
		return nil
	case api == Both && label.Outer != nil:
		return c.child(label.Outer.Name).child(label.Name)
	}
	return c.child(label.Name)
}

func (c *Call) child(name string) *Call {
	i := slices.IndexFunc(c.Children, func(child *Call) bool { return child.Name == name })
	if i < 0 {
		i = len(c.Children)
		c.Children = append(c.Children, &Call{Name: name, Children: []*Call{}})
	}
	return c.Children[i]
}

func (c *Call) sort() {
	slices.SortFunc(c.Children, func(a, b *Call) int { return cmp.Or(cmp.Compare(b.Length, a.Length), strings.Compare(a.Name, b.Name)) })
	for _, child := range c.Children {
		child.sort()
	}
}

// A Summary maps regions' names to their calls, in the form of Adaptyst's nvgpu module.
type Summary map[string]SummaryRegion

// A SummaryRegion holds the calls of all regions of one name.
type SummaryRegion struct {
	Data map[string]SummaryCall `json:"data"`
}

// A SummaryCall is the calls of one function. Its length is in nanoseconds.
type SummaryCall struct {
	Length   int64                  `json:"length"`
	Children map[string]SummaryCall `json:"children"`
}

// Summary has an entry for every name in the tree. Without CUDA API data it has none, rather than claim that no calls were made.
func (r *Report) Summary(api API) Summary {
	summary := Summary{}
	if !r.HasCalls() {
		return summary
	}
	byName := map[string][]int32{}
	for _, node := range r.Tree {
		byName[node.Name] = append(byName[node.Name], node.Regions...)
	}
	for name, regions := range byName {
		summary[name] = SummaryRegion{summarise(r.Calls(regions, api))}
	}
	return summary
}

func summarise(calls []*Call) map[string]SummaryCall {
	byName := map[string]SummaryCall{}
	for _, c := range calls {
		byName[c.Name] = SummaryCall{c.Length, summarise(c.Children)}
	}
	return byName
}

// Outside counts the outermost calls that are in no region, and their time.
func (r *Report) Outside() (calls, length int64) {
	t := r.Timeline
	for _, p := range t.Processes {
		if p.Mode == activity.ModeLight {
			continue
		}
		for _, events := range p.Rows(timeline.Calls) {
			for i := range events {
				e := &events[i]
				if e.Scope != 0 || t.Labels[e.Label].Outer != nil {
					continue
				}
				if part, met := r.keep[p.Index].within(e.Start, e.End); met {
					calls, length = calls+1, length+part
				}
			}
		}
	}
	return calls, length
}
