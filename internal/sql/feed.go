//go:build cgo

package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/chunkdex/chunkdex/blobstore"

	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	// readyChunks is how far a scan runs ahead of DuckDB.
	readyChunks = 64
	// patience is how long DuckDB waits for a full chunk before it takes what
	// there is, which may be all that a LIMIT needs.
	patience = 100 * time.Millisecond
)

// A feed runs a plan, and turns its matches into DuckDB's chunks.
type feed struct {
	table   *table
	columns []*column
	types   []*value.Type

	ready chan *duck.Chunk
	stop  context.CancelFunc
	err   error // set before ready is closed

	mu   sync.Mutex
	idle []*filler
	held []*duck.Chunk // that have been looked at, and come first
}

// startFeed takes some of a table's columns from the matches that run gives.
func startFeed(ctx context.Context, t *table, columns []int, run func(context.Context, func() query.Visitor) error) *feed {
	f := &feed{table: t, ready: make(chan *duck.Chunk, readyChunks)}
	for _, i := range columns {
		f.columns, f.types = append(f.columns, t.columns[i]), append(f.types, t.columns[i].Type)
	}
	ctx, f.stop = context.WithCancel(ctx)
	go func() {
		defer close(f.ready)
		err := run(ctx, func() query.Visitor { return func(m *query.Match) error { return f.visit(ctx, m) } })
		if incomplete, ok := errors.AsType[*query.IncompleteError](err); ok {
			t.report(incomplete.Problems)
			err = nil
		}
		for chunk := f.partial(); chunk != nil; chunk = f.partial() {
			if sendErr := f.send(ctx, chunk); err == nil {
				err = sendErr
			}
		}
		f.err = err
	}()
	return f
}

func (f *feed) send(ctx context.Context, chunk *duck.Chunk) error {
	select {
	case f.ready <- chunk:
		return nil
	case <-ctx.Done():
		chunk.Free()
		return ctx.Err()
	}
}

// partial returns a chunk that is not full and that nobody is filling, or nil.
func (f *feed) partial() *duck.Chunk {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, idle := range f.idle {
		if idle.chunk != nil {
			return idle.take()
		}
	}
	return nil
}

// hold reads the feed to its end and keeps the chunks for DuckDB. It gives up,
// and loses nothing, once there are more than most rows.
func (f *feed) hold(most int) (all bool, err error) {
	for rows := 0; rows <= most; {
		chunk, err := f.receive()
		if chunk == nil {
			return err == nil, err
		}
		f.held, rows = append(f.held, chunk), rows+chunk.Rows
	}
	return false, nil
}

// next returns a chunk for the caller to free, or nil at the end.
func (f *feed) next() (chunk *duck.Chunk, err error) {
	f.mu.Lock()
	if len(f.held) > 0 {
		chunk, f.held = f.held[0], f.held[1:]
	}
	f.mu.Unlock()
	if chunk != nil {
		return chunk, nil
	}
	return f.receive()
}

func (f *feed) receive() (*duck.Chunk, error) {
	for {
		select {
		case chunk, more := <-f.ready:
			if !more {
				return nil, f.err
			}
			return chunk, nil
		case <-time.After(patience):
			if chunk := f.partial(); chunk != nil {
				return chunk, nil
			}
		}
	}
}

func (f *feed) close() {
	f.stop()
	for chunk := range f.ready {
		f.held = append(f.held, chunk)
	}
	for _, chunk := range f.held {
		chunk.Free()
	}
	f.held = nil
}

func (f *feed) visit(ctx context.Context, m *query.Match) error {
	f.mu.Lock()
	fill := &filler{feed: f}
	if last := len(f.idle) - 1; last >= 0 {
		fill, f.idle = f.idle[last], f.idle[:last]
	}
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.idle = append(f.idle, fill)
	}()
	for rows := fill.choose(m); len(rows) > 0; {
		if fill.chunk == nil {
			fill.chunk = duck.NewChunk(f.types)
		}
		some := rows[:min(len(rows), duck.ChunkRows-fill.chunk.Rows)]
		if err := fill.append(m, some); err != nil {
			fill.take().Free()
			file, _ := m.Origin(int(fill.failed))
			return fmt.Errorf("%s: %w", f.table.dataset.Data.URL(file.Name), err)
		}
		if rows = rows[len(some):]; fill.chunk.Rows == duck.ChunkRows {
			if err := f.send(ctx, fill.take()); err != nil {
				return err
			}
		}
	}
	return nil
}

