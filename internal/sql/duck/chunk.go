//go:build cgo

package duck

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"unicode/utf8"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// ChunkRows is the most rows in a Chunk.
const ChunkRows = 2048

// A Chunk is rows in DuckDB's own memory. Any goroutine fills one, and DuckDB
// then takes its vectors without copying them.
type Chunk struct {
	Rows    int // that every column has been given
	Columns []Vector
	data    capi.DataChunk
}

// NewChunk returns an empty chunk, which must be freed.
func NewChunk(types []*value.Type) *Chunk {
	c := &Chunk{Columns: make([]Vector, len(types))}
	if len(types) == 0 {
		return c
	}
	logical := make([]capi.LogicalType, len(types))
	for i, t := range types {
		logical[i] = logicalType(t)
		defer capi.DestroyLogicalType(&logical[i])
	}
	c.data = capi.CreateDataChunk(logical)
	for i, t := range types {
		c.Columns[i].attach(t, capi.DataChunkGetVector(c.data, capi.IdxT(i)), ChunkRows)
	}
	return c
}

// Seal ends the writing.
func (c *Chunk) Seal() {
	for i := range c.Columns {
		c.Columns[i].seal()
	}
	if c.data.Ptr != nil {
		capi.DataChunkSetSize(c.data, capi.IdxT(c.Rows))
	}
}

// Free gives up the chunk's share of its memory.
func (c *Chunk) Free() { capi.DestroyDataChunk(&c.data) }

// Values reads a scalar column of a sealed chunk. They share the chunk's memory.
func (c *Chunk) Values(column int) func(row int) value.Value {
	v := &c.Columns[column]
	return scalarDecoder(v.t).reader(v.vector)
}

// A Vector appends to one column.
type Vector struct {
	t              *value.Type
	vector         capi.Vector
	data, validity unsafe.Pointer
	rows, room     int
	width          int      // of whole numbers
	members        []Vector // of a struct, or the one child of a list or a map
	// Long strings gather here, so that DuckDB takes them all in one call.
	// Until then their entries hold offsets in place of addresses.
	heap    *[]byte
	pending int // the first row whose string may be in heap
}

// attach points the vector at its memory, which moves when a list grows.
func (v *Vector) attach(t *value.Type, vector capi.Vector, room int) {
	v.t, v.vector, v.room, v.width, v.validity = t, vector, room, intBytes(t), nil
	if t.Kind != value.Struct {
		v.data = capi.VectorGetData(vector)
	}
	switch {
	case t.Kind == value.Struct:
		if v.members == nil {
			v.members = make([]Vector, len(t.Fields))
		}
		for i, field := range t.Fields {
			v.members[i].attach(field.Type, capi.StructVectorGetChild(vector, capi.IdxT(i)), room)
		}
	case t.Kind == value.List && v.members == nil:
		v.members = []Vector{{t: t.Fields[0].Type}}
	case t.Kind == value.Map && v.members == nil:
		v.members = []Vector{{t: &value.Type{Kind: value.Struct, Fields: t.Fields}}}
	}
}

func (v *Vector) seal() {
	if v.heap != nil {
		v.handOver(v.rows)
		heaps.Put(v.heap)
		v.heap = nil
	}
	for i := range v.members {
		v.members[i].seal()
	}
	if v.t.Kind == value.List || v.t.Kind == value.Map {
		if v.vector.Ptr != nil {
			capi.ListVectorSetSize(v.vector, capi.IdxT(v.members[0].rows))
		}
	}
}

func (v *Vector) markNull(row int) {
	if v.validity == nil {
		capi.VectorEnsureValidityWritable(v.vector)
		v.validity = capi.VectorGetValidity(v.vector)
	}
	*slot[uint64](v.validity, row/64) &^= 1 << (row % 64)
}

// AppendNull appends a NULL.
func (v *Vector) AppendNull() {
	v.markNull(v.rows)
	switch v.t.Kind {
	case value.Struct:
		for i := range v.members {
			v.members[i].AppendNull()
		}
	case value.Text, value.Binary, value.JSON, value.List, value.Map:
		*slot[[16]byte](v.data, v.rows) = [16]byte{}
	}
	v.rows++
}

// ErrRange means that DuckDB's type cannot hold a value.
var ErrRange = errors.New("a value lies outside the range of its SQL type")

