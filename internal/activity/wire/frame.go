package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/gpuspan/gpuspan/internal/activity"
)

var (
	// ErrNotRecording means that the input does not open with the preamble.
	ErrNotRecording = errors.New("not a gpuspan recording")
	// ErrCutOff means that the input ends inside a frame.
	ErrCutOff = errors.New("cut off")
	// ErrDamaged means that a frame fails its checksum or breaks the format.
	ErrDamaged = errors.New("damaged")
)

// Preamble returns the bytes that open a stream or recording.
func Preamble() []byte { return binary.LittleEndian.AppendUint32([]byte(magic), version) }

// IsRecording reports whether input that starts with head is in this format.
func IsRecording(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// A Frame is a checked frame, header included, ready to be decoded or written out.
type Frame []byte

// Process is the process that sent the frame.
func (f Frame) Process() activity.ProcessID {
	return activity.ProcessID(binary.LittleEndian.Uint64(f[8:]))
}

// OpensSegment reports whether a reader can start at this frame.
func (f Frame) OpensSegment() bool { return len(f) > headerSize && f[headerSize] == typeProcess }

// Sequence counts the frames of its process from 0.
func (f Frame) Sequence() uint64 { return binary.LittleEndian.Uint64(f[16:]) }

func (f Frame) payload() []byte { return f[headerSize:] }

// seal fills in the header of a frame whose payload is in place.
func (f Frame) seal(process activity.ProcessID, sequence uint64) {
	binary.LittleEndian.PutUint32(f, uint32(len(f)-headerSize))
	binary.LittleEndian.PutUint64(f[8:], uint64(process))
	binary.LittleEndian.PutUint64(f[16:], sequence)
	binary.LittleEndian.PutUint32(f[4:], crc32.Checksum(f[8:], castagnoli))
}

// A FrameReader splits a stream or recording into frames.
type FrameReader struct {
	in     *bufio.Reader
	frame  Frame
	offset int64
}

// NewFrameReader reads and checks the preamble.
func NewFrameReader(r io.Reader) (*FrameReader, error) {
	in := bufio.NewReaderSize(r, 64<<10)
	var head [preambleSize]byte
	if _, err := io.ReadFull(in, head[:]); err != nil && !endedEarly(err) {
		return nil, err
	} else if err != nil || !IsRecording(head[:]) {
		return nil, ErrNotRecording
	}
	if v := binary.LittleEndian.Uint32(head[len(magic):]); v != version {
		return nil, fmt.Errorf("format version %d, but this gpuspan reads version %d; upgrade gpuspan", v, version)
	}
	return &FrameReader{in: in, frame: make(Frame, headerSize), offset: int64(preambleSize)}, nil
}

// Next returns the next frame, valid until the next call, or io.EOF.
func (r *FrameReader) Next() (Frame, error) {
	r.frame = r.frame[:headerSize]
	if n, err := io.ReadFull(r.in, r.frame); n == 0 && err != nil {
		return nil, err
	} else if err != nil {
		return nil, r.readError(err)
	}
	size := int(binary.LittleEndian.Uint32(r.frame))
	if size > maxPayload {
		return nil, fmt.Errorf("%w at byte %d: a frame of %d bytes is over the limit of %d", ErrDamaged, r.offset, size, maxPayload)
	}
	r.frame = slices.Grow(r.frame, size)[:headerSize+size]
	if _, err := io.ReadFull(r.in, r.frame.payload()); err != nil {
		return nil, r.readError(err)
	}
	if crc32.Checksum(r.frame[8:], castagnoli) != binary.LittleEndian.Uint32(r.frame[4:]) {
		return nil, fmt.Errorf("%w at byte %d: wrong checksum", ErrDamaged, r.offset)
	}
	r.offset += int64(len(r.frame))
	return r.frame, nil
}

func (r *FrameReader) readError(err error) error {
	if endedEarly(err) {
		return fmt.Errorf("%w after byte %d", ErrCutOff, r.offset)
	}
	return err
}

func endedEarly(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }
