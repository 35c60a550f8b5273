//go:build cgo

package sql

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/cli/hint"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/value"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A lake is a folder in which each subfolder is a table.
type lake struct {
	testing.TB
	dir   string
	plain *duck.DB // the oracle
}

func newLake(t testing.TB) *lake {
	l := &lake{t, t.TempDir(), must(duck.Open(t.Context()))}
	t.Cleanup(l.plain.Close)
	return l
}

func (l *lake) path(name string) string {
	path := filepath.Join(l.dir, filepath.FromSlash(name))
	check(l, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (l *lake) write(name, content string) {
	check(l, os.WriteFile(l.path(name), []byte(content), 0o644))
}

// parquet writes a query's rows, and lets the oracle read the file's table.
func (l *lake) parquet(name, query string) {
	l.Helper()
	table, _, _ := strings.Cut(name, "/")
	check(l, l.plain.Exec(l.Context(), fmt.Sprintf(
		"COPY (%s) TO %s; CREATE OR REPLACE VIEW %s AS FROM read_parquet(%s, union_by_name = true)",
		query, duck.Text(l.path(name)), duck.Name(table), duck.Text(filepath.Join(l.dir, table, "**", "*.parquet")))))
}

func (l *lake) dataset(table string) *chunkdex.Dataset {
	ds := must(chunkdex.Open(l.Context(), filepath.Join(l.dir, table), nil))
	l.Cleanup(func() { check(l, ds.Close()) })
	return ds
}

func (l *lake) index(table string, definition chunkdex.Definition) {
	l.Helper()
	_, err := l.dataset(table).Create(l.Context(), definition, nil)
	check(l, err)
}

func (l *lake) session(opts Options) *Session {
	var tables []Table
	for _, entry := range must(os.ReadDir(l.dir)) {
		d := must(dataset.Open(l.Context(), filepath.Join(l.dir, entry.Name()), dataset.Options{}))
		l.Cleanup(func() { check(l, d.Close()) })
		tables = append(tables, Table{entry.Name(), d})
	}
	s := must(NewSession(tables, opts))
	l.Cleanup(s.close)
	return s
}

type collected struct{ duck.Table }

func (*collected) End() error { return nil }

// lines gives a result as its columns and then its rows, which are sorted unless their order matters.
func lines(result *duck.Table, ordered bool) []string {
	var all []string
	for _, row := range result.Rows {
		all = append(all, value.OfList(row).String())
	}
	if !ordered {
		slices.Sort(all)
	}
	var header []string
	for _, field := range result.Fields {
		header = append(header, field.Name+" "+string(must(json.Marshal(field.Type))))
	}
	return append([]string{strings.Join(header, ", ")}, all...)
}

func (l *lake) try(s *Session, script string) (*duck.Table, error) {
	var out collected
	return &out.Table, s.Run(l.Context(), script, &out)
}

// rows returns the last result's rows as JSON arrays, sorted.
func (l *lake) rows(s *Session, script string) string {
	l.Helper()
	result, err := l.try(s, script)
	check(l, err)
	return strings.Join(lines(result, false)[1:], " ")
}

func (l *lake) exec(script string) { l.Helper(); l.rows(l.session(Options{}), script) }

func (l *lake) explain(s *Session, query string) string {
	l.Helper()
	var plan strings.Builder
	s.Explain = func(line string) error {
		_, err := fmt.Fprintln(&plan, hint.Text(line))
		return err
	}
	defer func() { s.Explain = nil }()
	l.rows(s, query)
	return plan.String()
}

// agree checks that each session gives plain DuckDB's names, types and rows, and returns how many rows.
func (l *lake) agree(query string, sessions ...*Session) int {
	l.Helper()
	expected, err := l.plain.All(l.Context(), query)
	if err != nil {
		l.Fatalf("%s\nplain DuckDB: %v", query, err)
	}
	ordered := strings.HasSuffix(query, "-- ordered")
	want := lines(expected, ordered)
	for _, s := range sessions {
		result, err := l.try(s, query)
		if err != nil {
			l.Fatalf("%s\n%v", query, err)
		}
		if got := lines(result, ordered); !slices.Equal(got, want) {
			at := 0
			for at < min(len(got), len(want))-1 && got[at] == want[at] {
				at++
			}
			l.Fatalf("%s\ngave %d rows, want %d; line %d is\n%s, want\n%s\n%s", query, len(got)-1, len(want)-1, at, got[at], want[at], l.explain(s, query))
		}
	}
	return len(expected.Rows)
}

// says checks that a text holds each part or, if the part begins with !, does not.
func says(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if bare, negated := strings.CutPrefix(part, "!"); strings.Contains(text, bare) == negated {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

// close frees DuckDB, since one process runs many sessions here.
func (s *Session) close() {
	if s.db != nil {
		s.db.Close()
	}
}
