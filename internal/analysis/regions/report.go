package regions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpuspan/gpuspan/internal/activity"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
	"github.com/gpuspan/gpuspan/internal/measure"
)

// A Report holds the numbers of a timeline's regions. It is safe for concurrent use.
type Report struct {
	Timeline *timeline.Timeline
	// Occurrences has the totals of each of the timeline's regions.
	Occurrences []Totals
	// Tree lists each node before its children, and siblings in order of their first occurrence.
	Tree []*Node

	// byName has all of the timeline's regions, whether or not the tree does.
	byName map[string][]int32
	busy   []measure.Union // for each process
	keep   []*kept         // for each process
}

// A Node sums the occurrences that have the same name, inside regions of the same names.
type Node struct {
	Name    string
	Parent  *Node
	Depth   int
	Regions []int32
	Totals

	children []*Node
}

// Path is the names of the node's ancestors, and then its own.
func (n *Node) Path() []string {
	path := make([]string, n.Depth+1)
	for ; n != nil; n = n.Parent {
		path[n.Depth] = n.Name
	}
	return path
}

// maxDepth is where the tree stops indenting, against a program that opens regions and never closes them.
const maxDepth = 64

// New measures a timeline's regions.
func New(t *timeline.Timeline) *Report { return NewDuring(t, nil) }

// NewDuring measures only some times of each process, or all if during is nil.
// A region or a call that reaches beyond them counts with the part that is inside, and such a region is marked as cut.
// Device work counts in full if its call began inside, whenever it ran. The GPU's idle time still takes all work into account.
func NewDuring(t *timeline.Timeline, during During) *Report {
	r := &Report{Timeline: t, byName: map[string][]int32{}}
	for _, p := range t.Processes {
		r.keep = append(r.keep, newKept(p, during))
	}
	r.Occurrences, r.busy = measureRegions(t, r.keep)
	for id := range t.Regions {
		name := activity.WithoutStepNumber(t.Regions[id].Name)
		r.byName[name] = append(r.byName[name], int32(id))
	}
	r.buildTree(func(int) bool { return true })
	return r
}

// Inside returns a Report whose tree starts at some regions, and has only those and the regions inside them.
func (r *Report) Inside(regions []int32) *Report {
	inside := make([]bool, len(r.Timeline.Regions))
	for _, id := range regions {
		inside[id] = true
	}
	for id := range r.Timeline.Regions {
		if parent := r.Timeline.Regions[id].Parent; parent >= 0 && inside[parent] {
			inside[id] = true
		}
	}
	narrowed := *r
	narrowed.Tree = nil
	narrowed.buildTree(func(id int) bool { return inside[id] })
	return &narrowed
}

// buildTree puts each wanted region of which anything is kept under the nearest such region around it.
func (r *Report) buildTree(wanted func(id int) bool) {
	t := r.Timeline
	type key struct {
		parent *Node
		name   string
	}
	root := &Node{Depth: -1}
	nodes, nodeOf := map[key]*Node{}, make([]*Node, len(t.Regions))
	for id := range t.Regions {
		region := &t.Regions[id]
		k := key{root, activity.WithoutStepNumber(region.Name)}
		if region.Parent >= 0 {
			k.parent = nodeOf[region.Parent]
			if k.parent.Depth == maxDepth {
				k.parent = k.parent.Parent
			}
		}
		if !wanted(id) || r.Occurrences[id].Occurrences == 0 {
			nodeOf[id] = k.parent
			continue
		}
		n := nodes[k]
		if n == nil {
			n = &Node{Name: k.name, Depth: k.parent.Depth + 1}
			if k.parent != root {
				n.Parent = k.parent
			}
			nodes[k] = n
			k.parent.children = append(k.parent.children, n)
		}
		nodeOf[id] = n
		n.Regions = append(n.Regions, int32(id))
		n.add(&r.Occurrences[id])
	}
	r.list(root.children)
}

func (r *Report) list(nodes []*Node) {
	for _, n := range nodes {
		r.Tree = append(r.Tree, n)
		r.list(n.children)
	}
}

// Named returns the occurrences of a name. "ProfilerStep" is every step, and "ProfilerStep#3" is one.
// A name that the outline gives to several of XLA's regions is all of those. The error lists the names that there are.
func (r *Report) Named(name string) ([]int32, error) {
	found := r.byName[activity.WithoutStepNumber(name)]
	if name != activity.WithoutStepNumber(name) {
		found = slices.DeleteFunc(slices.Clone(found), func(id int32) bool { return r.Timeline.Regions[id].Name != name })
	}
	if len(found) == 0 {
		for other, regions := range r.byName {
			if withoutFields(other) == name {
				found = append(found, regions...)
			}
		}
		slices.Sort(found)
	}
	if len(found) > 0 {
		return found, nil
	}
	const shown = 12
	var names []string
	for other := range r.byName {
		names = append(names, withoutFields(other))
	}
	slices.Sort(names)
	names = slices.Compact(names)
	if len(names) > shown {
		names = append(names[:shown], "and others that gpuspan regions lists")
	} else if len(names) == 0 {
		return nil, fmt.Errorf("no region is named %q: there are none", name)
	}
	return nil, fmt.Errorf("no region is named %q; choose from: %s", name, strings.Join(names, ", "))
}

// BusyShare is the part of a stretch's traced time, from 0 to 1, in which a process had work running on some GPU.
// It is the mean over the processes that have any work and were traced then, and unknown without one.
func (r *Report) BusyShare(from, to int64) (share float64, known bool) {
	processes := 0
	when := activity.Between(from, to)
	for i, p := range r.Timeline.Processes {
		if traced := measure.Cover(p.Process, when.Shift(-p.Offset)).Traced; !r.busy[i].Empty() && traced > 0 {
			share += min(1, float64(r.busy[i].BusyWithin(when))/float64(traced))
			processes++
		}
	}
	return share / float64(max(processes, 1)), processes > 0
}

// HasCalls reports whether there is any CUDA API data.
func (r *Report) HasCalls() bool {
	return slices.ContainsFunc(r.Timeline.Tracks, countsCalls)
}

// Warnings says what the probe was told to leave out.
func (r *Report) Warnings() (warnings []string) {
	if !slices.ContainsFunc(r.Timeline.Processes, func(p *timeline.Process) bool { return p.Mode != activity.ModeLight }) {
		return nil // that mode has a warning of its own, and these settings do not apply to it
	}
	for _, p := range r.Timeline.Processes {
		if api := p.Property(activity.Setting, "api"); api != "" && api != "all" && api != "actions" {
			warning := fmt.Sprintf("recorded with --api %s, so other CUDA calls are not counted; to count all, record with --api all", api)
			if !slices.Contains(warnings, warning) {
				warnings = append(warnings, warning)
			}
		}
	}
	switch {
	case !slices.ContainsFunc(r.Timeline.Labels, func(l timeline.Label) bool { return l.Work != nil && l.Work.Kind == activity.KindGraph }):
	case slices.ContainsFunc(r.Timeline.Processes, func(p *timeline.Process) bool { return p.SamplesGraphs }):
		warnings = append(warnings, "launches of CUDA graphs were traced whole, so only the kernel table's estimates count their kernels")
	default:
		warnings = append(warnings, "CUDA graphs were traced whole, so their kernels are not counted or shown; to see them, record with --graphs nodes")
	}
	return warnings
}
