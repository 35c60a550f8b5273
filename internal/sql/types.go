//go:build cgo

package sql

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// A column is a table's column as SQL sees it.
type column struct {
	value.Field
	// stored is its name in the files, which may spell it otherwise unless it is a twin.
	stored string
	twin   bool // some file has another column whose name differs only in case or spaces
	// What the files hold.
	kinds      value.Kinds
	declared   []*value.Type
	quoted     bool // JSON strings
	hasMembers bool
	origin     *origin // if no file holds it
}

const maxDigits = 38

var (
	textType   = &value.Type{Kind: value.Text}
	jsonType   = &value.Type{Kind: value.JSON}
	boolType   = &value.Type{Kind: value.Bool}
	doubleType = &value.Type{Kind: value.Float64}
)

// columnsOf gives each column one type that holds all its values. coarse holds
// the columns whose timestamps reach further than nanoseconds can count.
func columnsOf(found *query.Columns, coarse map[string]bool) (columns []*column) {
	byName := map[string]*column{}
	for _, stored := range found.Columns {
		folded := value.Fold(stored.Name)
		c := byName[folded]
		if c == nil || c.twin {
			c = &column{stored: stored.Name, twin: found.Twins[folded]}
			byName[folded], columns = c, append(columns, c)
		}
		c.add(stored)
	}
	taken := map[string]bool{}
	for i, c := range columns {
		base := cmp.Or(strings.ToValidUTF8(strings.ReplaceAll(c.stored, "\x00", " "), "\uFFFD"), fmt.Sprint("column", i))
		c.Name = base
		for n := 1; taken[strings.ToLower(c.Name)] || c.Name != c.stored && byName[value.Fold(c.Name)] != nil; n++ {
			c.Name = fmt.Sprint(base, "_", n)
		}
		taken[strings.ToLower(c.Name)] = true
		if c.Type = c.unified(found.Cells[value.Fold(c.stored)]); coarse[c.stored] {
			c.Type = inMicros(c.Type)
		}
	}
	return columns
}

func (c *column) add(stored *schema.Column) {
	c.kinds, c.declared = c.kinds|stored.Kinds, append(c.declared, stored.Types...)
	c.hasMembers = c.hasMembers || len(stored.Children) > 0
	c.quoted = c.quoted || stored.Kinds.Has(value.Cell) && len(stored.Types) == 0
}

func (c *column) unified(cells query.Cells) *value.Type {
	var types []*value.Type
	for _, t := range c.declared {
		if t.Kind != value.Cell && t.Kind != value.Null {
			types = append(types, inSQL(t))
		}
	}
	// The result must not depend on the order in which types were met.
	slices.SortFunc(types, func(a, b *value.Type) int {
		x, _ := json.Marshal(a)
		y, _ := json.Marshal(b)
		return cmp.Or(len(y)-len(x), slices.Compare(x, y))
	})
	// What a declared list or struct holds is among the kinds too.
	if !slices.ContainsFunc(types, func(t *value.Type) bool { return t.Kind.Nested() }) {
		if c.kinds.Has(value.JSON) {
			return jsonType
		}
		if c.kinds.Has(value.Bool) {
			types = append(types, boolType)
		}
	} else if c.kinds&value.KindsOf(value.Cell, value.Numeral, value.JSON) != 0 && !slices.ContainsFunc(types, holdsJSON) {
		return jsonType
	}
	if cells.Any && c.kinds&value.KindsOf(value.Cell, value.Numeral) != 0 && !slices.ContainsFunc(types, holdsJSON) {
		types = append(types, typeOfCells(cells, c.quoted))
	}
	if len(types) == 0 {
		return textType
	}
	unified := types[0]
	for _, t := range types[1:] {
		unified = unify(unified, t)
	}
	return unified
}

func holdsJSON(t *value.Type) bool {
	return t.Kind == value.JSON || slices.ContainsFunc(t.Fields, func(f value.Field) bool { return holdsJSON(f.Type) })
}

// typeOfCells takes a JSON string for a time if it reads as one, as JSON has no other way to write it.
func typeOfCells(cells query.Cells, quoted bool) *value.Type {
	switch {
	case !cells.NotDate:
		return &value.Type{Kind: value.Date}
	case !cells.NotTime:
		return &value.Type{Kind: value.Timestamp, Scale: duck.Micros}
	case quoted:
	case !cells.NotInteger:
		return &value.Type{Kind: value.Int, Bits: 64}
	case !cells.NotNumber:
		return doubleType
	case !cells.NotBoolean:
		return boolType
	}
	return textType
}

