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
	var pairs []uint64
	for _, r := range ranges {
		pairs = append(pairs, e.name(r.Name), uint64(r.Origin))
	}
	e.u(node, uint64(len(ranges)))
	e.u(pairs...)
	e.end(typeOrigin)
}
