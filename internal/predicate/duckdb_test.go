//go:build cgo

package predicate_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"testing"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/chunkdex/chunkdex/internal/testing/predtest"
	"github.com/chunkdex/chunkdex/internal/value"
)

func TestAgainstDuckDB(t *testing.T) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false&autoload_known_extensions=false&threads=1")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const tables, predicates, rows = 2, 400, 120
	selective := 0
	for seed := range uint64(tables) {
		r := rand.New(rand.NewPCG(seed, 1))
		table := predtest.NewTable(r, rows)
		if _, err := db.Exec(table.SQL("t")); err != nil {
			t.Fatal(err)
		}
		batches := []*value.Batch{table.Batch(r, 0, 40), table.Batch(r, 40, 80), table.Batch(r, 80, rows)}
		texts := []string{
			"i32 = '1.5'", "i8 >= '-2.5'", "d9 = '0.495'", "dt = '2024-01-31 23:00:00-05:00'", "ts_us > '2024-01-31'", "flag = 'yes'",
			"id = '{1A000000-0000-0000-0000-000000000000}'", "bin = 'ab'", "i8 = TRUE", "1 = 1.0", "3 BETWEEN i8 AND u8", "i8 IN (u8, 1)",
		}
		for len(texts) < predicates {
			texts = append(texts, table.Predicate(r))
		}
		for _, text := range texts {
			var want string
			query := "SELECT '[' || coalesce(string_agg(n, ' ' ORDER BY n), '') || ']' FROM t WHERE " + text
			if err := db.QueryRow(query).Scan(&want); err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			e := predtest.Parse(t, text)
			for _, form := range []string{text, e.String()} {
				got, err := predtest.Matches(predtest.Parse(t, form), batches...)
				if err != nil || fmt.Sprint(got) != want {
					t.Errorf("seed %d: %s\n got %v, %v\nwant %s", seed, form, got, err, want)
					break
				}
				if len(got) > 0 && len(got) < rows {
					selective++
				}
			}
		}
	}
	if selective < tables*predicates {
		t.Errorf("only %d predicates chose some rows and not others", selective/2)
	}
}
