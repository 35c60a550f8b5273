package covering

import (
	"encoding/binary"
	"math"

	"github.com/chunkdex/chunkdex/internal/base/extsort"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

// A record is a row on its way to a row group. It lives only in memory and in temporary
// files. Its key begins with the shape and the bucket, and its body is the cells.
type record = extsort.Record

func shapeNumberOf(r record) int  { return int(binary.BigEndian.Uint32(r.Key())) }
func bucketNumberOf(r record) int { return int(binary.BigEndian.Uint16(r.Key()[4:])) }

// chunkOf returns the first cell, which has a fixed width so that it can be renumbered.
func chunkOf(r record) []byte { return r.Body()[:4] }

// An encoder turns batches into records. It is for one goroutine.
type encoder struct {
	definition *Definition
	bucketer   Bucketer
	copied     func(name string) bool
	firsts     []int // for each key, its next scalar
	scratch    []byte
}

func newEncoder(d *Definition) *encoder {
	return &encoder{definition: d, bucketer: Bucketer{keys: newKeys(d.Keys(), true), buckets: d.Buckets}, copied: copier(d.Columns)}
}

// append adds a record for each row of a batch that has exactly the shape's
// columns, leaving out those whose chunk is invindex.Dropped.
func (e *encoder) append(dst []byte, number int, s *shape, b *value.Batch, origin func(i int) (chunk uint32, row int64)) []byte {
	e.bucketer.load(b)
	e.firsts = zeroed(e.firsts, len(e.bucketer.keys))
	for i := range b.Rows {
		chunk, row := origin(i)
		if chunk == invindex.Dropped {
			continue
		}
		start := len(dst)
		dst = binary.BigEndian.AppendUint32(extsort.Begin(dst), uint32(number))
		dst = binary.BigEndian.AppendUint16(dst, uint16(e.bucketer.stored(i)))
		if !e.definition.Unsorted {
			dst = e.appendSortKeys(dst, i)
		}
		record(dst[start:]).EndKey()
		dst = binary.AppendUvarint(binary.LittleEndian.AppendUint32(dst, chunk), uint64(row))
		for c := range b.Columns {
			dst = e.appendCell(dst, s.fields[originFields+c].storage, &b.Columns[c], i)
		}
		if b.Records != nil {
			e.scratch = appendMembers(e.scratch[:0], b.Records[i].Bytes(), e.copied)
			dst = wire.AppendBytes(append(dst, 1), e.scratch)
		}
		record(dst[start:]).End()
	}
	return dst
}

func (e *encoder) appendSortKeys(dst []byte, row int) []byte {
	for c, column := range e.bucketer.keys {
		at := e.firsts[c]
		for at < len(column.rows) && int(column.rows[at]) < row {
			at++
		}
		if e.firsts[c] = at; at < len(column.rows) && int(column.rows[at]) == row {
			dst = appendSortKey(dst, column.scalars[at])
		} else {
			dst = appendSortKey(dst, value.Value{})
		}
	}
	return dst
}

// appendCell appends 0 for NULL, or else 1 and the value.
func (e *encoder) appendCell(dst []byte, as storage, v *value.Vector, i int) []byte {
	if v.Nulls != nil && v.Nulls[i] {
		return append(dst, 0)
	}
	if v.Dict != nil {
		v, i = v.Dict, int(v.Codes[i])
	}
	switch as {
	case asInts:
		return binary.AppendVarint(append(dst, 1), v.Ints[i])
	case asFloats:
		return binary.LittleEndian.AppendUint64(append(dst, 1), math.Float64bits(v.Floats[i]))
	case asBytes:
		return wire.AppendBytes(append(dst, 1), v.Data[v.Offsets[i]:v.Offsets[i+1]])
	}
	held := v.At(i)
	if held.IsNull() {
		return append(dst, 0)
	}
	e.scratch = packed.Append(e.scratch[:0], held)
	return wire.AppendBytes(append(dst, 1), e.scratch)
}

// splitCells fills columns from the cells of so many records.
func splitCells(columns []column, fields []field, cells []byte, rows int) {
	for c := range columns {
		columns[c].reset(rows)
	}
	for row := range rows {
		number, n := binary.Uvarint(cells[4:])
		columns[chunkField].ints = append(columns[chunkField].ints, int64(binary.LittleEndian.Uint32(cells)))
		columns[rowField].ints = append(columns[rowField].ints, int64(number))
		cells = cells[4+n:]
		for c := originFields; c < len(columns); c++ {
			column, null := &columns[c], cells[0] == 0
			switch cells = cells[1:]; {
			case null:
				column.setNull(row)
			case fields[c].storage == asInts:
				v, n := binary.Varint(cells)
				column.ints, cells = append(column.ints, v), cells[n:]
			case fields[c].storage == asFloats:
				column.ints, cells = append(column.ints, int64(binary.LittleEndian.Uint64(cells))), cells[8:]
			default:
				length, n := binary.Uvarint(cells)
				column.data, cells = append(column.data, cells[n:n+int(length)]...), cells[n+int(length):]
				column.offsets = append(column.offsets, uint32(len(column.data)))
			}
		}
	}
}
