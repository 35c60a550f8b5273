//go:build cgo

package sql

import (
	"fmt"
	"strings"
	"testing"
)

// repeated joins n copies of a text, in each of which # is the copy's number.
func repeated(n int, text, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(text, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

// largeQueries each grow in one direction.
var largeQueries = []struct {
	name string
	text func(n int) string
}{
	{"aggregates", func(n int) string {
		return "SELECT kind, " + repeated(n, "sum(price + #)", ", ") + " FROM sales GROUP BY kind"
	}},
	{"aggregates of the view", func(n int) string {
		return "SELECT kind, " + repeated(n, "sum(price) + # AS a#", ", ") + " FROM sales GROUP BY ALL"
	}},
	{"one sum of aggregates", func(n int) string {
		return "SELECT " + repeated(n, "sum(price)", " + ") + " FROM sales GROUP BY kind"
	}},
	{"aliases", func(n int) string {
		return "SELECT " + repeated(n, "id + # AS a#", ", ") + " FROM sales ORDER BY " + repeated(n, "a#", ", ")
	}},
	{"derived columns", func(n int) string {
		return "SELECT " + repeated(n, "a#", ", ") + " FROM (SELECT " + repeated(n, "id AS a#", ", ") + " FROM sales) WHERE " + repeated(n, "a# > #", " AND ")
	}},
	{"conditions", func(n int) string {
		return "SELECT count(*) FROM sales WHERE " + repeated(n, "(kind = 'k#' AND buyer > # + 1)", " OR ")
	}},
	{"subqueries", func(n int) string {
		return "SELECT " + repeated(n, "(SELECT sum(price) FROM sales WHERE kind = 'k#')", ", ")
	}},
	{"unions", func(n int) string {
		return repeated(n, "SELECT count(*) FROM sales WHERE id = #", " UNION ALL ")
	}},
	{"common table expressions", func(n int) string {
		with := "WITH c0 AS (SELECT id FROM sales)"
		for i := range n / 3 { // DuckDB limits their depth
			with += fmt.Sprintf(", c%d AS (SELECT id FROM c%d WHERE id > %[2]d)", i+1, i)
		}
		return fmt.Sprintf("%s FROM c%d", with, n/3)
	}},
}

// BenchmarkPlanning plans large queries beside a view. The time should grow as the query does.
func BenchmarkPlanning(b *testing.B) {
	l := shop(b)
	l.exec("CREATE MATERIALIZED VIEW v AS SELECT kind, buyer, sum(price) FROM sales GROUP BY ALL")
	s := l.session(Options{})
	for _, query := range largeQueries {
		for _, n := range []int{75, 300} {
			b.Run(fmt.Sprintf("%s/%d", query.name, n), func(b *testing.B) {
				for b.Loop() {
					says(b, l.explain(s, query.text(n)), "view v:", "!unchanged")
				}
			})
		}
	}
}
