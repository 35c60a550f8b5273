package orc

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// tripBytes is how much a round trip of Read may fetch beyond its first chunk.
const tripBytes = 32 << 20

// A plan is a chunk made ready to read.
type plan struct {
	chunks.Chunk
	layout *layout
	chosen []namedNode
	source locator
}

// planChunk shares the layout of the previous plan if it is the same.
func planChunk(c chunks.Chunk, columns chunks.Columns, previous plan) (p plan, err error) {
	p = previous
	if p.layout == nil || !bytes.Equal(c.Layout, p.Layout) {
		if p.layout, err = decodeLayout(c.Layout); err != nil {
			return plan{}, err
		}
		p.chosen = p.layout.choose(columns)
	}
	p.Chunk = c
	p.source, err = decodeLocator(c.Locator, p.layout)
	return p, err
}

func (format) Ranges(c chunks.Chunk, columns chunks.Columns) ([]wire.Range, bool, error) {
	p, err := planChunk(c, columns, plan{})
	if err != nil {
		return nil, false, err
	}
	return union(p.source.ranges(p.chosen)), false, nil
}

// union sorts ranges and joins those that touch, in place.
func union(ranges []wire.Range) []wire.Range {
	slices.SortFunc(ranges, func(a, b wire.Range) int { return cmp.Compare(a.Offset, b.Offset) })
	joined := ranges[:0]
	for _, r := range ranges {
		if last := len(joined) - 1; last >= 0 && r.Offset <= joined[last].End() {
			joined[last].Length = max(joined[last].End(), r.End()) - joined[last].Offset
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

func (o format) Read(ctx context.Context, f chunks.File, list []chunks.Chunk, columns chunks.Columns, visit func(*value.Batch) error) error {
	for len(list) > 0 {
		plans, ranges, err := planTrip(list, columns)
		if err != nil {
			return err
		}
		// Only a trip's first chunk can be large.
		if wide := planPasses(plans[0].chosen, plans[0].workingBytes, o.limits); wide != nil {
			plans = sameLayout(plans)
			err = wide.Read(ctx, list[:len(plans)], func(pass int, visit func(*value.Batch) error) error {
				return readPass(ctx, f, plans, columnsIn(pass, wide, plans[0].chosen), visit)
			}, visit)
		} else {
			err = readTrip(ctx, f, plans, ranges, visit)
		}
		if err != nil {
			return err
		}
		list = list[len(plans):]
	}
	return nil
}

// planTrip takes as many of the first chunks as one round trip should fetch.
func planTrip(list []chunks.Chunk, columns chunks.Columns) (plans []plan, ranges []wire.Range, err error) {
	const placeBytes = 128 // the plans take memory too
	var p plan
	var size, allowed int64
	for i, c := range list {
		if p, err = planChunk(c, columns, p); err != nil {
			return nil, nil, err
		}
		added := p.source.ranges(p.chosen)
		plans, ranges, size = append(plans, p), append(ranges, added...), size+totalLength(added)
		if i == 0 {
			allowed = size + tripBytes
		}
		if allowed -= int64(len(p.source)) * placeBytes; size > allowed {
			// Neighbours share blocks and dictionaries, which count once.
			ranges = union(ranges)
			if size = totalLength(ranges); size > allowed {
				break
			}
		}
	}
	return plans, union(ranges), nil
}

func totalLength(ranges []wire.Range) (total int64) {
	for _, r := range ranges {
		total += r.Length
	}
	return total
}

func readTrip(ctx context.Context, f chunks.File, plans []plan, ranges []wire.Range, visit func(*value.Batch) error) (err error) {
	var parts [][]byte
	if len(ranges) > 0 {
		if parts, err = f.ReadRanges(ctx, ranges); err != nil {
			return err
		}
	}
	open := func(r wire.Range) func() ([]byte, error) {
		i := sort.Search(len(ranges), func(i int) bool { return ranges[i].End() >= r.End() })
		return whole(parts[i][r.Offset-ranges[i].Offset:][:r.Length])
	}
	dictionaries := map[int]*dictionary{}
	for _, p := range plans {
		d := newDecoding(p.layout.codec, open)
		_, err := newRowReader(d, p.layout, p.source, p.chosen, dictionaries).read(ctx, p.FirstRow, p.Rows, visit)
		if d.release(); err != nil {
			return err
		}
	}
	return nil
}