// Append appends a value of the vector's own kind. A decimal has the vector's
// scale, and a struct its members in order. Digits of a second that the type
// lacks are dropped.
func (v *Vector) Append(x value.Value) error {
	if x.IsNull() {
		v.AppendNull()
		return nil
	}
	switch v.t.Kind {
	case value.Struct:
		for i, item := range x.Items() {
			if err := v.members[i].Append(item); err != nil {
				return err
			}
		}
	case value.List, value.Map:
		if err := v.putList(x.Items()); err != nil {
			return err
		}
	case value.Text, value.Binary, value.JSON:
		v.putString(v.rows, x.Bytes())
	case value.Float32:
		*slot[float32](v.data, v.rows) = float32(x.Float())
	case value.Float64:
		*slot[float64](v.data, v.rows) = x.Float()
	case value.UUID:
		id := x.Bytes()
		*slot[hugeint](v.data, v.rows) = hugeint{binary.BigEndian.Uint64(id[8:]), int64(binary.BigEndian.Uint64(id)) ^ math.MinInt64}
	default:
		n, ok := wholeNumber(x, v.t)
		if !ok {
			return ErrRange
		}
		v.putInt(n)
	}
	v.rows++
	return nil
}

func (v *Vector) putInt(n hugeint) {
	switch v.width {
	case 1:
		*slot[uint8](v.data, v.rows) = uint8(n.low)
	case 2:
		*slot[uint16](v.data, v.rows) = uint16(n.low)
	case 4:
		*slot[uint32](v.data, v.rows) = uint32(n.low)
	case 8:
		*slot[uint64](v.data, v.rows) = n.low
	default:
		*slot[hugeint](v.data, v.rows) = n
	}
}

func wholeNumber(x value.Value, t *value.Type) (h hugeint, ok bool) {
	n, nanosPerUnit := x.Int(), int64(1)
	if t.Scale == Micros {
		nanosPerUnit = 1000
	}
	switch ok = true; t.Kind {
	case value.Decimal:
		return unscaled(x.Bytes(), t.Precision)
	case value.Date:
		ok = n == int64(int32(n))
	case value.Time:
		n /= nanosPerUnit
	case value.Timestamp:
		seconds, nanos := x.Instant()
		perSecond := 1e9 / nanosPerUnit
		n, ok = seconds*perSecond+int64(nanos)/nanosPerUnit, max(seconds, -seconds) < math.MaxInt64/perSecond
	}
	return hugeint{uint64(n), n >> 63}, ok
}

// unscaled reads a decimal's digits as one whole number.
func unscaled(text []byte, precision int) (h hugeint, ok bool) {
	digits := make([]byte, 0, 48)
	for _, c := range text {
		if c > '0' && c <= '9' || c == '0' && len(digits) > 0 {
			digits = append(digits, c)
		}
	}
	if len(digits) > precision {
		return h, false
	}
	var size [16]byte
	if n, ok := new(big.Int).SetString(string(digits), 10); ok {
		n.FillBytes(size[:])
	}
	h = hugeint{binary.BigEndian.Uint64(size[8:]), int64(binary.BigEndian.Uint64(size[:]))}
	if text[0] == '-' {
		if h = (hugeint{-h.low, ^h.high}); h.low == 0 {
			h.high++
		}
	}
	return h, true
}

func (v *Vector) putList(items []value.Value) error {
	child, each := &v.members[0], 1
	if v.t.Kind == value.Map {
		each = 2
	}
	count := len(items) / each
	if child.rows+count > child.room {
		room := max(ChunkRows, 2*(child.rows+count))
		// Growing keeps only the rows that the list is known to have.
		v.seal()
		if capi.ListVectorReserve(v.vector, capi.IdxT(room)) != capi.StateSuccess {
			return errors.New("a list is too long for DuckDB")
		}
		child.attach(child.t, capi.ListVectorGetChild(v.vector), room)
	}
	*slot[listEntry](v.data, v.rows) = listEntry{uint64(child.rows), uint64(count)}
	for i := range count {
		item := items[i]
		if each == 2 {
			item = value.OfStruct(nil, items[2*i:2*i+2])
		}
		if err := child.Append(item); err != nil {
			return err
		}
	}
	return nil
}

// validText replaces each byte that is not UTF-8, which DuckDB's text must be.
func validText(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return []byte(string([]rune(string(text))))
}
