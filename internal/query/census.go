package query

import (
	"strings"

	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/value"
)

// mostCounted is more columns than a schema keeps.
const mostCounted = 1 << 13

// A census counts a file's cells just as its zone maps would, by column name.
// Each column has a collector of its own, so that none is left out for want of room.
type census map[string]*tally

type tally struct {
	*zone.Collector
	members []value.Value // of the batch's records
}

var cellType = &value.Type{Kind: value.Cell}

func (c census) of(name string) *tally {
	t := c[name]
	if t == nil && len(c) < mostCounted {
		t = &tally{Collector: zone.NewCollector()}
		c[strings.Clone(name)] = t
	}
	return t
}

func (t *tally) add(column value.Vector, rows int) {
	column.Name = "cells"
	t.Add(&value.Batch{Rows: rows, Columns: []value.Vector{column}})
}

func (c census) add(b *value.Batch) {
	for _, column := range b.Columns {
		if t := c.of(column.Name); t != nil && column.Type.Kind == value.Cell {
			t.add(column, b.Rows)
		}
	}
	for _, record := range b.Records {
		for name, member := range record.Members {
			if t := c.of(name); t != nil && !member.Kind().Nested() {
				t.members = append(t.members, member)
			}
		}
	}
	for _, t := range c {
		t.add(value.Vector{Type: cellType, Values: t.members}, len(t.members))
		t.members = t.members[:0]
	}
}

func (c census) addTo(columns *Columns) error {
	for name, t := range c {
		facts, _ := t.EndChunk()
		for _, fact := range facts {
			if err := columns.count(value.Fold(name), fact.Data); err != nil {
				return err
			}
		}
	}
	return nil
}
