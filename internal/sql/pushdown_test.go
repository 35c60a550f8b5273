//go:build cgo

package sql

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// reads checks, for each condition on the table t, that the rows are plain DuckDB's and how many chunks are read.
func (l *lake) reads(chunks map[string]int) {
	l.Helper()
	s := l.session(Options{})
	for where, want := range chunks {
		query := "SELECT i FROM t WHERE " + where
		if rows := l.agree(query, s); rows == 0 && want > 0 {
			l.Errorf("%s: no row matches", where)
		}
		says(l, query+"\n"+l.explain(s, query), fmt.Sprintf("reads %d of", want), "!cannot use")
	}
}

func TestFunctionsOfTimesPrune(t *testing.T) {
	// There is a row for each hour, and a chunk for each day from 2023-12-20 to 2024-01-18.
	l := newLake(t)
	l.parquet("t/a.parquet", `SELECT i, TIMESTAMP '2023-12-20' + INTERVAL (i) HOUR AS ts, ts::TIMESTAMPTZ AS tz, ts::TIMESTAMP_NS AS ns,
		ts::DATE AS day, epoch_ms(ts) + 1800000 AS ms, ms // 1000 AS s, {'ts': ts} AS nested FROM range(720) t(i)`)
	l.index("t", chunkdex.Definition{ChunkRows: 24})
	l.reads(map[string]int{
		"ts::date = '2024-01-02'": 1, "date(tz) = DATE '2024-01-02'": 1, "CAST(ns AS DATE) = '2024-01-02'": 1, "nested.ts::date = '2024-01-02'": 1,
		"ts::date = '2024-01-02 13:00'": 1, "ts::date = TIMESTAMP '2024-01-02 13:00'": 0, "ts::date IN ('2024-01-02', '2024-01-09')": 2,
		"ts::date > '2024-01-16'": 2, "'2023-12-22' > ts::date": 2, "ts::date <= '2023-12-22'": 3, "NOT ts::date < '2024-01-18'": 1,
		"ts::date BETWEEN '2024-01-02' AND '2024-01-04'": 3, "ts::date >= today() - 1": 0, "day::timestamp = '2024-01-02'": 1,
		"date_trunc('day', ts) = '2024-01-02'": 1, "date_trunc('hour', tz) = '2024-01-02 00:00+02'": 1, "date_trunc('WEEK', ts) = '2024-01-01'": 7,
		"date_trunc('month', day) = '2023-12-01'": 12, "date_trunc('quarter', ns) > '2023-10-01'": 18, "date_trunc('day', ts) >= '2024-01-17 00:01'": 1,
		"year(ts) = 2023": 12, "year(tz) > 2023": 18, "extract(year FROM day) IN (2022, 2023)": 12, "year(ts) < 2023.5": 12, "year(ts) = '2023'": 12,
		"year(ts) = 2024 AND month(ts) = 1 AND day(ts) = 5": 1, "month(ts) = 12 AND extract(year FROM ts) = 2023": 12,
		"strftime(ts, '%Y-%m-%d') = '2024-01-02'": 1, "strftime('%Y%m', tz) IN ('202312')": 12,
		"time_bucket(INTERVAL 6 HOUR, ts) = '2024-01-02 06:00'": 1, "time_bucket('1 month', day) = '2023-12-01'": 13,
		"(tz AT TIME ZONE 'Asia/Tokyo')::date = '2024-01-02'": 3, "(tz AT TIME ZONE 'UTC')::date = '2024-01-02'": 1,
		"epoch(ts) = 1704157200": 1, "epoch_ms(tz) BETWEEN 1704157200000 AND 1704160800000": 1,
		"epoch_ms(ms)::date = '2024-01-02'": 1, "to_timestamp(s) >= '2024-01-18'": 1, "year(to_timestamp(ms / 1000)) = 2023": 12,
	})
	s := l.session(Options{})
	for _, query := range []string{
		"SELECT ts::date AS d, count(*) FROM t WHERE d = '2024-01-02' GROUP BY d",
		"FROM (SELECT date_trunc('day', ts) AS d, count(*) FROM t GROUP BY 1) WHERE d = '2024-01-02'",
	} {
		l.agree(query, s)
		says(t, l.explain(s, query), "reads 1 of 30")
	}
}

