//go:build cgo

package sql

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// events has 200 records in 10 files. The oracle reads their objects as structs.
func events(t *testing.T) *lake {
	l := newLake(t)
	for file := range 10 {
		var records strings.Builder
		for i := 20 * file; i < 20*file+20; i++ {
			id := i * 37 % 200
			fmt.Fprintf(&records, `{"i":%d,"u":{"name":"u%d","id":%d,"score":%[1]d.5,"ok":%[4]t,"home":{"city":"c%[5]d"},"tags":["a"]},`+
				`"log":"{\"id\":\"k%[2]d\",\"n\":%[1]d}","text":"user=u%[2]d took %[1]dms"}`+"\n", i, id, 1<<60+i, i < 20, file)
		}
		l.write(fmt.Sprintf("t/%d.jsonl", file), records.String())
	}
	check(t, l.plain.Exec(t.Context(), "CREATE VIEW t AS SELECT * REPLACE (log::JSON::STRUCT(id VARCHAR, n BIGINT) AS log) FROM read_json("+duck.Text(l.path("t/*.jsonl"))+")"))
	return l
}

func TestMembersOfJSON(t *testing.T) {
	l := events(t)
	for range 2 {
		s := l.session(Options{})
		for _, query := range []string{
			"SELECT u.name, t.u.id, u.score, u.ok, u.home.city, log.id AS k, log.n FROM t",
			"SELECT u.home.city, sum(u.score), max(u.id), count(u.NAME) FROM t WHERE NOT u.ok GROUP BY u.home.city ORDER BY u.home.city DESC -- ordered",
			"SELECT u['name'], (u).home.city, upper(u.name) FROM t WHERE u.id = 1152921504606846977 ORDER BY log.n",
			"SELECT h.city, name FROM (SELECT u.home AS h, u.name FROM t) WHERE name LIKE 'u19%'",
			"WITH x AS (FROM t) SELECT a.i, b.i AS j FROM x a JOIN x b ON a.u.name = 'u' || b.log.n",
			"SELECT u.name, x.log.id FROM (FROM t UNION ALL FROM t) x WHERE u.home.city = 'c3'",
			"SELECT u.name.upper() AS n FROM (SELECT i FROM t) a RIGHT JOIN t b USING (i) WHERE b.u.name = 'u37'",
			"SELECT u.name, list_filter(['u0'], lambda x: x = u.name) AS same FROM (SELECT * EXCLUDE (i) FROM t)",
			"SELECT u.name FROM (SELECT {'name': i} AS u FROM t)",
			"SELECT column_name, column_type FROM (DESCRIBE SELECT u.name, u.id FROM t)",
		} {
			l.agree(query, s)
		}
		says(t, l.rows(s, "SELECT u.home, u.tags, u.tags[0] FROM t WHERE i = 0"), `[{"city":"c0"},["a"],"a"]`)
		says(t, l.rows(s, "CREATE VIEW names AS SELECT i, u.name FROM t; SELECT i FROM names WHERE name = 'u37'"), "[1]")
		l.index("t", chunkdex.Definition{Keys: []string{"u.name", "log.id"}})
	}
	l.reads(map[string]int{
		"u.name = 'u37'": 1, "U.Name IN ('u37', 'none')": 1, "log.id = 'k37'": 1, "u.id > 1152921504606847160": 1, "u.score < 19": 1,
		"u.ok": 1, "u.home.city LIKE 'c3%'": 1, "u.home.city >= 'c8'": 2,
	})

	const totals = "SELECT u.home.city, sum(log.n) FROM t GROUP BY ALL"
	l.exec("CREATE MATERIALIZED VIEW v AS " + totals)
	s := l.session(Options{})
	l.agree(totals, s)
	says(t, l.explain(s, totals), "view v: used")
}

func TestMembersThatSurprise(t *testing.T) {
	l := newLake(t)
	l.write("t/a.jsonl", `{"i":1,"u":"bob","items":[{"id":"a"},{"id":"b"}],"o":{"x":1}}`+"\n"+`{"i":2,"u":{"name":"ann"},"o":{"x":"n/a"}}`+"\n")
	for query, want := range map[string][2]string{
		"SELECT i FROM t WHERE u = 'bob'":               {"[1]", "holds lists or objects"},
		"SELECT i FROM t WHERE u LIKE 'bob'":            {"", `"u" is JSON`},
		"SELECT i FROM t WHERE items.id = 'b'":          {"", `"id" has several values`},
		`SELECT i FROM t WHERE u.name = '"ann"'`:        {"", "without JSON's quotes"},
		"SELECT i FROM t WHERE u.name->>'$' = 'ann'":    {"[2]", ""},
		"BEGIN; SELECT u.name, _row FROM t WHERE i = 2": {`["ann",1]`, ""},
		"SELECT u.nmae FROM t":                          {"[null] [null]", `the member "u.nmae"`},
		"SELECT o.x FROM t":                             {`["1"] ["n/a"]`, ""},
		"SELECT i FROM t WHERE i = 1 AND o.x + 1 = 2":   {"No function matches", ""},
	} {
		var notices string
		result, err := l.try(l.session(Options{Notice: func(text string) { notices += text }}), query)
		if got := strings.Join(lines(result, false)[1:], " "); err == nil && got != want[0] {
			t.Errorf("%s: got %s, want %s", query, got, want[0])
		} else if err != nil {
			says(t, err.Error(), want[0])
		}
		says(t, query+": "+notices, want[1])
	}
}

