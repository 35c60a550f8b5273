//go:build cgo

package sql

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
)

const (
	takings       = "SELECT tier, kind, sum(price) AS total, avg(price), count(*) FROM users u JOIN sales s ON s.buyer = u.id WHERE price > 1 GROUP BY tier, kind"
	createTakings = "CREATE MATERIALIZED VIEW takings AS " + takings
)

func TestWhichQueriesAViewServes(t *testing.T) {
	l := shop(t)
	l.exec(createTakings + `;
		CREATE MATERIALIZED VIEW crowds AS SELECT kind, buyer, count(DISTINCT id), avg(id::SMALLINT), max(to_days(id::INTEGER)) FROM sales GROUP BY ALL HAVING count(*) > 0;
		CREATE MATERIALIZED VIEW best AS SELECT id, rank() OVER (ORDER BY price) AS r, 170141183460469231731687303715884105000 - id FROM sales ORDER BY r DESC, id LIMIT 50;
		CREATE MATERIALIZED VIEW pairs AS SELECT a.tier, b.name FROM users a, users b WHERE a.id = b.tier`)
	s := l.session(Options{})
	const from = " FROM sales, users WHERE 1 < price AND users.id = buyer "
	for query, want := range map[string]string{
		takings: "view takings: used",
		"SELECT avg(price), KIND" + from + "AND tier IN (1, 2) GROUP BY 2 ORDER BY 1 DESC -- ordered": "view takings: used",
		"SELECT count(*), sum(price), avg(price), max(tier)" + from + "AND tier > 9":                  "view takings: used",
		"SELECT tier % 2 AS odd, rank() OVER (ORDER BY sum(price))" + from + "GROUP BY odd":           "view takings: used",
		"SELECT s::VARCHAR FROM (SELECT tier, sum(price)" + from + "GROUP BY ROLLUP (tier)) s":        "view takings: used",
		"SELECT id FROM users o WHERE id < (SELECT count(*) / 99" + from + "AND tier = o.tier)":       "view takings: used",
		"SELECT sum(tier)" + from:                                                      "it does not keep the query's sum",
		"SELECT count(*)" + from + "AND name = 'u1'":                                   "it does not keep name",
		"SELECT tier" + from:                                                           "needs the rows behind them",
		"SELECT count(*) FROM sales, users WHERE users.id = buyer":                     "has a condition that the query lacks",
		"SELECT count(*) FROM users LEFT JOIN sales ON users.id = buyer AND price > 1": "joins its tables in another way",
		"WITH sales AS (FROM main.sales WHERE id < 9) " + takings:                      "view takings: not used",
		"SELECT avg(id::SMALLINT), count(DISTINCT id), max(to_days(id::INTEGER)) FROM sales WHERE buyer < 9 GROUP BY buyer, kind HAVING 0 < count(*)":        "view crowds: used",
		"SELECT count(*) FROM sales GROUP BY kind HAVING count(*) > 0":                                                                                       "its HAVING has left out groups",
		"SELECT x.id AS n, rank() OVER (ORDER BY x.price), 170141183460469231731687303715884105000 - id FROM sales x ORDER BY 2 DESC, 1 LIMIT 50 -- ordered": "view best: used",
		"SELECT x.name, sum(y.tier) FROM users x JOIN users y ON y.id = x.tier WHERE x.name < 'u2' GROUP BY 1":                                               "view pairs: used",
		"SELECT y.name FROM users x JOIN users y ON y.id = x.tier":                                                                                           "it does not keep y.name",
	} {
		l.agree(query, s)
		says(t, query+"\n"+l.explain(s, query), want)
	}
	check(t, l.plain.Exec(t.Context(), "CREATE VIEW takings AS "+takings))
	const byName = "WITH users AS (SELECT 2 AS tier) FROM takings JOIN users USING (tier)"
	l.agree(byName, s, l.session(Options{NoIndexes: true}))
	says(t, l.explain(s, byName), "view takings: used (15 rows", "table sales: not read")
	says(t, l.explain(l.session(Options{NoIndexes: true}), takings), "view takings: not used: indexes are turned off")
}

