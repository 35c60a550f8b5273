//go:build cgo

package sql

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/value"
)

// shop has 4,000 sales in 40 chunks, strewn over 2,000 users in 20.
func shop(t testing.TB) *lake {
	l := newLake(t)
	l.parquet("users/a.parquet", "SELECT i AS id, 'u' || i * 7 % 2000 AS name, i % 5 AS tier FROM range(2000) t(i)")
	l.parquet("sales/a.parquet", "SELECT i AS id, i * 31 % 2000 AS buyer, (i % 997 / 7)::DECIMAL(9, 2) AS price, 'k' || i % 3 AS kind FROM range(4000) t(i)")
	l.index("users", chunkdex.Definition{ChunkRows: 100})
	l.index("sales", chunkdex.Definition{Keys: []string{"buyer"}, ChunkRows: 100})
	return l
}

func TestNoIndexesNeedsNoSegment(t *testing.T) {
	l := shop(t)
	check(t, os.RemoveAll(l.path("sales/_chunkdex/segments")))
	const query = "FROM sales WHERE buyer = 7"
	l.agree(query, l.session(Options{NoIndexes: true}))
	_, err := l.try(l.session(Options{}), query)
	says(t, fmt.Sprint(err), "it is missing")
}

func TestWhatIsPushedDown(t *testing.T) {
	l := shop(t)
	s := l.session(Options{})
	for query, want := range map[string]string{
		"FROM sales WHERE buyer = 3 + 4":                                                               "key:buyer: used: removed 38 chunks",
		"FROM memory.main.SALES s WHERE NOT (s.ID > 5 OR kind = 'k1')":                                 "filter: id <= 5 AND kind != 'k1'",
		"FROM sales WHERE (id < 5 AND price * 2 > 0) OR (id = 900 AND kind LIKE 'k%')":                 "reads 2 of 40 chunks",
		"FROM (SELECT id AS n, kind FROM sales) WHERE n = 1":                                           "filter: id = 1",
		"WITH x AS (SELECT buyer, count(*) FROM sales GROUP BY 1) FROM x WHERE buyer = 1":              "filter: buyer = 1",
		"FROM users JOIN sales USING (id) WHERE id = 5":                                                "reads 1 of 40 chunks",
		"FROM sales WHERE id < year(current_date) - year(now())":                                       "filter: id < 0",
		"FROM users u LEFT JOIN sales s ON s.id = u.id + 1 AND u.tier = 1 WHERE s.id IS NULL":          "!filter",
		"WITH x AS (FROM sales) FROM x a, x b WHERE a.id = 1 AND b.id = 2":                             "!filter",
		"WITH sales AS (SELECT 1 AS id) FROM sales WHERE id = 1":                                       "table sales: not read",
		"FROM (SELECT id, row_number() OVER (ORDER BY id) FROM sales) WHERE id = 9":                    "!filter",
		"FROM sales WHERE kind = 'K1' COLLATE nocase":                                                  "!filter",
		"FROM sales WHERE id::VARCHAR < '11'":                                                          "!filter",
		"FROM sales WHERE id IN ('1.4', 2.5)":                                                          "!filter",
		"FROM sales WHERE id < random() - 1":                                                           "!filter",
		"SELECT id - 1 AS buyer, id + 1 AS n FROM sales WHERE n = 2 AND buyer = 31":                    "filter: buyer = 31\n",
		"FROM users u ASOF JOIN sales s ON u.id >= s.id WHERE s.kind = 'k1'":                           "!filter",
		"SELECT s, kind.upper(), [id].list_transform(lambda id: id + buyer) FROM sales s":              "columns: id, buyer, price, kind",
		"FROM (SELECT (SELECT max(id) FROM sales), 1 + 1)":                                             "columns: id\n",
		"FROM sales PIVOT (sum(price) FOR kind IN ('k1', 'k2') GROUP BY buyer) WHERE buyer = 1":        "!filter",
		"WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT buyer FROM r JOIN sales ON id = n) FROM r":      "columns: id, buyer",
		"SELECT count(*) FROM (FROM users WHERE id < 9), users JOIN sales USING (id) WHERE id = 5":     "!filter: id = 5",
		"WITH x AS (FROM users) SELECT count(*) FROM x, query_table('x') y WHERE x.id = 1":             "!filter",
		"SELECT kind FROM sales ORDER BY ALL":                                                          "columns: kind\n",
		"SELECT count(*) FROM sales":                                                                   "!columns",
		"SELECT count(*) FROM users u, LATERAL (FROM sales WHERE buyer = u.id AND tier = 1) AS s":      "!filter",
		"SELECT count(*) FROM (FROM sales WHERE id = 1 USING SAMPLE 100% (bernoulli)) JOIN users ON 1": "!filter",
	} {
		l.agree(query, s)
		says(t, query+"\n"+strings.ReplaceAll(l.explain(s, query), "no predicate", ""), want, "!unchanged")
	}
	says(t, l.explain(l.session(Options{NoIndexes: true}), "FROM sales WHERE buyer = 7"), "key:buyer: not used: indexes are turned off", "scans 1 file")
}

