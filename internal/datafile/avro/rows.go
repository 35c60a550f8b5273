package avro

import (
	"context"
	"math"
	"math/big"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A batch stays within each of these.
const (
	batchRows   = 4096
	batchValues = 256 << 10
)

// A rowReader decodes blocks into batches.
type rowReader struct {
	root    *node
	codec   codec
	vectors []*value.Vector // for each of root's fields; nil if it is not chosen
	batch   value.Batch
	next    int64 // the number of the next row
	room    []byte

	in     *wire.Decoder
	values int // decoded in this row
}

// A visitError is the failure of whoever takes the batches.
type visitError struct{ error }

func newRowReader(root *node, codec string, columns chunks.Columns) (*rowReader, error) {
	r := &rowReader{root: root, codec: codecs[codec], vectors: make([]*value.Vector, len(root.parts))}
	if r.codec == nil {
		return nil, chunks.Faultf("it is compressed with the Avro codec %.40q, which is not supported", codec)
	}
	r.batch.Columns = make([]value.Vector, 0, len(root.parts))
	for i, field := range root.typ.Fields {
		if columns == nil || columns(field.Name) {
			r.batch.Columns = append(r.batch.Columns, value.Vector{Name: field.Name, Type: field.Type})
			r.vectors[i] = &r.batch.Columns[len(r.batch.Columns)-1]
		}
	}
	return r, nil
}

// deliver passes the first rows of a block to visit. After a fault, it has passed those before it.
func (r *rowReader) deliver(ctx context.Context, b block, rows int64, visit func(*value.Batch) error) error {
	content, err := r.codec(b.stored, r.room)
	if err != nil {
		return chunks.Faultf("the Avro block at byte %d cannot be decompressed: %v", b.offset, err)
	}
	if len(content) > 0 && len(b.stored) > 0 && &content[0] != &b.stored[0] {
		r.room = content
	}
	if b.rows > int64(len(content))+maxEmptyRows {
		return chunks.Faultf("the Avro block at byte %d is damaged: it counts more rows than it can hold", b.offset)
	}
	r.in = wire.NewDecoder(content)
	for end := r.next + rows; r.next < end && r.in.Err() == nil; r.next += int64(r.batch.Rows) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if r.fill(int(min(end-r.next, batchRows))); r.batch.Rows > 0 {
			if err := visit(&r.batch); err != nil {
				return visitError{err}
			}
		}
	}
	if rows == b.rows && r.in.Len() > 0 {
		r.in.Fail("bytes follow its last row")
	}
	if err := r.in.Err(); err != nil {
		return chunks.Faultf("the Avro block at byte %d is %v", b.offset, err)
	}
	return nil
}

// fill decodes at most so many rows into the batch.
func (r *rowReader) fill(most int) {
	r.batch.FirstRow, r.batch.Rows = r.next, 0
	r.cut(0)
	for held := 0; r.batch.Rows < most && held < batchValues; r.batch.Rows++ {
		r.values = 0
		for i, field := range r.root.parts {
			if vector := r.vectors[i]; vector != nil {
				r.appendTo(vector, field)
			} else {
				r.skip(field, 0)
			}
		}
		if r.in.Err() != nil {
			r.cut(r.batch.Rows)
			return
		}
		held += r.values + len(r.vectors)
	}
}

// cut shortens the batch's vectors to so many rows.
func (r *rowReader) cut(rows int) {
	for i := range r.batch.Columns {
		c := &r.batch.Columns[i]
		c.Nulls, c.Ints = c.Nulls[:min(rows, len(c.Nulls))], c.Ints[:min(rows, len(c.Ints))]
		c.Floats, c.Values = c.Floats[:min(rows, len(c.Floats))], c.Values[:min(rows, len(c.Values))]
		if len(c.Offsets) > 0 {
			c.Offsets, c.Data = c.Offsets[:rows+1], c.Data[:c.Offsets[rows]]
		}
	}
}

var nullNode = &node{encoding: asNull}

// branch returns which of a union's types the next value has.
func (r *rowReader) branch(union *node) *node {
	if i := r.in.Varint(); i >= 0 && i < int64(len(union.parts)) {
		return union.parts[i]
	}
	r.in.Fail("a union has no such branch")
	return nullNode
}

