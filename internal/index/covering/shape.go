package covering

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"sync"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A storage is how a column's values are held. The numbers are stored.
type storage uint8

const (
	asInts    storage = iota // a vector's Ints
	asFloats                 // the bits of its Floats
	asBytes                  // its Data
	asValues                 // anything else, as packed.Append spells it
	asRecords                // JSON records, less the members that are not copied
)

func (s storage) numeric() bool { return s <= asFloats }

// A field is one stored column.
type field struct {
	name    string
	typ     *value.Type
	locale  value.Locale
	storage storage
}

var (
	originType  = &value.Type{Kind: value.Int, Bits: 64}
	recordField = field{name: "_record", typ: &value.Type{Kind: value.JSON}, storage: asRecords}
)

// Every shape begins with the fields that say where a row came from.
const (
	chunkField = iota
	rowField
	originFields
)

func originShape() []field {
	return []field{chunkField: {name: "_chunk", typ: originType}, rowField: {name: "_row", typ: originType}}
}

func fieldOf(v *value.Vector) field {
	held := cmp.Or(v.Dict, v) // the vector that holds the values
	f := field{name: v.Name, typ: v.Type, locale: held.Locale, storage: asValues}
	switch {
	case held.Dict != nil:
	case len(held.Offsets) > 0:
		f.storage = asBytes
	case len(held.Ints) > 0:
		f.storage = asInts
	case len(held.Floats) > 0:
		f.storage = asFloats
	}
	if !f.valid() {
		f.storage = asValues
	}
	return f
}

var (
	intKinds  = value.KindsOf(value.Bool, value.Int, value.Uint, value.Date)
	byteKinds = value.KindsOf(value.Text, value.Binary, value.UUID, value.Cell, value.Numeral, value.JSON, value.Decimal)
)

// valid reports whether a vector of the field's type can have its storage.
func (f *field) valid() bool {
	const maxScale = 1000
	switch kind, scale := f.typ.Kind, f.typ.Scale; f.storage {
	case asInts:
		return intKinds.Has(kind) || kind == value.Decimal && max(scale, -scale) <= maxScale ||
			(kind == value.Time || kind == value.Timestamp) && scale >= 0 && scale <= 9
	case asFloats:
		return kind == value.Float32 || kind == value.Float64
	case asBytes:
		return byteKinds.Has(kind)
	}
	return f.storage <= asRecords && f.typ.Kind <= value.Map
}

func (f *field) append(dst []byte) []byte {
	typ, _ := json.Marshal(f.typ) // strings and numbers always encode
	return wire.AppendBytes(append(wire.AppendBytes(dst, f.name), byte(f.storage), byte(f.locale)), typ)
}

// A shape is the fields of some rows. Files that differ in the spelling, type
// or locale of a column give rows of different shapes, so nothing is converted.
type shape struct {
	fields []field
	stored string
}

func newShape(fields []field) *shape {
	stored := binary.AppendUvarint(nil, uint64(len(fields)-originFields))
	for _, f := range fields[originFields:] {
		stored = f.append(stored)
	}
	return &shape{fields, string(stored)}
}

func readShape(d *wire.Decoder) *shape {
	fields := originShape()
	for range d.Count() {
		f := field{name: string(d.Bytes()), storage: storage(d.Byte()), locale: value.Locale(d.Byte()), typ: new(value.Type)}
		if json.Unmarshal(d.Bytes(), f.typ) != nil || !f.valid() {
			d.Fail("a column's type is malformed")
			break
		}
		fields = append(fields, f)
	}
	return newShape(fields)
}

// A shapeTable numbers shapes. It is safe for concurrent use.
type shapeTable struct {
	mu      sync.Mutex
	shapes  []*shape
	numbers map[string]int
	size    int64
}

func (t *shapeTable) number(s *shape) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	n, known := t.numbers[s.stored]
	if !known {
		if t.numbers == nil {
			t.numbers = map[string]int{}
		}
		n = len(t.shapes)
		t.shapes, t.numbers[s.stored], t.size = append(t.shapes, s), n, t.size+4*int64(len(s.stored))
	}
	return n
}
