package unpack

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/chunkdex/chunkdex/chunks"
)

// A feed is a buffered reader that knows its offset and its source's error.
type feed struct {
	*bufio.Reader
	source tally
}

type tally struct {
	src io.Reader
	n   int64
	err error
}

func (t *tally) Read(p []byte) (n int, err error) {
	if t.err == nil {
		n, t.err = t.src.Read(p)
		t.n += int64(n)
	}
	return n, t.err
}

const feedSize = 32 << 10

var feeds = sync.Pool{New: func() any { return &feed{Reader: bufio.NewReaderSize(nil, feedSize)} }}

func newFeed(src io.Reader) *feed {
	f := feeds.Get().(*feed)
	f.source = tally{src: src}
	f.Reset(&f.source)
	return f
}

func (f *feed) offset() int64 { return f.source.n - int64(f.Buffered()) }

func (f *feed) close() {
	if f.source = (tally{}); f.Size() == feedSize {
		feeds.Put(f)
	}
}

func isFiller(b byte) bool { return b == 0 || b == '\n' || b == '\r' }

// skipFiller passes the line ends and padding that some writers put after a
// member, and reports whether anything follows.
func (f *feed) skipFiller() bool {
	for {
		next, _ := f.Peek(1)
		if len(next) == 0 || !isFiller(next[0]) {
			return len(next) > 0
		}
		_, _ = f.Discard(1)
	}
}

// A decoder reads a series of members: gzip's members, zstd's frames, or another codec's blocks and the headers between them.
type decoder interface {
	// start begins a member, and leaves out what comes before it. It marks the places at which decoding can begin.
	start() error
	// Read ends with io.EOF at the end of the member.
	io.Reader
	// resume readies a new decoder for a step that has a window.
	resume(Step) error
	// mayEnd reports whether the data is whole if nothing follows the last member.
	mayEnd() bool
	close()
}

// A layer undoes one compression.
type layer struct {
	codec    Codec
	decoder  decoder
	in       *feed
	outer    *layer
	depth    int
	inMember bool
	produced int64
	scanning bool // from the start of the file, keeping points and limits
	budget   *budget
	points   []*Point // in order
}

var (
	// errTrailing is what a decoder says of bytes that begin no member.
	errTrailing = errors.New("other data follows it")
	errChecksum = errors.New("checksum mismatch")
)

func (l *layer) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !l.inMember {
			if l.decoder.mayEnd() && !l.goesOn() {
				return 0, l.in.source.err
			}
			if err = l.decoder.start(); err != nil {
				break
			}
			l.inMember = true
		}
		if n, err = l.decoder.Read(p); err == io.EOF { //nolint:errorlint // Readers end with io.EOF itself.
			l.inMember, err = false, nil
		}
	}
	l.produced += int64(n)
	if !l.scanning {
		return n, l.explain(err)
	}
	if l.outer != nil {
		l.outer.point(max(l.in.offset()-bitBuffer, 0))
	}
	b := l.budget
	if b.produced[l.depth] += int64(n); b.produced[l.depth] > freeBytes+maxRatio*max(b.file.offset(), b.allowed) {
		b.exceeded = true
		return n, chunks.Faultf("it decompresses to more than the limit of %d times its size", maxRatio)
	}
	return n, l.explain(err)
}

func (l *layer) goesOn() bool {
	if l.codec.padded() {
		return l.in.skipFiller()
	}
	next, _ := l.in.Peek(1)
	return len(next) > 0
}

func (l *layer) explain(err error) error {
	cause := l.in.source.err
	switch {
	case err == nil:
		return nil
	case cause != nil && cause != io.EOF: //nolint:errorlint // An error that wraps io.EOF is not the end.
		return cause
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return chunks.Faultf("its %s data is truncated: it ends early, at byte %d", l.codec, l.in.source.n)
	}
	return chunks.Faultf("its %s data cannot be read past byte %d: %v", l.codec, l.in.offset(), err)
}
