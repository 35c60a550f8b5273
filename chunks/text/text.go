// Package text cuts CSV, JSON, logs and other text into chunks, also inside
// compressed files and archives. It recognises each by its content. See docs/formats.md for the
// rules, and docs/spec/text.md for what a chunk stores.
package text

import (
	"sync"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Format reads text. It accepts every file, so it is to be tried last.
var Format chunks.Format = format{}

type format struct{}

// SharesResumePoints says that chunks of compressed text may be decoded from one point, so they are best read together.
func (format) SharesResumePoints() bool { return true }

// UsesNewRules reports whether a release that knows only the first rules for reading would misread a chunk.
func (format) UsesNewRules(c chunks.Chunk) bool {
	return len(c.Layout) > 0 && c.Layout[0] > firstLayout
}

func (format) Name() string { return "text" }

func (format) Detect(_, _ []byte) bool { return true }

func (format) Ranges(c chunks.Chunk, _ chunks.Columns) ([]wire.Range, bool, error) {
	parts, err := partsOf(c)
	if err != nil {
		return nil, false, err
	}
	return []wire.Range{parts[0].at.file}, parts[0].at.alone, nil
}

// buffers are kept between files, since most files are smaller than they are.
type buffers struct {
	in  rows.Input
	out rows.Writer
}

var bufferPool = sync.Pool{New: func() any { return new(buffers) }}

func (b *buffers) release() {
	b.in.Release()
	b.out.Release()
	bufferPool.Put(b)
}

// A receiver notes when the caller's callback fails, so that its error is not
// taken for the end of the text or a fault in it.
type receiver struct {
	visit  func(*value.Batch) error
	failed bool

	member  string // that the batches are of
	rowBase int64  // the rows of the members before it, unless the batches count them
}

func (r *receiver) batch(b *value.Batch) error {
	b.Member, b.FirstRow = r.member, b.FirstRow+r.rowBase
	err := r.visit(b)
	r.failed = err != nil
	return err
}
