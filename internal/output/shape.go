package output

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/value"
)

var (
	integers = value.KindsOf(value.Int, value.Uint)
	exact    = integers | value.KindsOf(value.Decimal)
	floats   = value.KindsOf(value.Float32, value.Float64)
	instants = value.KindsOf(value.Date, value.Timestamp)
	texts    = value.KindsOf(value.Text, value.Cell)
	binaries = value.KindsOf(value.Binary, value.UUID)
)

const (
	// maxDigits is the widest decimal that most readers take.
	maxDigits = 38
	// nanosecondSpan is how many seconds from 1970 a count of nanoseconds reaches.
	nanosecondSpan = math.MaxInt64 / 1_000_000_000
)

// A shape is what a Parquet type must hold of one column's values.
type shape struct {
	kinds        value.Kinds
	least        int64  // of integers, and 0
	most         uint64 // of integers, and 0
	whole, scale int    // digits before and after the point of decimals, or after the second of times
	distant      bool   // a time that nanoseconds cannot count
	notUTF8      bool

	names []string // of a struct's parts
	parts []*shape
}

// asNumber returns a JSON number as an integer or a double, if that prints as the same number.
func asNumber(v value.Value) value.Value {
	if v.Kind() != value.Numeral || len(v.Bytes()) > 100 {
		return v
	}
	text := string(v.Bytes())
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.OfInt(n)
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return value.OfUint(n)
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || f == 0 && bytes.ContainsAny(v.Bytes(), "123456789") {
		return v
	}
	if shortest := value.OfFloat64(f); shortest.String() == text || sameNumber(shortest.String(), text) {
		return shortest
	}
	return v
}

func sameNumber(a, b string) bool {
	x, okX := new(big.Rat).SetString(a)
	y, okY := new(big.Rat).SetString(b)
	return okX && okY && x.Cmp(y) == 0
}

func (s *shape) observe(v value.Value) {
	if !v.IsNull() {
		s.kinds |= value.KindsOf(v.Kind())
	}
	switch v.Kind() {
	case value.Int:
		s.least, s.most = min(s.least, v.Int()), max(s.most, uint64(max(v.Int(), 0)))
	case value.Uint:
		s.most = max(s.most, v.Uint())
	case value.Decimal:
		whole, fraction, _ := bytes.Cut(bytes.TrimLeft(v.Bytes(), "-0"), []byte("."))
		s.whole, s.scale = max(s.whole, len(whole)), max(s.scale, len(fraction))
	case value.Time:
		s.observeNanos(v.Int())
	case value.Date, value.Timestamp:
		seconds, nanos := v.Instant()
		s.distant = s.distant || seconds <= -nanosecondSpan || seconds >= nanosecondSpan
		s.observeNanos(int64(nanos))
	case value.Text, value.Cell:
		s.notUTF8 = s.notUTF8 || !utf8.Valid(v.Bytes())
	case value.List:
		for _, item := range v.Items() {
			s.part("element").observe(item)
		}
	case value.Map:
		for i, item := range v.Items() {
			s.part(mapParts[i%2]).observe(item)
		}
	case value.Struct:
		for name, member := range v.Members {
			s.part(name).observe(member)
		}
	}
}

var mapParts = []string{"key", "value"}

func (s *shape) observeNanos(nanos int64) {
	if nanos%1e3 != 0 {
		s.scale = 9
	} else if nanos%1e6 != 0 {
		s.scale = max(s.scale, 6)
	}
}

func (s *shape) part(name string) *shape {
	at := slices.Index(s.names, name)
	if at < 0 {
		at, s.names, s.parts = len(s.names), append(s.names, name), append(s.parts, new(shape))
	}
	return s.parts[at]
}

func (s *shape) only(kinds value.Kinds) bool { return s.kinds&^kinds == 0 }

// digits returns how many the exact numbers have before the point.
func (s *shape) digits() int {
	if s.least == 0 && s.most == 0 {
		return s.whole
	}
	return max(s.whole, len(strconv.FormatUint(max(s.most, uint64(-s.least)), 10)))
}

// resolve returns a declared type that holds every value or, failing that, a
// plain one that does. Values that share no type are written as text.
func (s *shape) resolve(declared []*value.Type) *value.Type {
	if s.kinds == 0 && len(declared) > 0 {
		return declared[0]
	}
	for _, kind := range []value.Kind{value.List, value.Struct, value.Map} {
		if s.kinds == value.KindsOf(kind) {
			return s.resolveNested(kind, declared)
		}
	}
	zoned := !slices.ContainsFunc(declared, func(t *value.Type) bool { return t.Kind == value.Timestamp && !t.Zoned })
	plain := []*value.Type{
		{Kind: value.Bool}, {Kind: value.Int, Bits: 64}, {Kind: value.Uint}, {Kind: value.Float32}, {Kind: value.Float64},
		{Kind: value.Decimal, Precision: maxDigits, Scale: s.scale}, {Kind: value.Date}, {Kind: value.Time, Scale: max(s.scale, 6)},
		{Kind: value.Timestamp, Scale: max(s.scale, 6), Zoned: zoned}, {Kind: value.UUID}, {Kind: value.Binary},
	}
	if all := slices.Concat(declared, plain); s.kinds != 0 {
		if at := slices.IndexFunc(all, s.fits); at >= 0 {
			return all[at]
		}
	}
	return &value.Type{Kind: value.Text}
}

func (s *shape) fits(t *value.Type) bool {
	switch t.Kind {
	case value.Int, value.Uint:
		bits := cmp.Or(t.Bits, 64)
		if t.Unsigned || t.Kind == value.Uint {
			return s.only(integers) && s.least == 0 && s.most>>bits == 0
		}
		return s.only(integers) && s.least>>(bits-1) >= -1 && s.most>>(bits-1) == 0
	case value.Float64:
		return s.kinds&floats != 0 && s.only(floats|integers) && s.least >= -1<<53 && s.most <= 1<<53
	case value.Decimal:
		return s.only(exact) && s.scale <= max(t.Scale, 0) && s.digits() <= t.Precision-t.Scale
	case value.Time:
		return s.only(value.KindsOf(value.Time)) && s.scale <= t.Scale
	case value.Timestamp:
		return s.kinds.Has(value.Timestamp) && s.only(instants) && s.scale <= t.Scale && (t.Scale < 9 || !s.distant)
	case value.Binary:
		return s.only(binaries) || s.notUTF8 && s.only(binaries|texts)
	case value.Bool, value.Float32, value.Date, value.UUID:
		return s.only(value.KindsOf(t.Kind))
	}
	return false
}

func (s *shape) resolveNested(kind value.Kind, declared []*value.Type) *value.Type {
	fixed := map[value.Kind][]string{value.List: {"element"}, value.Map: mapParts}[kind]
	types := map[string][]*value.Type{}
	for _, t := range declared {
		for i, field := range t.Fields {
			if t.Kind == kind && i < len(fixed) {
				field.Name = fixed[i]
			}
			if t.Kind == kind && field.Type != nil {
				types[field.Name] = append(types[field.Name], field.Type)
			}
		}
	}
	for _, name := range fixed {
		s.part(name) // of collections that were all empty
	}
	resolved := &value.Type{Kind: kind}
	for i, name := range s.names {
		resolved.Fields = append(resolved.Fields, value.Field{Name: name, Type: s.parts[i].resolve(types[name])})
	}
	return resolved
}
