package correlate

import "slices"

// maxHoles bounds a process's drops. Past it the oldest two become one.
const maxHoles = 256

// A drop is a stretch of time in which some records were lost.
type drop struct {
	start, end int64
	records    uint64
}

// DroppedAround counts the records of the process that were lost at times
// that may fall between start and end.
func (p *Process) DroppedAround(start, end int64) uint64 {
	var records uint64
	for _, d := range p.drops {
		if d.start <= end && start <= d.end {
			records += d.records
		}
	}
	return records
}

func (p *Process) addDrop(d drop) {
	if len(p.drops) == maxHoles {
		p.drops[1].start, p.drops[1].records = p.drops[0].start, p.drops[0].records+p.drops[1].records
		p.drops = slices.Delete(p.drops, 0, 1)
	}
	p.drops = append(p.drops, d)
}
