package parquetout

import (
	"bytes"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/parquet"
	"github.com/chunkdex/chunkdex/internal/testing/chunktest"
	"github.com/chunkdex/chunkdex/internal/value"
)

var (
	null = value.Value{}
	text = &value.Type{Kind: value.Text}
	long = integer(64, false)
	pair = nested(value.Struct, field("z", long), field("a", text))
)

func field(name string, t *value.Type) value.Field { return value.Field{Name: name, Type: t} }
func of(kind value.Kind) *value.Type               { return &value.Type{Kind: kind} }
func list(items ...value.Value) value.Value        { return value.OfList(items) }
func dict(pairs ...value.Value) value.Value        { return value.OfMap(pairs) }
func digits(s string) value.Value                  { return value.OfBytes(value.Decimal, []byte(s)) }

func record(names string, items ...value.Value) value.Value {
	return value.OfStruct(strings.Fields(names), items)
}

func integer(bits int, unsigned bool) *value.Type {
	return &value.Type{Kind: value.Int, Bits: bits, Unsigned: unsigned}
}

func decimal(precision, scale int) *value.Type {
	return &value.Type{Kind: value.Decimal, Precision: precision, Scale: scale}
}

func timed(kind value.Kind, scale int) *value.Type { return &value.Type{Kind: kind, Scale: scale} }

func nested(kind value.Kind, fields ...value.Field) *value.Type {
	return &value.Type{Kind: kind, Fields: fields}
}

func listOf(t *value.Type) *value.Type { return nested(value.List, field("element", t)) }

func mapOf(key, item *value.Type) *value.Type {
	return nested(value.Map, field("key", key), field("value", item))
}

func write(t testing.TB, fields []value.Field, rows ...[]value.Value) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, fields)
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows {
		if row == nil {
			err = w.Flush()
		} else {
			err = w.Write(row)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func scan(t testing.TB, content []byte) *chunktest.Sink {
	t.Helper()
	sink, err := chunktest.Scan(parquet.Format, content, chunks.Options{ChunkRows: math.MaxInt64})
	if err != nil {
		t.Fatal(err)
	}
	return sink
}

func sameAsPyarrow(t *testing.T, content []byte) {
	t.Run("pyarrow", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "out.parquet")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		chunktest.SameAsPyarrow(t, parquet.Format, path)
	})
}

func TestEveryTypeComesBack(t *testing.T) {
	one, word := value.OfInt(1), value.OfText("wörd")
	columns := []struct {
		typ       *value.Type
		low, high value.Value
	}{
		{of(value.Bool), value.OfBool(false), value.OfBool(true)},
		{integer(8, false), value.OfInt(-128), value.OfInt(127)},
		{integer(16, true), value.OfInt(0), value.OfInt(65535)},
		{integer(32, true), one, value.OfInt(math.MaxUint32)},
		{long, value.OfInt(math.MinInt64), value.OfInt(math.MaxInt64)},
		{of(value.Uint), value.OfUint(0), value.OfUint(math.MaxUint64)},
		{of(value.Float32), value.OfFloat32(float32(math.NaN())), value.OfFloat32(0.1)},
		{of(value.Float64), value.OfFloat64(math.Inf(-1)), value.OfFloat64(0.1)},
		{decimal(9, 2), digits("-9999999.99"), digits("0.01")},
		{decimal(18, 18), digits("-0.000000000000000001"), digits("0.999999999999999999")},
		{decimal(19, 0), digits("-9999999999999999999"), digits("9999999999999999999")},
		{decimal(38, 3), digits("-0.001"), digits(strings.Repeat("9", 35) + ".999")},
		{decimal(76, 0), digits("-" + strings.Repeat("9", 76)), digits("0")},
		{text, value.OfText(""), word},
		{of(value.Binary), value.OfBytes(value.Binary, nil), value.OfBytes(value.Binary, []byte{0x9f, 0})},
		{of(value.UUID), value.OfBytes(value.UUID, make([]byte, 16)), value.OfBytes(value.UUID, []byte("\xe0123456789abcdef"))},
		{of(value.Date), value.OfDate(-719162), value.OfDate(20000)},
		{timed(value.Time, 3), value.OfTime(0), value.OfTime(86_399_999e6)},
		{timed(value.Time, 9), value.OfTime(1), value.OfTime(86_400e9 - 1)},
		{timed(value.Timestamp, 3), value.OfTimestamp(-1, 1e6), value.OfTimestamp(253402300799, 999e6)},
		{&value.Type{Kind: value.Timestamp, Scale: 9, Zoned: true}, value.OfTimestamp(0, math.MinInt64), value.OfTimestamp(0, math.MaxInt64)},
		{listOf(listOf(long)), list(), list(list(one, null), null, list(), list(one))},
		{pair, record("z a", null, null), record("z a", one, word)},
		{mapOf(text, listOf(pair)), dict(), dict(word, list(null, record("z a", one, null)), value.OfText("b"), null)},
	}
	var fields []value.Field
	var low, high []value.Value
	for i, c := range columns {
		fields, low, high = append(fields, field(string(rune('z'-i))+". ,", c.typ)), append(low, c.low), append(high, c.high)
	}
	rows := slices.Repeat([][]value.Value{low, make([]value.Value, len(low)), high}, 100)
	content := write(t, fields, rows...)
	got := scan(t, content)
	if !reflect.DeepEqual(got.Fields, fields) || len(got.Rows) != len(rows) {
		t.Fatalf("got %d rows with the fields %v", len(got.Rows), got.Fields)
	}
	for i, row := range got.Rows {
		if got, want := list(row.Items()...).String(), list(rows[i]...).String(); got != want {
			t.Fatalf("row %d\n got %s\nwant %s", i, got, want)
		}
	}
	sameAsPyarrow(t, content)
}

