//go:build cgo

// Package sql runs SQL over datasets. DuckDB executes it, and all reading of
// the datasets is done here, through the indexes and views that serve.
//
// A rewritten query keeps every condition of the original, so a scan may give
// too many rows and never too few. What cannot be rewritten runs as it is.
package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Table gives a dataset a name in SQL.
type Table struct {
	Name    string
	Dataset *dataset.Dataset
}

// Options configure a Session. The zero value works.
type Options struct {
	// NoIndexes scans every file, and reads no segment and no view.
	NoIndexes bool
	// Explain, if set, is given the lines of each statement's plan, and the statement is not run.
	Explain func(line string) error
	// Notice is given warnings, and word of what was stored.
	Notice func(string)
}

// An Output takes each result in turn.
type Output interface {
	duck.Sink
	// End follows the last row of a result.
	End() error
}

// A Session runs statements, for one goroutine. It sees each table as it was
// when a statement first needed it.
type Session struct {
	Options
	db     *duck.DB
	tables []*table
	// altered is why queries can no longer be rewritten, if an earlier statement has changed what they mean.
	altered  string
	began    bool // a transaction
	building bool // a view
	parsed   map[string]*parsedView
	pipes    map[string]string // where what each held is saved

	warning sync.Mutex
	warned  map[string]bool
}

// NewSession makes no request. The caller closes the datasets.
func NewSession(tables []Table, opts Options) (*Session, error) {
	s := &Session{Options: opts, parsed: map[string]*parsedView{}, pipes: map[string]string{}, warned: map[string]bool{}}
	if s.Notice == nil {
		s.Notice = func(string) {}
	}
	for _, t := range tables {
		if s.table(t.Name) != nil {
			return nil, fmt.Errorf("two tables are named %q", t.Name)
		}
		s.tables = append(s.tables, &table{name: t.Name, dataset: t.Dataset, noIndexes: opts.NoIndexes, coarse: map[string]bool{}, problems: map[string]dataset.Problem{}})
	}
	return s, nil
}

// Discard removes DuckDB's files. It leaves its memory to the end of the process.
func (s *Session) Discard() {
	if s.db != nil {
		s.db.Discard()
	}
}

func (s *Session) table(name string) *table {
	if at := slices.IndexFunc(s.tables, func(t *table) bool { return syntax.SameName(t.name, name) }); at >= 0 {
		return s.tables[at]
	}
	return nil
}

func (s *Session) catalog(name string) *syntax.Table {
	if t := s.table(name); t != nil {
		return t.syntax
	}
	return nil
}

// Run runs a script's statements in turn, and stops at the first that fails. If
// some files could not be read it does the rest, and returns a
// *query.IncompleteError that names them by URL.
func (s *Session) Run(ctx context.Context, script string, out Output) error {
	statements := syntax.Split(script)
	if len(statements) == 0 {
		return errors.New("the query is empty")
	}
	// DuckDB starts, and parses, while the first requests are under way.
	ahead, cancel := context.WithCancel(ctx)
	for _, t := range s.tables {
		if t.state == nil && syntax.Mentions(statements[0], t.name) {
			t.startLooking(ahead, statements[0])
		}
	}
	defer func() {
		cancel()
		for _, t := range s.tables {
			_ = t.awaitLook() // no statement has needed the table
			t.ahead.Wait()
		}
	}()
	if s.db == nil {
		var err error
		if s.db, err = duck.Open(ctx); err != nil {
			return err
		}
		if err := s.defineFunctions(); err != nil {
			return err
		}
	}
	for _, text := range statements {
		result := &result{Output: out}
		var err error
		dataset.Repeat(func() (again bool) {
			err = s.statement(ctx, text, result)
			return err != nil && !result.begun && s.mend(ctx, err)
		})
		if err == nil && result.begun {
			err = out.End()
		}
		if result.begun && errors.Is(err, duck.ErrRange) {
			err = fmt.Errorf("%w; if it is a time outside the years 1678 to 2261, add an ORDER BY, so that it is met before any row is printed", err)
		}
		if err != nil {
			return s.withProblems(err)
		}
	}
	return s.incomplete()
}

