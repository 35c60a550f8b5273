package parquetout

import (
	"cmp"
	"fmt"
	"math"
	"reflect"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	defaultPrecision = 38
	maxPrecision     = 2000
	maxDepth         = 100 // the library counts levels in a byte, and a list takes two
)

// A column is a field, at any depth, with the type that it is written as.
type column struct {
	name, path string
	typ        value.Type
	parts      []*column
	required   bool // a map's key
	def, rep   int  // the level at which it is not NULL, and at which its items repeat
	first, end int  // the numbers of its leaves
}

// newColumn numbers a field's leaves from *leaves. def and rep are its parent's levels.
func newColumn(f value.Field, path string, def, rep int, required bool, leaves *int) (parquet.Node, *column, error) {
	c := &column{name: f.Name, path: path, typ: storedType(f.Type), required: required, def: def, rep: rep, first: *leaves}
	if !required {
		c.def++
	}
	var node parquet.Node
	var err error
	switch kind, fields := c.typ.Kind, c.typ.Fields; {
	case c.def > 2*maxDepth:
		err = fmt.Errorf("column %q is nested too deeply for Parquet", path)
	case kind == value.Struct:
		node, c.parts, err = newGroup(fields, path+".", c.def, rep, leaves)
	case kind == value.List && len(fields) == 1, kind == value.Map && len(fields) == 2:
		node, err = c.addItems(leaves)
	default:
		if node = scalarNode(&c.typ); node == nil {
			err = fmt.Errorf("column %q has a %v type that Parquet cannot hold", path, kind)
		}
		*leaves++
	}
	if c.end = *leaves; err == nil && !required {
		node = parquet.Optional(node)
	}
	return node, c, err
}

func (c *column) addItems(leaves *int) (parquet.Node, error) {
	c.rep++
	var nodes []parquet.Node
	for i, f := range c.typ.Fields {
		node, part, err := newColumn(f, c.path, c.def+1, c.rep, c.typ.Kind == value.Map && i == 0, leaves)
		if err != nil {
			return nil, err
		}
		nodes, c.parts = append(nodes, node), append(c.parts, part)
	}
	if c.typ.Kind == value.Map {
		return parquet.Map(nodes[0], nodes[1]), nil
	}
	return parquet.List(nodes[0]), nil
}

func newGroup(fields []value.Field, prefix string, def, rep int, leaves *int) (parquet.Node, []*column, error) {
	group, columns := &orderedGroup{Group: parquet.Group{}}, make([]*column, len(fields))
	for i, f := range fields {
		node, c, err := newColumn(f, prefix+f.Name, def, rep, false, leaves)
		if err != nil {
			return nil, nil, err
		}
		group.fields, columns[i] = append(group.fields, namedNode{node, f.Name}), c
	}
	return group, columns, nil
}

// An orderedGroup keeps its fields in order, where a parquet.Group sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g *orderedGroup) Fields() []parquet.Field { return g.fields }

type namedNode struct {
	parquet.Node
	name string
}

func (n namedNode) Name() string { return n.name }

// Value serves rows that are Go structs or maps, and none are written here.
func (namedNode) Value(reflect.Value) reflect.Value { return reflect.Value{} }

// storedType returns the nearest type that Parquet has and that holds every value of t.
func storedType(t *value.Type) value.Type {
	if t == nil {
		return value.Type{Kind: value.Text}
	}
	stored := *t
	switch t.Kind {
	case value.Null, value.Cell, value.Numeral, value.JSON:
		stored.Kind = value.Text
	case value.Struct:
		if len(t.Fields) == 0 {
			stored.Kind = value.Text
		}
	case value.Int:
		stored.Bits = cmp.Or(t.Bits, 64)
	case value.Uint:
		stored.Kind, stored.Bits, stored.Unsigned = value.Int, 64, true
	case value.Decimal:
		stored.Scale = max(t.Scale, 0)
		stored.Precision = max(cmp.Or(t.Precision, defaultPrecision)+stored.Scale-t.Scale, stored.Scale)
	case value.Time, value.Timestamp:
		stored.Scale = max(t.Scale, 3)
	}
	return stored
}

var timeUnits = map[int]parquet.TimeUnit{3: parquet.Millisecond, 6: parquet.Microsecond, 9: parquet.Nanosecond}

// scalarNode returns nil for a type that makes no sense.
func scalarNode(t *value.Type) parquet.Node {
	wholeBytes := t.Bits == 8 || t.Bits == 16 || t.Bits == 32 || t.Bits == 64
	switch kind, unit := t.Kind, timeUnits[t.Scale]; {
	case kind == value.Bool:
		return parquet.Leaf(parquet.BooleanType)
	case kind == value.Int && wholeBytes && t.Unsigned:
		return parquet.Uint(t.Bits)
	case kind == value.Int && wholeBytes:
		return parquet.Int(t.Bits)
	case kind == value.Float32:
		return parquet.Leaf(parquet.FloatType)
	case kind == value.Float64:
		return parquet.Leaf(parquet.DoubleType)
	case kind == value.Decimal && t.Precision > 0 && t.Precision <= maxPrecision:
		return parquet.Decimal(t.Scale, t.Precision, decimalStorage(t.Precision))
	case kind == value.Text:
		return parquet.String()
	case kind == value.Binary:
		return parquet.Leaf(parquet.ByteArrayType)
	case kind == value.UUID:
		return parquet.UUID()
	case kind == value.Date:
		return parquet.Date()
	case kind == value.Time && unit != nil:
		return parquet.TimeAdjusted(unit, false)
	case kind == value.Timestamp && unit != nil:
		return parquet.TimestampAdjusted(unit, t.Zoned)
	}
	return nil
}

const (
	int32Digits = 9
	int64Digits = 18
)

func decimalStorage(precision int) parquet.Type {
	switch {
	case precision <= int32Digits:
		return parquet.Int32Type
	case precision <= int64Digits:
		return parquet.Int64Type
	}
	return parquet.FixedLenByteArrayType(decimalBytes(precision))
}

// decimalBytes is the room for so many digits and a sign.
func decimalBytes(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}