func TestConstantsThatChangeTheComparisonsType(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", "SELECT 9007199254740990 + i AS n, (23 + i) || ' hours' AS s FROM range(9) t(i)")
	l.index("t", chunkdex.Definition{ChunkRows: 1})
	s := l.session(Options{})
	for _, where := range []string{"s = INTERVAL 1 DAY", "n IN (9007199254740993, 1e0)", "n BETWEEN 1e0 AND 9007199254740995"} {
		l.agree("FROM t WHERE "+where, s)
	}
	says(t, l.explain(s, "FROM t WHERE n BETWEEN 1 AND 1e6"), "reads 0 of")
}

func TestALongChainOfCommonTableExpressions(t *testing.T) {
	l := shop(t)
	l.exec("CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM users")
	with := "WITH c0 AS (SELECT id FROM users WHERE id < 9)"
	for i := range 40 {
		with += fmt.Sprintf(", c%d AS MATERIALIZED (SELECT a.id FROM c%d a, c%[2]d b WHERE a.id = b.id)", i+1, i)
	}
	says(t, l.rows(l.session(Options{}), with+" SELECT count(*) FROM c40"), "[9]")
}

func TestStatisticsLetAJoinUseTheKeyIndex(t *testing.T) {
	const join = "SELECT price FROM users JOIN sales ON buyer = users.id WHERE name = 'u1234'"
	l := shop(t)
	s := l.session(Options{})
	l.agree(join, s)
	says(t, l.explain(s, join), "not looked up by the keys of users", "reads 40 of 40 chunks")

	l.index("users", chunkdex.Definition{Statistics: []string{"name", "tier"}})
	s = l.session(Options{})
	if rows := l.agree(join, s); rows != 2 {
		t.Errorf("got %d rows", rows)
	}
	says(t, l.explain(s, join), "statistics: used", "its 1 keys are looked up in buyer", "reads 2 of 40 chunks")
	says(t, l.explain(s, "FROM sales WHERE buyer IN (SELECT id FROM users WHERE tier = 1)"), "keys would lead to 100% of the chunks")
}

func TestJoinByBucket(t *testing.T) {
	l := shop(t)
	l.index("users", chunkdex.Definition{Covering: []chunkdex.CoveringIndex{{Name: "by_id", Columns: []string{"id"}, Include: []string{"tier"}, Buckets: 4}}})
	l.index("sales", chunkdex.Definition{Covering: []chunkdex.CoveringIndex{{Name: "by_buyer", Columns: []string{"buyer"}, Include: []string{"price"}, Buckets: 4}}})
	queries := []string{
		"SELECT tier, sum(price), count(*) FROM users JOIN sales ON buyer = users.id GROUP BY tier ORDER BY tier -- ordered",
		"FROM (SELECT u.id, price, (SELECT max(i) FROM range(9) t(i) WHERE i < tier) AS n FROM (VALUES (1), (2)) v(x) JOIN users u ON x = tier, sales s WHERE u.id = s.buyer)",
	}
	s := l.session(Options{})
	for _, query := range queries {
		l.agree(query, s)
	}
	says(t, l.explain(s, queries[0]), "by_id: used", "by_buyer: used", "joined with sales bucket by bucket, in 4 buckets")

	l.parquet("sales/b.parquet", "FROM sales LIMIT 5")
	s = l.session(Options{})
	l.agree(queries[0], s)
	says(t, l.explain(s, queries[0]), "by_buyer: used", "not joined with sales bucket by bucket: files that are not indexed")
}