func TestConversions(t *testing.T) {
	const refused = ""
	for _, c := range []struct {
		typ  *value.Type
		v    value.Value
		want string
	}{
		{of(value.Cell), value.OfCell([]byte("007"), 0), `"007"`},
		{of(value.Numeral), value.OfJSON([]byte("1.50e3")), `"1.50e3"`},
		{of(value.JSON), value.OfJSON([]byte(`{"a": [1]}`)), `"{\"a\":[1]}"`},
		{nested(value.Struct), record(""), `"{}"`},
		{of(value.Null), null, `null`},
		{text, value.OfDate(1), `"1970-01-02"`},
		{text, list(value.OfInt(1)), `"[1]"`},
		{of(value.Binary), value.OfText("A"), `"41"`},
		{of(value.Binary), value.OfInt(1), refused},
		{of(value.UUID), value.OfBytes(value.Binary, make([]byte, 15)), refused},
		{of(value.Bool), value.OfInt(2), refused},
		{integer(8, false), value.OfUint(127), `127`},
		{integer(8, false), value.OfInt(128), refused},
		{integer(8, false), value.OfInt(-129), refused},
		{integer(32, true), value.OfInt(1 << 32), refused},
		{of(value.Uint), value.OfInt(-1), refused},
		{of(value.Uint), digits("18446744073709551615.0"), `18446744073709551615`},
		{long, value.OfUint(1 << 63), refused},
		{long, value.OfFloat64(-3), `-3`},
		{long, value.OfFloat64(0.5), refused},
		{long, value.OfFloat64(math.NaN()), refused},
		{long, value.OfCell([]byte("007"), 0), refused},
		{of(value.Float64), value.OfInt(1 << 53), `9007199254740992`},
		{of(value.Float64), value.OfInt(1<<53 + 1), refused},
		{of(value.Float32), value.OfFloat64(0.1), refused},
		{decimal(5, 2), value.OfInt(-12), `-12.00`},
		{decimal(5, 2), value.OfFloat64(0.25), `0.25`},
		{decimal(5, 2), digits("1.2300"), `1.23`},
		{decimal(5, 2), digits("1.234"), refused},
		{decimal(5, 2), digits("1000"), refused},
		{decimal(2, -2), digits("9900"), `9900`},
		{decimal(0, 1), digits("1.5"), `1.5`},
		{timed(value.Time, 0), value.OfTime(1e9), `"00:00:01"`},
		{timed(value.Time, 6), value.OfTime(1), refused},
		{timed(value.Timestamp, 0), value.OfDate(-1), `"1969-12-31T00:00:00Z"`},
		{timed(value.Timestamp, 6), value.OfTimestamp(0, 1), refused},
		{timed(value.Timestamp, 9), value.OfTimestamp(253402300799, 0), refused},
		{of(value.Date), value.OfTimestamp(86_400, 0), `"1970-01-02"`},
		{of(value.Date), value.OfTimestamp(1, 0), refused},
		{pair, record("a q", value.OfText("x"), null), `{"z":null,"a":"x"}`},
		{pair, record("q", value.OfInt(1)), refused},
		{listOf(long), value.OfInt(1), refused},
		{listOf(long), list(value.OfInt(1), value.OfText("x")), refused},
		{mapOf(text, long), dict(null, null), refused},
	} {
		var out bytes.Buffer
		w, err := NewWriter(&out, []value.Field{field("n", long), field("col", c.typ)})
		if err != nil {
			t.Fatal(err)
		}
		want := []string{`{"n":1,"col":` + c.want + `}`, `{"n":2,"col":null}`}
		if err = w.Write([]value.Value{value.OfInt(1), c.v}); c.want == refused {
			if want = want[1:]; err == nil || !strings.Contains(err.Error(), `"col"`) {
				t.Errorf("%v as %+v: got the error %v", c.v, c.typ, err)
			}
		}
		if err := errors.Join(w.Write([]value.Value{value.OfInt(2), null}), w.Close()); err != nil {
			t.Fatal(err)
		}
		if got := chunktest.JSON(scan(t, out.Bytes()).Rows); !slices.Equal(got, want) {
			t.Errorf("%v as %+v: got %s, want %s", c.v, c.typ, got, want)
		}
	}
}

