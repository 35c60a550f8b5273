//go:build cgo

package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
)

// errUnfit marks a rewriting that DuckDB does not take as it takes the original.
var errUnfit = errors.New("its rewriting was refused")

func unfit(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", errUnfit, err)
}

// A runner executes a statement. names, unless nil, are those that its columns are to have.
type runner func(ctx context.Context, sql string, names []duck.Column) error

// A rewriting is a query as it will run.
type rewriting struct {
	sql    string
	scans  []*scan
	views  []*storedView     // that it reads
	unused map[string]string // why the other views are not read, by name
}

func (r *rewriting) close() {
	for _, sc := range r.scans {
		sc.close()
	}
}

const notSelect = "it is not a SELECT"

// save runs a statement that copies a query's rows to a file, or stores them in a table.
func (s *Session) save(ctx context.Context, c syntax.Command, run runner) error {
	q, err := syntax.Parse(ctx, s.db, c.Query)
	if err != nil {
		return s.other(ctx, func() error { return s.unchanged(ctx, c.Before+c.Query+c.After, notSelect, run) })
	}
	work := func() error {
		return s.query(ctx, q, c.Query, func(ctx context.Context, sql string, names []duck.Column) error {
			if names != nil {
				var aliases []string
				for _, name := range names {
					aliases = append(aliases, duck.Name(name.Name))
				}
				sql = fmt.Sprintf("SELECT * FROM (%s) AS result(%s)", sql, strings.Join(aliases, ", "))
			}
			return run(ctx, c.Before+sql+c.After, nil)
		})
	}
	if c.Verb == syntax.Copy {
		return work()
	}
	return s.other(ctx, work) // the new table may hide one of ours
}

// query runs or explains a SELECT, of which it is given the tree and the text.
func (s *Session) query(ctx context.Context, q *syntax.Query, text string, run runner) error {
	faithful := q.Faithful(ctx)
	tables, named, err := s.openFor(ctx, q)
	if err != nil {
		return err
	}
	if faithful && !s.building {
		if q, text, err = s.expand(ctx, q, text); err != nil {
			return err
		}
	}
	columns, err := s.db.Describe(ctx, text)
	reason := s.altered
	switch {
	case err != nil:
		reason = "DuckDB cannot describe it"
	case reason == "" && !faithful:
		reason = "DuckDB does not print it as it was written"
	}
	for _, withViews := range []bool{true, false} {
		if reason != "" {
			break
		}
		err := s.rewriteAndRun(ctx, q.Clone(), tables, named, withViews, columns, run)
		if !errors.Is(err, errUnfit) || ctx.Err() != nil {
			return err
		}
		if !withViews {
			reason, _, _ = strings.Cut(err.Error(), "\n")
		}
	}
	return s.unchanged(ctx, text, reason, run)
}

// openFor opens the tables that a query may read, and returns the views that it names.
func (s *Session) openFor(ctx context.Context, q *syntax.Query) (tables []*table, named []*storedView, err error) {
	names, defined, complete := q.Names()
	var unknown []string
	for _, name := range names {
		if t := s.table(name); t != nil {
			tables = append(tables, t)
		} else if !slices.ContainsFunc(defined, func(other string) bool { return syntax.SameName(name, other) }) {
			unknown = append(unknown, name)
		}
	}
	if complete && unknown == nil {
		return tables, nil, s.open(ctx, tables)
	}
	if err := s.open(ctx, s.tables); err != nil {
		return nil, nil, err
	}
	named, err = s.declareViews(ctx, unknown, !complete)
	for _, v := range named {
		tables = append(tables, v.tables...)
	}
	return tables, named, err
}

func (s *Session) unchanged(ctx context.Context, text, reason string, run runner) error {
	if s.Explain == nil {
		return run(ctx, text, nil)
	}
	if err := s.db.Exec(ctx, "EXPLAIN "+text); err != nil {
		return err
	}
	return s.print([]string{"The statement runs unchanged, and reads every chunk of its tables: " + reason + "."})
}

