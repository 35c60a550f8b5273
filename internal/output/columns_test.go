package output

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex/internal/value"
)

func TestSpellingsShareAColumn(t *testing.T) {
	for name, c := range map[string]struct {
		rows []value.Value
		csv  string
	}{
		"in different rows":  {records(`{"email":"a","n":1}`, `{"N":2,"Email":"b"}`, `{" EMAIL ":"c"}`), "email,n\na,1\nb,2\nc,\n"},
		"beyond ASCII":       {records(`{"É":1}`, `{"é":2}`), "É\n1\n2\n"},
		"in one row":         {records(`{"id":1,"ID":2,"x":3}`, `{"ID":4,"id":5}`, `{"ID":6}`), "id,ID,x\n1,2,3\n5,4,\n6,,\n"},
		"neither is its own": {records(`{"id":1}`, `{"ID":2,"Id":3}`, `{"Id":4,"ID":5,"id":6}`), "id,Id,ID\n1,,\n2,3,\n6,4,5\n"},
		"repeated too":       {records(`{"a":1,"A":2,"A":3,"a":4}`), "a,A,A_2,a_2\n1,2,3,4\n"},
	} {
		if got := written(t, 0, Options{Format: CSV}, c.rows); got != c.csv {
			t.Errorf("%s: got %q, want %q", name, got, c.csv)
		}
	}
	rows := records(`{"email":"a"}`, `{"Email":"b"}`)
	if got := written(t, 0, Options{Format: Table}, rows); got != "email\n─────\na\nb\n" {
		t.Errorf("the table is %q", got)
	}
	if got := readBack(t, written(t, 0, Options{Format: Parquet}, rows)); got != `{"email":"a"} {"email":"b"}` {
		t.Errorf("the Parquet file holds %s", got)
	}
	given := Options{Format: CSV, Fields: []value.Field{{Name: "email"}, {Name: "Email"}}}
	if got := written(t, 0, given, rows); got != "email,Email\na,\n,b\n" {
		t.Errorf("with both spellings given, the rows are %q", got)
	}
}

func TestSpellingsShareAFieldOfAStruct(t *testing.T) {
	user := func(names ...string) value.Value {
		items := make([]value.Value, len(names))
		for i, name := range names {
			items[i] = value.OfText("of " + name)
		}
		return value.OfList([]value.Value{value.OfStruct(names, items)})
	}
	got := readBack(t, written(t, 0, Options{Format: Parquet}, column(user("mail"), user("Mail"), user("MAIL", "mail"))))
	want := `{"c":[{"mail":"of mail","MAIL":null}]} {"c":[{"mail":"of Mail","MAIL":null}]} {"c":[{"mail":"of mail","MAIL":"of MAIL"}]}`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTypesAreDeclaredInAnySpelling(t *testing.T) {
	opts := Options{Format: Parquet, Declared: func() ([]value.Field, error) {
		return []value.Field{{Name: "Day", Type: &value.Type{Kind: value.Date}}, {Name: "DAY"}}, nil
	}}
	for want, rows := range map[string][]value.Value{"int32 day (DATE)": records(`{"day":null}`), "int32 Day (DATE)": nil} {
		content := written(t, 0, opts, rows)
		file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
		if err != nil {
			t.Fatal(err)
		}
		if schema := file.Schema(); len(schema.Fields()) != 1 || !strings.Contains(schema.String(), want) {
			t.Errorf("got %s, want only %s", schema, want)
		}
	}
}

func TestRecordsKeyedByDataAreRefused(t *testing.T) {
	flat := func(i int) value.Value { return value.OfJSON(fmt.Appendf(nil, `{"id":%d,"k%[1]d":%[1]d}`, i)) }
	nested := func(i int) value.Value {
		return column(value.OfStruct([]string{"id", fmt.Sprint("k", i)}, []value.Value{{}, {}}))[0]
	}
	for _, c := range []struct {
		format string
		row    func(int) value.Value
		taken  int
	}{{CSV, flat, 4095}, {Table, flat, 4095}, {Parquet, flat, 4095}, {Parquet, nested, 4095}, {JSONL, flat, 5000}} {
		w, err := New(io.Discard, Options{Format: c.format})
		taken := 0
		for err == nil && taken < 5000 {
			if err = w.Write(c.row(taken)); err == nil {
				taken++
			}
		}
		w.Abort()
		if taken != c.taken || err != nil && (!strings.Contains(err.Error(), "4,096") || !strings.Contains(err.Error(), "JSON Lines")) {
			t.Errorf("%s took %d rows, want %d; then: %v", c.format, taken, c.taken, err)
		}
	}
}

func TestFullRowsMayBeWider(t *testing.T) {
	const width = 2 * maxSparseColumns
	names, cells := make([]string, width), make([]value.Value, width)
	for i := range names {
		names[i], cells[i] = fmt.Sprint("c", i), value.OfInt(1)
	}
	row := value.OfStruct(names, cells)
	line := strings.Repeat("1,", width-1) + "1\n"
	if got := written(t, 0, Options{Format: CSV}, []value.Value{row, row}); got != strings.Join(names, ",")+"\n"+line+line {
		t.Errorf("got %d bytes that begin %q", len(got), got[:20])
	}
}
