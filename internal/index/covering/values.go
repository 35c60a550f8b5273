package covering

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// maxDepth is above what any reader of users' files allows.
const maxDepth = 4096

// appendValue spells any value so that readValue gives it back unchanged.
func appendValue(dst []byte, v value.Value) []byte {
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
			dst = appendValue(dst, item)
		}
	default:
		dst = wire.AppendBytes(append(dst, byte(v.Locale())), v.Bytes())
	}
	return dst
}

func readValue(d *wire.Decoder, depth int) value.Value {
	switch kind := value.Kind(d.Byte()); {
	case kind == value.Null:
	case intKinds.Has(kind):
		return (&value.Type{Kind: kind}).OfInt(d.Varint())
	case kind == value.Time:
		return value.OfTime(d.Varint())
	case kind == value.Float32:
		return value.OfFloat32(float32(math.Float64frombits(d.Uint64())))
	case kind == value.Float64:
		return value.OfFloat64(math.Float64frombits(d.Uint64()))
	case kind == value.Timestamp:
		return value.OfTimestamp(d.Varint(), d.Varint())
	case byteKinds.Has(kind):
		one := value.Vector{Type: &value.Type{Kind: kind}, Locale: value.Locale(d.Byte()), Data: d.Bytes()}
		one.Offsets = []uint32{0, uint32(len(one.Data))}
		return one.At(0)
	case kind <= value.Map && depth < maxDepth:
		return readNested(d, kind, depth)
	default:
		d.Fail("a value is malformed")
	}
	return value.Value{}
}

func readNested(d *wire.Decoder, kind value.Kind, depth int) value.Value {
	var names []string
	var items []value.Value
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		if kind == value.Struct {
			names = append(names, string(d.Bytes()))
		}
		items = append(items, readValue(d, depth+1))
	}
	switch kind {
	case value.Struct:
		return value.OfStruct(names, items)
	case value.Map:
		return value.OfMap(items)
	}
	return value.OfList(items)
}

// appendMembers appends a JSON object with only the chosen members, each byte
// for byte as written, which decoding and encoding them would not promise.
func appendMembers(dst, object []byte, chosen func(name string) bool) []byte {
	if len(object) == 0 || object[0] != '{' {
		return append(dst, object...)
	}
	dst = append(dst, '{')
	empty := len(dst)
	for start, depth, i := 1, 0, 1; i < len(object); i++ {
		switch c := object[i]; {
		case c == '"':
			for i++; i < len(object) && object[i] != '"'; i++ {
				if object[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == ',' || c == '}'):
			if name := value.OfJSON(object[start:i]).Bytes(); chosen(unsafe.String(unsafe.SliceData(name), len(name))) {
				if len(dst) > empty {
					dst = append(dst, ',')
				}
				dst = append(dst, object[start:i]...)
			}
			start = i + 1
		}
	}
	return append(dst, '}')
}