// A result notes whether a statement has given anything out, and names its columns.
type result struct {
	Output
	begun bool
	names []duck.Column // if set, those of the query as it was written
}

func (s *Session) statement(ctx context.Context, text string, out *result) error {
	command, err := syntax.CommandOf(text)
	if err != nil {
		return err
	}
	switch command.Verb {
	case syntax.CreateView, syntax.RefreshView, syntax.DropView:
		return s.changeView(ctx, command)
	case syntax.Install:
		return errors.New("chunkdex downloads no extension; parquet, json and icu are built in, and tables are read from S3 and GCS without one")
	case syntax.Begin:
		s.began, s.altered = true, "an earlier statement began a transaction"
	case syntax.DropPlainView:
		if err := s.open(ctx, s.tables); err != nil {
			return err
		}
		if slices.ContainsFunc(s.storedViews(s.tables), func(v *storedView) bool { return !v.deleted && syntax.SameName(v.name, command.Name) }) {
			s.Notice(fmt.Sprintf("the view %s stays stored; DROP MATERIALIZED VIEW deletes it", duck.Name(command.Name)))
		}
	}
	if err := s.db.Check(text); err != nil {
		return err
	}
	run := func(ctx context.Context, sql string, names []duck.Column) error {
		out.names = names
		return s.db.Query(ctx, sql, out)
	}
	switch command.Verb {
	case syntax.Copy, syntax.Store:
		return s.save(ctx, command, run)
	case syntax.CreatePlainView:
		return s.other(ctx, func() error {
			definition, err := s.definitionOf(ctx, command.Query)
			if err != nil {
				return err
			}
			return s.unchanged(ctx, command.Before+definition, notSelect, run)
		})
	}
	q, err := syntax.Parse(ctx, s.db, text)
	if err != nil {
		return s.other(ctx, func() error { return s.unchanged(ctx, text, notSelect, run) })
	}
	return s.query(ctx, q, text, run)
}

// mend reports whether a statement that failed is worth another try.
func (s *Session) mend(ctx context.Context, err error) (mended bool) {
	misfit, _ := errors.AsType[*columnError](err)
	for _, t := range s.tables {
		switch {
		case t.syntax == nil:
		case errors.Is(err, duck.ErrRange) && slices.Contains(t.columns, misfit.column) && !t.coarse[misfit.stored]:
			s.Notice(fmt.Sprintf("column %q holds times outside the years 1678 to 2261, so it is read in microseconds", misfit.Name))
			t.coarse[misfit.stored], t.syntax, mended = true, nil, true
		case t.dataset.SnapshotExpired(ctx, t.state.Manifest, err):
			t.state, t.syntax, mended = nil, nil, true
		}
	}
	clear(s.parsed)
	return mended && s.altered == ""
}

func (s *Session) problems() (all []dataset.Problem) {
	for _, t := range s.tables {
		t.mu.Lock()
		for _, p := range t.problems {
			p.Name = t.dataset.Data.URL(p.Name)
			all = append(all, p)
		}
		t.mu.Unlock()
	}
	slices.SortFunc(all, func(a, b dataset.Problem) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(all)
}

func (s *Session) incomplete() error {
	if problems := s.problems(); len(problems) > 0 {
		return &query.IncompleteError{Problems: problems}
	}
	return nil
}

// withProblems mentions an unreadable file, since it may be why a column is unknown.
func (s *Session) withProblems(err error) error {
	if problems := s.problems(); len(problems) > 0 {
		return fmt.Errorf("%w\n(%d of the files could not be read, first %s: %s)", err, len(problems), problems[0].Name, problems[0].Reason)
	}
	return err
}

func (r *result) Columns(fields []value.Field) error {
	for i := range r.names {
		fields[i].Name = r.names[i].Name
	}
	r.begun = true
	return r.Output.Columns(fields)
}
