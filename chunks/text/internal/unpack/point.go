package unpack

import (
	"bytes"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	windowSize = 32 << 10
	bitBuffer  = 8 // more than the bytes that inflate has read but not used

	// The start of a member is not worth noting so soon after another point.
	memberGap, memberTextGap = 16 << 10, 256 << 10
)

// A Point is a place where a layer's decoding can start.
type Point struct {
	codec   Codec
	in, out int64  // offsets in the layer's input and output
	outer   *Point // the place that reaches in, if the input is itself decoded

	// A checkpoint is inside a gzip member.
	checkpoint bool
	bit        uint8
	window     []byte
	packed     []byte // the window, deflated when first needed
}

// A Step starts one layer, and passes over Skip bytes of what it gives.
type Step struct {
	Codec Codec
	Skip  int64
	// Window is empty at the start of a member. At a checkpoint, it is the
	// deflated text before it, and Bit bits of the first byte are passed over.
	Window []byte
	Bit    uint8
}

// FileOffset is where in the file reading starts.
func (p *Point) FileOffset() int64 {
	for p.outer != nil {
		p = p.outer
	}
	return p.in
}

// Steps returns the way from FileOffset to an offset in the text.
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
	gzip, ok := l.decoder.(*gzipDecoder)
	if len(step.Window) == 0 {
		return nil
	}
	window, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(step.Window)), windowSize+1))
	if !ok || err != nil || len(window) > windowSize || step.Bit > 7 {
		return wire.Corrupt("bad gzip checkpoint")
	}
	gzip.resume(window, step.Bit)
	l.inMember = true
	return nil
}

func (l *layer) markMember() {
	if !l.scanning {
		return
	}
	if n := len(l.points); n > 0 {
		last := l.points[n-1]
		if !last.checkpoint && l.in.offset()-last.in < memberGap && l.produced-last.out < memberTextGap {
			return
		}
	}
	l.mark(&Point{in: l.in.offset(), out: l.produced})
}

func (l *layer) mark(p *Point) {
	if p.codec = l.codec; l.outer != nil {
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
	return l.points[0]
}
