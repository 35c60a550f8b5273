package unpack

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"sync"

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

// A gzipDecoder frames members itself, since the library's gzip reader can
// neither report checkpoints nor start from one.
type gzipDecoder struct {
	layer    *layer
	inflater io.Reader
	pooled   bool

	in, out int64 // where the member's deflate stream began
	crc     uint32
	resumed bool // in mid-member, so that the checksum cannot be checked
}

var inflaters = sync.Pool{New: func() any { return flate.NewReader(bytes.NewReader(nil)) }}

func newGzipDecoder(l *layer) *gzipDecoder {
	return &gzipDecoder{layer: l, inflater: inflaters.Get().(io.Reader), pooled: true}
}

func (g *gzipDecoder) close() {
	if g.pooled && g.inflater.(flate.Resetter).Reset(bytes.NewReader(nil), nil) == nil {
		inflaters.Put(g.inflater)
	}
}

func (g *gzipDecoder) start() error {
	if err := skipGzipHeader(g.layer.in); err != nil {
		return err
	}
	g.in, g.out, g.crc, g.resumed = g.layer.in.offset(), g.layer.produced, 0, false
	return g.inflater.(flate.Resetter).Reset(g.layer.in.Reader, nil)
}

func (g *gzipDecoder) resume(window []byte, bit uint8) {
	g.close()
	from := flate.WithResumeFrom(flate.InflateCheckpoint{BitOffset: bit, Window: window})
	g.inflater, g.pooled, g.resumed = flate.NewReaderOpts(g.layer.in.Reader, from), false, true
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
	g.crc = crc32.Update(g.crc, crc32.IEEETable, p[:n])
	if err != io.EOF { //nolint:errorlint // Readers end with io.EOF itself.
		return n, err
	}
	trailer, err := g.layer.in.Peek(8)
	if err != nil {
		return n, io.ErrUnexpectedEOF
	}
	size := uint32(g.layer.produced + int64(n) - g.out)
	if !g.resumed && binary.LittleEndian.Uint64(trailer) != uint64(size)<<32|uint64(g.crc) {
		return n, errors.New("checksum mismatch")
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
