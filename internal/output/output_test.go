package output

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex/chunks"
	reader "github.com/chunkdex/chunkdex/chunks/parquet"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
)

func records(texts ...string) (rows []value.Value) {
	for _, text := range texts {
		rows = append(rows, value.OfJSON([]byte(text)))
	}
	return rows
}

func column(values ...value.Value) (rows []value.Value) {
	for _, v := range values {
		rows = append(rows, value.OfStruct([]string{"c"}, []value.Value{v}))
	}
	return rows
}

// written returns rows as they are written to a terminal of that width, or with 0 to a file.
func written(t testing.TB, width int, opts Options, rows []value.Value) string {
	t.Helper()
	var out strings.Builder
	w, err := newWriter(&out, width, opts)
	for i := 0; i < len(rows) && err == nil; i++ {
		err = w.Write(rows[i])
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestText(t *testing.T) {
	cell := func(text string) value.Value { return value.OfCell([]byte(text), 0) }
	nasty := records("{\"a\\u001b\":\"x\u202e\u009b\\r\"}")
	for name, c := range map[string]struct {
		format string
		width  int
		rows   []value.Value
		want   string
	}{
		"formulas": {CSV, 0, column(cell("-5"), cell("+1"), cell("@a"), cell("\tx"), cell("\rx"), cell(" =1"), cell("a;=1"), cell("a-b")),
			"c\n'-5\n'+1\n'@a\n\"'\tx\"\n\"'\rx\"\n' =1\n\"a;=1\"\na-b\n"},
		"numbers": {CSV, 0, column(value.OfInt(-5), value.OfFloat64(-1e-9), value.OfBytes(value.Decimal, []byte("-1.50")), value.OfFloat64(math.Inf(-1))),
			"c\n-5\n-1e-09\n-1.50\n'-Infinity\n"},
		"repeated names":      {CSV, 0, records(`{"a":1,"a":2,"a_2":3}`, `{"a_2":4}`, `{"a":5,"a":6}`), "a,a_2,a_2_2\n1,2,3\n,,4\n5,6,\n"},
		"csv on a terminal":   {CSV, 80, nasty, "a\\x1b\nx\\u202e\\u009b\\r\n"},
		"jsonl on a terminal": {JSONL, 80, nasty, `{"a\u001b":"x\u202e\u009b\r"}` + "\n"},
		"table by default":    {"", 80, nasty, "a\\x1b\n───────────────\nx\\u202e\\u009b\\r\n"},
		"display widths":      {Table, 0, records("{\"a\":\"e\u0301\",\"b\":1}", `{"a":"日本","b":22}`), "a      b\n────  ──\ne\u0301      1\n日本  22\n"},
		"too wide for a grid": {Table, 12, records(`{"id":"0123456789abcdef","n":1}`, `{"n":null}`), "id  0123456789abcdef\nn   1\n\nn   NULL\n"},
		"no rows":             {Table, 80, nil, ""},
	} {
		if got := written(t, c.width, Options{Format: c.format}, c.rows); got != c.want {
			t.Errorf("%s: got\n%q, want\n%q", name, got, c.want)
		}
	}
}

func TestParquetIsRefusedOnATerminal(t *testing.T) {
	if _, err := newWriter(io.Discard, 80, Options{Format: Parquet}); err == nil || !strings.Contains(err.Error(), "terminal") {
		t.Fatal(err)
	}
}

func TestTableStreamsAndGainsColumns(t *testing.T) {
	var out strings.Builder
	w, _ := New(&out, Options{Format: Table})
	for _, row := range slices.Repeat(records(`{"a":"x"}`), pageRows) {
		_ = w.Write(row)
	}
	w.flush()
	if page := w.sink.(*tableSink).page; len(page) > 0 {
		t.Errorf("%d rows are still held", len(page))
	}
	_ = w.Write(records(`{"b":"y"}`)[0])
	if err := w.Close(); err != nil || out.String() != "a\n─\n"+strings.Repeat("x\n", pageRows)+"\na  b\n─  ─\n   y\n" {
		t.Errorf("got %v and a table that ends %q", err, out.String()[out.Len()-40:])
	}
}

func TestColumnThatComesAfterTheSpill(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	rows := append(slices.Repeat(column(value.OfText(long)), 100), records(`{"late":1}`)...)
	if got := written(t, 0, Options{Format: CSV}, rows); got != "c,late\n"+strings.Repeat(long+",\n", 100)+",1\n" {
		t.Errorf("got %d bytes that begin %q", len(got), got[:20])
	}
}

func TestGivenFields(t *testing.T) {
	narrow := &value.Type{Kind: value.Int, Bits: 16}
	for format, want := range map[string]string{JSONL: `{"n":1,"n_2":2}` + "\n", CSV: "n,n_2\n1,2\n", Parquet: `{"n":1,"n_2":2}`} {
		var out bytes.Buffer
		w, _ := New(&out, Options{Format: format, Fields: []value.Field{{Name: "n", Type: narrow}, {Name: "n", Type: narrow}}})
		if w.WriteValues(nil) == nil || w.WriteValues([]value.Value{value.OfInt(1), value.OfInt(2)}) != nil || w.Close() != nil {
			t.Fatalf("%s: only a row of two values should be taken", format)
		}
		got := out.String()
		if format == Parquet {
			got = readBack(t, got)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", format, got, want)
		}
	}
}

func readBack(t *testing.T, file string) string {
	return strings.Join(chunktest.JSON(chunktest.Check(t, reader.Format, []byte(file), chunks.Options{})), " ")
}

var typeCases = []struct {
	declared []*value.Type
	rows     []value.Value
	typ      string
	values   string
}{
	{nil, records(`{"c":1}`, `{}`, `{"c":-2}`), "int64 c (INT(64,true))", "1 null -2"},
	{nil, records(`{"c":1}`, `{"c":0.10}`), "double c", "1 0.1"},
	{nil, records(`{"c":1.50}`, `{"c":"x"}`, `{"c":{"a":[1]}}`), "binary c (STRING)", `"1.50" "x" "{\"a\":[1]}"`},
	{nil, records(`{"c":71000000000000000002}`), "binary c (STRING)", `"71000000000000000002"`},
	{nil, records(`{"c":4611686018427387905}`, `{"c":0.5}`), "binary c (STRING)", `"4611686018427387905" "0.5"`},
	{nil, column(value.OfInt(-1), value.OfUint(math.MaxUint64)), "fixed_len_byte_array(16) c (DECIMAL(38,0))", "-1 18446744073709551615"},
	{nil, column(value.OfDate(1), value.OfTimestamp(0, 1)), "int64 c (TIMESTAMP(isAdjustedToUTC=true,unit=NANOS))", `"1970-01-02T00:00:00Z" "1970-01-01T00:00:00.000000001Z"`},
	{nil, column(value.OfText("\xff")), "binary c;", `"ff"`},
	{nil, column(value.OfList(nil), value.OfList([]value.Value{value.OfBool(true)})), "boolean element", "[] [true]"},
	{nil, column(value.OfMap([]value.Value{value.OfText("k"), value.OfFloat32(1.5)})), "float value", `{"k":1.5}`},
	{[]*value.Type{{Kind: value.Int, Bits: 8}, {Kind: value.Int, Bits: 16}}, column(value.OfInt(-129)), "int32 c (INT(16,true))", "-129"},
	{[]*value.Type{{Kind: value.Int, Bits: 8}}, column(value.OfInt(128)), "int64 c", "128"},
	{[]*value.Type{{Kind: value.Decimal, Precision: 5, Scale: 2}}, column(value.OfBytes(value.Decimal, []byte("-0.50"))), "DECIMAL(5,2)", "-0.50"},
	{[]*value.Type{{Kind: value.Timestamp, Scale: 3}}, column(value.OfTimestamp(1, 0)), "isAdjustedToUTC=false,unit=MILLIS", `"1970-01-01T00:00:01Z"`},
	{[]*value.Type{{Kind: value.UUID}}, column(value.Value{}), "(UUID)", "null"},
	{[]*value.Type{{Kind: value.Date}}, nil, "int32 c (DATE)", ""},
	{nil, nil, "binary _empty", ""},
}

func declaring(types []*value.Type) Options {
	return Options{Format: Parquet, Declared: func() (fields []value.Field, _ error) {
		for _, t := range types {
			fields = append(fields, value.Field{Name: "c", Type: t})
		}
		return fields, nil
	}}
}

func TestParquetTypes(t *testing.T) {
	for _, c := range typeCases {
		content := written(t, 0, declaring(c.declared), c.rows)
		file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
		if err != nil {
			t.Fatal(err)
		}
		var want []string
		for v := range strings.FieldsSeq(c.values) {
			want = append(want, `{"c":`+v+`}`)
		}
		if got := readBack(t, content); !strings.Contains(file.Schema().String(), c.typ) || got != strings.Join(want, " ") {
			t.Errorf("got %s of %s, want %s of %s", got, file.Schema(), c.values, c.typ)
		}
	}
}

func TestPyarrowReadsParquet(t *testing.T) {
	var paths []string
	for i, c := range typeCases {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint(i, ".parquet")))
		if err := os.WriteFile(paths[i], []byte(written(t, 0, declaring(c.declared), c.rows)), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	chunktest.SameAsPyarrow(t, reader.Format, paths...)
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"", "=1", "a\"b,c\n", "\x1b[2J\xff", "\u202e日本"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if escaped := Escape(text); !utf8.ValidString(escaped) || strings.ContainsFunc(escaped, acts) {
			t.Errorf("%q is escaped as %q", text, escaped)
		}
		row := []value.Value{value.OfStruct([]string{"a", "b"}, []value.Value{value.OfText(text), value.OfInt(1)})}
		got, err := csv.NewReader(strings.NewReader(written(t, 0, Options{Format: CSV, Raw: true}, row))).ReadAll()
		if want := [][]string{{"a", "b"}, {strings.ReplaceAll(text, "\r\n", "\n"), "1"}}; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads back from CSV as %q, %v", text, got, err)
		}
		var decoded struct{ A string }
		if err := json.Unmarshal([]byte(written(t, 80, Options{Format: JSONL}, row)), &decoded); err != nil || decoded.A != string([]rune(text)) {
			t.Errorf("%q reads back from JSON as %q, %v", text, decoded.A, err)
		}
	})
}