// inSQL returns the nearest type that DuckDB has.
func inSQL(t *value.Type) *value.Type {
	switch t.Kind {
	case value.Null, value.Cell, value.Numeral:
		return textType
	case value.Int:
		return &value.Type{Kind: value.Int, Bits: cmp.Or(t.Bits, 64), Unsigned: t.Unsigned}
	case value.Decimal:
		scale := max(t.Scale, 0)
		return decimalType(max(cmp.Or(t.Precision, maxDigits)-t.Scale, 0), scale)
	case value.Time, value.Timestamp:
		if t.Scale < duck.Nanos || t.Zoned { // DuckDB can do next to nothing with zoned nanoseconds
			return &value.Type{Kind: t.Kind, Scale: duck.Micros, Zoned: t.Zoned && t.Kind == value.Timestamp}
		}
		return &value.Type{Kind: t.Kind, Scale: duck.Nanos}
	case value.Struct:
		for i, field := range t.Fields {
			if field.Name == "" || strings.ContainsRune(field.Name, 0) || fieldNamed(t, field.Name) != i {
				return jsonType
			}
		}
		if len(t.Fields) == 0 {
			return jsonType
		}
	}
	return withFields(&value.Type{Kind: t.Kind, Fields: t.Fields}, inSQL)
}

func fieldNamed(t *value.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f value.Field) bool { return syntax.SameName(f.Name, name) })
}

func withFields(t *value.Type, change func(*value.Type) *value.Type) *value.Type {
	changed := *t
	changed.Fields = nil
	for _, field := range t.Fields {
		changed.Fields = append(changed.Fields, value.Field{Name: field.Name, Type: change(field.Type)})
	}
	return &changed
}

func inMicros(t *value.Type) *value.Type {
	if t = withFields(t, inMicros); t.Kind == value.Timestamp {
		t.Scale = duck.Micros
	}
	return t
}

func decimalType(whole, scale int) *value.Type {
	if whole+scale > maxDigits {
		return doubleType
	}
	return &value.Type{Kind: value.Decimal, Precision: max(whole+scale, 1), Scale: scale}
}

func isExact(t *value.Type) bool {
	return t.Kind == value.Int || t.Kind == value.Uint || t.Kind == value.Decimal
}
func isFloat(t *value.Type) bool   { return t.Kind == value.Float32 || t.Kind == value.Float64 }
func isInstant(t *value.Type) bool { return t.Kind == value.Date || t.Kind == value.Timestamp }

func wholeDigits(t *value.Type) int {
	switch t.Kind {
	case value.Int:
		return map[int]int{8: 3, 16: 5, 32: 10, 64: 19}[t.Bits]
	case value.Uint:
		return 20
	}
	return t.Precision - t.Scale
}

// unify returns a type that holds the values of two.
func unify(a, b *value.Type) *value.Type {
	switch {
	case reflect.DeepEqual(a, b):
		return a
	case a.Kind == value.Int && b.Kind == value.Int && a.Unsigned == b.Unsigned:
		return &value.Type{Kind: value.Int, Bits: max(a.Bits, b.Bits), Unsigned: a.Unsigned}
	case a.Kind == value.Int && b.Kind == value.Int:
		return &value.Type{Kind: value.Int, Bits: min(2*max(a.Bits, b.Bits), 64)}
	case isExact(a) && isExact(b):
		return decimalType(max(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale))
	case (isExact(a) || isFloat(a)) && (isExact(b) || isFloat(b)):
		return doubleType
	case isInstant(a) && isInstant(b):
		return inSQL(&value.Type{Kind: value.Timestamp, Scale: max(a.Scale, b.Scale), Zoned: a.Zoned || b.Zoned})
	case a.Kind == value.Time && b.Kind == value.Time:
		return &value.Type{Kind: value.Time, Scale: duck.Nanos}
	case a.Kind == b.Kind && a.Kind.Nested():
		return unifyFields(a, b)
	case a.Kind.Nested() || b.Kind.Nested():
		return jsonType
	case value.KindsOf(a.Kind, b.Kind) == value.KindsOf(value.Text, value.Binary):
		return &value.Type{Kind: value.Binary}
	}
	return textType
}

func unifyFields(a, b *value.Type) *value.Type {
	unified := &value.Type{Kind: a.Kind, Fields: slices.Clone(a.Fields)}
	for at, field := range b.Fields {
		if a.Kind == value.Struct {
			at = fieldNamed(a, field.Name)
		}
		if at < 0 {
			unified.Fields = append(unified.Fields, field)
		} else {
			unified.Fields[at].Type = unify(a.Fields[at].Type, field.Type)
		}
	}
	return unified
}
