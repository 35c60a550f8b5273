package covering

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/internal/base/extsort"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A builder gathers one segment's section from many files at once.
type builder struct {
	number     int // of the index
	definition *Definition
	shapes     shapeTable
	sorter     extsort.Sorter
	adders     sync.Pool
	opaqueText atomic.Bool // as all the segment's batches have it
}

func (kind) NewBuilder(def *manifest.Index, env index.Env) (index.Builder, error) {
	d, err := Of(def)
	if err != nil {
		return nil, err
	}
	b := &builder{number: def.Number, definition: d, sorter: extsort.Sorter{Memory: min(env.Memory, 1<<30)}}
	b.adders.New = func() any { return &adder{encoder: newEncoder(d)} }
	return b, nil
}

// File returns the builder itself, which keeps nothing for each file.
func (b *builder) File() index.FileBuilder { return b }
func (*builder) EndChunk(uint32) error     { return nil }
func (*builder) Finish([]uint32)           {}

// An adder holds what one call of Add needs, and the shape that it met last.
type adder struct {
	*encoder
	fields  []field
	columns []value.Vector
	shape   *shape
	number  int
	records []byte
}

// Add copies rows of a chunk. It is safe for concurrent use.
func (b *builder) Add(chunk uint32, rows *value.Batch) error {
	a := b.adders.Get().(*adder)
	defer b.adders.Put(a)
	a.fields, a.columns = append(a.fields[:0], originShape()...), a.columns[:0]
	for i := range rows.Columns {
		if v := &rows.Columns[i]; a.copied(v.Name) {
			a.fields, a.columns = append(a.fields, fieldOf(v)), append(a.columns, *v)
		}
	}
	if rows.Records != nil {
		a.fields = append(a.fields, recordField)
	}
	if a.shape == nil || !slices.Equal(a.fields, a.shape.fields) {
		a.shape = newShape(slices.Clone(a.fields))
		a.number = b.shapes.number(a.shape)
	}
	copied := value.Batch{Rows: rows.Rows, Records: rows.Records, Columns: a.columns, OpaqueText: rows.OpaqueText}
	b.opaqueText.Store(rows.OpaqueText)
	a.records = a.append(a.records[:0], a.number, a.shape, &copied, func(i int) (uint32, int64) { return chunk, rows.FirstRow + int64(i) })
	return b.sorter.Add(a.records)
}

// Held returns the memory that cannot be spilled.
func (b *builder) Held() int64 {
	b.shapes.mu.Lock()
	defer b.shapes.mu.Unlock()
	return b.shapes.size
}

// Write adds the section to a segment. renumber maps the chunks that Add was
// given to the segment's, or to invindex.Dropped.
func (b *builder) Write(ctx context.Context, w *invindex.Writer, renumber []uint32) error {
	section := &Section{Definition: b.definition, index: b.number, opaqueText: b.opaqueText.Load()}
	return section.write(ctx, w, b.shapes.shapes, func(yield func(record, error) bool) {
		for r, err := range b.sorter.Sorted() {
			if err == nil {
				chunk := renumber[binary.LittleEndian.Uint32(chunkOf(r))]
				if chunk == invindex.Dropped {
					continue
				}
				binary.LittleEndian.PutUint32(chunkOf(r), chunk)
			}
			if !yield(r, err) {
				return
			}
		}
	})
}

// Close frees the builder's memory and temporary file.
func (b *builder) Close() {
	b.sorter.Close()
}
