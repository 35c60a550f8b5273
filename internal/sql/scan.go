//go:build cgo

package sql

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A scan gives DuckDB the rows of one mention of a table.
type scan struct {
	*syntax.Scan
	table *table
	ctx   context.Context // of the statement, for DuckDB's calls

	filter  *predicate.Expr
	keys    []*predicate.Expr // from the small sides of joins
	columns []int             // that the plan is for
	plan    *query.Plan
	rows    int64
	// informed says that statistics went into rows.
	informed bool
	cost     *query.Explanation
	notes    []string
	unused   []unusedTest

	looked bool    // its rows have been read for their keys
	parts  []*scan // that DuckDB reads in its place
	bucket *bucket // of a part

	mu      sync.Mutex
	started bool
	ahead   *feed // started before DuckDB has asked
}

func (s *Session) newScan(ctx context.Context, t *table, mention *syntax.Scan) *scan {
	sc := &scan{Scan: mention, table: t, ctx: ctx, columns: mention.Columns}
	if mention.Wildcard {
		sc.columns = nil
		for i := range mention.Table.Columns {
			sc.columns = append(sc.columns, i)
		}
	}
	return sc
}

// planScans works out each scan's predicate, and asks the indexes about it.
func (s *Session) planScans(ctx context.Context, mentions []*syntax.Scan) ([]*scan, error) {
	tr := &translation{Session: s, ctx: ctx}
	scans, filters := make([]*scan, len(mentions)), make([]func() *predicate.Expr, len(mentions))
	for i, mention := range mentions {
		scans[i] = s.newScan(ctx, s.table(mention.Table.Name), mention)
		filters[i] = tr.translate(scans[i], &syntax.Test{Form: syntax.And, Operands: s.testsOf(mention)})
	}
	if err := tr.evaluate(); err != nil {
		return nil, cmp.Or(tr.err, unfit(err))
	}
	for i, sc := range scans {
		sc.filter = filters[i]().Verbatim()
	}
	if tr.err != nil {
		return nil, tr.err
	}
	g, gctx := errgroup.WithContext(ctx)
	for _, sc := range scans {
		g.Go(func() error { return sc.replan(gctx) })
	}
	return scans, g.Wait()
}

// testsOf adds to a scan's own tests those of the columns that it is joined to.
func (s *Session) testsOf(mention *syntax.Scan) []*syntax.Test {
	tests := slices.Clone(mention.Filter)
	for _, join := range mention.Joins {
		own, other := s.table(mention.Table.Name).columns[join.Column], s.table(join.Other.Table.Name).columns[join.OtherColumn]
		if moved := (&syntax.Test{Form: syntax.And, Operands: join.Other.Filter}).Moved(join.OtherColumn, join.Column); moved != nil && joinable(own.Type, other.Type) {
			tests = append(tests, moved)
		}
	}
	return tests
}

// joinable reports whether values of two types are equal only when they are the same.
func joinable(a, b *value.Type) bool {
	return a.Kind == b.Kind && slices.Contains([]value.Kind{value.Int, value.Uint, value.Text, value.UUID, value.Binary, value.Date}, a.Kind)
}

func (sc *scan) where() *predicate.Expr { return allOf(append(slices.Clone(sc.keys), sc.filter)...) }

func (sc *scan) planFor(ctx context.Context, columns []int) (*query.Plan, error) {
	names := []string{}
	for _, i := range columns {
		switch c := sc.table.columns[i]; {
		case c.origin == nil:
			names = append(names, c.stored)
		case c.Name == rowColumn: // which a covering index does not give, so that the files are read
			names = append(names, rowColumn)
		}
	}
	return sc.table.state.Plan(ctx, query.Query{Where: sc.where(), Columns: names, Unchecked: true})
}

func (sc *scan) replan(ctx context.Context) (err error) {
	if sc.plan, err = sc.planFor(ctx, sc.columns); err != nil {
		return err
	}
	sc.rows, sc.informed, err = sc.plan.EstimateRows(ctx)
	unindexed := sc.table.unindexedRows()
	if indexed := sc.table.state.Live().Rows; indexed > 0 && sc.informed {
		unindexed = int64(float64(unindexed) * float64(sc.rows) / float64(indexed))
	}
	sc.rows, sc.cost = sc.rows+unindexed, nil
	return err
}

// explain measures the plan, which takes its chunks' entries.
func (sc *scan) explain(ctx context.Context) (_ *query.Explanation, err error) {
	if sc.cost == nil {
		sc.cost, err = sc.plan.Explain(ctx)
	}
	return sc.cost, err
}

func bytesOf(e *query.Explanation) int64 { return e.Read.Bytes + e.Scan.Bytes }

// start begins reading, so that the tables' round trips overlap. DuckDB asks for one after another.
func (sc *scan) start() {
	if sc.parts != nil {
		sc.parts[0].start()
		sc.parts[0].startLater()
		return
	}
	sc.mu.Lock()
	defer sc.mu.Unlock()
	if !sc.started {
		sc.started, sc.ahead = true, sc.read(sc.columns)
	}
}

func (sc *scan) startLater() {
	if sc.bucket != nil {
		for _, part := range sc.bucket.later {
			part.start()
		}
	}
}

func (sc *scan) read(columns []int) *feed {
	plan := sc.plan
	return startFeed(sc.ctx, sc.table, columns, func(ctx context.Context, newVisitor func() query.Visitor) (err error) {
		if plan == nil || !slices.Equal(slices.Sorted(slices.Values(columns)), sc.columns) {
			if plan, err = sc.planFor(ctx, columns); err != nil {
				return err
			}
		}
		if b := sc.bucket; b != nil {
			return plan.RunBucket(ctx, b.Bucketing, b.number, newVisitor)
		}
		return plan.Run(ctx, newVisitor)
	})
}

func (sc *scan) takeAhead() (f *feed) {
	sc.mu.Lock()
	defer sc.mu.Unlock()
	f, sc.ahead, sc.started = sc.ahead, nil, true
	return f
}

func (sc *scan) close() {
	for _, part := range sc.parts {
		part.close()
	}
	if f := sc.takeAhead(); f != nil {
		f.close()
	}
}

// Fields gives a scan that names no column just one of its own, since DuckDB
// would otherwise read the table's first to count rows.
func (sc *scan) Fields() []value.Field {
	if len(sc.columns) == 0 {
		return []value.Field{{Name: "#row", Type: boolType}}
	}
	fields := make([]value.Field, len(sc.Table.Columns))
	for i := range fields {
		fields[i] = sc.table.columns[i].Field
	}
	return fields
}

func (sc *scan) EstimatedRows() int64 { return sc.rows }

func (sc *scan) Open(columns []int) duck.Stream {
	if len(sc.columns) == 0 {
		columns = nil
	}
	defer sc.startLater()
	places := make([]int, len(columns))
	for i, column := range columns {
		places[i] = slices.Index(sc.columns, column)
	}
	if f := sc.takeAhead(); f != nil && !slices.Contains(places, -1) {
		return &stream{f, places}
	} else if f != nil {
		f.close()
	}
	for i := range places {
		places[i] = i
	}
	return &stream{sc.read(columns), places}
}

type stream struct {
	*feed
	places []int
}

func (s *stream) Next(take func(*duck.Chunk, []int)) error {
	chunk, err := s.next()
	if chunk != nil {
		take(chunk, s.places)
		chunk.Free()
	}
	return err
}

func (s *stream) Close() { s.close() }
