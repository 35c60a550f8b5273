package chunkdex_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

func TestWrittenLinesAreTheRows(t *testing.T) {
	type order struct {
		ID   string   `parquet:"id"`
		N    *float64 `parquet:"n"`
		Tags []string `parquet:"tags,list"`
	}
	ds := newTestLake(t, map[string]string{
		"a.parquet":     parquetOf([]order{{"k1", new(1.5), []string{"x"}}, {"\"\x7f\xffé", nil, nil}}),
		"b.csv":         "id,\"a \"\"b\"\"\"\n" + strings.Repeat("k2,a long cell that fills more than one buffer\n", 3000),
		"c.jsonl":       `{"id": "k3", "user": {"age": 7}}` + "\n",
		"day=1/d.jsonl": `{"id": "k4"}` + "\n",
		"day=2/e.csv":   "id,n\nk5,\n",
	}).create(chunkdex.Definition{Keys: []string{"id"}})
	for _, q := range []chunkdex.Query{{}, {Columns: []string{"user.age", "ID", "day", "ID"}}, byValue("k1", "k4"), byValue("absent"), {Values: []string{"k2"}, Limit: 7}} {
		var out strings.Builder
		rows := ok(ds.Query(t.Context(), q).Write(&out, nil))
		got := strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
		slices.Sort(got)
		if want := ok(gathered(ds.Query(t.Context(), q).Rows())); !slices.Equal(got, want) || rows != int64(len(want)) {
			t.Errorf("%+v: wrote %d rows of %d:\n got %.300q\nwant %.300q", q, rows, len(want), slices.Compact(got), slices.Compact(want))
		}
	}
}
