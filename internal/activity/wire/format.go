package wire

import "hash/crc32"

const (
	magic   = "\x89GPUSPAN"
	version = 1

	preambleSize = len(magic) + 4
	headerSize   = 24
	maxPayload   = 1 << 20
	maxText      = 64 << 10
	maxLabel     = 256
	contextSize  = 25

	// Limits for one segment, far above what a probe writes.
	maxNames     = 1 << 20
	maxNameBytes = 128 << 20
	maxShapes    = 1 << 18
	// maxTime keeps sums and differences of times within an int64.
	maxTime = 1 << 62
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Record types.
const (
	typeProcess = iota + 1
	typeProperty
	typeName
	typeDevice
	typeThread
	typeClock
	typeShape
	typeCode
	typeSample
	typeOrigin
)

const (
	typeCall = iota + 16
	typeNestedCall
	typeKernel // the first four kinds of work follow activity.WorkKind's order
	typeMemcpy
	typeMemset
	typeGraph
	typeGraphNode
	typeProfiledKernel
	typeInterval
)

const (
	typeEvent  = 32 // plus the activity.EventKind
	typeMarker = 48
	typeCounts = 49
	typePause  = 50
	types      = 51
)

// previous holds the last value of each delta-coded field of one record type.
type previous struct {
	time, thread, correlation, id uint64
}

func isWork(kind uint64) bool {
	return kind >= typeKernel && kind <= typeGraph || kind == typeProfiledKernel || kind == typeInterval
}
