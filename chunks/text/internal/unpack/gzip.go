package unpack

import (
	"bytes"
	"encoding/binary"
	"hash"
	"hash/adler32"
	"hash/crc32"
	"io"
	"sync"

	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/klauspost/compress/flate"
)

// A checkpoint is due after so many compressed bytes, or bytes of text. The
// start of a member serves for longer, since it costs nothing to store.
const (
	checkpointGap, checkpointTextGap = 256 << 10, 4 << 20
	firstCheckpointFactor            = 4
)

// The flags of a member's header (RFC 1952).
const (
	hasHeaderCRC = 2 << iota
	hasExtra
	hasName
	hasComment
)

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b\x08")) }

// isZlib reports whether two bytes could be the header of RFC 1950, with no dictionary.
func isZlib(head []byte) bool {
	return len(head) >= 2 && head[0]&0x8f == 8 && head[1]&0x20 == 0 && binary.BigEndian.Uint16(head)%31 == 0
}

// A gzipDecoder reads gzip, zlib and bare deflate. It frames members itself,
// since the library's readers can neither report checkpoints nor start from one.
type gzipDecoder struct {
	layer    *layer
	inflater io.Reader
	pooled   bool

	in, out int64 // where the member's deflate stream began
	sum     hash.Hash32
	resumed bool // in mid-member, so that the checksum cannot be checked
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}

func newGzipDecoder(l *layer) *gzipDecoder {
	g := &gzipDecoder{layer: l, inflater: inflaters.Get().(io.Reader), pooled: true}
	switch l.codec {
	case Gzip:
		g.sum = crc32.NewIEEE()
	case Zlib:
		g.sum = adler32.New()
	}
	return g
}

func (g *gzipDecoder) mayEnd() bool { return true }

func (g *gzipDecoder) close() {
	if g.pooled && g.inflater.(flate.Resetter).Reset(bytes.NewReader(nil), nil) == nil {
		inflaters.Put(g.inflater)
	}
}

func (g *gzipDecoder) start() (err error) {
	l := g.layer
	l.markMember(nil)
	switch head, _ := l.in.Peek(2); {
	case l.codec == Gzip:
		err = skipGzipHeader(l.in)
	case l.codec == Zlib && len(head) == 2 && !isZlib(head):
		err = errTrailing
	case l.codec == Zlib:
		_, err = l.in.Discard(2)
	}
	if err != nil {
		return err
	}
	if g.in, g.out, g.resumed = l.in.offset(), l.produced, false; g.sum != nil {
		g.sum.Reset()
	}
	return g.inflater.(flate.Resetter).Reset(l.in.Reader, nil)
}

func (g *gzipDecoder) resume(step Step) error {
	window, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(step.Window)), windowSize+1))
	if err != nil || len(window) > windowSize || step.Bit > 7 {
		return wire.Corrupt("bad gzip checkpoint")
	}
	g.close()
	from := flate.WithResumeFrom(flate.InflateCheckpoint{BitOffset: step.Bit, Window: window})
	g.inflater, g.pooled, g.resumed = flate.NewReaderOpts(g.layer.in.Reader, from), false, true
	g.layer.inMember = true
	return nil
}

func skipGzipHeader(in *feed) error {
	header, err := in.Peek(10)
	if len(header) >= 3 && !isGzip(header) {
		return errTrailing
	} else if err != nil {
		return err
	}
	flags := header[3]
	_, err = in.Discard(len(header))
	if err == nil && flags&hasExtra != 0 {
		if header, err = in.Peek(2); err == nil {
			_, err = in.Discard(2 + int(binary.LittleEndian.Uint16(header)))
		}
	}
	for _, text := range [...]byte{hasName, hasComment} {
		for c := flags & text; c != 0 && err == nil; {
			c, err = in.ReadByte()
		}
	}
	if err == nil && flags&hasHeaderCRC != 0 {
		_, err = in.Discard(2)
	}
	return err
}

func (g *gzipDecoder) Read(p []byte) (int, error) {
	if g.checkpointDue() {
		configure(g.inflater, flate.WithEobCallback(g.checkpoint))
	}
	n, err := g.inflater.Read(p)
	if g.sum == nil {
		return n, err
	}
	_, _ = g.sum.Write(p[:n]) // it never fails
	if err != io.EOF {        //nolint:errorlint // Readers end with io.EOF itself.
		return n, err
	}
	want := g.sum.Sum(nil)
	if g.layer.codec == Gzip {
		size := uint32(g.layer.produced + int64(n) - g.out)
		want = binary.LittleEndian.AppendUint64(want[:0], uint64(size)<<32|uint64(g.sum.Sum32()))
	}
	trailer, err := g.layer.in.Peek(len(want))
	if err != nil {
		return n, io.ErrUnexpectedEOF
	}
	if !g.resumed && !bytes.Equal(trailer, want) {
		return n, errChecksum
	}
	_, _ = g.layer.in.Discard(len(trailer))
	return n, io.EOF
}

func (g *gzipDecoder) checkpointDue() bool {
	l := g.layer
	if !l.scanning {
		return false
	}
	last, factor := l.points[len(l.points)-1], int64(firstCheckpointFactor)
	if last.checkpoint {
		factor = 1
	}
	return l.in.offset()-last.in >= factor*checkpointGap || l.produced-last.out >= factor*checkpointTextGap
}

func (g *gzipDecoder) checkpoint(at flate.InflateCheckpoint) {
	configure(g.inflater, flate.WithEobCallback(nil))
	if !at.Final {
		g.layer.mark(&Point{
			in: g.in + at.CompressedOffset, out: g.out + at.UncompressedOffset,
			checkpoint: true, bit: at.BitOffset, window: bytes.Clone(at.Window),
		})
	}
}

// configure applies an option to an inflater that exists. The library takes
// options only for a new one, which would cost a window's allocation for each
// member and a window's copy for each block.
func configure[T any](inflater io.Reader, option func(T)) { option(inflater.(T)) }
