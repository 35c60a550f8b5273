package orc

import (
	"context"
	"math"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/internal/passes"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// This file reads what is too wide to decode at once, a few columns at a time.

// workingBytes guesses what decoding a column holds: its whole dictionary and,
// of each stream, a block decompressed and at most so many stored bytes.
func (p *place) workingBytes(c codec, mostStored int64) (total int64) {
	const overhead, usualEntry = 8 << 10, 32
	ratio := int64(6)
	if c == codecNone {
		ratio = 1
	}
	stream := func(s span) int64 {
		return min(s.Length, mostStored) + min(min(s.Length, usualBlockBytes)*ratio, 2*usualBlockBytes)
	}
	for _, s := range p.streams {
		total += stream(s)
	}
	for _, part := range p.pieces {
		entries := max(min(part.data.Length, maxStripeBytes)*(ratio+1)/2, min(part.count, maxStripeBytes)*usualEntry)
		total += min(part.lengths.Length, mostStored) + min(part.data.Length, mostStored) + entries
	}
	return total + overhead
}

// workingBytes is for Read, which holds all that it fetches.
func (p plan) workingBytes(id int) int64 {
	return p.source[id].workingBytes(p.layout.codec, math.MaxInt32)
}

func sumOverNodes(columns []namedNode, each func(id int) int64) (total int64) {
	for _, c := range columns {
		c.walk(func(id int) { total += each(id) })
	}
	return total
}

// planPasses returns nil if one pass will do.
func planPasses(columns []namedNode, workingBytes func(id int) int64, limits passes.Limits) *passes.Plan {
	if limits.Fits(sumOverNodes(columns, workingBytes)) {
		return nil
	}
	var describe func(c namedNode) *passes.Column
	describe = func(c namedNode) *passes.Column {
		described := &passes.Column{Name: c.name, Type: c.typ, Bytes: sumOverNodes([]namedNode{c}, workingBytes)}
		for i := 0; i < len(c.children) && (c.kind == kindStruct || c.kind == kindList); i++ {
			described.Parts = append(described.Parts, describe(namedNode{c.typ.Fields[i].Name, c.children[i]}))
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
func columnsIn(pass int, plan *passes.Plan, columns []namedNode) (own []namedNode) {
	for i, c := range columns {
		if plan.Columns[i].In(pass) {
			own = append(own, namedNode{c.name, c.within(pass, plan.Columns[i])})
		}
	}
	return own
}

// within returns the node with only the descendants that a pass reads.
func (n *node) within(pass int, planned *passes.Column) *node {
	if !planned.Divided() {
		return n
	}
	own := *n
	own.children, own.typ = nil, &value.Type{Kind: n.typ.Kind}
	for i, part := range planned.Parts {
		if part.In(pass) {
			own.children = append(own.children, n.children[i].within(pass, part))
			own.typ.Fields = append(own.typ.Fields, n.typ.Fields[i])
		}
	}
	return &own
}

// joinLocators makes one locator of the passes'. Several may have read the
// streams of a divided column, and any of them has the right place.
func (l *layout) joinLocators(locators [][]byte) ([]byte, error) {
	joined := make(locator, len(l.nodes))
	for _, stored := range locators {
		loc, err := decodeLocator(stored, l)
		if err != nil {
			return nil, err
		}
		for id, p := range loc {
			if p.runsV2 || p.dictionary || p.streams != [streamsPerColumn]span{} {
				joined[id] = p
			}
		}
	}
	return joined.encode(), nil
}

// sameLayout returns the first plans, as far as they have one layout.
func sameLayout(plans []plan) []plan {
	if other := slices.IndexFunc(plans, func(p plan) bool { return p.layout != plans[0].layout }); other >= 0 {
		return plans[:other]
	}
	return plans
}

// readPass is readTrip for some of the plans' columns.
func readPass(ctx context.Context, f chunks.File, plans []plan, columns []namedNode, visit func(*value.Batch) error) error {
	plans = slices.Clone(plans)
	var ranges []wire.Range
	for i := range plans {
		plans[i].chosen, ranges = columns, append(ranges, plans[i].source.ranges(columns)...)
	}
	return readTrip(ctx, f, plans, union(ranges), visit)
}