func TestFunctionsOfTimesAtTheirEdges(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", `SELECT row_number() OVER () AS i, make_timestamp_ns(base + nanos) AS ns, ns::TIMESTAMP AS ts, ts::TIMESTAMPTZ AS tz
		FROM unnest([-86400, 0, 1704067200]) a(seconds), unnest([-1000, -501, -1, 0, 1, 999]) b(nanos), (SELECT seconds::BIGINT * 1000000000 AS base)`)
	l.index("t", chunkdex.Definition{ChunkRows: 1})
	s := l.session(Options{})
	for _, column := range []string{"ns", "ts", "tz"} {
		for _, test := range []string{"#::date ? '1970-01-01'", "date_trunc('second', #) ? '1969-12-31'", "year(#) ? 2024", "epoch_ms(#) ? 0", "#::timestamp ? '2024-01-01'"} {
			for _, op := range []string{"=", "<", ">=", ">"} {
				l.agree("SELECT i FROM t WHERE "+strings.NewReplacer("#", column, "?", op).Replace(test), s)
			}
		}
	}
}

// strewn is an id that zone maps cannot find: every chunk of 100 rows spans nearly all its values.
const strewn = "(i * 7919 % 2000)"

func TestMembersAndElementsPrune(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", "SELECT i, MAP {'user': 'u' || "+strewn+", 'a.b': 'c' || i // 100} AS m, ['t' || "+strewn+", 'all'] AS tags, {'id': i::INTEGER} AS s FROM range(1000) t(i)")
	l.parquet("t/b.parquet", "SELECT i, MAP {'User': 'u' || "+strewn+"} AS m, []::VARCHAR[] AS tags, {'id': i, 'more': 1} AS s FROM range(1000, 2000) t(i)")
	l.index("t", chunkdex.Definition{Keys: []string{"m.user", "tags"}, ChunkRows: 100})
	l.reads(map[string]int{
		"m['user'] = 'u1919'": 1, "m.user IN ('u1919', 'u0')": 1, "m['a.b'] = 'c3'": 1, "m['a.b'] IS NOT NULL": 10, "m['user'] = 'none'": 0,
		"contains(tags, 't1919')": 1, "list_contains(tags, 't1919')": 1, "'t1919' IN tags": 1, "s.id = 1500": 1, "s['id'] < 100": 1,
	})
	s := l.session(Options{})
	for _, where := range []string{"m['user'] IS NULL", "m['User'] NOT IN ('u0')", "m['USER'] = 'u1919'", "NOT contains(tags, 'all')", "m['user'] != 'u0'"} {
		l.agree("SELECT i FROM t WHERE "+where, s)
	}
}

func TestListsFromElsewherePrune(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", "SELECT i, "+strewn+" AS id, 'u' || id AS name, md5(name)::UUID AS guid FROM range(2000) t(i)")
	l.index("t", chunkdex.Definition{Keys: []string{"id", "name", "guid"}, ChunkRows: 100})
	ids := filepath.Join(t.TempDir(), "ids.csv")
	check(t, l.plain.Exec(t.Context(), "COPY (SELECT id, name, guid, 1 AS one FROM t WHERE i IN (5, 1500) UNION SELECT NULL, NULL, NULL, 1) TO "+duck.Text(ids)))
	file := "read_csv(" + duck.Text(ids) + ")"
	l.reads(map[string]int{
		"id IN (SELECT id FROM " + file + ")": 2, "name IN (SELECT name FROM " + duck.Text(ids) + ")": 2, "guid IN (SELECT guid::UUID FROM " + file + ")": 2,
		"id IN (SELECT id FROM " + file + " WHERE false)": 0, "i = 700 OR name IN (SELECT 'u' || id FROM " + file + ")": 3,
		"name IN ['u0', 'u1919']": 1, "id = ANY([0, 1919])": 1, "id IN (VALUES (0))": 1,
	})
	s := l.session(Options{})
	for query, want := range map[string]string{
		"WITH x(n) AS (SELECT id FROM " + file + ") SELECT i FROM t WHERE id IN (FROM x)":     "reads 2 of",
		"SELECT i FROM t JOIN " + file + " USING (name)":                                      "reads 2 of",
		"SELECT i FROM " + file + " c LEFT JOIN t ON t.id = c.id":                             "reads 2 of",
		"SELECT i FROM t LEFT JOIN " + file + " c ON t.id = c.id":                             "reads 20 of",
		"SELECT i FROM t WHERE id NOT IN (SELECT id FROM " + file + " WHERE id > 0)":          "reads 20 of",
		"SELECT i FROM t WHERE id IN (SELECT one * i FROM " + file + ") AND i < 100":          "reads 1 of",
		"SELECT i FROM t WHERE id IN (SELECT id FROM " + file + " WHERE random() < 2)":        "gives the same values each time",
		"SELECT i FROM t WHERE name IN (SELECT upper(name) COLLATE nocase FROM " + file + ")": "collation",
	} {
		l.agree(query, s)
		says(t, query+"\n"+l.explain(s, query), want)
	}
	l.rows(s, "CREATE TABLE wanted AS FROM "+file+"; CREATE TABLE blind (name VARCHAR COLLATE nocase); INSERT INTO blind VALUES ('U0')")
	says(t, l.explain(s, "FROM t WHERE id IN (SELECT id FROM wanted)"), "reads 2 of")
	says(t, l.rows(s, "SELECT i FROM t WHERE name IN (FROM blind)"), "[0]")
}

func TestAPipeIsReadOnce(t *testing.T) {
	l := shop(t)
	reader, writer, err := os.Pipe()
	check(t, err)
	defer reader.Close()
	name := fmt.Sprint("/dev/fd/", reader.Fd())
	if _, err := os.Stat(name); err != nil {
		t.Skip("a pipe has no name here")
	}
	must(writer.WriteString("id\n7\n8\n"))
	check(t, writer.Close())
	s, query := l.session(Options{}), "SELECT count(*) FROM sales WHERE buyer IN (FROM read_csv("+duck.Text(name)+"))"
	says(t, l.rows(s, query), "[4]")
	says(t, l.explain(s, query), "reads 4 of 40")
}

func TestAKeyWhoseTypeDiffersPrunes(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", "SELECT i, "+strewn+" AS id, i AS serial, id AS amount, md5(id::VARCHAR)::UUID AS guid, 'b' || id AS raw FROM range(1000) t(i)")
	l.parquet("t/b.parquet", "SELECT i, "+strewn+"::VARCHAR AS id, i::VARCHAR AS serial, id::DOUBLE AS amount, md5(id)::UUID::VARCHAR AS guid, encode('b' || id) AS raw FROM range(1000, 2000) t(i)")
	l.index("t", chunkdex.Definition{Keys: []string{"id", "amount", "guid", "raw"}, ChunkRows: 100})
	l.reads(map[string]int{
		"id = '1919'": 1, "id = '919'": 1, "id IN ('1919', '919', 'x')": 2, "amount = 1919": 1, "amount IN (919, 0.5)": 1,
		"guid = md5('1919')::UUID::VARCHAR": 1, "guid = md5('919')::UUID::VARCHAR": 1, "raw = 'b1919'": 1, "raw = 'b919'": 1,
		"serial = 5": 1, "serial = 1005": 1, "serial::BIGINT BETWEEN 950 AND 1050": 2, "i::VARCHAR = '5'": 1,
	})
	s := l.session(Options{})
	for _, where := range []string{"id < '2'", "id LIKE '19%'", "id != '01919'", "id NOT IN ('01919')", "id = '01919'", "id IS NULL"} {
		l.agree("SELECT i FROM t WHERE "+where, s)
	}

	// DuckDB makes 5 of this text too.
	l.parquet("t/c.parquet", "SELECT 2000 AS i, '5.4' AS serial")
	s = l.session(Options{})
	if rows := l.agree("SELECT i FROM t WHERE serial = 5", s); rows != 2 {
		t.Errorf("got %d rows", rows)
	}
}

func TestTextThatReadsAsATimeIsComparedLetterByLetter(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", "FROM (VALUES (1, '2023-07-10T12:05:00Z'), (2, '2023-07-10 12:05:00'), (3, '2023-07-10T09:05:00-03:00'), (4, 'n/a')) t(i, at_)")
	l.index("t", chunkdex.Definition{ChunkRows: 1})
	var notices string
	s := l.session(Options{Notice: func(text string) { notices += text }})
	for _, test := range []string{">= '2023-07-10 13:00:00'", "!= '2023-07-10 12:05:00'", "NOT IN ('2023-07-10 12:05:00')", "BETWEEN '2023-07-10T09:00:00' AND '2023-07-10T10:00:00'"} {
		l.agree("SELECT i FROM t WHERE at_ "+test, s)
	}
	says(t, notices, `"at_" is VARCHAR, so it is compared with a time letter by letter`)
}

func TestExplainNamesWhatItCannotUse(t *testing.T) {
	l := newLake(t)
	l.parquet("t/a.parquet", "SELECT i, 'u' || i AS name, make_timestamp(i) AS ts, [i] AS list FROM range(10) t(i)")
	l.index("t", chunkdex.Definition{})
	s := l.session(Options{})
	for query, want := range map[string]string{
		"FROM t WHERE md5(name) = 'x'":                                   `cannot use (md5("name") = 'x'): the indexes do not know what md5() makes of the column`,
		"FROM t WHERE i % 2 = 0":                                         "cannot use ((i % 2) = 0): the indexes do not know what % makes",
		"FROM t WHERE name::date = today()":                              "what a cast to DATE makes",
		"FROM t WHERE regexp_matches(name, 'x')":                         "what regexp_matches() makes",
		"FROM t WHERE month(ts) = 3":                                     "the same month comes round again",
		"FROM t WHERE ts::date != '2024-01-01'":                          "can find values, but cannot rule them out",
		"FROM t WHERE i = length(name)":                                  "it does not compare one column with constants",
		"FROM t WHERE i = 1 OR reverse(name) = 'x'":                      "one of its alternatives cannot be used",
		"FROM t WHERE list = [1]":                                        "as a whole",
		"FROM t WHERE name = 'x' COLLATE nocase":                         "it has a collation",
		"FROM t WHERE name.upper() = 'X' OR name.length() = 1":           "cannot use",
		"FROM t WHERE list_bool_or(list_transform(list, lambda x: x>i))": "cannot use",
		"FROM (FROM t LIMIT 5) WHERE i = 1":                              "cannot use (i = 1): it applies only after",
		"FROM (FROM t UNION ALL FROM t) WHERE i = 1":                     "cannot use (i = 1): it tests a column that a subquery or a UNION computes",
		"FROM range(3) r(n) LEFT JOIN t ON i = n + 1 WHERE i IS NULL":    "an outer join may supply the NULL",
	} {
		says(t, query+"\n"+l.explain(s, query), want, "zones: not used: no condition can be used", "!no predicate")
	}
	says(t, l.explain(s, "FROM t WHERE i = 1 AND md5(name) = 'x'"), "filter: i = 1\n", "cannot use (md5")
	says(t, l.explain(s, "FROM t a JOIN t b ON a.i = b.i WHERE a.name = 'u1'"), "!cannot use")
}

func TestSavedQueriesUseTheIndexes(t *testing.T) {
	const query = "SELECT id, (SELECT max(tier) FROM users) FROM sales WHERE buyer = 7"
	l := shop(t)
	file := duck.Text(filepath.Join(t.TempDir(), "out.parquet"))
	for statement, saved := range map[string]string{
		"COPY (" + query + ") TO " + file + " (FORMAT parquet)": "FROM " + file,
		"CREATE OR REPLACE TABLE x AS " + query:                 "FROM x",
		"create temp table y (a, b) as (" + query + ")":         "FROM y",
		"INSERT INTO z " + query:                                "FROM z",
	} {
		const prepare = "CREATE OR REPLACE TABLE z (a INTEGER, b INTEGER)"
		s := l.session(Options{})
		l.rows(s, prepare)
		says(t, l.explain(s, statement), "key:buyer: used", "reads 2 of 40 chunks")
		l.rows(s, statement)
		got := lines(must(l.try(s, saved)), false)
		check(t, l.plain.Exec(t.Context(), prepare+"; "+statement))
		if want := lines(must(l.plain.All(t.Context(), saved)), false); strings.Join(got, "\n") != strings.Join(want, "\n") || len(got) != 3 {
			t.Errorf("%s\ngave %q, want %q", statement, got, want)
		}
	}
}
