//go:build cgo

package sql

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// everydayRows has a column of each sort that people test. The second file's "mixed" is text, and its "Name" is "name".
const everydayRows = `SELECT i, TIMESTAMP '2023-07-09 22:00' + INTERVAL (i * 150) MINUTE AS ts, ts::DATE AS day, %[1]s AS zoned,
	if(i = 5, 'n/a', strftime(ts, '%%Y-%%m-%%dT%%H:%%M:%%SZ')) AS stamp, epoch_ms(ts) AS ms, ts::TIME AS clock,
	nullif(i %% 12, 3) AS n, (i / 4)::DOUBLE AS f, lpad(i::VARCHAR, 3, '0') AS code, (i + 5)::VARCHAR AS digits,
	nullif(i %% 3, 2) = 1 AS ok, ['bob', 'Bob', 'ann', 'bobby', NULL][i %% 5 + 1] AS %[2]s, %[3]s AS mixed,
	%[4]s({'name': name, 'n': n, 'ok': ok, 'seen': stamp}) AS u, %[4]s(['ann', name]) AS tags, json_object('id', name, 'n', n)::VARCHAR AS log
	FROM range(%[5]d, %[5]d + 12) t(i)`

// writeEveryday writes a table in the format that its name begins with.
func (l *lake) writeEveryday(table string) {
	format, _, _ := strings.Cut(table, "_")
	zoned, nested := "strftime(ts + INTERVAL 2 HOUR, '%Y-%m-%dT%H:%M:%S+02:00')", ""
	switch format {
	case "parquet":
		zoned = "ts::TIMESTAMPTZ"
	case "csv":
		nested = "to_json"
	}
	for file, columns := range [][2]string{{"Name", "i"}, {"name", "if(i = 20, 'bob', (i - 12)::VARCHAR)"}} {
		rows := fmt.Sprintf(everydayRows, zoned, columns[0], columns[1], nested, 12*file)
		check(l, l.plain.Exec(l.Context(), fmt.Sprintf("COPY (%s) TO %s", rows, duck.Text(l.path(fmt.Sprintf("%s/%d.%s", table, file, format))))))
	}
}

// A person writes conditions that both lookup and SQL parse.
type person struct{ maker }

