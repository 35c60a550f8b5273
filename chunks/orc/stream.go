package orc

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// An opener returns a function that gives a range's bytes, some at each call.
type opener func(wire.Range) func() ([]byte, error)

func whole(stored []byte) func() ([]byte, error) {
	return func() ([]byte, error) { return stored, nil }
}

// A decoding is what the streams of one stripe or chunk share. After the first
// failure they give meaningless values, so a caller checks err once per batch.
type decoding struct {
	err          error
	codec        codec
	open         opener
	decompressor *decompressor
	held         int64 // counted against maxStripeBytes
}

func newDecoding(c codec, open opener) *decoding {
	return &decoding{codec: c, open: open, decompressor: decompressors.Get().(*decompressor)}
}

func (d *decoding) release() { decompressors.Put(d.decompressor) }

func (d *decoding) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *decoding) faultf(format string, args ...any) {
	if d.err == nil {
		d.err = chunks.Faultf(format, args...)
	}
}

// hold accounts for n items of a size that stay in memory, and reports whether to go on.
func (d *decoding) hold(n, size int64) bool {
	if n < 0 || n > (maxStripeBytes-d.held)/size {
		d.faultf("its dictionaries and compression blocks are over the limit of %d MiB", maxStripeBytes>>20)
		return false
	}
	d.held += n * size
	return d.err == nil
}

// within adds a place to a fault, and leaves other errors as they are.
func within(err error, format string, args ...any) error {
	if isFault(err) {
		return chunks.Faultf("%s: %v", fmt.Sprintf(format, args...), err)
	}
	return err
}

func isFault(err error) bool { return errors.As(err, new(*chunks.FormatError)) }

// A stream decodes one of a column's streams. It takes in a block only when it
// needs a byte of it, so it can tell exactly which stored bytes it has used.
type stream struct {
	*decoding
	pull        func() ([]byte, error)
	stored      []byte // pulled and not yet used
	next, limit int64  // the file offsets of stored and of the stream's end

	block   []byte // decompressed
	blockAt int64  // its file offset
	used    int    // how much of it has been read

	decodeRun func(*stream) // fills run; nil for a stream of plain bytes
	run       []int64
	runAt     span
	taken     int // how much of run has been read

	plain, joinedStored, joined []byte // buffers
}

// stream returns a stream that stands at the first value of a span.
func (d *decoding) stream(at span, decodeRun func(*stream)) *stream {
	s := &stream{decoding: d, next: at.Offset, limit: at.End(), blockAt: at.Offset, decodeRun: decodeRun}
	if at.Length == 0 {
		return s
	}
	s.pull = d.open(at.Range)
	if at.skipBytes > 0 && s.load() {
		s.used = int(min(at.skipBytes, int64(len(s.block))))
	}
	if at.skipValues > 0 && decodeRun != nil {
		s.loadRun()
		s.taken = int(min(at.skipValues, int64(len(s.run))))
	}
	return s
}

// mark returns an empty span that starts at the next value.
func (s *stream) mark() span {
	switch {
	case s.taken < len(s.run):
		at := s.runAt
		at.skipValues = int64(s.taken)
		return at
	case s.codec == codecNone || s.used == len(s.block):
		return span{Range: wire.Range{Offset: s.reached()}}
	}
	return span{Range: wire.Range{Offset: s.blockAt}, skipBytes: int64(s.used)}
}

// reached returns the file offset after the stored bytes that have been used.
func (s *stream) reached() int64 {
	if s.codec == codecNone {
		return s.blockAt + int64(s.used)
	}
	return s.next
}

// since returns the span of the values read since a mark.
func (s *stream) since(mark span) span {
	mark.Length = s.reached() - mark.Offset
	return mark
}

// refill makes sure that stored is not empty.
func (s *stream) refill() bool {
	if s.err == nil && len(s.stored) == 0 {
		if s.next >= s.limit {
			s.faultf("a stream ends too soon, at byte %d", s.limit)
			return false
		}
		s.stored, s.err = s.pull()
	}
	return s.err == nil
}

// takeStored returns the next n stored bytes, or fewer after a failure.
func (s *stream) takeStored(n int) []byte {
	s.joinedStored = s.joinedStored[:0]
	for len(s.joinedStored) < n && s.refill() {
		part := s.stored[:min(n-len(s.joinedStored), len(s.stored))]
		s.stored, s.next = s.stored[len(part):], s.next+int64(len(part))
		if len(part) == n {
			return part
		}
		s.joinedStored = append(s.joinedStored, part...)
	}
	return s.joinedStored
}

// load moves on to the next block, which may be empty.
func (s *stream) load() bool {
	s.block, s.blockAt, s.used = nil, s.next, 0
	if s.codec == codecNone {
		if s.refill() {
			s.block = s.takeStored(len(s.stored))
		}
		return s.err == nil
	}
	h := s.takeStored(3)
	if s.err != nil {
		return false
	}
	header := int(h[0]) | int(h[1])<<8 | int(h[2])<<16
	body := s.takeStored(header >> 1)
	if s.err != nil {
		return false
	}
	if header&1 != 0 { // stored as it is
		s.block = body
		return true
	}
	plain, err := s.decompressor.decompress(s.codec, body)
	switch {
	case errors.Is(err, errLargeBlock):
		s.faultf("a compression block is over the limit of %d MiB", maxBlockBytes>>20)
	case err != nil:
		s.faultf("a compression block is damaged (%v)", err)
	case s.hold(int64(max(len(plain)-cap(s.plain), 0)), 1):
		s.plain = append(s.plain[:0], plain...)
		s.block = s.plain
	}
	return s.err == nil
}

// appendBytes appends the next n bytes, or fewer after a failure. It grows dst
// only by bytes that are really there.
func (s *stream) appendBytes(dst []byte, n int) []byte {
	for n > len(s.block)-s.used {
		dst, n = append(dst, s.block[s.used:]...), n-(len(s.block)-s.used)
		if !s.load() {
			return dst
		}
	}
	s.used += n
	return append(dst, s.block[s.used-n:s.used]...)
}

// take returns the next n bytes, valid until the next read. n is small.
func (s *stream) take(n int) []byte {
	if n <= len(s.block)-s.used {
		s.used += n
		return s.block[s.used-n : s.used]
	}
	s.joined = s.appendBytes(s.joined[:0], n)
	s.joined = append(s.joined, make([]byte, n-len(s.joined))...)
	return s.joined
}

func (s *stream) byte() byte {
	if s.used < len(s.block) {
		s.used++
		return s.block[s.used-1]
	}
	return s.take(1)[0]
}

func (s *stream) uvarint() (n uint64) {
	for i := range binary.MaxVarintLen64 {
		b := s.byte()
		if n |= uint64(b&0x7f) << (7 * i); b < 0x80 {
			return n
		}
	}
	s.faultf("an integer before byte %d is too long", s.reached())
	return 0
}

// int returns the next value of a run-length encoded stream.
func (s *stream) int() int64 {
	if s.taken == len(s.run) {
		s.loadRun()
	}
	s.taken++
	return s.run[s.taken-1]
}

// ints fills dst with the next values.
func (s *stream) ints(dst []int64) {
	for len(dst) > 0 {
		if s.taken == len(s.run) {
			s.loadRun()
		}
		n := copy(dst, s.run[s.taken:])
		dst, s.taken = dst[n:], s.taken+n
	}
}

func (s *stream) loadRun() {
	s.runAt = s.mark()
	s.decodeRun(s)
	s.taken = 0
}
