// Package packed spells values as bytes, each with its kind. Covering indexes
// store these bytes, as docs/spec/covering.md describes, so they must not change.
package packed

import (
	"encoding/binary"
	"math"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// maxDepth is above what any reader of users' files allows.
const maxDepth = 4096

// Append spells any value so that Read gives it back unchanged.
func Append(dst []byte, v value.Value) []byte {
	switch dst = append(dst, byte(v.Kind())); v.Kind() {
	case value.Null:
	case value.Bool, value.Int, value.Uint, value.Date, value.Time:
		dst = binary.AppendVarint(dst, v.Int())
	case value.Float32, value.Float64:
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float()))
	case value.Timestamp:
		seconds, nanos := v.Instant()
		dst = binary.AppendVarint(binary.AppendVarint(dst, seconds), int64(nanos))
	case value.List, value.Struct, value.Map:
		dst = binary.AppendUvarint(dst, uint64(len(v.Items())))
		for i, item := range v.Items() {
			if v.Kind() == value.Struct {
				dst = wire.AppendBytes(dst, v.Names()[i])
			}
			dst = Append(dst, item)
		}
	default:
		dst = wire.AppendBytes(append(dst, byte(v.Locale())), v.Bytes())
	}
	return dst
}

// Read returns the next value, which shares d's bytes. It leaves any failure in d.
func Read(d *wire.Decoder) value.Value { return read(d, 0) }

func read(d *wire.Decoder, depth int) value.Value {
	switch kind := value.Kind(d.Byte()); kind {
	case value.Null:
		return value.Value{}
	case value.Bool, value.Int, value.Uint, value.Date:
		return (&value.Type{Kind: kind}).OfInt(d.Varint())
	case value.Time:
		return value.OfTime(d.Varint())
	case value.Float32:
		return value.OfFloat32(float32(math.Float64frombits(d.Uint64())))
	case value.Float64:
		return value.OfFloat64(math.Float64frombits(d.Uint64()))
	case value.Timestamp:
		return value.OfTimestamp(d.Varint(), d.Varint())
	case value.Text, value.Binary, value.UUID, value.Cell, value.Numeral, value.JSON, value.Decimal:
		one := value.Vector{Type: &value.Type{Kind: kind}, Locale: value.Locale(d.Byte()), Data: d.Bytes()}
		one.Offsets = []uint32{0, uint32(len(one.Data))}
		return one.At(0)
	case value.List, value.Struct, value.Map:
		if depth < maxDepth {
			return readNested(d, kind, depth)
		}
	}
	d.Fail("a value is malformed")
	return value.Value{}
}

func readNested(d *wire.Decoder, kind value.Kind, depth int) value.Value {
	n := d.Count()
	room := min(n, 256) // damaged bytes could claim a long list at every depth
	items := make([]value.Value, 0, room)
	var names []string
	if kind == value.Struct {
		names = make([]string, 0, room)
	}
	for ; n > 0 && d.Err() == nil; n-- {
		if kind == value.Struct {
			names = append(names, string(d.Bytes()))
		}
		items = append(items, read(d, depth+1))
	}
	switch kind {
	case value.Struct:
		return value.OfStruct(names, items)
	case value.Map:
		return value.OfMap(items)
	}
	return value.OfList(items)
}
