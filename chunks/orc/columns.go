package orc

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/slots"
)

// A decoder gives a column's values that are not NULL, one at a time.
type decoder interface{ value() value.Value }

// A filler is a decoder whose values have a fixed size, so that it can fill a
// vector at once. Of the vector's rows, present are not marked in its Nulls.
type filler interface {
	fill(v *value.Vector, rows, present int)
}

// A column decodes one node of the type tree.
type column struct {
	present *stream // nil if there are no NULLs
	decoder decoder
}

func (c *column) nextIsNull() bool { return c.present != nil && c.present.int() == 0 }

func (c *column) value() value.Value {
	if c.nextIsNull() {
		return value.Value{}
	}
	return c.decoder.value()
}

// open returns one of a column's streams, and keeps it for locate.
func (r *rowReader) open(id, which int, decodeRun func(*stream)) *stream {
	s := r.stream(r.source[id].streams[which], decodeRun)
	r.tracks = append(r.tracks, track{stream: s, id: id, which: which})
	return s
}

func (r *rowReader) openPresent(id int) *stream {
	if r.source[id].streams[presentStream].Length == 0 {
		return nil
	}
	return r.open(id, presentStream, bitRun)
}

func (r *rowReader) column(n *node) column { return column{r.openPresent(n.id), r.decoder(n)} }

func (r *rowReader) decoder(n *node) decoder {
	at := &r.source[n.id]
	signedRun, unsignedRun := signed.runV1, unsigned.runV1
	if at.runsV2 {
		signedRun, unsignedRun = signed.runV2, unsigned.runV2
	}
	data := func(decodeRun func(*stream)) *stream { return r.open(n.id, dataStream, decodeRun) }
	second := func(decodeRun func(*stream)) *stream { return r.open(n.id, secondStream, decodeRun) }

	switch k := n.typ.Kind; {
	case k != value.Text && k != value.Binary && k != value.UUID:
		if at.dictionary {
			r.faultf("a column of type %s has a dictionary, which is not supported", k)
		}
	case at.dictionary:
		dict := r.dictionaries[n.id]
		if dict == nil || !slices.Equal(dict.pieces, at.pieces) {
			dict = r.loadDictionary(n.typ, at.pieces, unsignedRun)
			r.dictionaries[n.id] = dict
		}
		return &codedStrings{r, data(unsignedRun), dict}
	default:
		return r.directStrings(n.typ, data(nil), second(unsignedRun))
	}

	switch n.kind {
	case kindBoolean:
		return &integers{typ: n.typ, read: data(bitRun).ints}
	case kindByte:
		return &integers{typ: n.typ, read: data(byteRun).ints}
	case kindShort, kindInt, kindLong, kindDate:
		return &integers{typ: n.typ, read: data(signedRun).ints, julian: n.kind == kindDate && r.layout.julian}
	case kindFloat, kindDouble:
		return &floats{data(nil), n.kind == kindFloat}
	case kindDecimal:
		return r.decimalDecoder(n.typ, data(nil), second(signedRun))
	case kindTimestamp:
		zone, err := loadZone(r.layout.zone)
		if err != nil {
			r.fail(err)
			return nil
		}
		return newTimestamps(data(signedRun), second(unsignedRun), zone, r.layout.julian)
	case kindInstant:
		return newTimestamps(data(signedRun), second(unsignedRun), time.UTC, r.layout.julian)
	case kindList, kindMap:
		return &collections{r.nested(n), second(unsignedRun)}
	case kindUnion:
		return &unions{r.nested(n), data(byteRun)}
	}
	return &structs{r.nested(n)}
}

// integers decodes the types that a vector holds in Ints.
type integers struct {
	typ    *value.Type
	read   func([]int64)
	julian bool
	one    [1]int64
}

func (c *integers) next(dst []int64) {
	if c.read(dst); c.julian {
		for i, day := range dst {
			dst[i] = gregorianDay(day)
		}
	}
}

func (c *integers) value() value.Value {
	c.next(c.one[:])
	return c.typ.OfInt(c.one[0])
}

func (c *integers) fill(v *value.Vector, rows, present int) {
	v.Ints = sized(v.Ints, rows)
	c.next(v.Ints[:present])
	v.Ints = slots.Spread(v.Ints[:present], v.Nulls)
}

type floats struct {
	data   *stream
	single bool
}

func (c *floats) next() float64 {
	if c.single {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(c.data.take(4))))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(c.data.take(8)))
}

func (c *floats) value() value.Value {
	if c.single {
		return value.OfFloat32(float32(c.next()))
	}
	return value.OfFloat64(c.next())
}

func (c *floats) fill(v *value.Vector, rows, present int) {
	v.Floats = sized(v.Floats, rows)
	for i := range present {
		v.Floats[i] = c.next()
	}
	v.Floats = slots.Spread(v.Floats[:present], v.Nulls)
}

// byteStrings decodes the types that a vector holds in Data.
type byteStrings struct {
	*rowReader
	kind       value.Kind
	appendNext func([]byte) []byte
}

func (c *byteStrings) value() value.Value {
	start := len(c.bytes)
	c.bytes = c.appendNext(c.bytes)
	return value.OfBytes(c.kind, slices.Clip(c.bytes[start:]))
}

func (r *rowReader) directStrings(typ *value.Type, data, lengths *stream) decoder {
	return &byteStrings{r, typ.Kind, func(dst []byte) []byte {
		if length := lengths.int(); r.spend(length, 1) && r.fits(typ, length) {
			return data.appendBytes(dst, int(length))
		}
		return dst
	}}
}

// fits reports whether a value of a type may have a length, and fails if not.
func (d *decoding) fits(typ *value.Type, length int64) bool {
	if typ.Kind == value.UUID && length != 16 {
		d.faultf("a UUID is not 16 bytes long")
		return false
	}
	return true
}
