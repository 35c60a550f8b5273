// Package order turns values into keys, which sort as bytes just as the values
// compare. A comparison is then a Set of keys, and the same Set judges a row, a
// zone map's bounds and a sorted file's range, so they cannot disagree.
package order

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// A Domain is a family of values whose keys can be compared with each other.
// The numbers are stored.
type Domain uint8

// A typed value is in one domain. Text is in Text, and in each of the TextAs
// domains that it reads as.
const (
	None Domain = iota // NULL and nested values
	Text
	TextAsNumber
	TextAsTime
	TextAsClock
	TextAsBool
	Bool
	Float32
	Float64
	Binary
	UUID
	Date
	Clock
	Timestamp
	Integer
	Decimal // of scale 0; each further digit of scale adds one
)

var domainNames = [...]string{
	"null", "text", "text as number", "text as time", "text as time of day", "text as boolean", "boolean", "float",
	"double", "binary", "uuid", "date", "time of day", "timestamp", "integer", "decimal",
}

func (d Domain) String() string { return domainNames[min(d, Decimal)] }

// Textual reports whether the domain is a reading of text.
func (d Domain) Textual() bool { return d >= Text && d <= TextAsBool }

// Numeric reports whether the domain's keys stand for numbers.
func (d Domain) Numeric() bool {
	return d == TextAsNumber || d == Float32 || d == Float64 || d >= Integer
}

// Instants reports whether the domain's keys stand for dates or timestamps.
func (d Domain) Instants() bool { return d == TextAsTime || d == Date || d == Timestamp }

// Scale returns the digits after the point of Integer or a decimal domain.
func (d Domain) Scale() int { return max(int(d)-int(Decimal), 0) }

var domains = [...]Domain{
	value.Bool: Bool, value.Int: Integer, value.Uint: Integer, value.Float32: Float32, value.Float64: Float64,
	value.Decimal: Decimal, value.Text: Text, value.Binary: Binary, value.UUID: UUID, value.Date: Date,
	value.Time: Clock, value.Timestamp: Timestamp, value.Cell: Text, value.Numeral: Text, value.Map: None,
}

// OfType returns the domain of a type's values.
func OfType(t *value.Type) Domain {
	if t.Kind == value.Decimal {
		return ofScale(t.Scale)
	}
	return domains[t.Kind]
}

func ofScale(scale int) Domain { return Domain(min(int(Decimal)+max(scale, 0), math.MaxUint8)) }

// Of returns a value's own domain.
func Of(v value.Value) Domain {
	if v.Kind() == value.Decimal {
		_, fraction, _ := bytes.Cut(v.Bytes(), []byte("."))
		return ofScale(len(fraction))
	}
	return domains[v.Kind()]
}

// AppendKey appends the key of v in a domain, which is Of(v) or, for text, any
// reading. It means nothing if the reading is No.
func AppendKey(dst []byte, d Domain, v value.Value) ([]byte, cell.Reading) {
	switch d {
	case None:
		return dst, cell.No
	case Text, Binary, UUID:
		return append(dst, v.Bytes()...), cell.Yes
	case Float32, Float64:
		return AppendFloat(dst, v.Float()), cell.Yes
	case Bool, TextAsBool:
		truth, r := cell.Bool(v)
		return cell.OfInt(value.OfBool(truth).Int(), 0).AppendKey(dst), r
	case Date, Timestamp, TextAsTime:
		t, r := cell.Time(v)
		seconds, nanos := t.Instant()
		return appendInstant(dst, seconds, int64(nanos)), r
	case Clock, TextAsClock:
		t, r := cell.TimeOfDay(v)
		return appendOrdered(dst, t.Int()), r
	}
	n, r := cell.Number(v)
	return n.AppendKey(dst), r
}

// AppendInt appends the key of a number from the Ints of a vector of type t.
func AppendInt(dst []byte, t *value.Type, n int64) []byte {
	switch {
	case t.Kind == value.Decimal:
		return cell.OfInt(n, t.Scale).AppendKey(dst)
	case t.Kind == value.Int, t.Kind == value.Uint && n >= 0:
		return cell.OfInt(n, 0).AppendKey(dst)
	}
	dst, _ = AppendKey(dst, OfType(t), t.OfInt(n))
	return dst
}

// SignFlip is what to XOR a vector's Ints with, to order them as signed numbers.
func SignFlip(t *value.Type) int64 {
	if t.Kind == value.Uint {
		return math.MinInt64
	}
	return 0
}

// AppendFloat appends the key of a float. The zeros are one, and NaN is highest.
func AppendFloat(dst []byte, f float64) []byte { return appendOrdered(dst, Rank(f)) }

// Rank numbers the floats in order, without gaps. NaN is highest.
func Rank(f float64) int64 {
	if math.IsNaN(f) {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f))
	if bits < 0 {
		return -(bits & math.MaxInt64)
	}
	return bits
}

// OfRank undoes Rank. Ranks beyond the infinities give -Inf and NaN.
func OfRank(rank int64) float64 {
	if rank < 0 {
		return -math.Float64frombits(uint64(-max(rank, Rank(math.Inf(-1)))))
	}
	return math.Float64frombits(uint64(rank))
}

// NaN returns the key of NaN in a numeric domain.
func (d Domain) NaN() string {
	if d == TextAsNumber {
		return "\xff"
	}
	return "\xff\xff\xff\xff\xff\xff\xff\xff"
}

func appendOrdered(dst []byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(n)^1<<63)
}

func appendInstant(dst []byte, seconds, nanos int64) []byte {
	if dst = appendOrdered(dst, seconds); nanos != 0 {
		dst = binary.BigEndian.AppendUint32(dst, uint32(nanos))
	}
	return dst
}

// Value returns the value that a key stands for. Exact numbers are Numerals.
func Value(d Domain, key []byte) value.Value {
	var padded [12]byte
	copy(padded[:], key)
	n, nanos := int64(binary.BigEndian.Uint64(padded[:])^1<<63), int64(binary.BigEndian.Uint32(padded[8:]))
	switch d {
	case None:
		return value.Value{}
	case Text:
		return value.OfBytes(value.Text, key)
	case Binary:
		return value.OfBytes(value.Binary, key)
	case UUID:
		return value.OfBytes(value.UUID, key)
	case Float32:
		return value.OfFloat32(float32(OfRank(n)))
	case Float64:
		return value.OfFloat64(OfRank(n))
	case Bool, TextAsBool:
		return value.OfBool(cell.NumOfKey(key) != cell.Num{})
	case Date:
		return value.OfDate(n / 86400)
	case Timestamp, TextAsTime:
		return value.OfTimestamp(n, nanos)
	case Clock, TextAsClock:
		return value.OfTime(n)
	}
	return value.OfBytes(value.Numeral, cell.NumOfKey(key).AppendText(nil))
}

// Show returns a key's value as text that is safe to print, with text in quotes.
func Show(d Domain, key []byte) string {
	shown := Value(d, key).String()
	if d == Text {
		shown = strconv.QuoteToGraphic(shown)
		shown = "'" + strings.NewReplacer(`\"`, `"`, `\\`, `\\`, "'", "''").Replace(shown[1:len(shown)-1]) + "'"
	}
	return shown
}
