package chunkdex_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

// A wrappedRow is what a row's log holds, as an object or as text. Its ID is 0 if it holds neither.
type wrappedRow struct {
	ID int `json:"id"`
	N  int `json:"n"`
}

// wrappedFile returns a file, sorted by log.n where that is present, and its rows.
func wrappedFile(r *rand.Rand, format string) (content string, rows []wrappedRow) {
	type typed struct {
		Log string `parquet:"Log"`
	}
	var logs []typed
	first, objects, prose := r.IntN(50), r.IntN(3), r.IntN(2) == 0
	for i := range 1 + r.IntN(60) {
		row := wrappedRow{1 + r.IntN(40), first + i}
		log := string(ok(json.Marshal(row)))
		if prose && r.IntN(5) == 0 {
			log, row = "{started", wrappedRow{}
		}
		switch {
		case format == "csv":
			content += `"` + strings.ReplaceAll(log, `"`, `""`) + "\",x\n"
		case row.ID > 0 && r.IntN(2) < objects:
			content += `{"log":` + log + "}\n"
		default:
			content += `{"log":` + strconv.Quote(log) + "}\n"
		}
		logs, rows = append(logs, typed{log}), append(rows, row)
	}
	return map[string]string{"json": content, "csv": "log,other\n" + content, "parquet": parquetOf(logs)}[format], rows
}

func TestIndexesOnPathsIntoText(t *testing.T) {
	definitions := map[string]chunkdex.Definition{
		"indexed path":  covered("copy", []string{"log.id"}, "log.n"),
		"two paths":     covered("copy", []string{"log.n", "LOG.id"}),
		"indexed text":  covered("copy", []string{"log"}),
		"clustered":     {ClusterBy: []string{"log.n"}},
		"with sketches": {Keys: []string{"log.id"}, Statistics: []string{"log.id", "log.n"}},
	}
	for name, def := range definitions {
		t.Run(name, func(t *testing.T) {
			r, l := rand.New(rand.NewPCG(1, 2)), newTestLake(t, nil)
			var all []wrappedRow
			add := func() {
				for _, format := range []string{"json", "csv", "json", "parquet", "json"} {
					content, rows := wrappedFile(r, format)
					l.put(fmt.Sprint(len(all), ".", format), content)
					all = append(all, rows...)
				}
			}
			add()
			def.ChunkBytes, def.ChunkRows = 300, 10
			ds := l.create(def)
			compareWrapped(t, r, l, ds, all)
			add()
			ok(ds.Refresh(t.Context(), nil))
			ok(ds.Compact(t.Context(), nil))
			compareWrapped(t, r, l, ds, all)
			ok(ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true}))
		})
	}
}

// compareWrapped sets answers beside a plain scan's, and their number beside that of the rows as they were made.
func compareWrapped(t *testing.T, r *rand.Rand, l *testLake, ds *chunkdex.Dataset, all []wrappedRow) {
	t.Helper()
	scan := plainScan(l)
	for range 8 {
		id, n := 1+r.IntN(40), 1+r.IntN(100)
		for where, holds := range map[string]func(wrappedRow) bool{
			fmt.Sprint("log.id = ", id):                     func(row wrappedRow) bool { return row.ID == id },
			fmt.Sprint("log.id > ", id):                     func(row wrappedRow) bool { return row.ID > id },
			fmt.Sprint("log.n >= ", n):                      func(row wrappedRow) bool { return row.N >= n },
			fmt.Sprint("log.n = ", n, " AND log.id = ", id): func(row wrappedRow) bool { return row == wrappedRow{id, n} },
			"log.id IS NULL":                                func(row wrappedRow) bool { return row.ID == 0 },
			"log.n IS NOT NULL":                             func(row wrappedRow) bool { return row.ID != 0 },
		} {
			q := chunkdex.Query{Where: chunkdex.Where(where), Columns: []string{"log.id", "log.n"}}
			got, want := withOrigins(t, ds, q), withOrigins(t, scan, q)
			count := len(slices.DeleteFunc(slices.Clone(all), func(row wrappedRow) bool { return !holds(row) }))
			if !slices.Equal(got, want) || len(got) != count {
				t.Fatalf("%s is true of %d rows; the index gives %d and a scan %d:\n%q\n%q", where, count, len(got), len(want), got, want)
			}
		}
	}
}
