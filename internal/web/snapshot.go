package web

import (
	"fmt"
	"math"
	"sort"

	"github.com/gpuspan/gpuspan/internal/analysis/kernelstats"
	"github.com/gpuspan/gpuspan/internal/analysis/regions"
	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
)

// A snapshot is the data of a saved page. Every total in it is computed here, over the whole
// timeline: the page only looks them up. page/snapshot.js is its one reader.
type snapshot struct {
	Overview overview `json:"overview"`
	// Events has five numbers for each event of each row of each track: the time
	// since the start of the event before, its duration, label, scope and link.
	Events   [][][]int64            `json:"events"`
	Labels   map[uint32]savedLabel  `json:"labels"`
	Scopes   map[uint32][]int32     `json:"scopes"`
	Regions  map[int32]*savedRegion `json:"regions"`
	Nodes    []savedTables          `json:"nodes"`
	Counters [][][4]float64         `json:"counters"`
	// Kernels is the whole table. Shapes are its distinct rows, and those of all parts, but for their times.
	Kernels []savedKernel    `json:"kernels"`
	Shapes  []map[string]any `json:"shapes"`
	Fields  []string         `json:"fields"`

	shapes map[kernelstats.Row]int
}

type savedLabel struct {
	labelInfo
	FullName string         `json:"full_name"`
	Facts    timeline.Facts `json:"facts"`
}

type savedRegion struct {
	ID     string `json:"id"`
	Parent int32  `json:"parent"`
	regionInfo
	savedTables
}

type savedTables struct {
	Calls   map[string][]*regions.Call `json:"calls"`
	Kernels []savedKernel              `json:"kernels"`
	// Members lists a node's regions.
	Members []int32 `json:"members,omitempty"`
}

// A savedKernel is an index into Shapes, and the occurrences, total, average, least and most,
// and then any estimates of the first two.
type savedKernel []any

// horizon returns the latest time up to which at most a number of events start, and how many do.
func (v *Viewer) horizon(most int) (time int64, events int) {
	count := func(time int64) (n int) {
		for _, track := range v.Tracks {
			for i := range track.Rows {
				_, end := track.Rows[i].Between(math.MinInt64, time)
				n += end
			}
		}
		return n
	}
	time = int64(sort.Search(int(v.Duration)+1, func(time int) bool { return count(int64(time)) > most })) - 1
	return time, count(time)
}

// snapshot holds at most a number of events. The warning says what is left out, if anything.
func (v *Viewer) snapshot(most int) (_ *snapshot, warning string) {
	s := &snapshot{
		Overview: v.describe(), Labels: map[uint32]savedLabel{}, Scopes: map[uint32][]int32{}, Regions: map[int32]*savedRegion{},
		Events: [][][]int64{}, Counters: [][][4]float64{}, shapes: map[kernelstats.Row]int{},
	}
	horizon, kept := v.horizon(most)
	if kept < s.Overview.Events {
		warning = fmt.Sprintf("this page's timeline and search hold only the first %d of %d events, up to %.6g s of %.6g s; "+
			"its tables and totals cover all of them. To see the rest, run gpuspan view on the file without --html",
			kept, s.Overview.Events, float64(horizon)/1e9, float64(v.Duration)/1e9)
		s.Overview.Warnings, s.Overview.Horizon = append([]string{warning}, s.Overview.Warnings...), &horizon
	}
	for ti, track := range v.Tracks {
		s.Events = append(s.Events, nil)
		for ri := range track.Rows {
			_, end := track.Rows[ri].Between(math.MinInt64, horizon)
			s.Events[ti] = append(s.Events[ti], v.saveEvents(s, track.Kind, track.Rows[ri].Events[:end]))
			s.Overview.Tracks[ti].Rows[ri] = end
		}
	}
	for _, node := range v.report.Tree {
		tables := v.saveTables(s, node.Regions)
		for _, id := range node.Regions {
			if s.Regions[id] != nil {
				tables.Members = append(tables.Members, id)
			}
		}
		s.Nodes = append(s.Nodes, tables)
	}
	for _, c := range v.Counters {
		s.Counters = append(s.Counters, stepsOf(c.Steps(0, horizon, 1)))
	}
	for _, f := range kernelFields {
		s.Fields = append(s.Fields, f.Name)
	}
	s.Kernels = s.saveKernels(v.allKernels())
	return s, warning
}

func (v *Viewer) saveEvents(s *snapshot, kind timeline.Kind, events []timeline.Event) []int64 {
	numbers, previous := make([]int64, 0, 5*len(events)), int64(0)
	for _, e := range events {
		numbers, previous = append(numbers, e.Start-previous, e.End-e.Start, int64(e.Label), int64(e.Scope), int64(e.Link)), e.Start
		if _, saved := s.Labels[e.Label]; !saved {
			label := &v.Labels[e.Label]
			s.Labels[e.Label] = savedLabel{describeLabel(label), label.FullName(), label.Facts()}
		}
		s.Scopes[e.Scope] = append([]int32{}, v.Scopes[e.Scope]...)
		if id := int32(e.Link); kind == timeline.Regions {
			r := &v.Regions[id]
			s.Regions[id] = &savedRegion{r.Place.String(), r.Parent, v.describeRegion(id), v.saveTables(s, []int32{id})}
		}
	}
	return numbers
}

func (v *Viewer) saveTables(s *snapshot, ids []int32) savedTables {
	tables := savedTables{Calls: map[string][]*regions.Call{}, Kernels: s.saveKernels(v.kernelsOf(v.Select(ids)))}
	for _, api := range regions.APIs {
		tables.Calls[api.String()] = v.report.Calls(ids, api)
	}
	return tables
}

func (s *snapshot) saveKernels(table *kernelstats.Table) []savedKernel {
	rows, saved := table.Rows(), []savedKernel{}
	kernelstats.ByTotal.Sort(rows)
	for _, row := range rows {
		times, whole := row.Times, row.Estimate
		row.Times, row.Estimate = kernelstats.Times{}, kernelstats.Times{}
		shape, known := s.shapes[row]
		if !known {
			values := map[string]any{}
			for _, f := range kernelFields {
				values[f.Name] = f.Value(&row)
			}
			shape, s.Shapes = len(s.Shapes), append(s.Shapes, values)
			s.shapes[row] = shape
		}
		kernel := savedKernel{shape, times.Occurrences, times.Total, times.Average(), times.Min, times.Max}
		if times.Occurrences == 0 { // every launch was profiled
			kernel = savedKernel{shape, 0, nil, nil, nil, nil}
		}
		if whole.Estimated {
			kernel = append(kernel, whole.Occurrences, whole.Total)
		}
		saved = append(saved, kernel)
	}
	return saved
}
