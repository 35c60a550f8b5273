package passes

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// maxRowBytes bounds a row, of which a format's own limit sees only one pass's share.
const maxRowBytes = 1 << 30

// A joiner makes batches of whole rows from a store's blocks, in order.
type joiner struct {
	*store
	open    []openBlock // of each pass
	outputs []output    // of each column
	batch   value.Batch
}

// An openBlock is the block of a pass that is being read.
type openBlock struct {
	block  // with the rows that are left
	plain  []byte
	shares []*share
}

// A share is what is left of one column in one block.
type share struct {
	form        byte
	dictionary  int
	nulls, data []byte
	items       wire.Decoder
}

// An output is a top-level column, with the buffers of its vector.
type output struct {
	*Column
	shares []share // of each pass that reads it
	buffer value.Vector
}

func newJoiner(s *store) *joiner {
	j := &joiner{store: s, open: make([]openBlock, s.passes), outputs: make([]output, len(s.Columns))}
	j.batch.Columns = make([]value.Vector, len(s.Columns))
	for i, c := range s.Columns {
		j.outputs[i] = output{Column: c, shares: make([]share, c.last-c.first+1)}
		for pass := c.first; pass <= c.last; pass++ {
			j.open[pass].shares = append(j.open[pass].shares, &j.outputs[i].shares[pass-c.first])
		}
	}
	return j
}

// deliver gives visit the next rows, as those of a chunk. It returns how many
// it gave and, apart from any other error, a fault in the file that stopped it.
func (j *joiner) deliver(ctx context.Context, c chunks.Chunk, visit func(*value.Batch) error) (given int64, fault, err error) {
	for given < c.Rows {
		if err := ctx.Err(); err != nil {
			return given, nil, err
		}
		j.batch.FirstRow = c.FirstRow + given
		if err := j.fill(int(min(c.Rows-given, batchRows))); isFault(err) {
			return given, err, nil
		} else if err != nil {
			return given, nil, fmt.Errorf("reading a temporary file: %w", err)
		}
		rows := j.batch.Rows
		if err := visit(&j.batch); err != nil {
			return given, nil, err
		}
		given += int64(rows)
	}
	return given, nil, nil
}

// fill makes a batch of from 1 to most rows.
func (j *joiner) fill(most int) error {
	rows, bytes := most, int64(0)
	for pass := range j.open {
		open := &j.open[pass]
		if open.rows == 0 {
			if err := j.openNext(pass); err != nil {
				return err
			}
		}
		if rows, bytes = min(rows, open.rows), bytes+open.bytes; bytes > maxRowBytes+batchBytes {
			return chunks.Faultf("row %d is over the limit of %d MiB", j.batch.FirstRow, maxRowBytes>>20)
		}
	}
	for pass := range j.open {
		j.open[pass].rows -= rows
	}
	j.batch.Rows = rows
	for i := range j.outputs {
		out := &j.outputs[i]
		j.batch.Columns[i] = out.take(rows, j.dictionaries)
		for s := range out.shares {
			if out.shares[s].items.Err() != nil {
				return chunks.Faultf("the fields of column %q disagree on its NULLs or lengths, from row %d", out.Name, j.batch.FirstRow)
			}
		}
	}
	return nil
}

func (j *joiner) openNext(pass int) (err error) {
	open := &j.open[pass]
	open.block, j.blocks[pass] = j.blocks[pass][0], j.blocks[pass][1:]
	j.compressed = resize(j.compressed, int(open.at.Length))
	if _, err := j.file.ReadAt(j.compressed, open.at.Offset); err != nil {
		return err
	}
	if cap(open.plain) > 2*batchBytes/j.passes { // it held one long row
		open.plain = nil
	}
	if open.plain, err = s2.Decode(open.plain[:cap(open.plain)], j.compressed); err != nil {
		return err
	}
	d := wire.NewDecoder(open.plain)
	for _, s := range open.shares {
		*s = share{form: d.Byte(), dictionary: int(d.Uvarint()), nulls: d.Bytes(), items: *wire.NewDecoder(d.Bytes()), data: d.Bytes()}
	}
	return d.Err()
}

// resize returns n slots of unspecified content, in s if they fit.
func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// take returns the column's next rows, which its shares must have.
func (o *output) take(rows int, dictionaries []*value.Vector) value.Vector {
	v, s, b := value.Vector{Name: o.Name, Type: o.Type}, &o.shares[0], &o.buffer
	if len(s.nulls) > 0 {
		b.Nulls = resize(b.Nulls, rows)
		for i := range b.Nulls {
			b.Nulls[i] = s.nulls[i] != 0
		}
		if s.nulls = s.nulls[rows:]; slices.Contains(b.Nulls, true) {
			v.Nulls = b.Nulls
		}
	}
	switch s.form {
	case intsForm:
		b.Ints = resize(b.Ints, rows)
		for i := range b.Ints {
			b.Ints[i] = s.items.Varint()
		}
		v.Ints = b.Ints
	case floatsForm:
		b.Floats = resize(b.Floats, rows)
		for i := range b.Floats {
			b.Floats[i] = math.Float64frombits(s.items.Uint64())
		}
		v.Floats = b.Floats
	case bytesForm:
		b.Offsets = resize(b.Offsets, rows+1)
		for i := range rows {
			b.Offsets[i+1] = b.Offsets[i] + uint32(s.items.Uvarint())
		}
		v.Offsets, v.Data, s.data = b.Offsets, s.data[:b.Offsets[rows]], s.data[b.Offsets[rows]:]
	case codesForm:
		b.Codes = resize(b.Codes, rows)
		for i := range b.Codes {
			b.Codes[i] = int32(s.items.Varint())
		}
		v.Codes, v.Dict = b.Codes, dictionaries[s.dictionary]
	default:
		clear(b.Values)
		b.Values = resize(b.Values, rows)
		for i := range b.Values {
			b.Values[i] = o.value(o.Column)
		}
		v.Values = b.Values
	}
	return v
}

// value joins the passes' shares of the next value of the column, or of a part of it.
func (o *output) value(c *Column) value.Value {
	shares := o.shares[c.first-o.first : c.last-o.first+1]
	first := &shares[0].items
	if !c.Divided() {
		return packed.Read(first)
	}
	size := first.Uvarint()
	for i := 1; i < len(shares); i++ {
		if shares[i].items.Uvarint() != size || shares[i].items.Err() != nil {
			first.Fail("the passes disagree")
		}
	}
	if size == 0 || first.Err() != nil {
		return value.Value{}
	}
	if c.Type.Kind == value.List {
		var items []value.Value
		for ; size > 1 && first.Err() == nil; size-- {
			items = append(items, o.value(c.Parts[0]))
		}
		return value.OfList(items)
	}
	items := make([]value.Value, len(c.Parts))
	for i, field := range c.Parts {
		items[i] = o.value(field)
	}
	return value.OfStruct(c.names, items)
}
