//go:build cgo

package sql

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex/internal/bench/tpch"
)

func TestTPCH(t *testing.T) {
	const scale = 0.01
	l := &lake{TB: t, dir: t.TempDir()}
	check(t, tpch.Generate(t.Context(), l.dir, scale))
	l.plain = must(tpch.Plain(t.Context(), l.dir))
	defer l.plain.Close()
	seed := uint64(0)
	all := func(stage string, viewed bool, sessions ...*Session) {
		seed++
		empty := 0
		for i, query := range must(tpch.Queries(t.Context(), scale, seed)) {
			if l.agree(query, sessions...) == 0 {
				empty++
			}
			plan := l.explain(sessions[0], query)
			if used := strings.Contains(plan, " used (") && strings.HasPrefix(plan, "view"); used != (viewed && (i == 0 || i == 4 || i == 20)) || strings.Contains(plan, "unchanged") {
				t.Errorf("%s, query %d:\n%s", stage, i+1, plan)
			}
		}
		if empty > 4 {
			t.Errorf("%s: %d queries have no rows, and so prove little", stage, empty)
		}
	}
	all("with no index", false, l.session(Options{}))

	check(t, tpch.Index(t.Context(), l.dir, 500))
	l.exec(strings.Join(tpch.Views, ";"))
	all("fresh", true, l.session(Options{}), l.session(Options{NoIndexes: true}))

	// A file is added, one is changed and one is removed, in tables large and small.
	rewrite := func(name, rows string) {
		check(t, l.plain.Exec(t.Context(), fmt.Sprintf("CREATE OR REPLACE TABLE rewritten AS %s; COPY rewritten TO '%s'", rows, l.path(name))))
	}
	rewrite("lineitem/late.parquet", "SELECT * REPLACE (l_linenumber + 10 AS l_linenumber) FROM lineitem WHERE l_partkey % 9 = 0")
	rewrite("lineitem/1995.parquet", "FROM lineitem WHERE year(l_shipdate) = 1995 AND l_linenumber < 4")
	rewrite("part/all.parquet", "FROM part WHERE p_partkey % 10 > 0")
	check(t, os.Remove(l.path("orders/1992.parquet")))
	all("stale", false, l.session(Options{}), l.session(Options{NoIndexes: true}))

	for _, table := range tpch.Tables {
		must(l.dataset(table.Name).Refresh(t.Context(), nil))
	}
	l.exec("REFRESH MATERIALIZED VIEW daily_pricing; REFRESH MATERIALIZED VIEW local_sales; REFRESH MATERIALIZED VIEW sole_delays")
	all("refreshed", true, l.session(Options{}))
}
