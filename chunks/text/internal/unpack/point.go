package unpack

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/flate"
)

const (
	windowSize = 32 << 10
	bitBuffer  = 16 // more than the bytes that a decoder has read but not used

	// The start of a member is not worth noting so soon after another point.
	memberGap, memberTextGap = 16 << 10, 256 << 10
)

// A Point is a place where a layer's decoding can start.
type Point struct {
	codec   Codec
	depth   int
	in, out int64  // offsets in the layer's input and output
	outer   *Point // the place that reaches in, if the input is itself decoded

	// A checkpoint is inside a deflate stream.
	checkpoint bool
	bit        uint8
	window     []byte
	packed     []byte // the window, deflated when first needed; or what another codec needs of its header
}

// A Step starts one layer, and passes over Skip bytes of what it gives.
type Step struct {
	Codec Codec
	Skip  int64
	// Window is empty at the start of a member. At a checkpoint, it is the
	// deflated text before it, and Bit bits of the first byte are passed over.
	// At a block of another codec, it is what that needs of its stream's header.
	Window []byte
	Bit    uint8
}

// InputOffset is where in its input the layer at a depth starts to read. At 0, that is the file.
func (p *Point) InputOffset(depth int) int64 {
	for p.depth > depth {
		p = p.outer
	}
	return p.in
}

// Steps returns the way from InputOffset(0) to an offset in the text.
func (p *Point) Steps(offset int64) []Step {
	var steps []Step
	if p.outer != nil {
		steps = p.outer.Steps(p.in)
	}
	return append(steps, Step{Codec: p.codec, Skip: offset - p.out, Window: p.packedWindow(), Bit: p.bit})
}

// Weight is the size of the windows in the point's steps.
func (p *Point) Weight() (size int64) {
	for ; p != nil; p = p.outer {
		size += int64(len(p.packedWindow()))
	}
	return size
}

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.DefaultCompression) // The level is valid.
	return w
}}

func (p *Point) packedWindow() []byte {
	if p.checkpoint && p.packed == nil {
		var packed bytes.Buffer
		w := deflaters.Get().(*flate.Writer)
		w.Reset(&packed)
		_, _ = w.Write(p.window) // A buffer takes all that it is given.
		_ = w.Close()
		deflaters.Put(w)
		p.packed, p.window = packed.Bytes(), nil
	}
	return p.packed
}

func (l *layer) resume(step Step) error {
	if len(step.Window) == 0 {
		return nil
	}
	return l.decoder.resume(step)
}

// markMember notes that decoding can start at the next byte, given a header that may be empty.
func (l *layer) markMember(header []byte) { l.markAt(l.in.offset(), 0, header) }

func (l *layer) markAt(in int64, bit uint8, header []byte) {
	if !l.scanning {
		return
	}
	if n := len(l.points); n > 0 {
		last := l.points[n-1]
		if !last.checkpoint && in-last.in < memberGap && l.produced-last.out < memberTextGap {
			return
		}
	}
	l.mark(&Point{in: in, out: l.produced, bit: bit, packed: header})
}

func (l *layer) mark(p *Point) {
	if p.codec, p.depth = l.codec, l.depth; l.outer != nil {
		p.outer = l.outer.point(p.in)
	}
	if n := len(l.points); n > 0 && l.points[n-1].out == p.out {
		l.points = l.points[:n-1]
	}
	l.points = append(l.points, p)
}

func (l *layer) point(offset int64) *Point {
	for len(l.points) > 1 && l.points[1].out <= offset {
		l.points[0], l.points = nil, l.points[1:]
	}
	if len(l.points) == 0 { // it has given nothing
		return &Point{codec: l.codec}
	}
	return l.points[0]
}
