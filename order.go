package chunkdex

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/extsort"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/query/ordering"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// originBytes end each key of a rowSorter: a file's number and a row's. So rows that tie keep their order within a file.
const originBytes = 4 + 8

// A rowSorter sorts rows by their keys. Its methods but send are safe for concurrent use.
type rowSorter struct {
	extsort.Sorter
	mu      sync.Mutex
	files   []Origin // without their rows
	numbers map[Origin]uint32
}

func newRowSorter(ctx context.Context) *rowSorter {
	return &rowSorter{Sorter: extsort.Sorter{Memory: query.SortMemory(ctx)}, numbers: map[Origin]uint32{}}
}

// appendRecord appends what Add takes for a row.
func (s *rowSorter) appendRecord(dst, key []byte, row Row) []byte {
	file := Origin{File: row.origin.File, Version: row.origin.Version}
	s.mu.Lock()
	number, known := s.numbers[file]
	if !known {
		number = uint32(len(s.files))
		s.files, s.numbers[file] = append(s.files, file), number
	}
	s.mu.Unlock()
	start := len(dst)
	dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(append(extsort.Begin(dst), key...), number), uint64(row.origin.Row))
	extsort.Record(dst[start:]).EndKey()
	dst = packed.Append(dst, row.value)
	extsort.Record(dst[start:]).End()
	return dst
}

// send gives out the rows in order, and then returns the error of an incomplete answer. After any other error it gives none.
func (s *rowSorter) send(send func([]Row) error, gathering error) error {
	if gathering != nil && !errors.As(gathering, new(*IncompleteError)) {
		return gathering
	}
	out := rowBuffer{send: send}
	var err error
	for record, readErr := range s.Sorted() {
		if err = readErr; err == nil {
			tail := record.Key()[len(record.Key())-originBytes:]
			row := Row{packed.Read(wire.NewDecoder(bytes.Clone(record.Body()))), s.files[binary.BigEndian.Uint32(tail)]}
			row.origin.Row = int64(binary.BigEndian.Uint64(tail[4:]))
			err = out.add(row)
		}
		if err != nil {
			break
		}
	}
	if err == nil {
		err = out.flush()
	}
	if err == nil || errors.Is(err, query.ErrStop) {
		return gathering
	}
	return err
}

func appendSortKey(dst []byte, order []ordering.Column, cell func(column int) value.Value) (_ []byte, err error) {
	for i := 0; i < len(order) && err == nil; i++ {
		dst, err = order[i].AppendKey(dst, cell(i))
	}
	return dst, err
}

func (r *Result) sendSorted(ctx context.Context, send func([]Row) error) error {
	sorter := newRowSorter(ctx)
	defer func() { sorter.Close() }()
	err := r.run(ctx, r.columns(), func(ctx context.Context, x *query.Execution) error {
		return x.Gather(ctx, func(p *query.Plan, top *ordering.Top) func() query.Visitor {
			sorter.Close()
			sorter = newRowSorter(ctx)
			return func() query.Visitor { return sortingVisitor(sorter, r.newRowMaker(x), p.Order, top) }
		})
	})
	return sorter.send(send, err)
}

// sortingVisitor adds matches to a sorter, except those that top, if it is not nil, knows to be past the limit.
func sortingVisitor(sorter *rowSorter, maker *rowMaker, order []ordering.Column, top *ordering.Top) query.Visitor {
	var by projection
	for _, column := range order {
		by.paths = append(by.paths, value.NewPath(column.Name))
	}
	var keys, kept [][]byte
	var buffer, records []byte
	return func(m *query.Match) (err error) {
		cell := by.bind(m.Batch)
		keys, kept, buffer, records = slices.Grow(keys[:0], len(m.Keep))[:len(m.Keep)], kept[:0], buffer[:0], records[:0]
		for i, keep := range m.Keep {
			if start := len(buffer); keep {
				if buffer, err = appendSortKey(buffer, order, func(column int) value.Value { return cell(i, column) }); err != nil {
					return err
				}
				keys[i], kept = buffer[start:], append(kept, buffer[start:])
			}
		}
		if top != nil {
			last := top.Offer(kept)
			for i := 0; last != nil && i < len(m.Keep); i++ {
				m.Keep[i] = m.Keep[i] && bytes.Compare(keys[i], last) <= 0
			}
		}
		_ = maker.each(m, func(i int, row Row) error { // which fails only if this does
			records = sorter.appendRecord(records, keys[i], row)
			return nil
		})
		return sorter.Add(records)
	}
}
