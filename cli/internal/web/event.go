package web

import (
	"cmp"
	"encoding/hex"
	"slices"

	"github.com/gpuspan/gpuspan/internal/analysis/timeline"
)

// maxLinks bounds the work that is listed for one call or op. The totals count all of it.
const maxLinks = 100

// An eventRef is enough to name an event and point at it.
type eventRef struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Start    int64  `json:"start_ns"`
	Duration int64  `json:"duration_ns"`
}

type eventInfo struct {
	eventRef
	Kind     string         `json:"kind"`
	FullName string         `json:"full_name"`
	Label    string         `json:"label,omitempty"`
	Facts    timeline.Facts `json:"facts"`
	// Regions are those around it, or around its launch, the outermost first.
	Regions  []eventRef    `json:"regions"`
	Launch   *eventRef     `json:"launch,omitempty"`
	Launched *launchedInfo `json:"launched,omitempty"`
	regionInfo
}

type launchedInfo struct {
	Count    int        `json:"count"`
	Duration int64      `json:"duration_ns"`
	First    []eventRef `json:"first"`
}

type regionInfo struct {
	Numbers byAPI  `json:"numbers,omitempty"`
	TraceID string `json:"trace_id,omitempty"`
	SpanID  string `json:"span_id,omitempty"`
}

func (v *Viewer) ref(p timeline.Place) eventRef {
	e := v.At(p)
	return eventRef{p.String(), v.Labels[e.Label].Name, e.Start, e.End - e.Start}
}

func (v *Viewer) event(f *fields) (any, error) {
	p, ok := f.place("id", v.Timeline)
	if !ok {
		return nil, f.err
	}
	e, track := v.At(p), v.Tracks[p.Track]
	label := &v.Labels[e.Label]
	info := eventInfo{
		eventRef: v.ref(p), Kind: v.KindOf(track, e), FullName: label.FullName(), Label: v.describeLabel(e.Label).Label,
		Facts: label.Facts(), Regions: []eventRef{},
	}
	around := v.Scopes[e.Scope]
	switch track.Kind {
	case timeline.Regions:
		info.regionInfo, around = v.describeRegion(int32(e.Link)), v.ancestors(int32(e.Link))
	case timeline.Stream:
		if call, known := v.Launch(p); known {
			info.Launch = new(v.ref(call))
		}
	case timeline.Calls, timeline.Ops:
		info.Launched = v.launched(p)
	}
	for _, id := range around {
		info.Regions = append(info.Regions, v.ref(v.Regions[id].Place))
	}
	return info, nil
}

// ancestors lists the regions nearest around one, the outermost first.
func (v *Viewer) ancestors(id int32) (around []int32) {
	for id = v.Regions[id].Parent; id >= 0 && len(around) < maxLinks; id = v.Regions[id].Parent {
		around = append(around, id)
	}
	slices.Reverse(around)
	return around
}

func (v *Viewer) describeRegion(id int32) regionInfo {
	info := regionInfo{Numbers: numbersOf(&v.report.Occurrences[id])}
	if span := v.Regions[id].Span; span.Valid() {
		info.TraceID, info.SpanID = hex.EncodeToString(span.TraceID[:]), hex.EncodeToString(span.SpanID[:])
	}
	return info
}

func (v *Viewer) launched(by timeline.Place) *launchedInfo {
	work := v.Launched(by)
	slices.SortStableFunc(work, func(a, b timeline.Place) int { return cmp.Compare(v.At(a).Start, v.At(b).Start) })
	info := &launchedInfo{Count: len(work), First: []eventRef{}}
	isStamped := func(p timeline.Place) bool { return v.Labels[v.At(p).Label].Stamped }
	onlyStamped := !slices.ContainsFunc(work, func(p timeline.Place) bool { return !isStamped(p) })
	for i, p := range work {
		if onlyStamped || !isStamped(p) { // a stamped kernel lies inside the interval or graph of the same call
			info.Duration += v.At(p).End - v.At(p).Start
		}
		if i < maxLinks {
			info.First = append(info.First, v.ref(p))
		}
	}
	return info
}
