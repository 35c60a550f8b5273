// Package value is the one definition of a value. Readers produce these, and
// hashing, bounds, the final check of a row and output all consume them.
package value

import (
	"bytes"
	"math"
	"math/big"
	"strings"
	"time"
)

// Kind says how a value compares and prints. The numbers are stored.
type Kind uint8

// The kinds of value.
const (
	Null Kind = iota
	Bool
	Int
	Uint // an unsigned 64-bit integer; narrower ones are Int
	Float32
	Float64
	Decimal
	Text
	Binary
	UUID
	Date
	Time // of day
	Timestamp
	Cell    // text from a text format, which has no type until it is compared
	Numeral // a JSON number as written: a cell that is also an id by value
	JSON    // a JSON object or array as written
	List
	Struct
	Map
)

var kindNames = [...]string{
	"null", "boolean", "integer", "unsigned integer", "float", "double", "decimal", "text", "binary", "uuid",
	"date", "time", "timestamp", "cell", "json number", "json", "list", "struct", "map",
}

func (k Kind) String() string {
	if int(k) < len(kindNames) {
		return kindNames[k]
	}
	return "unknown"
}

// Nested reports whether values of this kind hold other values.
func (k Kind) Nested() bool { return k >= JSON }

// Kinds is a set of kinds.
type Kinds uint32

// KindsOf returns the set of the given kinds.
func KindsOf(kinds ...Kind) (set Kinds) {
	for _, k := range kinds {
		set |= 1 << k
	}
	return set
}

// Has reports whether k is in the set.
func (s Kinds) Has(k Kind) bool { return s&(1<<k) != 0 }

// Locale is what is known of how a file spells numbers and dates in its cells.
// The zero Locale knows nothing.
type Locale uint8

// The facts that a Locale can hold.
const (
	DecimalPoint Locale = 1 << iota
	DecimalComma
	DayFirst
	MonthFirst
)

// A Value is one datum; the zero Value is NULL. It shares the memory that it
// was made from until it is cloned.
type Value struct {
	kind   Kind
	locale Locale
	nanos  int32
	n      int64
	b      []byte
	parts  *parts
}

type parts struct {
	names []string
	items []Value
}

// OfBool returns a Bool.
func OfBool(b bool) Value {
	if b {
		return Value{kind: Bool, n: 1}
	}
	return Value{kind: Bool}
}

// OfInt returns an Int.
func OfInt(n int64) Value { return Value{kind: Int, n: n} }

// OfUint returns a Uint.
func OfUint(n uint64) Value { return Value{kind: Uint, n: int64(n)} }

// OfFloat32 returns a Float32.
func OfFloat32(f float32) Value { return Value{kind: Float32, n: int64(math.Float64bits(float64(f)))} }

// OfFloat64 returns a Float64.
func OfFloat64(f float64) Value { return Value{kind: Float64, n: int64(math.Float64bits(f))} }

// OfDecimal returns the Decimal unscaled × 10^-scale. Callers bound scale.
func OfDecimal(unscaled *big.Int, scale int) Value {
	return decimalOfDigits(unscaled.Append(nil, 10), scale)
}

func decimalOfDigits(digits []byte, scale int) Value {
	text := make([]byte, 0, len(digits)+max(scale, -scale)+2)
	if digits[0] == '-' {
		text, digits = append(text, '-'), digits[1:]
	}
	switch whole := len(digits) - scale; {
	case scale <= 0:
		if text = append(text, digits...); digits[0] != '0' {
			text = append(text, strings.Repeat("0", -scale)...)
		}
	case whole > 0:
		text = append(append(append(text, digits[:whole]...), '.'), digits[whole:]...)
	default:
		text = append(append(append(text, "0."...), strings.Repeat("0", -whole)...), digits...)
	}
	return Value{kind: Decimal, b: text}
}

// OfBytes returns a value of a kind that is held as bytes: Text, Binary, UUID
// (16 bytes), Cell, Numeral, JSON, or Decimal (as in -12.50).
func OfBytes(kind Kind, b []byte) Value { return Value{kind: kind, b: b} }

// OfText returns a Text.
func OfText(s string) Value { return Value{kind: Text, b: []byte(s)} }

// OfCell returns a Cell from a file with the given locale.
func OfCell(b []byte, locale Locale) Value { return Value{kind: Cell, locale: locale, b: b} }

// OfDate returns the Date so many days after 1970-01-01.
func OfDate(days int64) Value { return Value{kind: Date, n: days} }

// OfTime returns the Time so many nanoseconds after midnight.
func OfTime(nanos int64) Value { return Value{kind: Time, n: nanos} }

// OfTimestamp returns the Timestamp so long after 1970-01-01T00:00:00Z.
func OfTimestamp(seconds, nanos int64) Value {
	seconds, nanos = seconds+nanos/1e9, nanos%1e9
	if nanos < 0 {
		seconds, nanos = seconds-1, nanos+1e9
	}
	return Value{kind: Timestamp, n: seconds, nanos: int32(nanos)}
}

// OfList returns a List.
func OfList(items []Value) Value { return Value{kind: List, parts: &parts{items: items}} }

// OfStruct returns a Struct with one name for each item. Clones share names.
func OfStruct(names []string, items []Value) Value {
	return Value{kind: Struct, parts: &parts{names: names, items: items}}
}

// OfMap returns a Map from keys and values that alternate.
func OfMap(pairs []Value) Value { return Value{kind: Map, parts: &parts{items: pairs}} }

// Kind returns the value's kind.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is NULL.
func (v Value) IsNull() bool { return v.kind == Null }

// Bool returns a Bool's content.
func (v Value) Bool() bool { return v.n != 0 }

// Int returns an Int, a Date's days or a Time's nanoseconds.
func (v Value) Int() int64 { return v.n }

// Uint returns a Uint's content.
func (v Value) Uint() uint64 { return uint64(v.n) }

// Float returns a Float32's or a Float64's content.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.n)) }

// Bytes returns the content of the kinds that OfBytes takes.
func (v Value) Bytes() []byte { return v.b }

// Locale returns a Cell's locale.
func (v Value) Locale() Locale { return v.locale }

// Instant returns a Timestamp, or a Date's midnight, as seconds since 1970 and
// nanoseconds in [0, 1e9).
func (v Value) Instant() (seconds int64, nanos int32) {
	if v.kind == Date {
		return v.n * 86400, 0
	}
	return v.n, v.nanos
}

// UTC returns Instant as a time.Time.
func (v Value) UTC() time.Time {
	seconds, nanos := v.Instant()
	return time.Unix(seconds, int64(nanos)).UTC()
}

// Items returns a List's or a Struct's items, or a Map's alternating keys and values.
func (v Value) Items() []Value {
	if v.parts == nil {
		return nil
	}
	return v.parts.items
}

// Names returns a Struct's field names.
func (v Value) Names() []string {
	if v.parts == nil {
		return nil
	}
	return v.parts.names
}

// Clone returns a value that shares no memory with a reader's buffers.
func (v Value) Clone() Value {
	v.b = bytes.Clone(v.b)
	if v.parts != nil {
		items := make([]Value, len(v.parts.items))
		for i, item := range v.parts.items {
			items[i] = item.Clone()
		}
		v.parts = &parts{names: v.parts.names, items: items}
	}
	return v
}
