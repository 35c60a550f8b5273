package predtest

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

var (
	numberCells = []string{
		"7", "007", "7.0", " 7 ", "-3", "(3)", "0", "1", "1,5", "1,234", "1.234", "1e300", "NaN", "-inf", "71000000000000000002",
		"0." + strings.Repeat("3", 90), "-0." + strings.Repeat("3", 90) + "4",
	}
	timeCells  = []string{"2024-01-31", "01/02/2024", "31.01.2024", "1969-12-31T23:59:59.5Z", "2024-02-01T03:00:00+09:00", "2024-01-31 18:00:00", "10:15:00"}
	otherCells = []string{"", "a", "ab", "true", "NO", "日本", "/a", "12345678-1234-4234-8234-123456789012", strings.Repeat("x", 70)}
	names      = []string{"a", "a", "A", " a", "b", "b", "a.b", "É", "é"}
)

// Cell returns text that may read as a number, a time, either way or not at all.
func Cell(r *rand.Rand) string {
	return pick(r, pick(r, numberCells, numberCells, timeCells, otherCells)...)
}

// UntypedTest returns a test of a column with literals of every kind.
func UntypedTest(r *rand.Rand, column string) string {
	if r.IntN(10) == 0 {
		return likeTest(r, column)
	}
	return test(r, column, func() string {
		return pick(r,
			"'"+Cell(r)+"'", "'"+Cell(r)+"'", strconv.Itoa(r.IntN(12)-3), strconv.Itoa(r.IntN(12)-3),
			pick(r, "1.234", "1234", "1.5", "1e300", "71000000000000000002", "0."+strings.Repeat("3", 90), "DOUBLE 'NaN'"),
			pick(r, "DATE '2024-01-31'", "DATE '2024-01-02'", "TIMESTAMP '2024-01-31 18:00:00'", "TIME '10:15'", "TRUE", "FALSE"))
	})
}

// MixedPredicate returns a predicate on the columns of MixedBatch.
func MixedPredicate(r *rand.Rand) string {
	return Combine(r, func() string { return UntypedTest(r, pick(r, "a", "A", "b", "a.b", "A.a", "b.a.b", "é")) })
}

// MixedBatch returns JSON records, cells, typed and nested columns, under
// names that differ in case or hold dots.
func MixedBatch(r *rand.Rand, rows int) *value.Batch {
	b := &value.Batch{Rows: rows}
	if r.IntN(2) == 0 {
		for range rows {
			b.Records = append(b.Records, value.OfJSON([]byte(jsonObject(r, 2))))
		}
	}
	for range r.IntN(4) {
		t := pick(r, &value.Type{Kind: value.Cell}, &value.Type{Kind: value.Cell}, &value.Type{Kind: value.Struct}, pick(r, typedColumns()...).Type)
		locale := pick(r, 0, value.DecimalComma|value.DayFirst, value.DecimalPoint|value.DecimalComma)
		values := make([]value.Value, rows)
		for i := range values {
			switch {
			case r.IntN(8) == 0:
			case t.Kind == value.Cell:
				values[i] = value.OfCell([]byte(Cell(r)), locale)
			case t.Kind == value.Struct:
				values[i] = typedCopy(r, value.OfJSON([]byte(jsonObject(r, 2))))
			default:
				values[i] = randomValue(r, t)
			}
		}
		b.Columns = append(b.Columns, Vector(r, pick(r, names...), t, values))
	}
	return b
}

func jsonObject(r *rand.Rand, depth int) string {
	var members []string
	for range r.IntN(4) {
		members = append(members, fmt.Sprintf("%q: %s", pick(r, names...), jsonValue(r, depth)))
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func jsonValue(r *rand.Rand, depth int) string {
	switch choice := r.IntN(8); {
	case choice < 2 && depth > 0:
		return jsonObject(r, depth-1)
	case choice == 2 && depth > 0:
		var elements []string
		for range r.IntN(3) {
			elements = append(elements, jsonValue(r, depth-1))
		}
		return "[" + strings.Join(elements, ",") + "]"
	}
	return pick(r, strconv.Quote(Cell(r)), strconv.Quote(Cell(r)), strconv.Itoa(r.IntN(9)), pick(r, "null", "true", "7.0", "1E3"))
}

// typedCopy turns JSON into structs, maps and lists.
func typedCopy(r *rand.Rand, v value.Value) value.Value {
	var keys []string
	var items, pairs []value.Value
	for element := range v.Elements {
		items = append(items, typedCopy(r, element))
	}
	for name, member := range v.Members {
		member = typedCopy(r, member)
		keys, items, pairs = append(keys, name), append(items, member), append(pairs, value.OfText(name), member)
	}
	switch {
	case v.IsArray():
		return value.OfList(items)
	case v.IsObject():
		return pick(r, value.OfStruct(keys, items), value.OfMap(pairs))
	case v.Kind() == value.Numeral:
		return randomValue(r, pick(r, typedColumns()...).Type)
	}
	return v
}