func TestQueriesThatOnlyLookLikeAView(t *testing.T) {
	const most = "(SELECT max(i) FROM range(3) r(i))"
	l := newLake(t)
	l.parquet("t/a.parquet", "SELECT i, i % 2 AS k, i % 3 AS g, [i] AS x, [-i] AS y FROM range(30) t(i)")
	l.index("t", chunkdex.Definition{})
	for _, c := range []struct{ view, query, want string }{
		{"SELECT k, g, min(i, 2) FROM t GROUP BY ALL", "SELECT k, min(i, 2) FROM t GROUP BY k", "not used"},
		{"SELECT k, g, min(i, 2) FROM t GROUP BY ALL", "SELECT min(i, 2) FROM t GROUP BY g, k", "used"},
		{"SELECT k, g FROM t GROUP BY ALL", "SELECT max(g, 3) FROM t", "not used"},
		{"SELECT k, g FROM t GROUP BY ALL", "SELECT 1 FROM t GROUP BY ALL", "not used"},
		{"SELECT x + y, i + k FROM t", "SELECT y + x FROM t", "not used"},
		{"SELECT x + y, i + k FROM t", "SELECT x + y, k + i FROM t", "used"},
		{"SELECT " + most + ", count(*) FROM t WHERE i < 0 GROUP BY ALL", "", "used"},
		{"SELECT k, sum(i) AS s, s + 1 FROM t GROUP BY ALL", "SELECT sum(i) FROM t", "used"},
		{"SELECT (SELECT sum(t.i)) FROM t", "SELECT count(*) FROM t", "not used"},
	} {
		l.exec("CREATE OR REPLACE MATERIALIZED VIEW v AS " + c.view)
		s, query := l.session(Options{}), cmp.Or(c.query, c.view)
		l.agree(query, s)
		says(t, query+"\n"+l.explain(s, query), "view v: "+c.want)
	}
}

func TestAViewsOrderIsKept(t *testing.T) {
	const query, disorder = "SELECT DISTINCT tier FROM users ORDER BY tier", "SET preserve_insertion_order = false;"
	l := shop(t)
	l.exec("CREATE MATERIALIZED VIEW v AS " + query)
	s := l.session(Options{})
	_, err := l.try(s, disorder+"REFRESH MATERIALIZED VIEW v")
	says(t, fmt.Sprint(err), "changed a setting")
	says(t, l.explain(s, query), "runs unchanged")
}

func TestViewsThatAreRefused(t *testing.T) {
	l := shop(t)
	l.write("loose/a.csv", "a,b\n1,2\n")
	s := l.session(Options{})
	for definition, want := range map[string]string{
		"v AS SELECT random() FROM users":               "random is not deterministic",
		"v AS FROM users WHERE id < year(current_date)": "current_date is not deterministic",
		"v AS FROM users LIMIT 1":                       "LIMIT without ORDER BY",
		"v AS SELECT list(id) FROM users":               "list without ORDER BY",
		"v AS FROM users USING SAMPLE 1":                "a sample",
		"v AS FROM users, read_csv('a.csv')":            "something other than its tables",
		"v AS FROM users, 'a.csv'":                      "not one of the tables; give every table with --table",
		"v AS SELECT name COLLATE nocase FROM users":    "collation",
		"v AS SELECT 1":                                 "reads no table",
		"v AS SELECT nope FROM users":                   `"nope" not found`,
		"v AS FROM loose":                               "loose has none; make one with `chunkdex create",
		"zones AS FROM users":                           "an index has that name",
		"users AS FROM sales":                           "is a table",
	} {
		_, err := l.try(s, "CREATE MATERIALIZED VIEW "+definition)
		says(t, hint.Append(fmt.Sprint(err), advice.Of(err)), want)
	}
}

