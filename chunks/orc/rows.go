package orc

import (
	"context"
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A batch ends at whichever of these it reaches first.
const (
	batchRows  = 4096
	batchBytes = 2 << 20
)

// A rowReader decodes the rows that a locator points to, in batches.
type rowReader struct {
	*decoding
	layout       *layout
	source       locator
	dictionaries map[int]*dictionary // by column number; may outlive the reader
	tracks       []track

	root     column // only its NULLs, which make a whole row NULL
	outputs  []output
	variable []*output // those that are not fillers
	batch    value.Batch

	// Of the current batch.
	absent          []bool // the rows whose root is NULL
	bytes           []byte // what nested values point to
	items           []value.Value
	spent, rowLimit int64
}

// An output is a top-level column.
type output struct {
	column
	vector  *value.Vector
	strings *byteStrings // the decoder, if it is of that type
	nulls   []bool
}

// A track is a stream with the mark at which the current chunk began.
type track struct {
	stream    *stream
	id, which int
	mark      span
}

func emptyVectors(chosen []namedNode) []value.Vector {
	vectors := make([]value.Vector, len(chosen))
	for i, c := range chosen {
		vectors[i] = value.Vector{Name: c.name, Type: c.typ}
	}
	return vectors
}

// newRowReader leaves any failure in d, where read finds it.
func newRowReader(d *decoding, l *layout, source locator, chosen []namedNode, dictionaries map[int]*dictionary) *rowReader {
	r := &rowReader{decoding: d, layout: l, source: source, dictionaries: dictionaries}
	if len(chosen) > 0 && chosen[0].id > 0 {
		r.root.present = r.openPresent(0)
	}
	r.batch.Columns, r.outputs = emptyVectors(chosen), make([]output, len(chosen))
	for i, c := range chosen {
		out := &r.outputs[i]
		out.column, out.vector = r.column(c.node), &r.batch.Columns[i]
		out.strings, _ = out.decoder.(*byteStrings)
		if _, fixed := out.decoder.(filler); !fixed {
			r.variable = append(r.variable, out)
		}
	}
	return r
}

// spend accounts for n items of a size in the current row, and reports whether to go on.
func (r *rowReader) spend(n, size int64) bool {
	if uint64(n) > maxRowBytes || r.spent+n*size > r.rowLimit {
		r.faultf("a row is over the limit of %d MiB", maxRowBytes>>20)
		return false
	}
	r.spent += n * size
	return r.err == nil
}

// read passes the next rows to visit, and returns how many it passed.
func (r *rowReader) read(ctx context.Context, firstRow, rows int64, visit func(*value.Batch) error) (done int64, err error) {
	most := int64(min(batchRows, batchBytes/(8*len(r.outputs)+1)))
	for done < rows {
		if err := ctx.Err(); err != nil {
			return done, err
		}
		if r.err == nil {
			r.decodeBatch(int(min(rows-done, most)))
		}
		if r.err != nil {
			return done, within(r.err, "in the ORC rows from %d", firstRow+done)
		}
		batch := r.batch
		batch.FirstRow = firstRow + done
		if err := visit(&batch); err != nil {
			return done, err
		}
		done += int64(r.batch.Rows)
	}
	return done, nil
}

// decodeBatch decodes up to most rows. Columns whose values vary in size go
// first, row by row, and so decide how many fit.
func (r *rowReader) decodeBatch(most int) {
	clear(r.items)
	r.absent, r.bytes, r.items, r.spent = sized(r.absent, most), r.bytes[:0], r.items[:0], 0
	for i := range r.outputs {
		r.outputs[i].reset(most)
	}
	rows := most
	if len(r.variable) > 0 || r.root.present != nil {
		for rows = 0; rows < most && r.spent < batchBytes && r.err == nil; rows++ {
			r.absent[rows], r.rowLimit = r.root.nextIsNull(), r.spent+maxRowBytes
			for _, out := range r.variable {
				out.appendRow(rows, r.absent[rows])
			}
		}
	}
	for i := range r.outputs {
		r.outputs[i].finish(r.absent[:rows])
	}
	r.batch.Rows = rows
}

func (o *output) reset(most int) {
	o.nulls = sized(o.nulls, most)
	clear(o.vector.Values)
	o.vector.Values = o.vector.Values[:0]
	if o.strings != nil {
		o.vector.Data, o.vector.Offsets = o.vector.Data[:0], append(o.vector.Offsets[:0], 0)
	}
}

func (o *output) appendRow(row int, absent bool) {
	v, null := o.vector, absent || o.nextIsNull()
	switch o.nulls[row] = null; {
	case o.strings != nil:
		if !null {
			v.Data = o.strings.appendNext(v.Data)
		}
		v.Offsets = append(v.Offsets, uint32(len(v.Data)))
	case null:
		v.Values = append(v.Values, value.Value{})
	default:
		v.Values = append(v.Values, o.decoder.value())
	}
}

func (o *output) finish(absent []bool) {
	nulls, present := o.nulls[:len(absent)], len(absent)
	fixed, isFixed := o.decoder.(filler)
	if isFixed {
		for i := range nulls {
			nulls[i] = absent[i] || o.nextIsNull()
			present -= int(bit(nulls[i]))
		}
	}
	if o.vector.Nulls = nil; present < len(nulls) || !isFixed && slices.Contains(nulls, true) {
		o.vector.Nulls = nulls
	}
	if isFixed {
		fixed.fill(o.vector, len(nulls), present)
	}
}

// startChunk marks where every stream stands.
func (r *rowReader) startChunk() {
	for i := range r.tracks {
		r.tracks[i].mark = r.tracks[i].stream.mark()
	}
}

// locate returns where the rows read since startChunk are.
func (r *rowReader) locate() locator {
	loc := make(locator, len(r.source))
	for _, t := range r.tracks {
		loc[t.id].runsV2 = r.source[t.id].runsV2
		loc[t.id].streams[t.which] = t.stream.since(t.mark)
	}
	for id, dict := range r.dictionaries {
		loc[id].dictionary, loc[id].pieces = true, dict.takeUsed()
	}
	return loc
}
