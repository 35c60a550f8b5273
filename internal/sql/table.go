//go:build cgo

package sql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/manifest"
)

// A table is a dataset as one session sees it.
type table struct {
	name      string
	dataset   *dataset.Dataset
	noIndexes bool
	ahead     sync.WaitGroup // reads that nothing has asked for yet

	looking chan error // set while the next four are being found
	state   *query.ReadState
	found   *query.Columns
	digest  string
	indexes []manifest.Index // the view's, with the session's own changes

	// These are set once DuckDB knows it.
	columns []*column
	syntax  *syntax.Table
	whole   *scan // serves its name in a query that is not rewritten

	cells    map[string]query.Cells // by path, of those that have been asked about
	coarse   map[string]bool
	mu       sync.Mutex
	problems map[string]dataset.Problem // by name
}

func (t *table) report(problems []dataset.Problem) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range problems {
		t.problems[p.Name] = p
	}
}

// look finds the table's version, files and columns as they are now.
// Beside that it fetches what a statement, unless empty, is likely to need.
func (t *table) look(ctx context.Context, statement string) error {
	engine := &query.Engine{Dataset: t.dataset}
	err := engine.With(ctx, query.Freshness{Mode: query.Full, WithoutIndex: true, NoIndexes: t.noIndexes}, func(attempt context.Context, v *query.ReadState) (err error) {
		if statement != "" && !t.noIndexes {
			t.fetchAhead(ctx, v, statement)
		}
		if t.found, err = v.Columns(attempt); err == nil {
			t.digest, err = v.Digest(attempt)
		}
		t.state, t.indexes, t.cells = v, v.Indexes, map[string]query.Cells{}
		return err
	})
	if err != nil {
		t.state = nil
		return fmt.Errorf("table %s: %w", t.name, err)
	}
	t.report(t.found.Problems)
	return nil
}

// fetchAhead spares planning its round trips. A failure is met again by whoever needs the bytes.
func (t *table) fetchAhead(ctx context.Context, v *query.ReadState, statement string) {
	for _, r := range v.Readers {
		t.ahead.Go(func() { _ = r.Preload(ctx) })
	}
	for _, object := range likelyViews(v.Indexes, statement) {
		t.ahead.Go(func() { _, _ = t.viewPart(ctx, object, 0) })
	}
}

func (t *table) startLooking(ctx context.Context, statement string) {
	t.looking = make(chan error, 1)
	go func(done chan<- error) { done <- t.look(ctx, statement) }(t.looking)
}

func (t *table) awaitLook() (err error) {
	if t.looking != nil {
		err, t.looking = <-t.looking, nil
	}
	return err
}

// open makes tables known to DuckDB.
func (s *Session) open(ctx context.Context, tables []*table) (err error) {
	for _, t := range tables {
		if t.looking == nil && t.state == nil {
			t.startLooking(ctx, "")
		}
	}
	for _, t := range tables {
		err = cmp.Or(err, t.awaitLook())
	}
	if err != nil {
		return err
	}
	for _, t := range tables {
		if t.syntax == nil {
			if err := s.register(ctx, t); err != nil {
				return err
			}
		}
		t.whole.ctx = ctx
	}
	return nil
}

func (s *Session) register(ctx context.Context, t *table) error {
	changes, err := t.state.Changes()
	if err != nil {
		return err
	}
	for _, warning := range changes.Warnings {
		s.Notice(warning)
	}
	if t.found.Partial {
		s.Notice(fmt.Sprintf("table %s has too many columns, and SQL sees only the first %d", t.name, len(t.found.Columns)))
	}
	if t.columns = columnsOf(t.found, t.coarse); t.columns == nil {
		// DuckDB has no table without columns.
		t.columns = []*column{{Field: value.Field{Name: "no_columns", Type: textType}}}
	}
	t.syntax = &syntax.Table{Name: t.name}
	for i, c := range t.columns {
		if t.syntax.Columns = append(t.syntax.Columns, c.Name); c.Type.Kind.Nested() {
			t.syntax.Nested = append(t.syntax.Nested, i)
		}
		if c.Type.Kind == value.JSON || c.Type.Kind == value.Text && c.hasMembers {
			t.syntax.WithMembers = append(t.syntax.WithMembers, i)
		}
	}
	traced := &syntax.Table{Name: t.name, Columns: slices.Clone(t.syntax.Columns), Nested: t.syntax.Nested, WithMembers: t.syntax.WithMembers}
	for _, o := range origins {
		if !slices.ContainsFunc(t.syntax.Columns, func(name string) bool { return syntax.SameName(name, o.Name) }) {
			t.columns = append(t.columns, &column{Field: o.Field, origin: o})
			traced.Columns, traced.Hidden = append(traced.Columns, o.Name), traced.Hidden+1
		}
	}
	t.syntax.Traced, t.whole = traced, s.wholeScan(ctx, t, t.syntax)
	return s.db.Exec(ctx, fmt.Sprintf("CREATE OR REPLACE VIEW memory.main.%s AS FROM %s(%d)", duck.Name(t.name), duck.ScanFunction, s.db.Add(t.whole)))
}

// shown returns the columns that * stands for.
func (t *table) shown() []*column { return t.columns[:len(t.syntax.Columns)] }

func (s *Session) wholeScan(ctx context.Context, t *table, as *syntax.Table) *scan {
	sc := s.newScan(ctx, t, &syntax.Scan{Table: as, Alias: t.name, Wildcard: true})
	sc.rows = t.state.Live().Rows + t.unindexedRows()
	return sc
}

// unindexedRows guesses from the files' sizes.
func (t *table) unindexedRows() (rows int64) {
	const usualRowBytes = 100
	changes, err := t.state.Changes()
	if err != nil {
		return 0
	}
	rowBytes := int64(usualRowBytes)
	if live := t.state.Live(); live.Rows > 0 {
		rowBytes = max(live.Bytes/live.Rows, 1)
	}
	for _, d := range changes.Differences {
		rows += (d.Now.Size + rowBytes - 1) / rowBytes
	}
	return rows
}
