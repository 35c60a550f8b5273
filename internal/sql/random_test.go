//go:build cgo

package sql

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/chunkdex/chunkdex"
)

// A maker writes random queries over the tables a, b and c, which have the same columns.
type maker struct {
	*rand.Rand
	aliases int
}

func (m *maker) pick(choices ...string) string { return choices[m.IntN(len(choices))] }

func (m *maker) constant(column string) string {
	if m.IntN(25) == 0 {
		return "NULL"
	}
	n := m.IntN(12)
	switch column {
	case "id":
		return m.pick(fmt.Sprint(m.IntN(130)), fmt.Sprintf("%d + 1", m.IntN(130)), fmt.Sprintf("%d.5", m.IntN(130)), fmt.Sprintf("'%d'", m.IntN(130)))
	case "k":
		return m.pick(fmt.Sprint(n), fmt.Sprintf("%d / 2", n), fmt.Sprintf("%d.0", n), fmt.Sprintf("%de0", n))
	case "s":
		return m.pick(fmt.Sprintf("'s%d'", n), fmt.Sprintf("'S%d' COLLATE nocase", n), fmt.Sprintf("'s' || %d", n), "'é'")
	case "d":
		return m.pick(fmt.Sprintf("'2024-01-%02d'", n+1), fmt.Sprintf("DATE '2024-01-01' + %d", n), fmt.Sprintf("DATE '2024-01-01' + INTERVAL %d HOUR", 18*n), "DATE 'infinity'")
	}
	return m.pick(fmt.Sprintf("0.%d", n), fmt.Sprintf("0.%de0", n), fmt.Sprintf("0.%d::FLOAT", n), fmt.Sprint(n/6))
}

func (m *maker) condition(in []string, depth int) string {
	alias, name := m.pick(in...), m.pick("id", "id", "k", "k", "s", "d", "f", "p")
	column, not := alias+"."+name, m.pick("", "", "NOT ")
	switch choice := m.IntN(13); {
	case choice < 3 && depth > 0:
		return fmt.Sprintf("%s(%s %s %s)", not, m.condition(in, depth-1), m.pick("AND", "OR"), m.condition(in, depth-1))
	case choice == 3 && depth > 0:
		inner, own := m.source(0)
		return fmt.Sprintf("%sEXISTS (SELECT %s FROM %s WHERE %s.id = %s.%s AND %s)", not, m.pick("*", "*", "count(*)"), inner, own, alias, m.pick("id", "k"), m.condition(append([]string{own}, in...), 0))
	case choice == 4 && depth > 0:
		inner, own := m.source(0)
		return fmt.Sprintf("%s.id %sIN (SELECT %s FROM %s WHERE %s)", alias, not, m.pick("id", "k"), inner, m.condition([]string{own}, 0))
	case choice == 5:
		return fmt.Sprintf("%s IS %sNULL", column, not)
	case choice == 6:
		return fmt.Sprintf("%s %sIN (%s, %s)", column, not, m.constant(name), m.constant(name))
	case choice == 7:
		return fmt.Sprintf("%s %sBETWEEN %s AND (%s)", column, not, "("+m.constant(name)+")", m.constant(name))
	case choice == 8:
		return fmt.Sprintf("%s.s %sLIKE '%s'", alias, not, m.pick("s1%", "%3", "s_", "s4"))
	case choice == 9:
		return fmt.Sprintf("(%s) %s %s", m.constant(name), m.pick("<", ">=", "IS DISTINCT FROM"), column)
	}
	return fmt.Sprintf("%s %s (%s)", column, m.pick("=", "=", "<>", "<", "<=", ">", ">="), m.constant(name))
}

// source returns an item of FROM with the usual columns, and its alias.
func (m *maker) source(depth int) (text, alias string) {
	m.aliases++
	table, alias := m.pick("a", "b", "c"), fmt.Sprint("t", m.aliases)
	switch where := m.condition([]string{table}, 0); m.IntN(7 + 14/(depth+1)) {
	case 0:
		table = fmt.Sprintf("(SELECT * FROM %s WHERE %s)", table, where)
	case 1:
		table = fmt.Sprintf("(SELECT k AS id, id AS k, s, d, p AS f, f AS p FROM %s)", table)
	case 2:
		table = fmt.Sprintf("(FROM %s ORDER BY ALL LIMIT 30)", table)
	case 3:
		table = fmt.Sprintf("(SELECT id, count(*) OVER (PARTITION BY s) AS k, s, d, f, p FROM %s)", table)
	case 4:
		table = fmt.Sprintf("(SELECT min(id) AS id, k, s, max(d) AS d, min(f) AS f, sum(p) AS p FROM %s GROUP BY %s)", table, m.pick("k, s", "ROLLUP (k, s)"))
	case 5:
		table = fmt.Sprintf("(FROM %s WHERE %s UNION FROM c)", table, where)
	case 6:
		return fmt.Sprintf("%s AS %s(k, id)", table, alias), alias
	}
	return table + " AS " + alias, alias
}

