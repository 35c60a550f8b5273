package predtest

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// Vector stores values of one type and locale as they are, flat or with a
// dictionary. The slots of NULLs hold values that must not be used.
func Vector(r *rand.Rand, name string, t *value.Type, values []value.Value) value.Vector {
	v := value.Vector{Name: name, Type: t}
	present := slices.DeleteFunc(slices.Clone(values), value.Value.IsNull)
	if len(present) == 0 || t.Kind.Nested() || r.IntN(3) == 0 {
		v.Values = values
		return v
	}
	filled := slices.Clone(values)
	for row := range filled {
		if filled[row].IsNull() {
			if v.Nulls == nil {
				v.Nulls = make([]bool, len(values))
			}
			v.Nulls[row], filled[row] = true, present[0]
		}
	}
	if v.Locale = present[0].Locale(); r.IntN(2) == 0 {
		flatten(&v, filled)
		return v
	}
	var entries []value.Value
	for _, item := range filled {
		code := slices.IndexFunc(entries, func(entry value.Value) bool { return entry.String() == item.String() })
		if code < 0 {
			code, entries = len(entries), append(entries, item)
		}
		v.Codes = append(v.Codes, int32(code))
	}
	v.Dict = &value.Vector{Type: t, Locale: v.Locale}
	flatten(v.Dict, append(entries, slices.Repeat(present[:1], pick(r, 0, 40*len(values)))...))
	return v
}

func flatten(v *value.Vector, values []value.Value) {
	unit := int64(math.Pow10(max(9-v.Type.Scale, 0)))
	for _, item := range values {
		switch kind := v.Type.Kind; {
		case kind == value.Float32 || kind == value.Float64:
			v.Floats = append(v.Floats, item.Float())
		case kind == value.Decimal && v.Type.Precision <= 18:
			unscaled, _ := strconv.ParseInt(strings.Replace(item.String(), ".", "", 1), 10, 64)
			v.Ints = append(v.Ints, unscaled)
		case kind == value.Time:
			v.Ints = append(v.Ints, item.Int()/unit)
		case kind == value.Timestamp:
			seconds, nanos := item.Instant()
			v.Ints = append(v.Ints, seconds*(1e9/unit)+int64(nanos)/unit)
		case kind <= value.Uint || kind == value.Date:
			v.Ints = append(v.Ints, item.Int())
		default:
			if v.Offsets == nil {
				v.Offsets = []uint32{0}
			}
			v.Data = append(v.Data, item.Bytes()...)
			v.Offsets = append(v.Offsets, uint32(len(v.Data)))
		}
	}
}

// OneColumn returns a batch with one column of values, whose type is the first's.
func OneColumn(name string, values ...value.Value) *value.Batch {
	column := value.Vector{Name: name, Type: &value.Type{Kind: values[0].Kind()}, Values: values}
	return &value.Batch{Rows: len(values), Columns: []value.Vector{column}}
}

// Cells returns a batch with one column of cells. An empty one is NULL.
func Cells(name string, cells ...string) *value.Batch {
	values := make([]value.Value, len(cells))
	for i, text := range cells {
		if text != "" {
			values[i] = value.OfCell([]byte(text), 0)
		}
	}
	b := OneColumn(name, values...)
	b.Columns[0].Type.Kind = value.Cell
	return b
}

// Records returns a batch of JSON records.
func Records(records ...string) *value.Batch {
	b := &value.Batch{Rows: len(records)}
	for _, text := range records {
		b.Records = append(b.Records, value.OfJSON([]byte(text)))
	}
	return b
}
