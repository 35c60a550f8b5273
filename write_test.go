package chunkdex_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex"
)

func TestWriteKeepsDeclaredTypes(t *testing.T) {
	type user struct {
		Age *int32 `parquet:"age"`
	}
	type order struct {
		ID   string `parquet:"id"`
		Row  int32  `parquet:"_row"`
		User user   `parquet:"user"`
	}
	ds := newTestLake(t, map[string]string{"a": parquetOf([]order{{ID: "k1", Row: 7}})}).create(chunkdex.Definition{Keys: []string{"id"}})
	for id, want := range map[string]int64{"k1": 1, "absent": 0} {
		for _, columns := range [][]string{nil, {"_row", "USER.age"}} {
			var out strings.Builder
			result := ds.Query(t.Context(), chunkdex.Query{Values: []string{id}, Columns: columns})
			rows := ok(result.Write(&out, &chunkdex.WriteOptions{Format: "parquet", Origin: true}))
			file := ok(parquet.OpenFile(strings.NewReader(out.String()), int64(out.Len())))
			if rows != want || file.NumRows() != want {
				t.Errorf("%s: wrote %d rows, and the file has %d; want %d", id, rows, file.NumRows(), want)
			}
			for _, field := range []string{"age (INT(32,true))", "_row_2 (INT(32,true))", "_row (INT(64,true))", "_file (STRING)"} {
				if !strings.Contains(file.Schema().String(), field) {
					t.Errorf("%s, %q: %s lacks %s", id, columns, file.Schema(), field)
				}
			}
		}
	}
}

func TestWriteEndsAnIncompleteAnswerWhole(t *testing.T) {
	lake := newTestLake(t, map[string]string{"a": `{"id":"k1","n":1.0}` + "\n" + `{"m":"=1","id":"k1"}`})
	ds := lake.create(chunkdex.Definition{Keys: []string{"id"}})
	lake.put("b", "PAR1\x00\x01 cut short")
	var out strings.Builder
	rows, err := ds.Query(t.Context(), byValue("k1")).Write(&out, &chunkdex.WriteOptions{Format: "csv"})
	if want := "id,n,m\nk1,1.0,\nk1,,'=1\n"; rows != 2 || out.String() != want || !errors.As(err, new(*chunkdex.IncompleteError)) {
		t.Errorf("got %d rows, %q and %v; want 2, %q and an incomplete answer", rows, out.String(), err, want)
	}
}

type fullDisk struct{}

var errFullDisk = errors.New("the disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFullDisk }

func TestWriteReportsAFailedWrite(t *testing.T) {
	ds := newTestLake(t, map[string]string{"a": `{"id":"k1"}`}).create(chunkdex.Definition{})
	for _, format := range []string{"", "table", "csv", "parquet"} {
		if _, err := ds.Query(t.Context(), chunkdex.Query{}).Write(fullDisk{}, &chunkdex.WriteOptions{Format: format}); !errors.Is(err, errFullDisk) {
			t.Errorf("%q: got %v", format, err)
		}
	}
}
