package parquet

import (
	"context"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/internal/passes"
	"github.com/chunkdex/chunkdex/internal/value"
)

// This file reads what is too wide to decode at once, a few leaves at a time.

func sumOverLeaves(columns []column, each func(leaf int) int64) (total int64) {
	for _, c := range columns {
		for leaf := c.shape.first; leaf < c.shape.end; leaf++ {
			total += each(leaf)
		}
	}
	return total
}

func countLeaves(columns []column) (n int) {
	for _, c := range columns {
		n += c.shape.end - c.shape.first
	}
	return n
}

// planPasses returns nil if one pass will do.
func planPasses(columns []column, workingBytes func(leaf int) int64, limits passes.Limits) *passes.Plan {
	if limits.Fits(sumOverLeaves(columns, workingBytes)) {
		return nil
	}
	var describe func(c column) *passes.Column
	describe = func(c column) *passes.Column {
		described := &passes.Column{Name: c.name, Type: c.shape.typ, Bytes: sumOverLeaves([]column{c}, workingBytes)}
		for i := 0; i < len(c.shape.parts) && c.shape.typ.Kind != value.Map; i++ {
			described.Parts = append(described.Parts, describe(column{c.shape.names[i], c.shape.parts[i]}))
		}
		return described
	}
	described := make([]*passes.Column, len(columns))
	for i, c := range columns {
		described[i] = describe(c)
	}
	return passes.NewPlan(described, limits)
}

// columnsIn returns what a pass reads of the columns that were planned.
func columnsIn(pass int, plan *passes.Plan, columns []column) (own []column) {
	for i, c := range columns {
		if plan.Columns[i].In(pass) {
			own = append(own, column{c.name, c.shape.within(pass, plan.Columns[i])})
		}
	}
	return own
}

// within returns the shape with only the leaves that a pass reads.
func (s *shape) within(pass int, planned *passes.Column) *shape {
	if !planned.Divided() {
		return s
	}
	own := *s
	own.parts, own.names = nil, nil
	for i, part := range planned.Parts {
		if part.In(pass) {
			own.parts, own.names = append(own.parts, s.parts[i].within(pass, part)), append(own.names, s.names[i])
		}
	}
	own.first, own.end = own.parts[0].first, own.parts[len(own.parts)-1].end
	return &own
}

// runInPasses is run for one row group, by a plan that may be nil.
func (s scan) runInPasses(ctx context.Context, group rowGroup, columns []column, plan *passes.Plan, sink chunks.Sink) error {
	if plan == nil {
		return s.run(ctx, []rowGroup{group}, columns, sink)
	}
	var leaves []int // how many each pass has
	scanPass := func(pass int, sink chunks.Sink) error {
		own := columnsIn(pass, plan, columns)
		leaves = append(leaves, countLeaves(own))
		return s.run(ctx, []rowGroup{group}, own, sink)
	}
	join := func(locators [][]byte) ([]byte, error) {
		if !s.locate {
			return nil, nil
		}
		var all []span
		for pass, locator := range locators {
			spans, err := decodeLocator(locator, leaves[pass])
			if err != nil {
				return nil, err
			}
			all = append(all, spans...)
		}
		return encodeLocator(all), nil
	}
	return plan.Scan(ctx, scanPass, join, sink)
}

// workingBytes guesses what Read holds of a leaf: all that it fetches, and a page and a dictionary decompressed.
func (t target) workingBytes(leaf int) int64 {
	const usualRatio, overhead = 4, 2 << 10
	s := t.everySpan[leaf]
	held := func(stored int64) int64 { return stored + max(stored, min(usualRatio*stored, usualPage)) }
	return held(s.pages.Length) + held(s.dictionary.Length) + overhead
}

// readWithin is read, in passes if need be. Only a trip's first chunk can be large.
func (r *chunkReader) readWithin(ctx context.Context, trip []target, limits passes.Limits) error {
	if len(trip) == 0 {
		return nil
	}
	first := trip[0]
	plan := planPasses(first.columns, first.workingBytes, limits)
	if plan == nil {
		return r.read(ctx, trip)
	}
	var rest []target
	if other := slices.IndexFunc(trip, func(t target) bool { return t.layout != first.layout }); other >= 0 {
		trip, rest = trip[:other], trip[other:]
	}
	list := make([]chunks.Chunk, len(trip))
	for i, t := range trip {
		list[i] = t.Chunk
	}
	readPass := func(pass int, visit func(*value.Batch) error) error {
		own := chunkReader{file: r.file, visit: visit, rows: new(rowReader)}
		defer own.close()
		columns, narrow := columnsIn(pass, plan, first.columns), make([]target, len(trip))
		for i, t := range trip {
			narrow[i] = t.only(columns)
		}
		return own.read(ctx, narrow)
	}
	if err := plan.Read(ctx, list, readPass, r.visit); err != nil {
		return err
	}
	return r.readWithin(ctx, rest, limits)
}
