package parquet

import (
	"context"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A batch stays within each of these, so that it stays in the processor's cache.
const (
	batchRows  = 4096
	batchCells = 256 << 10
	batchBytes = 2 << 20 // of nested values, or of one column's shared prefixes
)

// A rowReader joins the leaves of the chosen columns into batches.
type rowReader struct {
	columns   []column
	leaves    []*leaf // of those columns
	assembler assembler
	nested    [][]value.Value // the batch's values, for each column that is nested
	batch     value.Batch
	held      atomic.Int64
}

func (s *schema) choose(columns chunks.Columns) (chosen []column) {
	for _, c := range s.columns {
		if columns == nil || columns(c.name) {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

func emptyVectors(columns []column) []value.Vector {
	vectors := make([]value.Vector, len(columns))
	for i, c := range columns {
		vectors[i] = value.Vector{Name: c.name, Type: c.shape.typ}
	}
	return vectors
}

func newRowReader(s *schema, columns []column) *rowReader {
	r := &rowReader{columns: columns, nested: make([][]value.Value, len(columns))}
	r.assembler.leaves = make([]*leaf, len(s.leaves))
	r.batch.Columns = emptyVectors(columns)
	for _, c := range columns {
		for _, node := range s.leaves[c.shape.first:c.shape.end] {
			l := newLeaf(node, c.shape.parts != nil, &r.held)
			r.leaves, r.assembler.leaves[node.first] = append(r.leaves, l), l
		}
	}
	return r
}

// number is a leaf's place in its schema.
func (l *leaf) number() int { return l.pages.column.first }

func (r *rowReader) close() {
	for _, l := range r.leaves {
		l.recycle()
	}
}

// deliver passes the next rows to visit and returns how many it passed. own
// reports that the error arose in reading, and is not visit's.
func (r *rowReader) deliver(ctx context.Context, first, rows int64, visit func(*value.Batch) error) (given int64, own bool, err error) {
	step := int64(min(batchRows, max(16, batchCells/(len(r.leaves)+1))))
	for given < rows {
		if err := ctx.Err(); err != nil {
			return given, false, err
		}
		n, err := r.fill(int(min(step, rows-given)))
		if err != nil {
			return given, true, err
		}
		r.batch.FirstRow, r.batch.Rows = first+given, n
		if err := visit(&r.batch); err != nil {
			return given, false, err
		}
		given += int64(n)
	}
	return given, false, nil
}

// fill decodes from 1 to most rows into the batch's columns.
func (r *rowReader) fill(most int) (n int, err error) {
	defer recoverFault(&err)
	n, anyNested := most, false
	for _, l := range r.leaves {
		if l.nested {
			anyNested = true
			continue
		}
		available, err := l.available()
		if err != nil {
			return 0, err
		}
		if n = min(n, available); n == 0 {
			return 0, l.endedEarly()
		}
	}
	if anyNested {
		if n, err = r.assemble(n); err != nil {
			return 0, err
		}
	}
	for i, c := range r.columns {
		vector := value.Vector{Type: c.shape.typ, Values: r.nested[i]}
		if l := r.assembler.leaves[c.shape.first]; !l.nested {
			l.use()
			if err := l.decode(n); err != nil {
				return 0, err
			}
			vector = l.block
		}
		vector.Name = c.name
		r.batch.Columns[i] = vector
	}
	return n, nil
}

// assemble builds the nested columns row by row, since only that tells how many rows fit.
func (r *rowReader) assemble(most int) (n int, err error) {
	r.assembler.startBatch()
	for room := true; room && n < most; n, room = n+1, r.assembler.endRow() {
		for i, c := range r.columns {
			if c.shape.parts != nil {
				v, err := r.assembler.build(c.shape, 0)
				if err != nil {
					return 0, err
				}
				r.nested[i] = append(r.nested[i][:n], v)
			}
		}
	}
	return n, nil
}
