package datafile

import (
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A Column is a column of a table, or a part of one, and how to find it in the table's files.
type Column struct {
	Name string
	Type *value.Type
	// Parts go with Type.Fields.
	Parts []Column
	// ID is its field id.
	ID int32
	// Stored are the names that it has in a file whose field ids are lacking, or do not count.
	Stored []string
	// Default, if not empty, is the packed value that it has in a file that lacks it.
	Default []byte
	// Partition, if not empty, names the member of a file's partition that has its value.
	Partition string
	// Required makes it a fault for a file to lack it.
	Required bool
}

// Nest returns a struct, a list or a map of parts.
func Nest(kind value.Kind, parts ...Column) Column {
	c := Column{Type: &value.Type{Kind: kind}, Parts: parts}
	for i := range parts {
		switch kind {
		case value.List:
			parts[i].Name = "element"
		case value.Map:
			parts[i].Name = [...]string{"key", "value"}[i]
		}
		c.Type.Fields = append(c.Type.Fields, value.Field{Name: parts[i].Name, Type: parts[i].Type})
	}
	return c
}

// A label is the name that a format gives one of a file's fields when it is read for a
// table. At the top level it is the name of the table's column, so that choosing columns
// and measuring their bytes work as for any file. Otherwise it is the field's own name
// and, after labelMark, its id.
const labelMark = "\x00"

const noID = -1

func labelOf(name string, id int32) string { return name + labelMark + strconv.Itoa(int(id)) }

func parseLabel(label string) (name string, id int32) {
	name, digits, _ := strings.Cut(label, labelMark)
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		return name, noID
	}
	return name, int32(n)
}

// isField reports whether a field of a file is the column. id is noID if it does not count.
func (c *Column) isField(name string, id int32, same func(a, b string) bool) bool {
	if id != noID {
		return id == c.ID
	}
	return slices.ContainsFunc(c.Stored, func(stored string) bool { return same(stored, name) })
}

// spellings are the ways to compare names, in the order in which they are tried.
var spellings = []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold}

// among returns the place of the column's field among some that have their own names and ids, or -1.
func (c *Column) among(fields []value.Field) int {
	for _, same := range spellings {
		for i, field := range fields {
			if name, id := parseLabel(field.Name); c.isField(name, id, same) {
				return i
			}
		}
	}
	return -1
}

// DefaultValue returns Default, or NULL.
func (c *Column) DefaultValue() value.Value { return packed.Read(wire.NewDecoder(c.Default)) }

// absent returns the column's value in a file that lacks it.
func (c *Column) absent() (value.Value, error) {
	if c.Required {
		return value.Value{}, chunks.Faultf("it lacks the column %q", strings.TrimPrefix(c.Name, Dropped))
	}
	if len(c.Default) == 0 {
		return value.Value{}, nil
	}
	return c.DefaultValue(), nil
}

// A converter turns a file's value into the table's. A nil one has nothing to do.
type converter func(value.Value) (value.Value, error)

func (convert converter) apply(v value.Value) (value.Value, error) {
	if convert == nil || v.IsNull() {
		return v, nil
	}
	return convert(v)
}

// converterFrom returns the converter for a field of some type. A type that does
// not fit is a fault only once it has a value, since writers give NULLs any type.
func (c *Column) converterFrom(from *value.Type) converter {
	switch to := c.Type; {
	case from.Kind == to.Kind && !to.Kind.Nested() && from.Scale == to.Scale, to.Kind == value.JSON:
		return nil
	case from.Kind == to.Kind && to.Kind == value.Struct:
		return c.structConverter(from)
	case from.Kind == to.Kind && to.Kind.Nested():
		return c.itemsConverter(from)
	}
	return func(v value.Value) (value.Value, error) {
		cast, ok := Cast(v, c.Type)
		if !ok {
			return v, chunks.Faultf("its column %q has a %s where the table has a %s", c.Name, v.Kind(), c.Type.Kind)
		}
		return cast, nil
	}
}

func (c *Column) structConverter(from *value.Type) converter {
	names, places, converters := make([]string, len(c.Parts)), make([]int, len(c.Parts)), make([]converter, len(c.Parts))
	same := len(from.Fields) == len(c.Parts)
	for i := range c.Parts {
		if names[i], places[i] = c.Parts[i].Name, c.Parts[i].among(from.Fields); places[i] >= 0 {
			converters[i] = c.Parts[i].converterFrom(from.Fields[places[i]].Type)
		}
		same = same && places[i] == i && converters[i] == nil && from.Fields[i].Name == names[i]
	}
	if same {
		return nil
	}
	return func(v value.Value) (_ value.Value, err error) {
		items := make([]value.Value, len(names))
		for i := 0; i < len(items) && err == nil; i++ {
			if places[i] < 0 {
				items[i], err = c.Parts[i].absent()
			} else {
				items[i], err = converters[i].apply(v.Items()[places[i]])
			}
		}
		return value.OfStruct(names, items), err
	}
}

