package wire

const typeReceipt = 55

// A Receipt tells a probe how much of one connection the server has dealt with. It is cumulative.
type Receipt struct {
	// Records have been passed on. Frames is 1 + the Sequence of the latest frame read.
	Records, Frames uint64
}

// Frame returns the frame that carries the receipt.
func (r Receipt) Frame() Frame {
	var frames frameList
	e := NewEncoder(&frames, recorder)
	e.u(r.Records, r.Frames)
	e.end(typeReceipt)
	e.Close()
	return frames[0]
}

// Receipt reads a frame as one, if it is.
func (f Frame) Receipt() (r Receipt, ok bool) {
	body, ok := f.sole(typeReceipt)
	r = Receipt{Records: body.u(), Frames: body.u()}
	return r, ok && body.problem == ""
}
