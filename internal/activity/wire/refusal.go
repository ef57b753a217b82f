package wire

import "github.com/gpuspan/gpuspan/internal/activity"

const refusalKey = "refusal"

// RefusalFrame returns the frame that tells a client why the server is hanging up.
func RefusalFrame(why string) Frame {
	var frames frameList
	e := NewEncoder(&frames, recorder)
	e.Property(activity.Property{Kind: activity.Fact, Key: refusalKey, Value: why})
	e.Close()
	return frames[0]
}

// Refusal reads a frame as one from RefusalFrame, if it is.
func (f Frame) Refusal() (why string, ok bool) {
	body, ok := f.sole(typeProperty)
	ok = ok && body.u() == uint64(activity.Fact) && string(body.bytes()) == refusalKey
	return validText(body.bytes()), ok
}