func TestLifeOfAView(t *testing.T) {
	l := shop(t)
	expect := func(want string) {
		t.Helper()
		s := l.session(Options{})
		l.agree(takings, s)
		says(t, l.explain(s, takings), want)
	}
	objects := func(table string) []string {
		return must(filepath.Glob(filepath.Join(l.dir, table, "_chunkdex", "*", "*.view")))
	}
	l.exec(createTakings + ";" + createTakings)
	expect("view takings: used")
	_, err := l.try(l.session(Options{}), "CREATE MATERIALIZED VIEW takings AS FROM users")
	says(t, fmt.Sprint(err), "exists with another definition")
	for _, table := range []string{"users", "sales"} {
		indexes := must(l.dataset(table).Status(t.Context())).Indexes
		if !slices.ContainsFunc(indexes, func(x chunkdex.IndexStatus) bool { return x.Name == "takings" && x.Query == takings }) || len(objects(table)) != 1 {
			t.Fatalf("%s has %+v and %v", table, indexes, objects(table))
		}
	}

	var notices string
	l.rows(l.session(Options{Notice: func(text string) { notices += text }}), "DROP VIEW takings")
	says(t, notices, "DROP MATERIALIZED VIEW deletes it")
	must(l.dataset("sales").Delete(t.Context(), "takings"))
	expect("it is deleted")
	must(l.dataset("sales").Restore(t.Context(), "takings"))
	l.exec("DROP MATERIALIZED VIEW takings; DROP MATERIALIZED VIEW IF EXISTS other")
	expect("it is deleted")
	must(l.dataset("sales").Restore(t.Context(), "takings"))
	must(l.dataset("users").Restore(t.Context(), "takings"))
	expect("view takings: used")

	l.parquet("sales/b.parquet", "FROM sales WHERE id > 3990")
	expect("it is stale: the files of sales have changed")
	check(t, l.plain.Exec(t.Context(), "CREATE VIEW takings AS "+takings))
	l.agree("FROM takings", l.session(Options{}))
	l.exec("REFRESH MATERIALIZED VIEW takings")
	expect("view takings: used")
	must(l.dataset("sales").Refresh(t.Context(), nil))
	expect("view takings: used")

	check(t, os.Remove(l.path("sales/b.parquet")))
	must(l.dataset("sales").Purge(t.Context()))
	if left := append(objects("sales"), objects("users")...); len(left) > 0 {
		t.Errorf("purge left %v", left)
	}
	expect("view takings: not used")
	l.exec("REFRESH MATERIALIZED VIEW takings")

	object := objects("users")[0] // the first table's copy is the one that is read
	data := must(os.ReadFile(object))
	data[len(data)/2] ^= 1
	check(t, os.WriteFile(object, data, 0o644))
	_, err = l.try(l.session(Options{}), takings)
	says(t, fmt.Sprint(err), filepath.Base(object), "REFRESH MATERIALIZED VIEW")
	l.exec("REFRESH MATERIALIZED VIEW takings")
	expect("view takings: used")
}

func TestViewsFollowTheirDatasetsAndNotTheirNames(t *testing.T) {
	l := shop(t)
	l.parquet("others/a.parquet", "FROM users WHERE tier < 2")
	l.index("others", chunkdex.Definition{})
	l.exec("CREATE MATERIALIZED VIEW tiers AS SELECT tier, count(*) FROM users GROUP BY 1")
	s := l.session(Options{})
	a, b := s.table("users"), s.table("others")
	a.name, b.name = b.name, a.name
	says(t, l.rows(s, "SELECT count(*) FROM users"), "[800]")
	says(t, l.rows(s, "SELECT count(*) FROM tiers"), "[5]")
	says(t, l.explain(s, "SELECT count(*) FROM others"), "view tiers: used")
}

func TestALargeViewLosesToZoneMaps(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", "SELECT i, md5(i::VARCHAR) AS h FROM range(100) t(i)")
	l.parquet("t/b.parquet", "SELECT i, md5(i::VARCHAR) AS h FROM range(100, 70000) t(i)")
	l.index("t", chunkdex.Definition{})
	l.exec("CREATE MATERIALIZED VIEW v AS SELECT i, max(h) FROM t GROUP BY i")
	s := l.session(Options{})
	says(t, l.explain(s, "SELECT max(h) FROM t WHERE i = 5"), "view v: not used: it has", "reads 1 of")
	says(t, l.explain(s, "SELECT max(h) FROM t WHERE i > 5"), "view v: used")
}

func TestAViewServesManyPartsOfOneQuery(t *testing.T) {
	l := shop(t)
	l.exec("CREATE MATERIALIZED VIEW v AS SELECT kind, buyer, sum(price) FROM sales GROUP BY ALL")
	s := l.session(Options{})
	for _, query := range []string{
		"SELECT " + repeated(30, "(SELECT sum(price) FROM sales WHERE buyer = #)", ", "),
		"SELECT " + repeated(30, "sum(price)", " + ") + " FROM sales GROUP BY kind",
		"SELECT kind, sum(price), (SELECT sum(price) FROM sales) FROM sales GROUP BY kind",
	} {
		l.agree(query, s)
		says(t, l.explain(s, query), "view v: used", "table sales: not read")
	}
}
