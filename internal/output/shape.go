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

	items   []shape  // a list's elements, or a map's keys and values
	members []shape  // a struct's
	columns *columns // the places of members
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

func (s *shape) observe(v value.Value) error {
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
	case value.List, value.Map:
		s.items = grown(s.items, len(itemNames[v.Kind()]))
		for i, item := range v.Items() {
			if err := s.items[i%len(itemNames[v.Kind()])].observe(item); err != nil {
				return err
			}
		}
	case value.Struct:
		return s.observeMembers(v)
	}
	return nil
}

var itemNames = map[value.Kind][]string{value.List: {"element"}, value.Map: {"key", "value"}}

// grown returns at least n shapes.
func grown(shapes []shape, n int) []shape {
	return append(shapes, make([]shape, max(n-len(shapes), 0))...)
}

func (s *shape) observeMembers(v value.Value) error {
	if s.columns == nil {
		s.columns = newColumns(nil)
	}
	places, members, err := s.columns.split(v, nil, nil)
	s.members = grown(s.members, len(s.columns.names))
	for i := 0; i < len(places) && err == nil; i++ {
		err = s.members[places[i]].observe(members[i])
	}
	return err
}

// arrange returns a value that was observed, with its structs' members in the places that the resolved type has for them.
func (s *shape) arrange(v value.Value, t *value.Type) value.Value {
	if v.Kind() != t.Kind || len(t.Fields) == 0 {
		return v
	}
	if t.Kind == value.Struct {
		places, members, _ := s.columns.split(v, nil, nil) // observe has checked the width
		for i, place := range places {
			members[i] = s.members[place].arrange(members[i], t.Fields[place].Type)
		}
		return value.OfStruct(s.columns.names, s.columns.spread(nil, places, members))
	}
	items := slices.Clone(v.Items())
	for i := range items {
		part := i % len(t.Fields)
		items[i] = s.items[part].arrange(items[i], t.Fields[part].Type)
	}
	if t.Kind == value.Map {
		return value.OfMap(items)
	}
	return value.OfList(items)
}

func (s *shape) observeNanos(nanos int64) {
	if nanos%1e3 != 0 {
		s.scale = 9
	} else if nanos%1e6 != 0 {
		s.scale = max(s.scale, 6)
	}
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
	switch s.kinds {
	case value.KindsOf(value.List):
		return s.resolveItems(value.List, declared)
	case value.KindsOf(value.Map):
		return s.resolveItems(value.Map, declared)
	case value.KindsOf(value.Struct):
		return s.resolveStruct(declared)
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

func (s *shape) resolveItems(kind value.Kind, declared []*value.Type) *value.Type {
	resolved := &value.Type{Kind: kind}
	for i, name := range itemNames[kind] {
		var types []*value.Type
		for _, t := range declared {
			if t.Kind == kind && i < len(t.Fields) && t.Fields[i].Type != nil {
				types = append(types, t.Fields[i].Type)
			}
		}
		resolved.Fields = append(resolved.Fields, value.Field{Name: name, Type: s.items[i].resolve(types)})
	}
	return resolved
}

func (s *shape) resolveStruct(declared []*value.Type) *value.Type {
	var fields []value.Field
	for _, t := range declared {
		if t.Kind == value.Struct {
			fields = append(fields, t.Fields...)
		}
	}
	resolved := &value.Type{Kind: value.Struct}
	for i, types := range s.columns.types(fields) {
		resolved.Fields = append(resolved.Fields, value.Field{Name: s.columns.names[i], Type: s.members[i].resolve(types)})
	}
	return resolved
}