func TestOrigins(t *testing.T) {
	l := shop(t)
	l.parquet("sales/more sales.parquet", "FROM sales WHERE buyer = 7")
	l.index("sales", chunkdex.Definition{Covering: []chunkdex.CoveringIndex{{Name: "copy", Columns: []string{"buyer"}, Include: []string{"id"}}}})
	files := "read_parquet(" + duck.Text(l.path("sales/*.parquet")) + ", filename = true, file_row_number = true)"
	want := lines(must(l.plain.All(t.Context(), "SELECT id, 'file://' || replace(filename, ' ', '%20') AS _file, file_row_number AS _row FROM "+files+" WHERE buyer = 7")), false)
	for _, s := range []*Session{l.session(Options{}), l.session(Options{NoIndexes: true})} {
		for _, query := range []string{
			"SELECT id, _file, _row FROM sales WHERE buyer = 7",
			"SELECT s.id, s._file, s._row FROM sales s JOIN users u ON u.id = buyer WHERE u.id = 7",
			"WITH x AS (SELECT *, _file, _row FROM sales) SELECT id, _file, _row FROM x WHERE buyer = 7",
		} {
			if got := lines(must(l.try(s, query)), false); !slices.Equal(got, want) || len(got) != 5 {
				t.Errorf("%s\ngave %q, want %q", query, got, want)
			}
			if !s.NoIndexes {
				says(t, l.explain(s, query), "reads 3 of 41 chunks")
			}
		}
		says(t, lines(must(l.try(s, "FROM sales WHERE _row = 1 AND _file LIKE '%more%' AND _version != ''")), false)[0], "kind", "!_row", "!_file")
		says(t, l.rows(s, "SELECT count(*), count(DISTINCT _file) FROM sales"), "[4002,2]")
		says(t, l.rows(s, "SELECT _file FROM users, (SELECT 'mine' AS _file) WHERE id = 1"), `["mine"]`)
		says(t, l.rows(s, "SHOW TABLES"), `["sales"] ["users"]`)
	}

	l.write("own/a.jsonl", `{"_file":"mine"}`+"\n"+`{"_file":"too"}`+"\n")
	says(t, l.rows(l.session(Options{}), "SELECT *, _row FROM own"), `["mine",0] ["too",1]`)
}

func TestHasToken(t *testing.T) {
	l := events(t)
	l.index("t", chunkdex.Definition{Tokens: []string{"text", "u", "log"}})
	s, plain := l.session(Options{}), l.session(Options{NoIndexes: true})
	for where, want := range map[string]struct {
		same   string
		chunks int
	}{
		"has_token(text, 'u37')":             {`regexp_matches(text, '\bu37\b')`, 1},
		"has_token(text, ['u3', 'user=u0'])": {`regexp_matches(text, '\bu[30]\b')`, 2},
		"has_token(u, 'c3') AND i > 70":      {"u.home.city = 'c3' AND i > 70", 1},
		"has_token(log, 'k37') OR i = 199":   {"log.id = 'k37' OR i = 199", 2},
		"has_token(text, 'ser')":             {"false", 0},
		"NOT has_token(text, 'u37')":         {"i != 1", 10},
	} {
		rows := strings.Join(lines(must(l.plain.All(t.Context(), "SELECT i FROM t WHERE "+want.same)), false)[1:], " ")
		query := "SELECT i FROM t WHERE " + where
		if got, scanned := l.rows(s, query), l.rows(plain, query); got != rows || scanned != rows {
			t.Errorf("%s: got %s and %s, want %s", where, got, scanned, rows)
		}
		says(t, l.explain(s, query), fmt.Sprintf("reads %d of 10", want.chunks))
	}
	says(t, l.rows(s, "SELECT has_token('id%3Da1', 'a1'), has_token(12, 12), has_token({'a': ['b c']}, 'c'), has_token(NULL, 'a')"), "[true,true,true,null]")
}
