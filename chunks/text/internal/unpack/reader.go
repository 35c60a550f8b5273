// Package unpack undoes compression, also one inside another, and tells
// where decoding can start again to reach a given byte of the text.
package unpack

import (
	"bufio"
	"bytes"
	"context"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/chunks"
)

// The limits on decompression. Any layer may give freeBytes, and then maxRatio
// bytes for each byte of the file.
const (
	MaxLayers = 4
	freeBytes = 128 << 20
	maxRatio  = 500
)

// A Reader gives a file's text. Faults in the compression are
// *chunks.FormatError, and the source's errors are passed on as they are.
type Reader struct {
	text   *feed
	layers []*layer // outermost first
	shared int      // how many of the layers are those of an archive around the text

	newRules bool
	budget   *budget
}

// A budget holds one file, with all its members, to the limits on decompression.
type budget struct {
	file     *feed
	allowed  int64            // bytes of the file that count as read, wherever its feed is
	produced [MaxLayers]int64 // at each depth
	exceeded bool
}

// Open starts at the beginning of a file, and undoes as many layers as it finds.
// Without newRules it knows only gzip and zstd.
func Open(src io.Reader, name string, newRules bool) (*Reader, error) {
	r := &Reader{text: newFeed(src), newRules: newRules}
	r.budget = &budget{file: r.text}
	return r.unwrap(name)
}

// A Member is a file that lies within the text of an archive.
type Member struct {
	Content  io.Reader
	Offset   int64   // in the archive's text
	Codec    Codec   // that the archive has applied to it, or 0
	Checksum *uint32 // CRC-32, after that codec; may be nil
}

// Within is Open for a member of the archive that r gives. The result's points lead through r's layers too.
func (r *Reader) Within(name string, m Member) (*Reader, error) {
	inner := &Reader{text: newFeed(m.Content), layers: slices.Clip(r.layers), shared: len(r.layers), newRules: true, budget: r.budget}
	if inner.text.source.n = m.Offset; m.Codec != 0 {
		inner.push(m.Codec).scanning = true
	}
	if m.Checksum != nil {
		inner.text.source.src = &checked{src: inner.text.source.src, want: *m.Checksum}
	}
	return inner.unwrap(name)
}

func (r *Reader) unwrap(name string) (*Reader, error) {
	for codec := r.sniff(name); codec != 0; codec = r.sniff(name) {
		if len(r.layers) == MaxLayers {
			r.Close()
			return nil, chunks.Faultf("it is compressed more than the limit of %d times over", MaxLayers)
		}
		r.push(codec).scanning = true
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return r, nil
}

// checked ends with a fault unless what it gave has a checksum.
type checked struct {
	src       io.Reader
	sum, want uint32
}

func (c *checked) Read(p []byte) (int, error) {
	n, err := c.src.Read(p)
	if c.sum = crc32.Update(c.sum, crc32.IEEETable, p[:n]); err == io.EOF && c.sum != c.want { //nolint:errorlint // Readers end with io.EOF itself.
		err = chunks.Faultf("the data does not fit its checksum")
	}
	return n, err
}

// Reopen follows a Point's steps, where src begins at its InputOffset(0).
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
	l := &layer{codec: codec, in: r.text, depth: len(r.layers), budget: r.budget}
	if len(r.layers) > 0 {
		l.outer = r.layers[len(r.layers)-1]
	}
	l.decoder = codec.newDecoder(l)
	r.layers, r.text = append(r.layers, l), newFeed(l)
	return l
}

func (r *Reader) Read(p []byte) (int, error) { return r.text.Read(p) }

// Peek returns the next n bytes of text, or as many as can be read.
func (r *Reader) Peek(n int) []byte {
	head, _ := r.text.Peek(n) // Read reports the error.
	return head
}

// peekFar is Peek for any length.
func (r *Reader) peekFar(n int) []byte {
	if n > r.text.Size() {
		held := bytes.Clone(r.Peek(r.text.Buffered()))
		r.text.Reader = bufio.NewReaderSize(io.MultiReader(bytes.NewReader(held), &r.text.source), n)
		r.Peek(len(held)) // so that the offset is right again
	}
	return r.Peek(n)
}

// Offset is where in the text the next byte is. A member that is not itself compressed counts from the start of its archive.
func (r *Reader) Offset() int64 { return r.text.offset() }

// Err returns what has broken the text, if anything has.
func (r *Reader) Err() error {
	if err := r.text.source.err; err != io.EOF { //nolint:errorlint // An error that wraps io.EOF is not the end.
		return err
	}
	return nil
}

// SkipFiller passes over line ends and zeros, and reports whether anything follows.
func (r *Reader) SkipFiller() bool { return r.text.skipFiller() }

// Allow counts so many bytes of the file as read, for an archive whose members are fetched by other means.
func (r *Reader) Allow(size int64) { r.budget.allowed = size }

// Exhausted reports whether the file has passed the limits on decompression.
func (r *Reader) Exhausted() bool { return r.budget.exceeded }

// HasNewCodec reports whether some layer is unknown to the first rules for reading.
func (r *Reader) HasNewCodec() bool {
	return slices.ContainsFunc(r.layers, func(l *layer) bool { return l.codec > Zstd })
}

// Layers counts the layers.
func (r *Reader) Layers() int { return len(r.layers) }

// Compressed reports whether there is any layer.
func (r *Reader) Compressed() bool { return len(r.layers) > 0 }

// ConsumedBy is how much of its input the layer at a depth takes to give the text read so far. At 0, that is the file.
func (r *Reader) ConsumedBy(depth int) int64 { return r.layers[depth].in.offset() }

// Point returns the last place from which a compressed file's text at offset
// can be reached, and forgets earlier ones.
func (r *Reader) Point(offset int64) *Point { return r.layers[len(r.layers)-1].point(offset) }

// Close returns the reader's buffers to their pools.
func (r *Reader) Close() {
	for _, l := range r.layers[r.shared:] {
		l.decoder.close()
		l.in.close()
	}
	r.text.close()
}