func (m *maker) join() string {
	from, first := m.source(1)
	in := []string{first}
	for range m.IntN(3) {
		next, alias := m.source(1)
		kind := m.pick("", "", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI")
		on := fmt.Sprintf("%s.%s = %s.id", m.pick(in...), m.pick("id", "k"), alias)
		if m.IntN(2) == 0 {
			on += " AND " + m.condition(append([]string{alias}, in...), 0)
		}
		if from += fmt.Sprintf(" %s JOIN %s ON %s", kind, next, on); kind != "SEMI" && kind != "ANTI" {
			in = append(in, alias)
		}
	}
	x, y := m.pick(in...), m.pick(in...)
	items := m.pick("*", "count(*)", x+".id, "+y+".s", "rank() OVER (ORDER BY "+x+".k), "+y+".d", "(SELECT max(id) FROM b WHERE k = "+x+".k)")
	with := m.pick("", "", "", "WITH a AS (FROM a WHERE k > 2) ", "WITH b AS (FROM c), c AS (FROM b WHERE id < 90) ")
	return fmt.Sprintf("%sSELECT %s FROM %s WHERE %s", with, items, from, m.condition(in, 2))
}

const randomViews = `
	CREATE MATERIALIZED VIEW totals AS SELECT k, s, d, count(*), count(p), sum(id), avg(id), avg(p), min(f), max(p), count(DISTINCT id) FROM a GROUP BY ALL;
	CREATE MATERIALIZED VIEW pairs AS SELECT x.k, x.s, x.d, x.id, x.p, x.f FROM a x LEFT JOIN b y ON x.k = y.id WHERE y.k IS DISTINCT FROM 3;
	CREATE MATERIALIZED VIEW crowds AS SELECT k, s, count(*), sum(p), avg(id) FROM b WHERE id > 10 GROUP BY k, s HAVING count(*) > 1`

// summary returns a query that one of the views may or may not be able to answer.
func (m *maker) summary() string {
	from := m.pick("a AS t WHERE true", "a AS t WHERE true", "b u RIGHT JOIN a t ON u.id = t.k WHERE u.k IS DISTINCT FROM 3",
		"a t JOIN b u ON t.k = u.id WHERE u.k IS DISTINCT FROM 3", "b AS t WHERE 10 < id")
	if m.IntN(2) == 0 {
		from += " AND " + m.condition([]string{"t"}, 1)
	}
	aggregate := func() string {
		return m.pick("count(*)", "count(*)", "count(t.p)", "sum(t.id)", "avg(t.id)", "avg(t.p)", "min(t.f)", "max(t.p)", "count(DISTINCT t.id)",
			"sum(t.p)", "max(t.k)", "sum(t.k)", "count(DISTINCT t.s)", "sum(t.id) / count(1)", "median(t.k)", "count(*) FILTER (t.k > 4)")
	}
	keys := m.pick("", "t.k", "t.s, t.k", "t.d, t.k, t.s", "t.k % 3", "month(t.d), upper(t.s)")
	if keys == "" {
		return fmt.Sprintf("SELECT %s, %s FROM %s", aggregate(), aggregate(), from)
	}
	return fmt.Sprintf("SELECT %s, %s AS %s FROM %s GROUP BY %s %s", keys, aggregate(), m.pick("n", "n", "id"), from,
		m.pick(keys, keys, "ALL", "CUBE ("+keys+")"), m.pick("", "", "HAVING count(*) > 1", "ORDER BY ALL -- ordered"))
}

func TestRandomQueries(t *testing.T) {
	l := newLake(t)
	file := func(name string, from, until int) {
		l.parquet(name, fmt.Sprintf(`
			SELECT nullif(i, 17)::INTEGER AS id, nullif((hash(i, %[1]d) %% 12)::BIGINT, 11) AS k, 's' || nullif(i // 9 %% 12, 7) AS s,
				DATE '2024-01-01' + nullif(i // 11, 4)::INTEGER AS d, (nullif(i %% 10, 9) / 10)::FLOAT AS f, (nullif(i %% 13, 2) / 10)::DECIMAL(4, 2) AS p
			FROM range(%[2]d, %[3]d) t(i)`, len(name), from, until))
	}
	for name, rows := range map[string][2]int{"a/1": {0, 70}, "a/2": {60, 130}, "b/one": {0, 50}, "b/three": {50, 120}, "c/01": {5, 40}} {
		file(name+".parquet", rows[0], rows[1])
	}
	for _, table := range []string{"a", "b", "c"} {
		l.index(table, chunkdex.Definition{
			Keys: []string{"id", "s"}, ClusterBy: []string{"d"}, Statistics: []string{"id", "k"}, ChunkRows: 4,
			Covering: []chunkdex.CoveringIndex{{Name: "copy", Columns: []string{"id"}, Include: []string{"k", "s"}, Buckets: 3}},
		})
	}
	l.exec(randomViews)

	queries, _ := strconv.Atoi(os.Getenv("CHUNKDEX_SQL_QUERIES"))
	seen := map[string]int{}
	run := func(seed uint64, queries int) {
		m, indexed, plain := &maker{Rand: rand.New(rand.NewPCG(seed, 7))}, l.session(Options{}), l.session(Options{NoIndexes: true})
		for i := range queries {
			query := m.join()
			if i%3 == 0 {
				query = m.summary()
			}
			if l.agree(query, []*Session{indexed, plain}[:1+i%4/3]...) == 0 {
				seen["empty"]++
			}
			plan := l.explain(indexed, query)
			for _, sign := range []string{"filter:", "join lookup", "bucket by bucket, in", "view totals: used", "view pairs: used", "view crowds: used", "is stale", "unchanged", "as rewritten"} {
				if strings.Contains(plan, sign) {
					seen[sign]++
				}
			}
		}
	}
	run(1, cmp.Or(queries, 120))
	file("a/3.parquet", 100, 140)
	file("b/one.parquet", 20, 45)
	check(t, os.Remove(l.path("a/1.parquet")))
	run(2, cmp.Or(queries, 120)/2)

	t.Log(seen)
	for _, sign := range []string{"filter:", "join lookup", "view totals: used", "view pairs: used", "is stale", "empty"} {
		if seen[sign] == 0 {
			t.Errorf("no query had %q: %v", sign, seen)
		}
	}
	if failed := seen["unchanged"] + seen["as rewritten"]; failed > seen["filter:"]/10 {
		t.Errorf("too many queries were not rewritten: %v", seen)
	}
}