// A filler fills one chunk after another, for one goroutine at a time.
type filler struct {
	*feed
	chunk   *duck.Chunk
	rows    []int32
	places  map[string]int // of the columns, by the names that records use; -1 for none
	present []bool
	failed  int32 // the row that append could not take
}

func (f *filler) take() (chunk *duck.Chunk) {
	chunk, f.chunk = f.chunk, nil
	chunk.Seal()
	return chunk
}

func (f *filler) choose(m *query.Match) []int32 {
	rows, n := slices.Grow(f.rows[:0], len(m.Keep))[:len(m.Keep)], 0
	for row, keep := range m.Keep {
		if rows[n] = int32(row); keep {
			n++
		}
	}
	f.rows = rows[:n]
	return f.rows
}

// in returns the column's vector in a batch, or nil.
func (c *column) in(b *value.Batch) *value.Vector {
	at := slices.IndexFunc(b.Columns, func(v value.Vector) bool { return v.Name == c.stored })
	if at < 0 {
		at = slices.IndexFunc(b.Columns, func(v value.Vector) bool { return c.isNamed(v.Name) })
	}
	if at < 0 {
		return nil
	}
	return &b.Columns[at]
}

func (c *column) isNamed(name string) bool {
	return c.origin == nil && (name == c.stored || !c.twin && value.Fold(name) == value.Fold(c.stored))
}

// A columnError is a value that could not be given to DuckDB.
type columnError struct {
	*column
	err error
}

func (e *columnError) Error() string { return fmt.Sprintf("column %q: %v", e.Name, e.err) }
func (e *columnError) Unwrap() error { return e.err }

func (f *filler) put(i int, row int32, v value.Value) error {
	v, err := convert(v, f.types[i])
	if err == nil {
		err = f.chunk.Columns[i].Append(v)
	}
	if err != nil {
		f.failed = row
		return &columnError{f.columns[i], err}
	}
	return nil
}

func at(vector *value.Vector, row int32) value.Value {
	if vector == nil {
		return value.Value{}
	}
	return vector.At(int(row))
}

func (f *filler) append(m *query.Match, rows []int32) error {
	b := m.Batch
	f.chunk.Rows += len(rows)
	for i, c := range f.columns {
		if c.origin != nil {
			if err := f.appendOrigins(i, m, rows); err != nil {
				return err
			}
		}
	}
	if b.Records != nil && len(f.columns) > 0 {
		return f.appendRecords(b, rows)
	}
	for i, c := range f.columns {
		vector := c.in(b)
		if c.origin != nil || vector != nil && f.chunk.Columns[i].AppendRows(vector, rows) {
			continue
		}
		for _, row := range rows {
			if err := f.put(i, row, at(vector, row)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *filler) appendOrigins(i int, m *query.Match, rows []int32) error {
	var last blobstore.Object
	var v value.Value
	for _, row := range rows {
		file, number := m.Origin(int(row))
		if o := f.columns[i].origin; v.IsNull() || file.Name != last.Name || o.Name == rowColumn {
			last, v = file, o.of(f.table, file, number)
		}
		if err := f.put(i, row, v); err != nil {
			return err
		}
	}
	return nil
}

// mostPlaces bounds what is remembered of records that are keyed by data.
const mostPlaces = 1 << 14

func (f *filler) place(name string) int {
	place, known := f.places[name]
	if !known {
		if len(f.places) == 0 || len(f.places) > mostPlaces {
			f.places = map[string]int{}
		}
		place = slices.IndexFunc(f.columns, func(c *column) bool { return c.isNamed(name) })
		f.places[strings.Clone(name)] = place
	}
	return place
}

func (f *filler) appendRecords(b *value.Batch, rows []int32) error {
	folders := make([]*value.Vector, len(f.columns))
	for i, c := range f.columns {
		folders[i] = c.in(b)
	}
	for _, row := range rows {
		f.present = append(f.present[:0], make([]bool, len(f.columns))...)
		left := len(f.columns)
		for name, member := range b.Records[row].Members {
			if i := f.place(name); i >= 0 && !f.present[i] {
				if err := f.put(i, row, member); err != nil {
					return err
				}
				if f.present[i], left = true, left-1; left == 0 {
					break
				}
			}
		}
		for i, present := range f.present {
			if present || f.columns[i].origin != nil {
				continue
			}
			if err := f.put(i, row, at(folders[i], row)); err != nil {
				return err
			}
		}
	}
	return nil
}
