//go:build cgo

package sql

import (
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/tabletest"
)

func TestSQLAndViewsFollowATable(t *testing.T) {
	l := newLake(t)
	d := &tabletest.Delta{Put: func(name, content string) { l.write("t/"+name, content) }}
	file := d.Write("a.parquet", tabletest.Parquet(tabletest.Row{ID: 1, Name: "a"}, tabletest.Row{ID: 2, Name: "b"}, tabletest.Row{ID: 4, Name: "b"}))
	d.Commit(tabletest.Protocol("deletionVectors"), tabletest.Metadata(tabletest.DeltaColumns, ""), file.Add())
	l.index("t", chunkdex.Definition{Covering: []chunkdex.CoveringIndex{{Name: "by_id", Columns: []string{"id"}, Include: []string{"name"}}}})
	const total = "SELECT sum(id) FROM t"
	l.exec("CREATE MATERIALIZED VIEW total AS " + total)
	says(t, l.explain(l.session(Options{}), total), "view total: used")

	d.Commit(file.Remove(), d.Without(file, "v", 1).Add())
	d.Commit(tabletest.Metadata(tabletest.DeltaColumns+`,{"name":"added","type":"date"}`, ""))
	for query, want := range map[string]string{
		total: "5",
		"SELECT id FROM t ORDER BY id LIMIT 1 OFFSET 1":                       "4",
		"SELECT count(*) FROM t":                                              "2",
		"SELECT count(*) FROM t a JOIN t b USING (id)":                        "2",
		"SELECT id FROM t WHERE name = 'b' LIMIT 1":                           "4",
		"SELECT typeof(added) FROM t WHERE added IS NULL AND id = 1":          "DATE",
		"SELECT string_agg(column_name, '+') FROM (DESCRIBE SELECT * FROM t)": "id+name+added",
	} {
		if got := strings.Trim(l.rows(l.session(Options{}), query), `[]"`); got != want {
			t.Errorf("%s gave %s, not %s", query, got, want)
		}
	}
}