func TestScripts(t *testing.T) {
	l := shop(t)
	for script, want := range map[string]string{
		"SHOW TABLES": `["sales"] ["users"]`,
		"-- first; \n SELECT ';'; /* a; /* b */ */ SELECT $x$;$x$ FROM users WHERE id = 1;":        `[";"]`,
		"CREATE TABLE x AS FROM users WHERE id < 3; SELECT count(*) FROM x JOIN sales USING (id)":  "[3]",
		"CREATE TEMP TABLE users AS SELECT 5 AS id; SELECT count(*) FROM users WHERE id > 1":       "[1]",
		"SET default_collation = 'nocase'; SELECT id FROM users WHERE name = 'U7'":                 "[1]",
		"BEGIN; SELECT 1 FROM users WHERE id = 1; COMMIT; SELECT count(*) FROM sales WHERE id < 2": "[2]",
		"PIVOT (SELECT kind FROM sales) ON kind":                                                   "[1334,1333,1333]",
		"SELECT current_setting('TimeZone'), current_setting('autoload_known_extensions')":         `["UTC",false]`,
	} {
		if got := l.rows(l.session(Options{}), script); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
	s := l.session(Options{})
	l.rows(s, "CREATE TABLE x AS SELECT 1; SET threads = 1")
	says(t, l.explain(s, "FROM sales, x WHERE id = 1"), "reads 1 of 40")
	for script, want := range map[string]string{
		" ; -- nothing": "empty", "SELECT nope FROM users": `"nope" not found`, "FROM nope": "nope does not exist", "SELECT '\x00'": "NUL",
		"SELEC 1": "syntax error", "REFRESH MATERIALIZED VIEW": "write REFRESH", "SELECT kind::INTEGER FROM sales": "Could not convert",
		"FROM chunkdex_scan(9999)": "no scan",
	} {
		_, err := l.try(s, script)
		says(t, fmt.Sprint(err), want)
	}
}

func TestNamesStayNames(t *testing.T) {
	const table, column = `a"b'; --`, `x"y'.z`
	l := newLake(t)
	l.parquet(table+"/a.parquet", "SELECT 'it''s' AS "+duck.Name(column))
	l.index(table, chunkdex.Definition{Keys: []string{column}})
	query := fmt.Sprintf("SELECT %s, count(*) FROM %s WHERE %[1]s = 'it''s' GROUP BY 1", duck.Name(column), duck.Name(table))
	l.exec(`CREATE MATERIALIZED VIEW "v""'" AS ` + query)
	s := l.session(Options{})
	l.agree(query, s, l.session(Options{NoIndexes: true}))
	says(t, l.explain(s, `FROM "v""'"`), `view v"': used`)
}

func TestUnreadableFilesAreNamed(t *testing.T) {
	l := shop(t)
	l.write("sales/broken.parquet", string(must(os.ReadFile(l.path("sales/a.parquet")))[:999]))
	for range 2 {
		result, err := l.try(l.session(Options{}), "SELECT count(*) FROM sales")
		incomplete, ok := errors.AsType[*query.IncompleteError](err)
		if !ok || len(incomplete.Problems) != 1 || !strings.HasSuffix(incomplete.Problems[0].Name, "/sales/broken.parquet") || result.Rows[0][0].Int() != 4000 {
			t.Fatalf("got %v, %v", result.Rows, err)
		}
		_, err = l.try(l.session(Options{}), "CREATE MATERIALIZED VIEW v AS SELECT count(*) FROM sales")
		says(t, fmt.Sprint(err), "it was not stored", "broken.parquet")
		_, _ = l.dataset("sales").Refresh(t.Context(), nil)
	}
}

type quitter struct {
	collected
	quit func() error
}

func (q *quitter) Row([]value.Value) error { return q.quit() }

// That nothing is left running is checked by TestMain.
func TestStoppingEarly(t *testing.T) {
	const endless = "SELECT a.id, b.id, c.id FROM sales a, sales b, sales c"
	l := shop(t)
	s, full := l.session(Options{}), errors.New("the disk is full")
	if err := s.Run(t.Context(), endless, &quitter{quit: func() error { return full }}); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := s.Run(ctx, endless, &quitter{quit: func() error { cancel(); return nil }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	says(t, l.rows(s, "SELECT count(*) FROM ("+endless+" LIMIT 3)"), "[3]")
}
