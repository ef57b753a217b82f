package wire

import "slices"

// SplitEnd parts a frame that ends with the final marker of its process, so that samples can go between
// the marker and the rest. No frame follows that one, so the marker can take the next sequence number.
// The rest is nil if the marker is alone.
func (f Frame) SplitEnd() (rest, end Frame, final bool) {
	last := 0
	for records := (fields{rest: f.payload()}); len(records.rest) > 0; {
		last = len(f) - len(records.rest)
		kind := records.u()
		body := fields{rest: records.take(records.u())}
		if final = kind == typeMarker; final {
			_, _, _ = body.u(), body.u(), body.u() // its time and two lags
			final = body.u() == 1
		}
	}
	if !final {
		return nil, nil, false
	} else if last == headerSize {
		return nil, f, true
	}
	rest, end = slices.Clone(f[:last]), slices.Concat(f[:headerSize], f[last:])
	rest.seal(f.Process(), f.Sequence())
	end.seal(f.Process(), f.Sequence()+1)
	return rest, end, true
}