func groupRows(t *testing.T, content []byte) (rows []int64) {
	for _, c := range scan(t, content).Chunks {
		rows = append(rows, c.Rows)
	}
	return rows
}

func TestRowGroups(t *testing.T) {
	fields, row := []value.Field{field("s", text)}, []value.Value{value.OfText("x")}
	if got := groupRows(t, write(t, fields, nil, row, row, nil, nil, row)); !slices.Equal(got, []int64{2, 1}) {
		t.Errorf("Flush made groups of %v rows", got)
	}
	row[0] = value.OfBytes(value.Text, make([]byte, maxGroupBytes/16))
	if got := groupRows(t, write(t, fields, slices.Repeat([][]value.Value{row}, 17)...)); !slices.Equal(got, []int64{16, 1}) {
		t.Errorf("large rows made groups of %v rows", got)
	}
}

func TestManyPagesFromReusedMemory(t *testing.T) {
	var out bytes.Buffer
	w, _ := NewWriter(&out, []value.Field{field("s", text), field("b", of(value.Bool)), field("l", listOf(long))})
	var want []string
	var buffer []byte
	for i := range int64(30_000) {
		buffer = value.OfInt(i << 30).AppendText(buffer[:0])
		row := record("s b l", value.OfBytes(value.Text, buffer), value.OfBool(i%3 == 0), list(slices.Repeat([]value.Value{value.OfInt(i)}, int(i%7))...))
		if want = append(want, row.String()); w.Write(row.Items()) != nil {
			t.Fatal("a row was refused")
		}
	}
	if err := w.Close(); err != nil || !slices.Equal(chunktest.JSON(scan(t, out.Bytes()).Rows), want) {
		t.Fatalf("the rows differ (%v)", err)
	}
	sameAsPyarrow(t, out.Bytes())
}

func TestOddSchemas(t *testing.T) {
	twice := []value.Field{field("a", long), field("", text), field("a", text)}
	content := write(t, twice, []value.Value{value.OfInt(1), null, value.OfText("x")})
	if got := chunktest.JSON(scan(t, content).Rows); !slices.Equal(got, []string{`{"a":1,"":null,"a":"x"}`}) {
		t.Errorf("repeated names gave %s", got)
	}
	for _, fields := range [][]value.Field{nil, twice} {
		content := write(t, fields)
		if got := scan(t, content); len(got.Rows) > 0 || len(got.Fields) != len(fields) {
			t.Errorf("a file of no rows gave %+v", got)
		}
		sameAsPyarrow(t, content)
	}
	deep := long
	for range maxDepth {
		deep = listOf(deep)
	}
	for _, typ := range []*value.Type{integer(7, false), timed(value.Time, 4), of(value.List), decimal(1<<20, 0), deep} {
		if _, err := NewWriter(io.Discard, []value.Field{field("col", typ)}); err == nil || !strings.Contains(err.Error(), `"col"`) {
			t.Errorf("%+v gave the error %v", typ, err)
		}
	}
}

func TestFailures(t *testing.T) {
	reader, output := io.Pipe()
	reader.Close()
	w, _ := NewWriter(output, []value.Field{field("n", long)})
	if err := w.Write(make([]value.Value, 2)); err == nil {
		t.Error("a row with too many values was taken")
	}
	if err := errors.Join(w.Write(make([]value.Value, 1)), w.Close()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed output gave %v", err)
	}
}

func BenchmarkWrite(b *testing.B) {
	w, _ := NewWriter(io.Discard, []value.Field{field("id", text), field("n", long), field("price", decimal(12, 2))})
	row := []value.Value{value.OfText("1a2b3c4d-5e6f-4a7b-8c9d-0e1f2a3b4c5d"), value.OfInt(7), digits("1234.50")}
	b.ReportAllocs()
	for b.Loop() {
		if err := w.Write(row); err != nil {
			b.Fatal(err)
		}
	}
}