func (r *rowReader) appendTo(c *value.Vector, n *node) {
	nullable := n.encoding == asUnion || n.encoding == asNull
	if n.encoding == asUnion && c.Type != anyType {
		n = r.branch(n)
	}
	var v value.Value
	var raw int64
	if n.encoding == asLong {
		raw, v = r.in.Varint(), value.OfInt(0)
	} else {
		v = r.decode(n, 0)
		raw = v.Int()
	}
	if nullable {
		c.Nulls = append(c.Nulls, v.IsNull())
	}
	switch c.Type.Kind {
	case value.Bool, value.Int, value.Date, value.Time, value.Timestamp:
		c.Ints = append(c.Ints, raw)
	case value.Float32, value.Float64:
		c.Floats = append(c.Floats, v.Float())
	case value.Text, value.Binary:
		if len(c.Offsets) == 0 {
			c.Offsets = append(c.Offsets, 0)
		}
		c.Data = append(c.Data, v.Bytes()...)
		c.Offsets = append(c.Offsets, uint32(len(c.Data)))
	default:
		c.Values = append(c.Values, v)
	}
}

func (r *rowReader) take(n int64) []byte { return r.in.Take(int(max(min(n, maxBlockBytes+1), -1))) }

// within counts a value against the limits.
func (r *rowReader) within(depth int) bool {
	if r.values++; r.values > maxRowValues || depth > maxDepth {
		r.in.Fail("a row passes the limit on its values or their depth")
	}
	return r.in.Err() == nil
}

// items calls visit for each item of an array or a map.
func (r *rowReader) items(visit func()) {
	for count := r.in.Varint(); count != 0; count = r.in.Varint() {
		if count < 0 {
			count = -count
			r.in.Varint() // the items' size
		}
		for ; count > 0 && r.in.Err() == nil; count-- {
			visit()
		}
	}
}

// decode returns the next value, which may share the block's bytes.
func (r *rowReader) decode(n *node, depth int) value.Value {
	if !r.within(depth) {
		return value.Value{}
	}
	switch n.encoding {
	case asBoolean:
		return value.OfBool(r.in.Byte() != 0)
	case asLong:
		return n.typ.OfInt(r.in.Varint())
	case asFloat:
		return value.OfFloat32(math.Float32frombits(r.in.Uint32()))
	case asDouble:
		return value.OfFloat64(math.Float64frombits(r.in.Uint64()))
	case asBytes:
		return r.ofBytes(n.typ, r.take(r.in.Varint()))
	case asFixed:
		return r.ofBytes(n.typ, r.in.Take(n.size))
	case asEnum:
		if i := r.in.Varint(); i >= 0 && i < int64(len(n.names)) {
			return value.OfText(n.names[i])
		}
		r.in.Fail("an enum has no such symbol")
	case asRecord:
		items := make([]value.Value, len(n.parts))
		for i, part := range n.parts {
			items[i] = r.decode(part, depth+1)
		}
		return value.OfStruct(n.names, items)
	case asArray, asMap:
		var items []value.Value
		r.items(func() {
			for _, part := range n.parts {
				items = append(items, r.decode(part, depth+1))
			}
		})
		if n.encoding == asMap {
			return value.OfMap(items)
		}
		return value.OfList(items)
	case asUnion:
		return as(n.typ, r.decode(r.branch(n), depth+1))
	case asAncestor:
		return as(n.typ, r.decode(n.parts[0], depth+1))
	}
	return value.Value{}
}

// as turns a nested value into JSON, where its place has no one type.
func as(t *value.Type, v value.Value) value.Value {
	if t == anyType && v.Kind() > value.JSON {
		return value.OfBytes(value.JSON, v.AppendJSON(nil))
	}
	return v
}

func (r *rowReader) ofBytes(t *value.Type, b []byte) value.Value {
	if t.Kind != value.Decimal {
		return value.OfBytes(t.Kind, b)
	}
	if len(b) > maxDigits {
		r.in.Fail("a decimal passes the limit on its digits")
		return value.Value{}
	}
	unscaled := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 { // two's complement
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return value.OfDecimal(unscaled, t.Scale)
}

// skip passes over the next value.
func (r *rowReader) skip(n *node, depth int) {
	switch n.encoding {
	case asRecord, asAncestor, asArray, asMap:
		parts := func() {
			for _, part := range n.parts {
				r.skip(part, depth+1)
			}
		}
		if !r.within(depth) {
			return
		}
		if n.encoding == asArray || n.encoding == asMap {
			r.items(parts)
		} else {
			parts()
		}
	case asUnion:
		if r.within(depth) {
			r.skip(r.branch(n), depth+1)
		}
	default:
		r.decode(n, depth)
	}
}
