package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/value"
)

// Member returns a member of a struct, a map or a JSON object, or NULL.
func Member(object value.Value, name string) value.Value {
	for own, member := range object.Members {
		if own == name {
			return member
		}
	}
	return value.Value{}
}

// Cell returns a row's value in the column with a name, or NULL.
func Cell(b *value.Batch, row int, name string) value.Value {
	for i := range b.Columns {
		if b.Columns[i].Name == name {
			return b.Columns[i].At(row)
		}
	}
	return value.Value{}
}

// Text returns a string, or "" for NULL.
func Text(v value.Value) string { return string(v.Bytes()) }

// Int returns an integer, of a typed file or of JSON. It is 0 for anything else.
func Int(v value.Value) int64 {
	if v.Kind() == value.Int {
		return v.Int()
	}
	n, _ := strconv.ParseInt(Text(v), 10, 64)
	return n
}

// DecimalType returns the type that is spelt like decimal(9, 2), or nil.
func DecimalType(name string) *value.Type {
	const mostDigits = 76
	t := &value.Type{Kind: value.Decimal}
	_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &t.Precision, &t.Scale)
	if err != nil || t.Precision > mostDigits || t.Scale < 0 || t.Scale > mostDigits {
		return nil
	}
	return t
}

// ParseText returns the value of some type that a log spells as text. A timestamp with no zone is in UTC.
func ParseText(text string, t *value.Type) (v value.Value, err error) {
	ok := true
	switch t.Kind {
	case value.Bool:
		var truth bool
		truth, err = strconv.ParseBool(text)
		v = value.OfBool(truth)
	case value.Int:
		var n int64
		n, err = strconv.ParseInt(text, 10, 64)
		v = value.OfInt(n)
	case value.Float32:
		var f float64
		f, err = strconv.ParseFloat(text, 32)
		v = value.OfFloat32(float32(f))
	case value.Float64:
		var f float64
		f, err = strconv.ParseFloat(text, 64)
		v = value.OfFloat64(f)
	case value.Decimal:
		v, ok = datafile.DecimalOf(text, t.Scale)
	case value.Date:
		var day time.Time
		day, err = time.Parse(time.DateOnly, text)
		v = value.OfDate(day.Unix() / 86400)
	case value.Time:
		var clock time.Time
		clock, err = time.Parse(time.DateTime, "1970-01-01 "+text)
		v = value.OfTime(clock.UnixNano())
	case value.Timestamp:
		v, ok = parseTimestamp(text)
	default:
		v, ok = datafile.Cast(value.OfText(text), t)
	}
	if err != nil || !ok {
		return value.Value{}, fmt.Errorf("%q is not a %s", text, t.Kind)
	}
	return v, nil
}

func parseTimestamp(text string) (value.Value, bool) {
	for _, layout := range []string{"2006-01-02T15:04:05", time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return value.OfTimestamp(t.Unix(), int64(t.Nanosecond())), true
		}
	}
	return value.Value{}, false
}

// typed returns a file's partition with the types of the columns that it stands for.
func typed(partition value.Value, columns ...[]datafile.Column) (value.Value, error) {
	var names []string
	var items []value.Value
	for _, some := range columns {
		for name, v := range partition.Members {
			i := slices.IndexFunc(some, func(c datafile.Column) bool { return name != "" && c.Partition == name })
			if i < 0 {
				continue
			}
			c := &some[i]
			var err error
			if v.Kind() == value.Cell {
				v, err = ParseText(Text(v), c.Type)
			} else if cast, ok := datafile.Cast(v, c.Type); ok {
				v = cast
			} else {
				err = fmt.Errorf("a %s is not a %s", v.Kind(), c.Type.Kind)
			}
			if err != nil {
				return v, fmt.Errorf("%w, but its partition's value of %q cannot be read: %w", datafile.ErrUnavailable, c.Name, err)
			}
			names, items = append(names, name), append(items, v)
		}
	}
	return value.OfStruct(names, items), nil
}
