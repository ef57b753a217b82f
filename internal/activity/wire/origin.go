package wire

import "github.com/gpuspan/gpuspan/internal/activity"

const maxOriginRanges = 16

func (d *Decoder) readNodeOrigin(f *fields) {
	node, count := activity.GraphNode{ID: f.u(), Origin: &activity.NodeOrigin{}}, f.u()
	if count > maxOriginRanges {
		f.fail("more than 16 ranges")
		return
	}
	for range count {
		node.Origin.Ranges = append(node.Origin.Ranges, activity.NodeRange{Name: d.names.read(f).text, Origin: readOrigin(f)})
	}
	deliver(f, d.sink.GraphNode, node)
}

func (e *Encoder) nodeOrigin(node uint64, ranges []activity.NodeRange) {
	names := make([]text, len(ranges))
	for i, r := range ranges {
		names[i] = e.name(r.Name[:min(len(r.Name), maxText/maxOriginRanges)])
	}
	e.u(node, uint64(len(ranges)))
	for i, r := range ranges {
		e.text(names[i])
		e.u(uint64(r.Origin))
	}
	e.end(typeOrigin)
}
