//go:build cgo

package chunkdex_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/output/parquetout"
	"github.com/chunkdex/chunkdex/internal/testing/predtest"
	"github.com/chunkdex/chunkdex/internal/value"
)

// writeRows puts some of a table's rows in a Parquet file that lacks some of
// its columns, and has narrow integers in another width than other files do.
// It sets the lacking cells to NULL in the table.
func writeRows(r *rand.Rand, table *predtest.Table, start, end int) string {
	var fields []value.Field
	var kept []predtest.Column
	for i, column := range table.Columns {
		if i > 0 && start > 0 && r.IntN(6) == 0 {
			clear(column.Values[start:end])
			continue
		}
		t := column.Type
		if t.Kind == value.Int && t.Bits < 64 && r.IntN(3) == 0 {
			t = &value.Type{Kind: value.Int, Bits: 64}
		}
		fields, kept = append(fields, value.Field{Name: column.Name, Type: t}), append(kept, column)
	}
	var file bytes.Buffer
	w := ok(parquetout.NewWriter(&file, fields))
	for row := start; row < end; row++ {
		var cells []value.Value
		for _, column := range kept {
			cells = append(cells, column.Values[row])
		}
		ok(0, w.Write(cells))
	}
	ok(0, w.Close())
	return file.String()
}

func TestPredicatesThroughEveryIndexGiveDuckDBsRows(t *testing.T) {
	db := ok(sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false&threads=1"))
	defer db.Close()
	db.SetMaxOpenConns(1)
	ok(db.Exec("SET TimeZone = 'UTC'"))
	var read, all int64
	for seed := range uint64(4) {
		r, l := rand.New(rand.NewPCG(seed, 2)), newTestLake(t, nil)
		table, name := predtest.NewTable(r, 120), fmt.Sprint("t", seed)
		def := chunkdex.Definition{ClusterBy: []string{"n"}, ChunkRows: 4, Tuning: map[string]string{"group-rows": "3"}}
		for _, column := range table.Columns {
			def.Keys, def.Statistics = append(def.Keys, column.Name), append(def.Statistics, column.Name)
		}
		var ds *chunkdex.Dataset
		for start := 0; start < table.Rows; start += 20 {
			l.put(fmt.Sprint("part", r.Int()), writeRows(r, table, start, start+20))
			ds = l.create(def)
		}
		ok(db.Exec(table.SQL(name)))
		for range 150 {
			where := table.Predicate(r)
			var want, got []int64
			rows := ok(db.Query("SELECT n FROM " + name + " WHERE " + where + " ORDER BY n"))
			for rows.Next() {
				want = append(want, 0)
				ok(0, rows.Scan(&want[len(want)-1]))
			}
			ok(0, rows.Err())
			result := ds.Query(t.Context(), chunkdex.Query{Where: chunkdex.Where(where), Columns: []string{"n"}})
			for row, err := range result.Rows() {
				got = append(got, ok(row, err).Get("n").(int64))
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("seed %d: %s\n got %v\nwant %v", seed, where, got, want)
			}
			read, all = read+result.Summary().Cost.Chunks, all+30
		}
	}
	if read > all*3/4 {
		t.Errorf("%d of %d chunks were read, so the indexes were hardly tried", read, all)
	}
}
