// Package predtest makes seeded random data and predicates for tests. On typed
// tables, the predicates mean the same to DuckDB.
package predtest

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Column is a column of a Table.
type Column struct {
	Name    string
	SQLType string
	Type    *value.Type
	Values  []value.Value // one for each row
}

// A Table has a column of each scalar type. The first, n, numbers the rows from 0.
type Table struct {
	Rows    int
	Columns []Column
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func typedColumns() []Column {
	columns := []Column{
		{Name: "n", SQLType: "BIGINT", Type: &value.Type{Kind: value.Int, Bits: 64}},
		{Name: "flag", SQLType: "BOOLEAN", Type: &value.Type{Kind: value.Bool}},
		{Name: "u64", SQLType: "UBIGINT", Type: &value.Type{Kind: value.Uint, Bits: 64, Unsigned: true}},
		{Name: "f32", SQLType: "FLOAT", Type: &value.Type{Kind: value.Float32}},
		{Name: "f64", SQLType: "DOUBLE", Type: &value.Type{Kind: value.Float64}},
		{Name: "d9", SQLType: "DECIMAL(9,2)", Type: &value.Type{Kind: value.Decimal, Precision: 9, Scale: 2}},
		{Name: "d30", SQLType: "DECIMAL(30,4)", Type: &value.Type{Kind: value.Decimal, Precision: 30, Scale: 4}},
		{Name: "s", SQLType: "VARCHAR", Type: &value.Type{Kind: value.Text}},
		{Name: "s2", SQLType: "VARCHAR", Type: &value.Type{Kind: value.Text}},
		{Name: "bin", SQLType: "BLOB", Type: &value.Type{Kind: value.Binary}},
		{Name: "id", SQLType: "UUID", Type: &value.Type{Kind: value.UUID}},
		{Name: "dt", SQLType: "DATE", Type: &value.Type{Kind: value.Date}},
		{Name: "clock", SQLType: "TIME", Type: &value.Type{Kind: value.Time, Scale: 6}},
		{Name: "ts_s", SQLType: "TIMESTAMP_S", Type: &value.Type{Kind: value.Timestamp}},
		{Name: "ts_ms", SQLType: "TIMESTAMP_MS", Type: &value.Type{Kind: value.Timestamp, Scale: 3}},
		{Name: "ts_us", SQLType: "TIMESTAMP", Type: &value.Type{Kind: value.Timestamp, Scale: 6}},
		{Name: "ts_ns", SQLType: "TIMESTAMP_NS", Type: &value.Type{Kind: value.Timestamp, Scale: 9}},
	}
	for i, name := range []string{"TINYINT", "SMALLINT", "INTEGER", "BIGINT"} {
		bits := 8 << i
		columns = append(columns, Column{Name: fmt.Sprint("i", bits), SQLType: name, Type: &value.Type{Kind: value.Int, Bits: bits}})
		if bits < 64 {
			columns = append(columns, Column{
				Name: fmt.Sprint("u", bits), SQLType: "U" + name, Type: &value.Type{Kind: value.Int, Bits: bits, Unsigned: true},
			})
		}
	}
	return columns
}

// NewTable returns typed rows. Values and NULLs come in runs, so that the
// bounds of a few rows are often narrow.
func NewTable(r *rand.Rand, rows int) *Table {
	t := &Table{Rows: rows, Columns: typedColumns()}
	for i := range t.Columns {
		c := &t.Columns[i]
		var v value.Value
		for row := range rows {
			switch {
			case i == 0:
				v = value.OfInt(int64(row))
			case r.IntN(12) == 0:
				v = value.Value{}
			case r.IntN(2) == 0:
				v = randomValue(r, c.Type)
			}
			c.Values = append(c.Values, v)
		}
	}
	return t
}

var texts = []string{
	"", " ", "a", "A", "ab", "abc", "b", "a%", "a_c", `a\`, "it's", "mango", "mü", "n", "é", "日本", "日本語", "😀", "\U0010FFFF", "007", "7",
	strings.Repeat("x", 63), strings.Repeat("x", 64), strings.Repeat("x", 64) + "a", strings.Repeat("x", 63) + "éb", strings.Repeat("x", 300),
}

func randomValue(r *rand.Rand, t *value.Type) value.Value {
	small := r.Int64N(9) - 4
	switch t.Kind {
	case value.Bool:
		return value.OfBool(small > 0)
	case value.Int:
		if t.Unsigned {
			return value.OfInt(pick(r, small+4, 1<<t.Bits-1, 1<<(t.Bits-1), r.Int64N(1<<t.Bits)))
		}
		cut := 64 - t.Bits
		return value.OfInt(pick(r, small, small, math.MinInt64>>cut, math.MaxInt64>>cut, (1<<53+small)>>cut, int64(r.Uint64())>>cut))
	case value.Uint:
		return value.OfUint(pick(r, uint64(small+4), math.MaxUint64, 1<<63+uint64(small), r.Uint64()))
	case value.Float32, value.Float64:
		f := pick(r, float64(small), float64(small)/10, math.NaN(), math.Copysign(0, -1), math.Inf(int(small)), 1<<24, 1e30, 1e-30)
		if t.Kind == value.Float32 {
			return value.OfFloat32(float32(f))
		}
		return value.OfFloat64(pick(r, f, f, f, 1e300, 1<<53, math.SmallestNonzeroFloat64))
	case value.Decimal:
		unscaled := big.NewInt(pick(r, small, small*50, small*1000, r.Int64N(1e6)))
		if t.Precision > 18 && r.IntN(4) == 0 {
			unscaled.Add(unscaled, new(big.Int).Lsh(big.NewInt(small), 80))
		}
		return value.OfDecimal(unscaled, t.Scale)
	case value.Text:
		return value.OfText(pick(r, texts...))
	case value.Binary:
		return value.OfBytes(value.Binary, []byte(pick(r, "", "\x00", "ab", "ab\x00", "\x7f", "\x80", "\x9f\x00\xffA", strings.Repeat("\xff", 70))))
	case value.UUID:
		id := make([]byte, 16)
		id[0], id[8] = pick[byte](r, 0, 0x1a, 0x7f, 0x80, 0xe0), pick[byte](r, 0, 0x8c)
		return value.OfBytes(value.UUID, id)
	case value.Date:
		return value.OfDate(pick[int64](r, 0, 19753, -25000) + small)
	case value.Time:
		return t.OfInt(pick[int64](r, 4, 43200e6, 86400e6-5) + small)
	}
	return t.OfInt((pick[int64](r, 0, 19753, -25000)*86400+pick[int64](r, 0, 0, 43200))*int64(math.Pow10(t.Scale)) + small)
}

// SQL returns statements that make the table in DuckDB.
func (t *Table) SQL(name string) string {
	var declared, rows []string
	for _, c := range t.Columns {
		declared = append(declared, c.Name+" "+c.SQLType)
	}
	for row := range t.Rows {
		var cells []string
		for _, c := range t.Columns {
			cells = append(cells, quote(c.Values[row]))
		}
		rows = append(rows, "("+strings.Join(cells, ", ")+")")
	}
	return fmt.Sprintf("CREATE OR REPLACE TABLE %s (%s); INSERT INTO %[1]s VALUES %[3]s", name, strings.Join(declared, ", "), strings.Join(rows, ", "))
}

// quote returns the string literal that SQL converts to v.
func quote(v value.Value) string {
	text := v.String()
	switch v.Kind() {
	case value.Null:
		return "NULL"
	case value.Timestamp:
		text = v.UTC().Format("2006-01-02 15:04:05.999999999")
	case value.Binary:
		text = ""
		for _, b := range v.Bytes() {
			text += fmt.Sprintf(`\x%02X`, b)
		}
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

// Batch returns the rows from start up to end, each column stored in one of
// the ways that readers may choose.
func (t *Table) Batch(r *rand.Rand, start, end int) *value.Batch {
	b := &value.Batch{FirstRow: int64(start), Rows: end - start}
	for _, c := range t.Columns {
		b.Columns = append(b.Columns, Vector(r, c.Name, c.Type, c.Values[start:end]))
	}
	return b
}
