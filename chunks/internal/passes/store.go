package passes

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/klauspost/compress/s2"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	// One block of every pass, which is what a batch is made of, stays within each of these.
	batchRows  = 4096
	batchCells = 256 << 10
	batchBytes = 32 << 20

	valueBytes = 64 // about the memory of a value.Value

	// A small dictionary stays in memory, so that only its codes are stored.
	smallDictionary = 64 << 10
	dictionaryBytes = 16 << 20 // of them all
)

// The forms that a column has in a block. After the form and the number of its dictionary
// come three byte strings: a byte for each row if any is NULL, an item for each row, and data.
const (
	intsForm   = iota // varints
	floatsForm        // eight bytes each
	bytesForm         // the lengths of what data holds
	codesForm         // of a dictionary in memory
	valuesForm        // as appendValue spells them
)

// A store holds the passes' values.
type store struct {
	*Plan
	file      spool.Buffer
	blocks    [][]block // of each pass
	blockRows int       // a power of two

	dictionaries     []*value.Vector
	dictionaryNumber map[*value.Vector]int
	dictionaryRoom   int

	plain, compressed, nulls, items, data []byte // buffers
}

// A block is some rows of one pass's columns.
type block struct {
	at    wire.Range
	rows  int
	bytes int64 // about the memory of its strings and nested values, once decoded
}

func newStore(p *Plan) *store {
	rows := min(max(batchCells/p.undivided, 16), batchRows)
	return &store{
		Plan: p, blocks: make([][]block, p.passes), blockRows: 1 << (bits.Len(uint(rows)) - 1),
		dictionaryNumber: map[*value.Vector]int{}, dictionaryRoom: dictionaryBytes,
	}
}

func (s *store) close() { s.file.Close() }

// columnsOf returns the top-level columns that a pass gives.
func (p *Plan) columnsOf(pass int) (columns []*Column) {
	for _, c := range p.Columns {
		if c.In(pass) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (s *store) add(pass int, b *value.Batch) error {
	columns := s.columnsOf(pass)
	for from := 0; from < b.Rows; {
		next := s.cut(b, from)
		s.plain = s.plain[:0]
		for i, c := range columns {
			s.appendColumn(c, pass, &b.Columns[i], from, from+next.rows)
		}
		s.compressed = s2.Encode(s.compressed[:cap(s.compressed)], s.plain)
		next.at = wire.Range{Offset: s.file.Size(), Length: int64(len(s.compressed))}
		s.file.Append(s.compressed)
		s.blocks[pass] = append(s.blocks[pass], next)
		from += next.rows
	}
	return s.file.Err()
}

// cut chooses the rows of the next block. A batch ends wherever a block of any pass does,
// so blocks end at multiples of a power of two, where the other passes' are likely to.
func (s *store) cut(b *value.Batch, from int) block {
	for size := s.blockRows; ; size /= 2 {
		next := block{rows: min(b.Rows-from, size-int((b.FirstRow+int64(from))%int64(size)))}
		for i := range b.Columns {
			next.bytes += s.weighRows(&b.Columns[i], from, from+next.rows)
		}
		if next.rows == 1 || next.bytes <= batchBytes/int64(s.passes) {
			return next
		}
	}
}

func (s *store) weighRows(v *value.Vector, from, to int) (bytes int64) {
	switch s.formOf(v) {
	case bytesForm:
		for row := from; row < to; row++ {
			bytes += int64(len(bytesAt(v, row)))
		}
	case valuesForm:
		for row := from; row < to; row++ {
			bytes += weigh(v.At(row))
		}
	}
	return bytes
}

func weigh(v value.Value) int64 {
	bytes := valueBytes + int64(len(v.Bytes()))
	for _, item := range v.Items() {
		bytes += weigh(item)
	}
	return bytes
}

func (s *store) formOf(v *value.Vector) byte {
	switch {
	case v.Dict != nil && s.keeps(v.Dict):
		return codesForm
	case len(v.Offsets) > 0, v.Dict != nil && len(v.Dict.Offsets) > 0:
		return bytesForm
	case len(v.Ints) > 0:
		return intsForm
	case len(v.Floats) > 0:
		return floatsForm
	}
	return valuesForm
}

// keeps reports whether a dictionary stays in memory, and takes it in if there is room.
func (s *store) keeps(dict *value.Vector) bool {
	size := cap(dict.Data) + 4*cap(dict.Offsets)
	if len(dict.Offsets) == 0 || size > smallDictionary {
		return false
	}
	_, kept := s.dictionaryNumber[dict]
	if !kept && size <= s.dictionaryRoom {
		s.dictionaryNumber[dict], kept = len(s.dictionaries), true
		s.dictionaries, s.dictionaryRoom = append(s.dictionaries, dict), s.dictionaryRoom-size
	}
	return kept
}

// bytesAt is At for a vector in bytesForm.
func bytesAt(v *value.Vector, row int) []byte {
	if v.Nulls != nil && v.Nulls[row] {
		return nil
	}
	if v.Dict != nil {
		v, row = v.Dict, int(v.Codes[row])
	}
	return v.Data[v.Offsets[row]:v.Offsets[row+1]]
}

func (s *store) appendColumn(c *Column, pass int, v *value.Vector, from, to int) {
	form, nulls, items, data := s.formOf(v), s.nulls[:0], s.items[:0], s.data[:0]
	for row := from; v.Nulls != nil && row < to; row++ {
		if nulls = append(nulls, 0); v.Nulls[row] {
			nulls[row-from] = 1
		}
	}
	for row := from; row < to; row++ {
		switch form {
		case intsForm:
			items = binary.AppendVarint(items, v.Ints[row])
		case floatsForm:
			items = binary.LittleEndian.AppendUint64(items, math.Float64bits(v.Floats[row]))
		case bytesForm:
			text := bytesAt(v, row)
			items, data = binary.AppendUvarint(items, uint64(len(text))), append(data, text...)
		case codesForm:
			items = binary.AppendVarint(items, int64(v.Codes[row]))
		default:
			items = appendValue(items, c, pass, v.At(row))
		}
	}
	s.plain = binary.AppendUvarint(append(s.plain, form), uint64(s.dictionaryNumber[v.Dict]))
	s.plain = wire.AppendBytes(wire.AppendBytes(wire.AppendBytes(s.plain, nulls), items), data)
	s.nulls, s.items, s.data = nulls, items, data
}

// appendValue spells a pass's share of a value. Of a divided column that is 0 for
// NULL, 1 for a struct or one more than a list's length, and then the parts' shares.
func appendValue(dst []byte, c *Column, pass int, v value.Value) []byte {
	items := v.Items()
	switch {
	case !c.Divided():
		return packed.Append(dst, v)
	case v.IsNull():
		return append(dst, 0)
	case v.Kind() == value.List:
		dst = binary.AppendUvarint(dst, uint64(1+len(items)))
		for _, item := range items {
			dst = appendValue(dst, c.Parts[0], pass, item)
		}
		return dst
	}
	dst = append(dst, 1)
	for i, field := range c.partsFrom(pass)[:len(items)] {
		dst = appendValue(dst, field, pass, items[i])
	}
	return dst
}
