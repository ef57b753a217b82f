package activity

// WorkKind is the kind of a piece of device work.
type WorkKind uint8

// The kinds of work.
const (
	KindKernel WorkKind = iota
	KindMemcpy
	KindMemset
	KindGraph // one launch of a graph traced whole
	// KindInterval is the time on one stream from the first of some launches to the last, gaps included. It is not busy time.
	KindInterval
	// KindCounts is the kernels of one interval or graph launch where they are sampled, with its times. Its Node is the graph's id, or 0.
	KindCounts
)

func (k WorkKind) String() string {
	return [...]string{"kernel", "memcpy", "memset", "graph", "interval", "counts"}[k]
}

// Direction is where a copy goes. Its values are part of the format.
type Direction uint8

// The directions.
const (
	DirectionUnknown Direction = iota
	HostToDevice
	DeviceToHost
	DeviceToDevice
	HostToHost
	PeerToPeer
	Directions = iota
)

func (d Direction) String() string {
	return [...]string{"unknown", "host_to_device", "device_to_host", "device_to_device", "host_to_host", "peer_to_peer"}[d]
}

// Memory is the kind of memory at one end of a copy. Its values are part of the format.
type Memory uint8

// The kinds of memory.
const (
	MemoryUnknown Memory = iota
	MemoryPageable
	MemoryPinned
	MemoryDevice
	MemoryManaged
	Memories = iota
)

func (m Memory) String() string {
	return [...]string{"unknown", "pageable", "pinned", "device", "managed"}[m]
}

// Work is one thing that a GPU did, with the GPU's own start and end.
type Work struct {
	Start, End int64
	Shape      *Shape // kernels only
	// Counters is set if and only if the kernel ran under the profiler,
	// alone on the GPU and perhaps instrumented. Start and End are then no true times.
	Counters *Counters
	// Stamps is set if and only if it is KindCounts, or a kernel that stamps timed. Neither is busy time of its own.
	Stamps *Stamps
	Bytes  uint64 // copies and memsets; 0 if unknown
	// Node is the graph node that it ran as, or the graph's id for KindGraph.
	Node           uint64
	Correlation    uint32 // the launching call's; 0 is none
	Device, Stream uint32
	Launches       uint32 // how many an interval covers; 0 if unknown
	Kind           WorkKind
	// Twin marks a launch of a graph in whose place the probe launched a copy with stamps, which takes longer.
	Twin bool

	Direction           Direction
	Source, Destination Memory
}

// A Shape is a kernel with the resources of a launch. Sources share one value
// between launches, though equal shapes need not be the same value.
type Shape struct {
	Kernel      *Kernel
	Grid, Block [3]uint32 // zero if unknown
	Registers   uint32    // for each thread; 0 if unknown

	StaticSharedMemory, DynamicSharedMemory uint32
	// NoSharedMemory means that the two sizes above are unknown.
	NoSharedMemory bool
	// ConfiguredSharedMemory is the multiprocessor's share for this launch; 0 if unknown.
	ConfiguredSharedMemory uint32
}

// SharedMemory is a block's static and dynamic shared memory, in bytes.
func (s *Shape) SharedMemory() int64 {
	return int64(s.StaticSharedMemory) + int64(s.DynamicSharedMemory)
}

// A GraphNode says where a node of a CUDA graph came from: the call that added
// it during capture, or the node that it copies.
type GraphNode struct {
	ID          uint64
	CopyOf      uint64
	Correlation uint32
	// Origin, if set, says outright what the rest would. It holds for the work that follows it, which runs under ID.
	Origin *NodeOrigin
}

// A NodeOrigin is the ranges under which a node was captured, outermost first. None means unknown.
type NodeOrigin struct {
	Ranges []NodeRange
	// Site is that of the call that captured it, or nil. It has no inputs, since nothing here says which nodes are one op's.
	Site *Site
}

// A NodeRange is a range that has a name but no times.
type NodeRange struct {
	Name string
	// Domain is set only by importers. A recording does not hold it.
	Domain string
	Origin Origin
}
