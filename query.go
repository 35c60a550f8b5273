package chunkdex

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Query asks for the rows that hold any of Values and satisfy Where. The
// zero Query asks for every row.
type Query struct {
	// Values are ids as a person pastes them. A GUID matches in any spelling,
	// other text byte for byte, a number by value and binary by its hex. nil
	// asks for no particular value; an empty list that is not nil matches nothing.
	Values []string
	// Keys are the columns to look for Values in; a.b reaches nested fields.
	// With none, every key and token index is searched.
	Keys []string

	Where Predicate

	// Columns, if there are any, are all that each row will have.
	Columns []string
	// Limit, if it is not 0, is the most rows or chunks to give.
	Limit int64

	// IndexedOnly answers from the last commit, with no listing.
	IndexedOnly bool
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
	ds      *Dataset
	ctx     context.Context
	query   Query
	summary Summary
}

// A Summary tells what an answer was based on, and what it took.
type Summary struct {
	Version   int64
	Committed time.Time // when the version was
	// Listed reports that the folder was listed, so that the answer is that of the files as they are now.
	Listed bool
	// RecordedFiles are those that the version knows. ScannedFiles were read with no index to narrow them down.
	RecordedFiles, ScannedFiles int64
	Warnings                    []string
	Cost                        Cost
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
	q := r.query
	if q.Where.err != nil {
		return q.Where.err
	}
	if q.Limit < 0 {
		return errors.New("the limit cannot be negative")
	}
	x := &query.Execution{
		Engine:    r.ds.engine,
		Query:     query.Query{Keys: q.Keys, Where: q.Where.expr, Columns: columns},
		Freshness: query.Freshness{IndexedOnly: q.IndexedOnly, At: q.At, Only: q.Only},
	}
	if q.Values != nil {
		x.Query.Values = ids.NewSet(q.Values)
	}
	if q.MaxScan != 0 {
		x.Query.MaxScan = new(max(q.MaxScan, 0))
	}
	var meter blobstore.Meter
	began := time.Now()
	err := work(blobstore.WithMeter(ctx, &meter), x)
	r.summary = Summary{
		Listed: !q.IndexedOnly, ScannedFiles: x.Scanned, Warnings: x.Warnings,
		Cost: Cost{x.Files, x.Chunks, meter.Requests(), meter.Bytes(), time.Since(began)},
	}
	if s := x.State; s != nil {
		r.summary.Version, r.summary.Committed, r.summary.RecordedFiles = s.Version, s.Time, s.Live().Files
	}
	return r.ds.public(err)
}

func (r *Result) columns() []string {
	if len(r.query.Columns) == 0 {
		return nil
	}
	return r.query.Columns
}

// Rows gives the matching rows, in no promised order. An error ends the
// sequence; an [*IncompleteError] comes after all the rows that could be read.
func (r *Result) Rows() iter.Seq2[Row, error] {
	return stream(r.ctx, r.query.Limit, func(ctx context.Context, send func([]Row) error) error {
		shape := newProjection(r.columns())
		return r.run(ctx, r.columns(), func(ctx context.Context, x *query.Execution) error {
			return x.Rows(ctx, func() query.Visitor {
				return func(m *query.Match) error { return shape.send(r.ds.d.Data, m, send) }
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

// rowsAtOnce is how many rows are handed to the caller's goroutine together.
const rowsAtOnce = 256

// A projection makes rows of the chosen columns, or of all.
type projection struct {
	names []string
	paths []value.Path
}

func newProjection(columns []string) (p projection) {
	for _, name := range columns {
		if !slices.Contains(p.names, name) {
			p.names, p.paths = append(p.names, name), append(p.paths, value.NewPath(name))
		}
	}
	return p
}

func (p projection) send(data *blobstore.Store, m *query.Match, send func([]Row) error) error {
	bindings := make([]value.Binding, len(p.paths))
	for i, path := range p.paths {
		bindings[i] = path.Bind(m.Batch)
	}
	var rows []Row
	var name, url string
	for i, keep := range m.Keep {
		if !keep {
			continue
		}
		file, number := m.Origin(i)
		if file.Name != name {
			name, url = file.Name, data.URL(file.Name)
		}
		row := Row{origin: Origin{File: url, Version: file.Version, Row: number}}
		if p.names == nil {
			row.value = m.Batch.Row(i)
		} else {
			items := make([]value.Value, len(bindings))
			for c := range bindings {
				items[c] = gather(func(visit func(value.Value)) bool { return bindings[c].Each(i, visit) }).Clone()
			}
			row.value = value.OfStruct(p.names, items)
		}
		if rows = append(rows, row); len(rows) == rowsAtOnce {
			if err := send(rows); err != nil {
				return err
			}
			rows = nil
		}
	}
	return send(rows)
}

// gather returns what a path reaches: NULL for nothing, and a list for several values.
func gather(each func(visit func(value.Value)) bool) value.Value {
	var found []value.Value
	each(func(v value.Value) { found = append(found, v) })
	switch len(found) {
	case 0:
		return value.Value{}
	case 1:
		return found[0]
	}
	return value.OfList(found)
}
