package predicate_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/testing/predtest"
	"github.com/chunkdex/chunkdex/internal/value"
)

func TestWrittenOutAnswers(t *testing.T) {
	for _, c := range predtest.Cases() {
		for text, want := range c.Answers {
			if got, err := predtest.Matches(predtest.Parse(t, text), c.Batch); err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %s gives %v, %v, want %v", c.Name, text, got, err, want)
			}
		}
	}
}

func TestAmbiguousCells(t *testing.T) {
	numbers, dates := predtest.Cells("x", "5", "1,234"), predtest.Cells("x", "2024-03-01", "01/02/2024")
	for _, c := range []struct {
		batch      *value.Batch
		text, want string
	}{
		{numbers, "x > 1", "[0 1]"},
		{numbers, "x = 5", "[0]"},
		{numbers, "x = '1,234'", "[1]"},
		{numbers, "x > 100 AND y = 1", "[]"},
		{numbers, "x > 100 OR y IS NULL", "[0 1]"},
		{numbers, "x > 100", `column "x" holds "1,234", which may be 1234 or 1.234: say which with chunkdex create --decimal point|comma`},
		{dates, "x < DATE '2024-02-15'", "[1]"},
		{dates, "NOT x < DATE '2024-01-15'", `column "x" holds "01/02/2024", which may be 2024-02-01 or 2024-01-02: say which with chunkdex create --date-order dmy|mdy`},
	} {
		for seed := range uint64(10) {
			column := c.batch.Columns[0]
			stored := predtest.Vector(rand.New(rand.NewPCG(seed, 0)), "x", column.Type, column.Values)
			rows, err := predtest.Matches(predtest.Parse(t, c.text), &value.Batch{Rows: 2, Columns: []value.Vector{stored}})
			got := fmt.Sprint(rows)
			if ambiguity, ok := errors.AsType[*predicate.AmbiguityError](err); ok {
				got = hint.Append(ambiguity.Error(), advice.Of(err))
			}
			if got != c.want {
				t.Errorf("%s gives %s, want %s", c.text, got, c.want)
			}
		}
	}
}

func TestClearedRowsAreNotLookedAt(t *testing.T) {
	keep := []bool{false, true, false}
	err := predicate.NewFilter(predtest.Parse(t, "x > 100 OR x = 1")).Apply(predtest.Cells("x", "1,234", "200", "300"), keep)
	if err != nil || !slices.Equal(keep, []bool{false, true, false}) {
		t.Errorf("got %v, %v", keep, err)
	}
}

func TestStorageAndSpellingDoNotMatter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		b, e := predtest.MixedBatch(r, 6), predtest.Parse(t, predtest.MixedPredicate(r))
		plain := &value.Batch{Rows: b.Rows, Records: b.Records}
		for _, c := range b.Columns {
			values := make([]value.Value, b.Rows)
			for row := range values {
				values[row] = c.At(row)
			}
			plain.Columns = append(plain.Columns, value.Vector{Name: c.Name, Type: c.Type, Values: values})
		}
		got, want := fmt.Sprint(predtest.Matches(e, b)), fmt.Sprint(predtest.Matches(predtest.Parse(t, e.String()), plain))
		if got != want {
			t.Fatalf("%v gives %s as stored, and %s from plain values", e, got, want)
		}
	}
}

func TestBuilders(t *testing.T) {
	one, id := value.OfInt(1), value.OfBytes(value.UUID, []byte("0123456789abcdef"))
	for want, e := range map[string]*predicate.Expr{
		"TRUE":                           predicate.And(nil),
		"FALSE":                          predicate.In("a"),
		`"user id" = 'x'' OR ''1''=''1'`: predicate.Compare("user id", predicate.Eq, value.OfText("x' OR '1'='1")),
		`"in" NOT BETWEEN 1 AND 0.1`:     predicate.Not(predicate.Between("in", one, value.OfFloat32(0.1))),
		"a.b IN (0.5e0, DOUBLE 'NaN')":   predicate.In("a.b", value.OfFloat64(0.5), value.OfFloat64(math.NaN())),
		"a IS NULL AND (b LIKE 'x%' OR NOT (c < 18446744073709551615))": predicate.And(predicate.IsNull("a"),
			predicate.Or(predicate.Like("b", "x%"), predicate.Not(predicate.Compare("c", predicate.Lt, value.OfUint(math.MaxUint64))))),
		`t IN (DATE '1969-12-31', TIMESTAMP '1970-01-01T00:00:00.000000001Z', TIME '00:00:01', BLOB '\x9F', UUID '30313233-3435-3637-3839-616263646566')`: predicate.In("t",
			value.OfDate(-1), value.OfTimestamp(0, 1), value.OfTime(1e9), value.OfBytes(value.Binary, []byte{0x9f}), id),
	} {
		if e.String() != want || predtest.Parse(t, want).String() != want {
			t.Errorf("got %v and then %v, want %s", e, predtest.Parse(t, want), want)
		}
	}
}

