package chunkdex

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/query/ordering"
)

// A Query asks for the rows that hold any of Values and satisfy Where. The
// zero Query asks for every row.
type Query struct {
	// Values are ids as a person pastes them. A GUID matches in any spelling,
	// other text byte for byte, a number by value and binary by its hex. nil
	// asks for no particular value; an empty list that is not nil matches nothing.
	Values []string
	// Keys are the columns to look for Values in; a.b reaches nested fields.
	// With none, the columns of the key and token indexes are searched, or
	// every column if the dataset has the index "all".
	Keys []string
	// All looks for Values in every column, as tokens: wherever they split no run of ASCII letters and digits.
	All bool
	// IgnoreCase matches Values in any letter case, by Unicode's simple folding.
	IgnoreCase bool
	// Contains matches Values anywhere in a text.
	Contains bool
	// Scan lets the query do without an index. Where there is none in the default place, or
	// none that says where to look for Values, every column is scanned. MaxScan is then 1 GiB
	// unless it is set. The dataset's location may then also be one file.
	Scan bool

	Where Predicate
	// Since and Until, where they are not zero, keep the rows whose time column is
	// from Since up to, and not including, Until. See [Definition.Time].
	Since, Until time.Time

	// OrderBy sorts the rows by columns, each written as in "ts" or "ts:desc". NULL comes last,
	// and text that reads as a number or a time is ordered as one. Sorting spills to a temporary file.
	OrderBy []string
	// CountBy gives, in place of the rows, each combination of these columns' values with
	// its number of rows, in the column "rows". The largest come first, unless OrderBy says otherwise.
	CountBy []string
	// Matches adds the columns _values and _columns: the Values that each row holds, and where it does.
	Matches bool

	// Columns, if there are any, are all that each row will have.
	Columns []string
	// Limit, if it is not 0, is the most rows or chunks to give.
	Limit int64

	// IndexedOnly answers from the last commit, with no listing.
	IndexedOnly bool
	// Freshness is "full", to list the whole folder, or "recent", to list only the folders
	// that were being written lately. The default is the dataset's setting.
	Freshness string
	// At, if it is not 0, answers from that version, with no listing.
	At int64
	// Only narrows the query, and its listing, to the files that match any of these globs.
	Only []string
	// MaxScan caps the bytes read of files that no index narrows down; the
	// files past it make the answer incomplete. 0 is no cap, and a negative
	// number allows none.
	MaxScan int64
}

// Lookup gives the rows in which a column holds any of the values, in no
// promised order. An empty key searches every key and token index. An error
// ends the sequence.
func (ds *Dataset) Lookup(ctx context.Context, key string, values ...string) iter.Seq2[Row, error] {
	q := Query{Values: append([]string{}, values...)}
	if key != "" {
		q.Keys = []string{key}
	}
	return ds.Query(ctx, q).Rows()
}

// Query prepares a query. It runs when the result is read.
func (ds *Dataset) Query(ctx context.Context, q Query) *Result {
	q.IndexedOnly = q.IndexedOnly || ds.indexedOnly || q.At != 0
	return &Result{ds: ds, ctx: ctx, query: q}
}

// A Result gives a query's answer in one of several forms. Each of its methods
// but Summary runs the query afresh. It is for one goroutine at a time.
type Result struct {
	ds       *Dataset
	ctx      context.Context
	query    Query
	summary  Summary
	searches atomic.Pointer[[]*ids.Search] // of the run that is giving rows
}

// A Summary tells what an answer was based on, and what it took.
type Summary struct {
	Version   int64
	Committed time.Time // when the version was
	// Listed reports that the folder was listed, so that the answer is that of the files as they are now.
	Listed bool
	// Partial reports that only some folders were listed: the recent ones, or those that Where does not rule out.
	// ListedInFull is when they all last were, if that is known. It is set only if Partial is, or the freshness is "recent".
	Partial      bool
	ListedInFull time.Time
	// RecordedFiles are those that the version knows. ScannedFiles were read with no index to narrow them down.
	RecordedFiles, ScannedFiles int64
	// Searched are the columns in which Values were looked for. It is nil if all were, or none.
	Searched []string
	// NoIndex reports that [Query.Scan] took effect.
	NoIndex bool
	// TimeColumn is the column that Since and Until were applied to.
	TimeColumn string
	Warnings   []string
	Cost       Cost
}

// A Cost is what was asked of the store.
type Cost struct {
	Files    int64 // users' files that were read
	Chunks   int64 // that the indexes kept
	Requests int64
	Bytes    int64
	Time     time.Duration
}

// Summary describes the run that ended last.
func (r *Result) Summary() Summary { return r.summary }

// run executes the query for the given columns, and keeps its summary.
func (r *Result) run(ctx context.Context, columns []string, work func(context.Context, *query.Execution) error) error {
	if err := r.query.check(); err != nil {
		return err
	}
	var meter blobstore.Meter
	ctx, began := blobstore.WithMeter(ctx, &meter), time.Now()
	x := r.execution(columns)
	err := work(ctx, x)
	if r.query.Scan && x.State == nil && r.ds.mayDoWithoutIndex(x.Freshness, err) {
		x = r.execution(columns)
		err = r.ds.withoutIndex(ctx, x, err, func() error { return work(ctx, x) })
	}
	r.summary = summaryOf(x)
	r.summary.Cost = Cost{x.Files, x.Chunks, meter.Requests(), meter.Bytes(), time.Since(began)}
	return public(x.Engine.Data, err)
}

