package predtest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

var operators = []string{"=", "=", "!=", "<>", "<", "<=", ">", ">="}

// Combine joins up to a few tests with AND, OR and NOT.
func Combine(r *rand.Rand, test func() string) string { return combine(r, test, 3) }

func combine(r *rand.Rand, test func() string, depth int) string {
	switch choice := r.IntN(8); {
	case depth == 0 || choice > 3:
		return test()
	case choice == 0:
		return "NOT (" + combine(r, test, depth-1) + ")"
	}
	return fmt.Sprintf(pick(r, "%s AND %s", "%s AND %s", "%s OR %s", "(%s OR %s)"), combine(r, test, depth-1), combine(r, test, depth-1))
}

func test(r *rand.Rand, column string, literal func() string) string {
	not, op := pick(r, "", "", "NOT "), pick(r, operators...)
	orNull := func() string {
		if r.IntN(25) == 0 {
			return "NULL"
		}
		return literal()
	}
	switch r.IntN(9) {
	case 0:
		return column + " IS " + not + "NULL"
	case 1:
		return fmt.Sprintf("%s %sBETWEEN %s AND %s", column, not, orNull(), orNull())
	case 2, 3:
		return fmt.Sprintf("%s %sIN (%s, %s, %s)", column, not, literal(), orNull(), literal())
	case 4:
		return literal() + " " + op + " " + column
	}
	return column + " " + op + " " + orNull()
}

func likeTest(r *rand.Rand, column string) string {
	pattern := ""
	for range r.IntN(4) {
		pattern += pick(r, "%", "%", "_", "a", "b", "m", "x", "7", "日", "ü", "!%", "!_", `\`, strings.Repeat("x", 64))
	}
	return fmt.Sprintf("%s %sLIKE '%s'%s", column, pick(r, "", "NOT "), pattern, pick(r, "", " ESCAPE '!'"))
}

// Predicate returns a predicate on the table.
func (t *Table) Predicate(r *rand.Rand) string {
	return Combine(r, func() string {
		if r.IntN(10) > 0 {
			return t.Columns[r.IntN(len(t.Columns))].Test(r)
		}
		family := pick(r, []string{"i8", "u32", "i64", "u64", "d9", "f32", "f64"}, []string{"s", "s2"}, []string{"dt", "ts_ms", "ts_us", "ts_ns"})
		return pick(r, "flag", pick(r, family...)+" "+pick(r, operators...)+" "+pick(r, family...))
	})
}

// Test returns one test of a column of a table.
func (c *Column) Test(r *rand.Rand) string {
	if c.Type.Kind == value.Text && r.IntN(3) == 0 {
		return likeTest(r, c.Name)
	}
	quoted := r.IntN(4) == 0 // a list has only strings or none, since DuckDB converts them to its other members' type
	return test(r, c.Name, func() string {
		v := pick(r, c.Values...)
		if v.IsNull() || r.IntN(3) == 0 {
			v = randomValue(r, c.Type)
		}
		if quoted {
			return quote(v)
		}
		return literalNear(r, v)
	})
}

// literalNear returns a literal that is v or close to it, perhaps of another type.
func literalNear(r *rand.Rand, v value.Value) string {
	switch v.Kind() {
	case value.Bool:
		return pick(r, "TRUE", "false", "1")
	case value.Int, value.Uint:
		return pick(r, v.String(), v.String(), v.String()+pick(r, ".0", ".5", "e0", "0"), pick(r, "-0.0", "1e300", "-1e19", "99999999999999999999999"))
	case value.Decimal:
		if len(v.Bytes()) > 15 { // DuckDB makes doubles of long decimals inexactly
			return v.String() + pick(r, "", "", "1")
		}
		return pick(r, v.String(), v.String()+pick(r, "0", "5", "e0"), "1", "-2")
	case value.Float32, value.Float64:
		if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
			return "DOUBLE " + quote(v)
		}
		return pick(r, v.String(), v.String(), fmt.Sprintf("%e", v.Float()), pick(r, "16777217", "9007199254740993", "0.1", "1e-1"))
	case value.Date:
		return pick(r, "DATE '"+v.String()+"'", "TIMESTAMP '"+v.String()+pick(r, "", " 12:00:00")+"'")
	case value.Timestamp:
		return pick(r, "DATE '"+v.UTC().Format("2006-01-02")+"'", "TIMESTAMP '"+v.UTC().Format("2006-01-02 15:04:05.999999")+"'")
	}
	return quote(v)
}