// other runs a statement that is not a query, and notes if it changes what later ones mean.
func (s *Session) other(ctx context.Context, work func() error) error {
	if err := s.open(ctx, s.tables); err != nil {
		return err
	}
	views, err := s.declareViews(ctx, nil, true)
	if err != nil {
		return err
	}
	before, err := s.environment(ctx, views)
	if err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	after, err := s.environment(ctx, views)
	if before != after {
		s.altered = "an earlier statement has changed a setting, a function, a type or the meaning of a table's name"
	}
	return err
}

func (s *Session) environment(ctx context.Context, views []*storedView) (string, error) {
	if s.altered != "" {
		return "", nil
	}
	names := []string{"NULL"}
	for _, t := range s.tables {
		names = append(names, "lower("+duck.Text(t.name)+")")
	}
	for _, v := range views {
		names = append(names, "lower("+duck.Text(v.name)+")")
	}
	state, err := s.db.All(ctx, `
		SELECT name || '=' || value FROM system.main.duckdb_settings()
		WHERE NOT system.main.regexp_matches(name, 'threads|memory|temp_directory|progress')
		UNION ALL SELECT function_name FROM system.main.duckdb_functions() WHERE NOT internal
		UNION ALL SELECT type_name FROM system.main.duckdb_types() WHERE NOT internal
		UNION ALL SELECT oid::VARCHAR FROM (
			SELECT table_name, table_oid FROM system.main.duckdb_tables() UNION ALL SELECT view_name, view_oid FROM system.main.duckdb_views()
		) AS objects(name, oid) WHERE lower(name) IN (`+strings.Join(names, ", ")+`)
		ORDER BY 1`)
	return fmt.Sprint(state.Rows), err
}

// rewriteAndRun returns errUnfit only before anything has run.
func (s *Session) rewriteAndRun(ctx context.Context, q *syntax.Query, tables []*table, named []*storedView, withViews bool, columns []duck.Column, run runner) (err error) {
	// In one transaction now() is the same for the scans as for the query.
	if err := s.db.Exec(ctx, "BEGIN"); err != nil {
		return err
	}
	r := &rewriting{unused: map[string]string{}}
	defer func() {
		r.close()
		end := "COMMIT"
		if err != nil {
			end = "ROLLBACK"
		}
		if endErr := s.db.Exec(context.WithoutCancel(ctx), end); err == nil {
			err = endErr
		}
	}()
	if err := s.useViews(ctx, q, r, tables, named, withViews); err != nil {
		return err
	}
	analysis := q.Analyze(s.catalog)
	if r.scans, err = s.planScans(ctx, analysis.Scans); err != nil {
		return err
	}
	if s.Explain != nil {
		if err := s.noteUnused(ctx, analysis, r.scans); err != nil {
			return err
		}
	}
	if err := s.lookUpJoins(ctx, r.scans); err != nil {
		return err
	}
	if err := s.joinByBucket(ctx, analysis, r.scans); err != nil {
		return err
	}
	for _, sc := range r.scans {
		if sc.Redirect(s.db.Add(sc)); !sc.Wildcard && s.Explain == nil {
			sc.start()
		}
	}
	if r.sql, err = q.SQL(ctx); err != nil {
		return unfit(err)
	}
	rewritten, err := s.db.Describe(ctx, r.sql)
	if err == nil && !slices.EqualFunc(columns, rewritten, func(a, b duck.Column) bool { return a.SQL == b.SQL }) {
		err = errors.New("its columns would have other types")
	}
	switch {
	case err != nil:
		return unfit(err)
	case s.Explain != nil:
		return s.explain(ctx, r, tables)
	case slices.Equal(columns, rewritten):
		return run(ctx, r.sql, nil)
	}
	return run(ctx, r.sql, columns)
}
