package query

import (
	"context"
	"slices"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/index/stats"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
)

// Sketch returns a segment's statistics of a column, or nil if it has none.
// Files that have died since the segment was written are still counted.
func (state *ReadState) Sketch(ctx context.Context, r *invindex.Reader, column string) (*stats.Sketch, error) {
	def := kinds.Sole(state.Manifest, kinds.Statistics)
	if def == nil || !state.Covers(r.Segment, def.Number) || !slices.ContainsFunc(def.Columns, func(own string) bool { return value.SameName(own, column) }) {
		return nil, nil
	}
	facts, err := r.Facts(ctx, def.Number)
	if err != nil {
		return nil, err
	}
	summary := facts.Summary(value.Fold(column))
	if len(summary) == 0 {
		return nil, nil
	}
	sketch, err := stats.Open(summary)
	return sketch, r.Blame(err)
}

// share is index.Question's Share.
func (state *ReadState) share(ctx context.Context, r *invindex.Reader, leaf *predicate.Leaf) (float64, error) {
	if leaf.Search() != nil {
		return 0, nil
	}
	sketch, err := state.Sketch(ctx, r, leaf.Column())
	if sketch == nil || err != nil {
		return 0, err
	}
	return sketch.Fraction(leaf), nil
}

// EstimateRows guesses how many indexed rows match: those in the chunks that
// are kept, or fewer where statistics say so. informed reports whether any did.
func (p *Plan) EstimateRows(ctx context.Context) (rows int64, informed bool, err error) {
	type estimate struct {
		rows     float64
		informed bool
	}
	estimates, err := dataset.EachSegment(ctx, p.State.Snapshot, func(ctx context.Context, r *invindex.Reader) (e estimate, err error) {
		s, live := p.Segments[slices.Index(p.State.Readers, r)], r.Live()
		e.rows = float64(live.Rows) * float64(s.Chunks.GetCardinality()) / float64(live.Chunks)
		if s.cover != nil {
			e.rows = min(e.rows, float64(s.cover.rows))
		}
		if p.Where == nil || e.rows == 0 {
			return e, nil
		}
		sketches := map[string]*stats.Sketch{}
		for _, column := range p.Where.Columns() {
			if sketches[column], err = p.State.Sketch(ctx, r, column); err != nil {
				return e, err
			}
			e.informed = e.informed || sketches[column] != nil
		}
		e.rows = min(e.rows, float64(live.Rows)*stats.Estimate(p.Where.Plan(), func(column string) *stats.Sketch { return sketches[column] }))
		return e, nil
	})
	var total float64
	for _, e := range estimates {
		total, informed = total+e.rows, informed || e.informed
	}
	return int64(total + 0.5), informed, err
}
