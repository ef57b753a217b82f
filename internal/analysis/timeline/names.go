package timeline

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/gpuspan/gpuspan/internal/activity"
)

// Name says which process it is, for people.
func (p *Process) Name() string {
	name := cmp.Or(p.Property(activity.Fact, activity.FactExecutable), "process")
	if p.PID != 0 {
		name += fmt.Sprintf(" %d", p.PID)
	}
	if rank, ok := p.Rank(); ok {
		name += fmt.Sprintf(", rank %d", rank)
	}
	return name
}

// Owner names the track's thread or GPU.
func (t *Track) Owner() string {
	if t.Kind == Stream {
		return t.Process.DeviceName(t.Device)
	}
	// PyTorch's traces name a thread "thread 7 (python)".
	name := cmp.Or(t.Process.Threads[t.Thread], "thread")
	if id := fmt.Sprint(t.Thread); !strings.Contains(name, id) {
		name += " " + id
	}
	return name
}

// DeviceName gives a GPU's number in the process, and its model if that is known.
func (p *Process) DeviceName(id uint32) string {
	if model := p.Devices[id].Name; model != "" {
		return fmt.Sprintf("GPU %d: %s", id, model)
	}
	return fmt.Sprintf("GPU %d", id)
}

// KindOf says what an event is: a region, op, call, kernel, memcpy, memset, graph or interval.
func (t *Timeline) KindOf(track *Track, e *Event) string {
	switch track.Kind {
	case Regions:
		return "region"
	case Ops:
		return "op"
	case Calls:
		return "call"
	}
	return t.Labels[e.Label].Work.Kind.String()
}

// Facts are what a label says beyond its name. What is unknown, or does not apply, is left out. The JSON names are public.
type Facts struct {
	Op           string     `json:"op,omitempty"`
	Inside       string     `json:"inside,omitempty"`
	Error        string     `json:"error,omitempty"`
	Grid         *[3]uint32 `json:"grid,omitempty"`
	Block        *[3]uint32 `json:"block,omitempty"`
	Registers    uint32     `json:"registers_per_thread,omitempty"`
	SharedMemory *int64     `json:"shared_memory_bytes,omitempty"`
	Bytes        uint64     `json:"bytes,omitempty"`
	Launches     uint32     `json:"launches,omitempty"`
	Source       string     `json:"source_memory,omitempty"`
	Destination  string     `json:"destination_memory,omitempty"`
	Unfinished   bool       `json:"unfinished,omitempty"`
	Timing       string     `json:"timing,omitempty"`
}

// Facts describes the label.
func (l *Label) Facts() Facts {
	f := Facts{Error: l.Error, Unfinished: l.Unfinished}
	if l.Op != nil {
		f.Op = l.Op.Name
	}
	if l.Outer != nil {
		f.Inside = l.Outer.Name
	}
	if l.Work == nil {
		return f
	}
	if l.Stamped {
		f.Timing = "stamps"
	}
	f.Bytes, f.Launches = l.Work.Bytes, l.Work.Launches
	if l.Work.Source != activity.MemoryUnknown {
		f.Source = l.Work.Source.String()
	}
	if l.Work.Destination != activity.MemoryUnknown {
		f.Destination = l.Work.Destination.String()
	}
	if s := l.Work.Shape; s != nil {
		f.Registers = s.Registers
		if s.Grid != [3]uint32{} {
			f.Grid = &s.Grid
		}
		if s.Block != [3]uint32{} {
			f.Block = &s.Block
		}
		if !s.NoSharedMemory {
			f.SharedMemory = new(s.SharedMemory())
		}
	}
	return f
}
