package chunkdex

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/extsort"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/query/ordering"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A tally counts rows by their values in some columns. Values that print the same are one group,
// so that 200 in a CSV file and 200 in a Parquet file are. It is safe for concurrent use.
type tally struct {
	by projection

	mu      sync.Mutex
	groups  map[string]*group
	held    int
	spilled extsort.Sorter // partial counts, by group
}

type group struct {
	rows   int64
	values []byte // packed, of its first row
}

func newTally(ctx context.Context, by projection) *tally {
	return &tally{by: by, groups: map[string]*group{}, spilled: extsort.Sorter{Memory: query.SortMemory(ctx)}}
}

func (t *tally) add(m *query.Match) error {
	const groupOverhead = 96
	cell := t.by.bind(m.Batch)
	own := map[string]*group{}
	var key []byte
	for i, keep := range m.Keep {
		if !keep {
			continue
		}
		key = key[:0]
		for c := range t.by.paths {
			if v := cell(i, c); !v.IsNull() {
				start := len(key)
				key = v.AppendText(key)
				key = binary.BigEndian.AppendUint32(key, uint32(len(key)-start+1))
			} else {
				key = append(key, 0, 0, 0, 0)
			}
		}
		g := own[string(key)]
		if g == nil {
			g = &group{}
			for c := range t.by.paths {
				g.values = packed.Append(g.values, cell(i, c))
			}
			own[string(key)] = g
		}
		g.rows++
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, g := range own {
		if known := t.groups[key]; known != nil {
			known.rows += g.rows
		} else {
			t.groups[key], t.held = g, t.held+len(key)+len(g.values)+groupOverhead
		}
	}
	if int64(t.held) > t.spilled.Memory/2 {
		return t.spill()
	}
	return nil
}

func (t *tally) spill() error {
	var record []byte
	for key, g := range t.groups {
		record = extsort.Append(record[:0], []byte(key), append(binary.AppendUvarint(nil, uint64(g.rows)), g.values...))
		if err := t.spilled.Add(record); err != nil {
			return err
		}
	}
	t.groups, t.held = map[string]*group{}, 0
	return nil
}

// each ends the adding, and calls visit with each group's values, followed by its count.
func (t *tally) each(visit func(values []value.Value) error) error {
	if err := t.spill(); err != nil {
		return err
	}
	var key []byte
	var current group
	end := func() error {
		if current.rows == 0 {
			return nil
		}
		var values []value.Value
		for d := wire.NewDecoder(current.values); len(values) < len(t.by.paths); {
			values = append(values, packed.Read(d))
		}
		return visit(append(values, value.OfInt(current.rows)))
	}
	for record, err := range t.spilled.Sorted() {
		if err != nil {
			return err
		}
		rows, n := binary.Uvarint(record.Body())
		if !bytes.Equal(record.Key(), key) {
			if err := end(); err != nil {
				return err
			}
			key, current = bytes.Clone(record.Key()), group{values: bytes.Clone(record.Body()[n:])}
		}
		current.rows += int64(rows)
	}
	return end()
}

// countOrder returns the order of counts with these columns, of which the last is the count, and the place of each of its columns.
func countOrder(names, orderBy []string) (order []ordering.Column, places []int, err error) {
	order = append(ordering.Parse(orderBy), ordering.Column{Name: names[len(names)-1], Descending: true})
	for _, column := range order {
		place := slices.IndexFunc(names, func(name string) bool { return value.SameName(name, column.Name) })
		if places = append(places, place); place < 0 {
			return nil, nil, fmt.Errorf("counts cannot be ordered by %q, since they have only the columns %q", column.Name, names)
		}
	}
	return order, places, nil
}

func (r *Result) sendCounts(ctx context.Context, send func([]Row) error) error {
	by := newProjection(r.query.CountBy)
	names := countFields.after(by.names)
	order, places, err := countOrder(names, r.query.OrderBy)
	if err != nil {
		return err
	}
	counts := newTally(ctx, by)
	defer func() { counts.spilled.Close() }()
	gathering := r.run(ctx, by.names, func(ctx context.Context, x *query.Execution) error {
		return x.Gather(ctx, func(*query.Plan, *ordering.Top) func() query.Visitor {
			counts.spilled.Close()
			counts = newTally(ctx, by)
			return func() query.Visitor { return counts.add }
		})
	})
	if gathering != nil && !errors.As(gathering, new(*IncompleteError)) {
		return gathering
	}
	sorter := newRowSorter(ctx)
	defer sorter.Close()
	var key, record []byte
	err = counts.each(func(values []value.Value) (err error) {
		if key, err = appendSortKey(key[:0], order, func(i int) value.Value { return values[places[i]] }); err != nil {
			return err
		}
		for _, v := range values { // ties come in the order of their values
			if longer, err := (ordering.Column{}).AppendKey(key, v); err == nil {
				key = longer
			}
		}
		record = sorter.appendRecord(record[:0], key, Row{value: value.OfStruct(names, values)})
		return sorter.Add(record)
	})
	if err != nil {
		return err
	}
	return sorter.send(send, gathering)
}