func (q *Query) check() error {
	switch {
	case q.Limit < 0:
		return errors.New("the limit cannot be negative")
	case q.All && len(q.Keys) > 0:
		return errors.New("a query cannot search both every column and some that it names")
	case q.Matches && q.Values == nil:
		return errors.New("telling what each row matched needs values")
	case len(q.CountBy) > 0 && (q.Matches || len(q.Columns) > 0):
		return errors.New("counts have only the columns that they are by")
	}
	return q.Where.err
}

func (r *Result) execution(columns []string) *query.Execution {
	q := r.query
	x := &query.Execution{
		Engine: r.ds.engine,
		Query: query.Query{
			Keys: q.Keys, All: q.All, IgnoreCase: q.IgnoreCase, Contains: q.Contains, Scan: q.Scan,
			Where: q.Where.expr, Since: q.Since, Until: q.Until, Columns: columns,
		},
		Freshness: query.Freshness{IndexedOnly: q.IndexedOnly, At: q.At, Only: q.Only, Mode: q.Freshness, Where: q.Where.expr},
	}
	if q.Values != nil {
		x.Query.Values = ids.NewSet(q.Values)
	}
	if q.MaxScan != 0 {
		x.Query.MaxScan = new(max(q.MaxScan, 0))
	}
	if len(q.CountBy) == 0 {
		x.Query.Order, x.Query.Limit = ordering.Parse(q.OrderBy), q.Limit
	}
	return x
}

func summaryOf(x *query.Execution) Summary {
	s := Summary{Listed: !x.Freshness.IndexedOnly, ScannedFiles: x.Scanned, Warnings: x.Warnings, NoIndex: x.Freshness.WithoutIndex}
	if changes := x.Changes; changes != nil {
		s.Partial, s.ListedInFull = changes.Partial, changes.ListedInFull
	}
	if state := x.State; state != nil {
		s.Version, s.Committed, s.RecordedFiles = state.Version, state.Time, state.Live().Files
	}
	if p := x.Plan; p != nil {
		s.NoIndex, s.TimeColumn = s.NoIndex || p.ForWantOfIndex, p.TimeColumn
		for _, search := range p.Searches {
			if !p.SearchesAll() && !slices.Contains(s.Searched, search.In) {
				s.Searched = append(s.Searched, search.In)
			}
		}
	}
	return s
}

func (r *Result) columns() []string {
	if len(r.query.Columns) == 0 {
		return nil
	}
	return r.query.Columns
}

// Rows gives the matching rows, in no promised order unless the query has one. An error ends
// the sequence; an [*IncompleteError] comes after all the rows that could be read.
func (r *Result) Rows() iter.Seq2[Row, error] {
	return stream(r.ctx, r.query.Limit, func(ctx context.Context, send func([]Row) error) error {
		switch {
		case len(r.query.CountBy) > 0:
			return r.sendCounts(ctx, send)
		case len(r.query.OrderBy) > 0:
			return r.sendSorted(ctx, send)
		}
		return r.run(ctx, r.columns(), func(ctx context.Context, x *query.Execution) error {
			return x.Rows(ctx, func() query.Visitor {
				maker := r.newRowMaker(x)
				return func(m *query.Match) error {
					out := rowBuffer{send: send}
					return cmp.Or(maker.each(m, func(_ int, row Row) error { return out.add(row) }), out.flush())
				}
			})
		})
	})
}

// Counts returns how many rows hold each of the query's Values, in their
// order. With an [*IncompleteError] the counts are of the files that could be read.
func (r *Result) Counts() ([]int64, error) {
	if r.query.Values == nil {
		return nil, errors.New("counting the rows of each value needs values")
	}
	running := make([]atomic.Int64, len(r.query.Values))
	err := r.run(r.ctx, []string{}, func(ctx context.Context, x *query.Execution) error {
		return x.Rows(ctx, func() query.Visitor {
			return func(m *query.Match) error {
				m.Values(func(_, value int) { running[value].Add(1) })
				return nil
			}
		})
	})
	if err != nil && !errors.As(err, new(*IncompleteError)) {
		return nil, err
	}
	counts := make([]int64, len(running))
	for i := range running {
		counts[i] = running[i].Load()
	}
	return counts, err
}

// stream turns work that sends items from many goroutines into a sequence of
// at most limit items. The work has ended by the time that the sequence does.
func stream[T any](ctx context.Context, limit int64, work func(ctx context.Context, send func([]T) error) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		items := make(chan []T, 4)
		var sent atomic.Int64
		var err error
		go func() {
			defer close(items)
			err = work(ctx, func(some []T) (stop error) {
				if over := sent.Add(int64(len(some))) - limit; limit > 0 && over >= 0 {
					some, stop = some[:max(int64(len(some))-over, 0)], query.ErrStop
				}
				select {
				case items <- some:
					return stop
				case <-ctx.Done():
					return ctx.Err()
				}
			})
		}()
		defer func() {
			cancel()
			for range items {
			}
		}()
		for some := range items {
			for _, item := range some {
				if !yield(item, nil) {
					return
				}
			}
		}
		if err != nil {
			var none T
			yield(none, err)
		}
	}
}
