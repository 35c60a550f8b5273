package predicate_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/testing/predtest"
)

var spellings = map[string]string{
	"a=1 or b<>2 and not c":                               "a = 1 OR b != 2 AND NOT (c != FALSE)",
	"(a == -1 OR 2 <= b) AND c>.5":                        "(a = -1 OR b >= 2) AND c > 0.5",
	"a between - 1 and +2e0 and b is not null":            "a BETWEEN -1 AND 2e0 AND b IS NOT NULL",
	`"a b"."c""d" = 'it''s'`:                              `"a b.c""d" = 'it''s'`,
	"`x-y` not like 'a!%' escape '!'":                     `"x-y" NOT LIKE 'a!%' ESCAPE '!'`,
	"a.0.in.b = 1":                                        `"a.0.in.b" = 1`,
	"@timestamp > timestamp '2024-01-31'":                 "@timestamp > TIMESTAMP '2024-01-31T00:00:00Z'",
	"date = date '2024-01-31' and\n\tgröße < time":        "date = DATE '2024-01-31' AND größe < time",
	"t < TIMESTAMP WITH TIME ZONE '2024-01-31 09:00+09'":  "t < TIMESTAMP '2024-01-31T00:00:00Z'",
	"t = '2024-01-31'::date":                              "t = DATE '2024-01-31'",
	"NOT NOT a IN (007, NULL, TRUE, 1e300)":               "a IN (7, NULL, TRUE, 1e300)",
	"1 = 1 AND 'a' > 'b' AND NULL IS NULL AND NULL = 1":   "TRUE AND FALSE AND TRUE AND NULL",
	"5 NOT BETWEEN a AND b":                               "NOT (a <= 5 AND b >= 5)",
	"a = 71000000000000000002 OR a = 0.10000000000000001": "a = 71000000000000000002 OR a = 0.10000000000000001",
}

func TestParse(t *testing.T) {
	for text, want := range spellings {
		if got := predtest.Parse(t, text).String(); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
	if got := predtest.Parse(t, "b = a AND NOT (a.x IS NULL OR b > 1) AND TRUE").Columns(); !slices.Equal(got, []string{"b", "a", "a.x"}) {
		t.Errorf("columns are %q", got)
	}
}

// mistakes have a ^ at the place of the error.
var mistakes = map[string]string{
	"^":                       "a column or a value",
	"a = ^":                   "a column or a value",
	"a = 1 AND ^OR b":         "a column or a value",
	"a = ^'x":                 "never closed",
	"(a = 1^":                 "expected )",
	"a = 1^)":                 "AND, OR or the end",
	"a IN (1 ^2)":             "a comma or )",
	"a IN (^)":                "a column or a value",
	"a NOT ^= 1":              "BETWEEN, IN or LIKE",
	"a IS ^1":                 "expected NULL",
	"user^-id = 1":            "double quotes",
	"user ^id = 1":            "double quotes",
	"ts > 2024^-01-31":        "single quotes",
	"id = ^1a2b":              "single quotes",
	"a = ^‘x’":                "curly",
	"a = DATE ^'2024-02-30'":  "a DATE such as",
	"a = DATE ^'01/02/2024'":  "a DATE such as",
	"a LIKE ^'x!' ESCAPE '!'": "ends with its escape",
	"a LIKE ^b":               "single quotes",
	"^lower(a) = 'x'":         "functions",
	"7^":                      "a comparison",
	"a = 1^; DROP TABLE t":    "AND, OR or the end",
	"1 = ^DATE '2024-01-31'":  "cannot be compared",
	strings.Repeat("(", 500) + "^" + strings.Repeat("(", 1e6): "nested",
}

func TestSyntaxErrors(t *testing.T) {
	for marked, want := range mistakes {
		_, err := predicate.Parse(strings.Replace(marked, "^", "", 1))
		syntax, ok := errors.AsType[*predicate.SyntaxError](err)
		if !ok || syntax.Offset != strings.Index(marked, "^") || !strings.Contains(syntax.Message, want) || len(err.Error()) > 400 {
			t.Errorf("%.60s gives %v, want %q", marked, err, want)
		}
	}
	_, err := predicate.Parse("a = 1 AND\n名前 = \x1b[2J\nOR b")
	if want := "syntax error: expected a column or a value\n  名前 =  [2J\n         ^"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func longList() string {
	var list strings.Builder
	for i := range 100_000 {
		fmt.Fprint(&list, i*7, ",")
	}
	return "x IN (" + list.String() + "-1)"
}

func TestLongList(t *testing.T) {
	got, err := predtest.Matches(predtest.Parse(t, longList()), predtest.Cells("x", "699993", "699994", "-1", "700000"))
	if err != nil || !slices.Equal(got, []int64{0, 2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func BenchmarkLongList(b *testing.B) {
	text := longList()
	for b.Loop() {
		predtest.Needed(predtest.Parse(b, text), predtest.Cells("x", "1"))
	}
}

func FuzzParse(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	f.Add("a = DOUBLE 'nan' OR a NOT LIKE '%_é' OR a >= BLOB '\\x00' OR a = '1e-50'")
	f.Fuzz(func(t *testing.T, text string) {
		e, err := predicate.Parse(text)
		if err != nil {
			if !strings.HasSuffix(err.Error(), "^") {
				t.Errorf("no caret in %v", err)
			}
			return
		}
		again := predtest.Parse(t, e.String())
		b := predtest.Records(`{"a": 1, "b": "x"}`, `{"a": ["é", true], "c": 2.5}`, `{}`)
		if again.String() != e.String() || fmt.Sprint(predtest.Matches(e, b)) != fmt.Sprint(predtest.Matches(again, b)) {
			t.Errorf("%v became %v", e, again)
		}
	})
}
