package query

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/query/ordering"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
)

// waveGrowth is how many times more chunks each wave of a ranked query may read than the last.
const waveGrowth = 4

// Gather is Rows for a caller that gives out nothing until it has every row. begin is called for
// each attempt, and must forget the rows of the last. If the query has an order and a limit, begin
// is given a Top to offer the rows' keys to, and chunks that cannot hold one of the first are not read.
func (x *Execution) Gather(ctx context.Context, begin func(p *Plan, top *ordering.Top) (newVisitor func() Visitor)) error {
	return unseenFolder(x.attempts(ctx, func(ctx context.Context, p *Plan) error {
		x.delivered, x.partly = nil, nil
		var top *ordering.Top
		if p.isRanked() {
			top = &ordering.Top{Limit: int(p.Limit)}
		}
		r := p.newRowRun(ctx, x, begin(p, top))
		if top != nil {
			r.eachPart = func(visit func(*Part) error, wait func()) error { return r.eachRankedPart(top, visit, wait) }
		}
		return r.execute(r.readPart, r.scanRows)
	}))
}

func (p *Plan) isRanked() bool {
	return len(p.Order) > 0 && p.Limit > 0 && p.Limit <= ordering.MostRanked
}

// A rankedChunk is a chunk with the earliest key that its rows may have.
type rankedChunk struct {
	segment  int
	chunk    uint32
	earliest []byte
}

// rankChunks returns the plan's chunks in order of their earliest keys.
func (p *Plan) rankChunks(ctx context.Context) ([]rankedChunk, error) {
	column, zones := p.Order[0], kinds.Sole(p.State.Manifest, kinds.Zones)
	bySegment, err := dataset.EachSegment(ctx, p.State.Snapshot, func(ctx context.Context, r *invindex.Reader) (ranked []rankedChunk, err error) {
		at := slices.IndexFunc(p.Segments, func(s *SegmentPlan) bool { return s.Reader == r })
		if at < 0 || p.Segments[at].Chunks.IsEmpty() {
			return nil, nil
		}
		earliest := map[uint32][]byte{}
		if zones != nil && p.State.Covers(r.Segment, zones.Number) {
			if earliest, err = earliestKeys(ctx, p.Segments[at], zones.Number, column); err != nil {
				return nil, err
			}
		}
		for chunk := range roaring.Values(p.Segments[at].Chunks) {
			ranked = append(ranked, rankedChunk{at, chunk, earliest[chunk]})
		}
		return ranked, nil
	})
	ranked := slices.Concat(bySegment...)
	slices.SortStableFunc(ranked, func(a, b rankedChunk) int { return bytes.Compare(a.earliest, b.earliest) })
	return ranked, err
}

// earliestKeys leaves out the chunks of which zone maps say nothing.
func earliestKeys(ctx context.Context, s *SegmentPlan, zones int, column ordering.Column) (map[uint32][]byte, error) {
	facts, err := s.Facts(ctx, zones)
	if err != nil {
		return nil, err
	}
	keys, path := map[uint32][]byte{}, value.Fold(column.Name)
	if !strings.Contains(path, ".") && facts.Complete() { // a chunk with no fact has only NULLs
		null, _ := column.AppendKey(nil, value.Value{})
		for chunk := range roaring.Values(s.Chunks) {
			keys[chunk] = null
		}
	}
	if mayHold, err := zone.MayHoldInText(facts, path); err != nil || mayHold {
		return nil, s.Blame(err)
	}
	for fact, err := range facts.Column(ctx, path) {
		if err == nil && s.Chunks.Contains(fact.Chunk) {
			keys[fact.Chunk], err = column.Earliest(fact.Data)
			err = s.Blame(err)
		}
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// firstWave returns how many of the ranked chunks are read before any row is known: those
// that zone maps cannot place, and as many more as would fill the limit if all their rows matched.
func (p *Plan) firstWave(ranked []rankedChunk) int {
	live := p.State.Live()
	unplaced := slices.IndexFunc(ranked, func(c rankedChunk) bool { return len(c.earliest) > 0 })
	if unplaced < 0 {
		return len(ranked)
	}
	return min(unplaced+1+int(p.Limit*live.Chunks/max(live.Rows, 1)), len(ranked))
}

// eachRankedPart reads the chunks in waves, the earliest first, until no other can hold a row within the limit.
func (r *run) eachRankedPart(top *ordering.Top, visit func(*Part) error, wait func()) error {
	ranked, err := r.rankChunks(r.ctx)
	for size := r.firstWave(ranked); err == nil && len(ranked) > 0 && r.ctx.Err() == nil; size *= waveGrowth {
		size = min(size, len(ranked))
		wave := *r.Plan
		wave.Segments = nil
		for _, s := range r.Segments {
			wave.Segments = append(wave.Segments, &SegmentPlan{Reader: s.Reader, Chunks: roaring.New(), FullScan: s.FullScan})
		}
		for _, c := range ranked[:size] {
			wave.Segments[c.segment].Chunks.Add(c.chunk)
		}
		err = wave.EachPart(r.ctx, visit)
		wait()
		// A key that equals a chunk's earliest is only the start of last, where further columns may break the tie.
		if last := top.Last(); last != nil {
			ranked = slices.DeleteFunc(ranked[size:], func(c rankedChunk) bool { return bytes.Compare(c.earliest, last) >= 0 })
		} else {
			ranked = ranked[size:]
		}
	}
	return err
}
