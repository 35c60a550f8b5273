package query

import (
	"context"
	"slices"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/index/stats"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// Sketch returns a segment's statistics of a column, or nil if it has none.
// Files that have died since the segment was written are still counted.
func (v *View) Sketch(ctx context.Context, r *invindex.Reader, column string) (*stats.Sketch, error) {
	active := kinds.Active(v.Manifest)
	at := slices.IndexFunc(active, func(index *manifest.Index) bool { return index.Kind == kinds.Statistics && onColumn(column)(index) })
	if at < 0 || !v.Covers(r.Segment, active[at].Number) {
		return nil, nil
	}
	facts, err := r.Facts(ctx, active[at].Number)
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

// EstimateRows guesses how many indexed rows match: those in the chunks that
// are kept, or fewer where statistics say so. informed reports whether any did.
func (p *Plan) EstimateRows(ctx context.Context) (rows int64, informed bool, err error) {
	type estimate struct {
		rows     float64
		informed bool
	}
	estimates, err := dataset.EachSegment(ctx, p.View.Snapshot, func(ctx context.Context, r *invindex.Reader) (e estimate, err error) {
		s, live := p.Segments[slices.Index(p.View.Readers, r)], r.Live()
		e.rows = float64(live.Rows) * float64(s.Chunks.GetCardinality()) / float64(live.Chunks)
		if s.cover != nil {
			e.rows = min(e.rows, float64(s.cover.rows))
		}
		if p.tree == nil || e.rows == 0 {
			return e, nil
		}
		sketches := map[string]*stats.Sketch{}
		for _, column := range p.Where.Columns() {
			if sketches[column], err = p.View.Sketch(ctx, r, column); err != nil {
				return e, err
			}
			e.informed = e.informed || sketches[column] != nil
		}
		e.rows = min(e.rows, float64(live.Rows)*stats.Estimate(p.tree, func(column string) *stats.Sketch { return sketches[column] }))
		return e, nil
	})
	var total float64
	for _, e := range estimates {
		total, informed = total+e.rows, informed || e.informed
	}
	return int64(total + 0.5), informed, err
}