func (p *person) time() string {
	at := time.Date(2023, 7, 9, 22, 0, 0, 0, time.UTC).Add(time.Duration(p.IntN(48)) * 75 * time.Minute)
	east := at.In(time.FixedZone("", 2*3600))
	return p.pick(
		"'"+at.Format(p.pick(time.DateTime, time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02 15:04:05.000", "2006/01/02 15:04:05", "2006-01-02 15:04:05 UTC"))+"'",
		"'"+at.Format(p.pick(time.DateTime, time.DateOnly, time.RFC3339, "2006-1-2", "Jan 2, 2006", time.RFC1123, "2006-01", "20060102", "2006-01-02T15"))+"'",
		"'"+east.Format(p.pick(time.RFC3339, "2006-01-02 15:04:05-07", "2006-01-02 15:04:05-0700", "2006-01-02 15:04:05 Europe/Paris"))+"'",
		p.pick("TIMESTAMP '"+at.Format(time.DateTime), "DATE '"+at.Format(time.DateOnly), "TIMESTAMPTZ '"+east.Format(time.RFC3339), "TIMESTAMP '"+east.Format(time.RFC3339))+"'",
		p.pick(fmt.Sprint(at.UnixMilli()), fmt.Sprint(at.Unix()), fmt.Sprintf("'%d'", at.UnixMilli())),
	)
}

func (p *person) number() string {
	return fmt.Sprintf(p.pick("%d", "%d", "%d", "'%d'", "'%d'", "%d.0", "%d.5", "'%d.0'", "'%d.5'", "'%03d'", "%de0", "-%d"), p.IntN(13))
}

func (p *person) truth() string {
	return p.pick("true", "FALSE", "'true'", "'False'", "1", "0", "'1'", "'t'", "'yes'")
}

func (p *person) word() string { return p.pick("'bob'", "'Bob'", "'ann'", "'b'", "''", "'n/a'") }

func (p *person) clock() string {
	return p.pick("'03:00:00'", "'03:00'", "'3:00'", "TIME '10:30:00'", "'13:00:00.000'")
}

// column returns a column, and what writes the literals that it is usually compared with.
func (p *person) column() (name string, literal func() string) {
	switch p.IntN(10) {
	case 0, 1, 2:
		return p.pick("ts", "TS", "day", "zoned", "stamp", "ms", "u.seen"), p.time
	case 3, 4, 5:
		return p.pick("n", "f", "code", "digits", "mixed", "u.n", "log.n", "U.N"), p.number
	case 6:
		return p.pick("ok", "u.ok"), p.truth
	case 7:
		return p.pick("clock", "mixed"), p.clock
	}
	return p.pick("name", "NAME", `"Name"`, "u.name", "u.Name", "log.id", "mixed", "tags", "u"), p.word
}

func (p *person) condition(depth int) string {
	column, usual := p.column()
	literal := func() string {
		switch p.IntN(30) {
		case 0:
			return "NULL"
		case 1:
			_, other := p.column()
			return other()
		}
		return usual()
	}
	not := p.pick("", "", "", "NOT ")
	switch choice := p.IntN(12); {
	case choice == 0 && depth > 0:
		return fmt.Sprintf("%s(%s %s %s)", not, p.condition(depth-1), p.pick("AND", "OR"), p.condition(depth-1))
	case choice == 1:
		return fmt.Sprintf("%s IS %sNULL", column, not)
	case choice == 2:
		return fmt.Sprintf("%s %s%s '%s'", column, not, p.pick("LIKE", "LIKE", "ILIKE"), p.pick("bob", "bob%", "%bob%", "_ob", "%1%", "2023-07-10%", "%", "t%"))
	case choice < 5:
		return fmt.Sprintf("%s %sIN (%s, %s)", column, not, literal(), literal())
	case choice == 5:
		return fmt.Sprintf("%s %sBETWEEN %s AND %s", column, not, literal(), literal())
	}
	return fmt.Sprintf("%s%s %s %s", not, column, p.pick("=", "=", "=", "!=", "<", "<=", ">", ">="), literal())
}

// An answer is the rows that match, and all that was said beside them.
type answer struct {
	rows   string
	said   []string
	failed bool
}

func (l *lake) byLookup(ds *chunkdex.Dataset, condition string) answer {
	var rows []string
	result := ds.Query(l.Context(), chunkdex.Query{Where: chunkdex.Where(condition), Columns: []string{"i"}})
	for row, err := range result.Rows() {
		if err != nil {
			return answer{said: []string{err.Error()}, failed: true}
		}
		rows = append(rows, fmt.Sprintf("[%v]", row.Get("i")))
	}
	slices.Sort(rows)
	return answer{rows: strings.Join(rows, " "), said: result.Summary().Warnings}
}

func (l *lake) bySQL(s *Session, table, condition string) (a answer) {
	clear(s.warned)
	s.Notice = func(text string) { a.said = append(a.said, text) }
	result, err := l.try(s, "SELECT i FROM "+table+" WHERE "+condition)
	if err != nil {
		return answer{said: []string{err.Error()}, failed: true}
	}
	a.rows = strings.Join(lines(result, false)[1:], " ")
	return a
}

// TestLookupAndSQLAgreeOrWarn also checks that neither zone maps nor pushing a condition down change an answer.
func TestLookupAndSQLAgreeOrWarn(t *testing.T) {
	l := newLake(t)
	formats, datasets := []string{"json", "csv", "parquet"}, map[string]*chunkdex.Dataset{}
	for _, format := range formats {
		for _, table := range []string{format, format + "_bare"} {
			l.writeEveryday(table)
			l.index(table, chunkdex.Definition{Keys: []string{"n", "mixed", "u.name", "stamp", "digits"}, ChunkRows: 4, ChunkBytes: 1000})
			datasets[table] = l.dataset(table)
		}
		must(datasets[format+"_bare"].Delete(t.Context(), "zones"))
	}
	conditions, _ := strconv.Atoi(os.Getenv("CHUNKDEX_SQL_QUERIES"))
	conditions = cmp.Or(conditions, 210)
	p, s, quiet := &person{maker{Rand: rand.New(rand.NewPCG(12, 0))}}, l.session(Options{}), 0
	for i := range conditions {
		format, condition := formats[i%len(formats)], p.condition(1)
		lookup, sql := l.byLookup(datasets[format], condition), l.bySQL(s, format, condition)
		bareLookup, bareSQL := l.byLookup(datasets[format+"_bare"], condition), l.bySQL(s, format+"_bare", condition)
		whole := l.bySQL(s, format, "coalesce("+condition+", false)") // of which nothing is pushed down
		switch {
		case bareLookup.rows != lookup.rows || bareSQL.rows != sql.rows:
			t.Errorf("%s: %s\nwith zone maps %v and %v\nwithout %v and %v", format, condition, lookup, sql, bareLookup, bareSQL)
		case !whole.failed && (sql.failed || sql.rows != whole.rows):
			t.Errorf("%s: %s\npushed down %v\nnot pushed down %v", format, condition, sql, whole)
		case lookup.rows != sql.rows && (len(lookup.said)+len(sql.said) == 0 || len(bareLookup.said)+len(bareSQL.said) == 0):
			t.Errorf("%s: %s\nlookup %v (without zone maps %q)\nSQL %v", format, condition, lookup, bareLookup.said, sql)
		case lookup.rows != "" && len(lookup.said)+len(sql.said) == 0:
			quiet++
		}
	}
	// Warning of everything would pass too.
	if t.Logf("%d of %d conditions find the same rows without a word", quiet, conditions); quiet < conditions/4 {
		t.Error("that is too few")
	}
}

func TestLookupWarnsOfTypedValues(t *testing.T) {
	l := newLake(t)
	l.writeEveryday("parquet")
	l.index("parquet", chunkdex.Definition{})
	for condition, want := range map[string]string{"mixed LIKE '%1%'": "a pattern matches only text", "n = '4.5'": "is rounded", "n = '4'": "[]"} {
		says(t, fmt.Sprint(l.byLookup(l.dataset("parquet"), condition).said), want)
	}
}