func (c *Column) itemsConverter(from *value.Type) converter {
	converters := make([]converter, len(c.Parts))
	for i := range c.Parts {
		converters[i] = c.Parts[i].converterFrom(from.Fields[i].Type)
	}
	if !slices.ContainsFunc(converters, func(convert converter) bool { return convert != nil }) {
		return nil
	}
	return func(v value.Value) (_ value.Value, err error) {
		items := make([]value.Value, len(v.Items()))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = converters[i%len(converters)].apply(v.Items()[i])
		}
		if v.Kind() == value.Map {
			return value.OfMap(items), err
		}
		return value.OfList(items), err
	}
}

// A vectorConverter converts one column of each batch.
type vectorConverter struct {
	column   *Column
	convert  converter
	sameType bool
	values   []value.Value
}

func newVectorConverter(c *Column, from *value.Type) *vectorConverter {
	return &vectorConverter{column: c, convert: c.converterFrom(from), sameType: reflect.DeepEqual(from, c.Type)}
}

func (c *vectorConverter) apply(from *value.Vector, rows int) (to value.Vector, err error) {
	if c.convert == nil && (c.sameType || from.Dict == nil && c.column.Type.Kind != value.JSON) {
		to = *from
	} else {
		c.values = slices.Grow(c.values[:0], rows)[:rows]
		for i := 0; i < rows && err == nil; i++ {
			c.values[i], err = c.convert.apply(from.At(i))
		}
		to.Values = c.values
	}
	to.Name, to.Type = c.column.Name, c.column.Type
	return to, err
}

// Cast returns a scalar as a value of the type that its column has been widened to, or that
// it stands for. It reports false for a change that no table format allows.
func Cast(v value.Value, to *value.Type) (_ value.Value, ok bool) {
	from := v.Kind()
	isBytes := from == value.Text || from == value.Binary || from == value.UUID
	switch kind := to.Kind; {
	case v.IsNull():
		return v, true
	case kind == value.Decimal && (from == value.Decimal || from == value.Int || from == value.Uint):
		return DecimalOf(v.String(), to.Scale)
	case kind == value.Timestamp && (from == value.Timestamp || from == value.Date):
		seconds, nanos := v.Instant()
		unit := (&value.Type{Kind: value.Time, Scale: to.Scale}).OfInt(1).Int()
		return value.OfTimestamp(seconds, int64(nanos)-int64(nanos)%unit), true
	case from == kind:
		return v, !kind.Nested()
	case from == value.Int && (kind == value.Date || kind == value.Time || kind == value.Timestamp):
		return to.OfInt(v.Int()), true
	case from == value.Int && kind == value.Float32:
		return value.OfFloat32(float32(v.Int())), true
	case from == value.Int && kind == value.Float64:
		return value.OfFloat64(float64(v.Int())), true
	case from == value.Float32 && kind == value.Float64:
		return value.OfFloat64(v.Float()), true
	case kind == value.UUID && from == value.Text:
		id, err := uuid.ParseBytes(v.Bytes())
		return value.OfBytes(kind, id[:]), err == nil
	case kind == value.UUID && isBytes:
		return value.OfBytes(kind, v.Bytes()), len(v.Bytes()) == len(uuid.Nil)
	case kind == value.Binary && isBytes, kind == value.Text && from == value.Binary:
		return value.OfBytes(kind, v.Bytes()), true
	case kind == value.Text && (from == value.Int || from == value.Decimal || from == value.Date || from == value.UUID):
		return value.OfText(v.String()), true
	}
	return v, false
}

// DecimalOf returns a number as a Decimal of some scale. It reports false if digits would be lost.
func DecimalOf(text string, scale int) (value.Value, bool) {
	const longestExponent = len("e-999")
	if at := strings.IndexAny(text, "eEpP"); at >= 0 && len(text)-at > longestExponent {
		return value.Value{}, false
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return value.Value{}, false
	}
	number.Mul(number, new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)))
	return value.OfDecimal(number.Num(), scale), number.IsInt()
}
