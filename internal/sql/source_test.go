//go:build cgo

package sql

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/source/folder"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// A thinnedFolder is a folder of which some rows are deleted, as a table's log may say.
type thinnedFolder struct {
	source.Source
	deleted map[string][]uint64
}

func (f thinnedFolder) Overlay(_ context.Context, name string) (datafile.Overlay, error) {
	return datafile.Overlay{Deleted: roaring64.BitmapOf(f.deleted[name]...)}, nil
}

func (f thinnedFolder) Deletions(context.Context) (string, error) { return fmt.Sprint(f.deleted), nil }

func TestNoShortcutGivesADeletedRow(t *testing.T) {
	deleted := map[string][]uint64{}
	sources.Registry["thinned"] = func(data *blobstore.Store) source.Source {
		return thinnedFolder{folder.Open(data), maps.Clone(deleted)}
	}
	defer delete(sources.Registry, "thinned")

	l := newLake(t)
	for _, table := range []string{"a", "b"} {
		l.parquet(table+"/1.parquet", "SELECT i, i % 7 AS k, md5(i::VARCHAR) AS wide FROM range(2000) t(i)")
		l.index(table, chunkdex.Definition{
			Source: "thinned", Keys: []string{"wide"}, Statistics: []string{"i", "k"}, ChunkRows: 100,
			Covering: []chunkdex.CoveringIndex{{Name: "copy", Columns: []string{"i"}, Include: []string{"k"}, Buckets: 4}},
		})
	}
	remove := func(file string, rows ...uint64) {
		deleted[file] = append(deleted[file], rows...)
		for _, table := range []string{"a", "b"} {
			gone := "false"
			for file, rows := range deleted {
				gone += fmt.Sprintf(" OR filename LIKE '%%%s' AND file_row_number IN (%s)", file, strings.ReplaceAll(strings.Trim(fmt.Sprint(rows), "[]"), " ", ","))
			}
			check(t, l.plain.Exec(t.Context(), fmt.Sprintf("CREATE OR REPLACE VIEW %s AS FROM read_parquet(%s) WHERE NOT (%s)", table, duck.Text(l.path(table+"/*.parquet")), gone)))
		}
	}
	const totals = "SELECT k, count(DISTINCT wide) FROM a GROUP BY k"
	ask := func(plans map[string]string) {
		t.Helper()
		s := l.session(Options{})
		for query, want := range plans {
			l.agree(query, s, l.session(Options{NoIndexes: true}))
			says(t, query+"\n"+l.explain(s, query), want)
		}
	}
	l.exec("CREATE MATERIALIZED VIEW v AS " + totals)
	remove("1.parquet", 0, 5, 1999)
	ask(map[string]string{
		"SELECT count(*) FROM a":                                       "",
		"SELECT min(i), max(i), count(k) FROM a":                       "statistics",
		"SELECT k FROM a WHERE i IN (5, 6)":                            "copy: used",
		"SELECT count(*), sum(b.k) FROM a JOIN b ON a.i = b.i":         "bucket by bucket, in 4",
		"SELECT b.i FROM a JOIN b USING (wide) WHERE a.i IN (4, 5, 6)": "join lookup",
		totals: "it is stale",
	})
	says(t, l.rows(l.session(Options{}), "SELECT list(_row ORDER BY i) FROM a WHERE i < 7"), "[[1,2,3,4,6]]")
	l.exec("REFRESH MATERIALIZED VIEW v")
	ask(map[string]string{totals: "view v: used"})

	l.parquet("a/2.parquet", "SELECT i, 9 AS k, 'new' AS wide FROM range(3) t(i)")
	remove("2.parquet", 1)
	ask(map[string]string{"SELECT count(*) FROM a": "not indexed", "FROM a WHERE wide = 'new'": "not indexed", totals: "it is stale"})
}
