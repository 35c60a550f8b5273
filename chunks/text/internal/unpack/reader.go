// Package unpack undoes gzip and zstd, also one inside another, and tells
// where decoding can start again to reach a given byte of the text.
package unpack

import (
	"bufio"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/chunkdex/chunkdex/chunks"
)

// The limits on decompression. Any layer may give freeBytes, and then maxRatio
// bytes for each byte of the file.
const (
	MaxLayers = 4
	freeBytes = 128 << 20
	maxRatio  = 500
)

// A Codec is a kind of compression. The numbers are stored.
type Codec uint8

// The codecs.
const (
	Gzip Codec = 1 + iota
	Zstd
)

func (c Codec) String() string {
	if c == Gzip {
		return "gzip"
	}
	return "zstd"
}

// A Reader gives a file's text. Faults in the compression are
// *chunks.FormatError, and the source's errors are passed on as they are.
type Reader struct {
	text   *feed
	layers []*layer // outermost first
}

// Open starts at the beginning of a file, and undoes as many layers as it finds.
func Open(src io.Reader) (*Reader, error) {
	r := &Reader{text: newFeed(src)}
	for {
		var codec Codec
		switch magic := r.Peek(4); {
		case isGzip(magic):
			codec = Gzip
		case isZstd(magic) || isSkippable(magic):
			codec = Zstd
		default:
			return r, nil
		}
		if len(r.layers) == MaxLayers {
			r.Close()
			return nil, chunks.Faultf("it is compressed more than the limit of %d times over", MaxLayers)
		}
		r.push(codec).scanning = true
	}
}

// Reopen follows a Point's steps, where src begins at its FileOffset.
func Reopen(ctx context.Context, src io.Reader, steps []Step) (*Reader, error) {
	r := &Reader{text: newFeed(src)}
	for _, step := range steps {
		err := r.push(step.Codec).resume(step)
		if err == nil {
			err = Skip(ctx, r, step.Skip)
		}
		if err != nil {
			r.Close()
			return nil, err
		}
	}
	return r, nil
}

// Skip passes over n bytes of text.
func Skip(ctx context.Context, text io.Reader, n int64) (err error) {
	for n > 0 && err == nil {
		var skipped int64
		if err = ctx.Err(); err == nil {
			skipped, err = io.CopyN(io.Discard, text, min(n, 1<<20))
		}
		n -= skipped
	}
	return err
}

func (r *Reader) push(codec Codec) *layer {
	l := &layer{codec: codec, in: r.text, file: r.text}
	if len(r.layers) > 0 {
		l.outer, l.file = r.layers[len(r.layers)-1], r.layers[0].in
	}
	if codec == Gzip {
		l.decoder = newGzipDecoder(l)
	} else {
		l.decoder = newZstdDecoder(l)
	}
	r.layers, r.text = append(r.layers, l), newFeed(l)
	return l
}

func (r *Reader) Read(p []byte) (int, error) { return r.text.Read(p) }

// Peek returns the next n bytes of text, or as many as can be read.
func (r *Reader) Peek(n int) []byte {
	head, _ := r.text.Peek(n) // Read reports the error.
	return head
}

// Compressed reports whether there is any layer.
func (r *Reader) Compressed() bool { return len(r.layers) > 0 }

// Consumed is how much of a compressed file it takes to give the text read so far.
func (r *Reader) Consumed() int64 { return r.layers[0].in.offset() }

// Point returns the last place from which a compressed file's text at offset
// can be reached, and forgets earlier ones.
func (r *Reader) Point(offset int64) *Point { return r.layers[len(r.layers)-1].point(offset) }

// Close returns the reader's buffers to their pools.
func (r *Reader) Close() {
	for _, l := range r.layers {
		l.decoder.close()
		l.in.close()
	}
	r.text.close()
}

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

var feeds = sync.Pool{New: func() any { return &feed{Reader: bufio.NewReaderSize(nil, 32<<10)} }}

func newFeed(src io.Reader) *feed {
	f := feeds.Get().(*feed)
	f.source = tally{src: src}
	f.Reset(&f.source)
	return f
}

func (f *feed) offset() int64 { return f.source.n - int64(f.Buffered()) }

func (f *feed) close() {
	f.source = tally{}
	feeds.Put(f)
}

// A decoder reads a series of gzip members or zstd frames.
type decoder interface {
	// start begins a member, and leaves out what comes before it.
	start() error
	// Read ends with io.EOF at the end of the member.
	io.Reader
	close()
}

// A layer undoes one compression.
type layer struct {
	codec    Codec
	decoder  decoder
	in, file *feed
	outer    *layer
	inMember bool
	produced int64
	scanning bool     // from the start of the file, keeping points and limits
	points   []*Point // in order
}

// errTrailing is what a decoder says of bytes that begin no member.
var errTrailing = errors.New("other data follows it")

func (l *layer) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !l.inMember {
			if !l.skipFiller() {
				return 0, l.in.source.err
			}
			l.markMember()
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
	if l.scanning && l.outer != nil {
		l.outer.point(max(l.in.offset()-bitBuffer, 0))
	}
	if l.scanning && l.produced > freeBytes+maxRatio*l.file.offset() {
		return n, chunks.Faultf("it decompresses to more than the limit of %d times its size", maxRatio)
	}
	return n, l.explain(err)
}

// skipFiller passes the line ends and padding that some writers put after a
// member, and reports whether anything follows.
func (l *layer) skipFiller() bool {
	for {
		next, _ := l.in.Peek(1)
		if len(next) == 0 || next[0] != 0 && next[0] != '\n' && next[0] != '\r' {
			return len(next) > 0
		}
		_, _ = l.in.Discard(1)
	}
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