func describe(n *predicate.Node) string {
	if l := n.Leaf; l != nil {
		return fmt.Sprintf("%v {%q %v %t}", l, l.Column(), l.Equals(), l.MatchesNull())
	}
	var parts []string
	for _, operand := range slices.Concat(n.And, n.Or) {
		parts = append(parts, describe(operand))
	}
	if n.And != nil {
		return "all(" + strings.Join(parts, "; ") + ")"
	}
	return "any(" + strings.Join(parts, "; ") + ")"
}

func TestPlan(t *testing.T) {
	for text, want := range map[string]string{
		"NOT (a = 1 OR b IS NOT NULL)": `all(NOT (a = 1) {"a" [] false}; b IS NULL {"b" [] true})`,
		"NOT (a NOT IN (1, 2) AND b)":  `any(a IN (1, 2) {"a" [1 2] false}; NOT (b != FALSE) {"b" [] false})`,
		"a IN (1, 'x', 2)":             `any(a IN (1, 2) {"a" [1 2] false}; a IN ('x') {"a" [x] false})`,
		"5 > a AND a = b":              `all(a < 5 {"a" [] false}; a = b {"" [] true})`,
		"a LIKE 'x!%' ESCAPE '!'":      `a LIKE 'x!%' ESCAPE '!' {"a" [x%] false}`,
	} {
		if got := describe(predtest.Parse(t, text).Plan()); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestEqualsAs(t *testing.T) {
	for _, c := range []struct {
		text string
		kind value.Kind
		want string
	}{
		{"a IN (7.0, 8e0)", value.Int, "[7 8] true"},
		{"a = '1.5'", value.Int, "[2] true"},
		{"a = '1.25'", value.Decimal, "[1 1.3 1.25] true"},
		{"a = 16777217", value.Float32, "[16777216] true"},
		{"a = 9007199254740992e0", value.Int, "[] false"},
		{"a = '2024-01-31'", value.Timestamp, "[2024-01-31T00:00:00Z] true"},
		{"a = 'x'", value.Int, "[] true"},
		{"a = '007'", value.Cell, "[007] true"},
		{"a = 7", value.Cell, "[] false"},
		{"a > 7", value.Int, "[] false"},
	} {
		if got := fmt.Sprint(predtest.Parse(t, c.text).Plan().Leaf.EqualsAs(c.kind)); got != c.want {
			t.Errorf("%s as %v gives %s, want %s", c.text, c.kind, got, c.want)
		}
	}
}

func TestCheck(t *testing.T) {
	kinds := map[string]value.Kinds{
		"ts": value.KindsOf(value.Timestamp, value.Null), "n": value.KindsOf(value.Int, value.List), "c": value.KindsOf(value.Cell),
		"both": value.KindsOf(value.Int, value.Text), "o": value.KindsOf(value.Struct), "id": value.KindsOf(value.UUID),
	}
	for text, want := range map[string]string{
		"ts > '2024-01-31' AND n IN ('1', 2.5, NULL) AND both = 'x' AND c < DATE '2024-01-31' AND new = 1 AND o IS NULL AND c = ts": "",

		"NOT ts > 'yesterdy'": `column "ts" holds timestamp values, and cannot be compared with 'yesterdy'`,
		"ts > '01/02/2024'":   "write a time as '2024-01-31 15:04:05'",
		"ts > 1706713440":     "1706713440",
		"n IN (1, 'x')":       "'x'",
		"n LIKE '1%'":         "needs text",
		"n < ts":              `column "ts", which holds timestamp`,
		"o = 1":               "name one of its members",
		"id = '1a2b'":         "uuid",
	} {
		err := predtest.Parse(t, text).Check(func(column string) value.Kinds { return kinds[column] })
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 2))
	table := predtest.NewTable(r, 4096)
	batch := table.Batch(r, 0, table.Rows)
	for i := range batch.Columns {
		for c := &batch.Columns[i]; c.Values != nil || c.Dict != nil; {
			*c = predtest.Vector(r, c.Name, c.Type, table.Columns[i].Values)
		}
	}
	for _, text := range []string{"i64 = 3", "ts_us BETWEEN '1970-01-01' AND '1980-01-01'", "f64 > 1", "s = 'mango'", "s LIKE '%an%'", "s = 7"} {
		b.Run(text, func(b *testing.B) {
			filter, all, keep := predicate.NewFilter(predtest.Parse(b, text)), slices.Repeat([]bool{true}, table.Rows), make([]bool, table.Rows)
			for b.Loop() {
				copy(keep, all)
				if err := filter.Apply(batch, keep); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*table.Rows), "ns/row")
		})
	}
}
