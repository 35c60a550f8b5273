package query

import (
	"context"
	"iter"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A Plan holds the chunks of each segment that no index has ruled out.
type Plan struct {
	Query
	View     *View
	Segments []*SegmentPlan

	searches    []search
	tree        *predicate.Node
	leaves      []*predicate.Leaf
	keyProbes   func() []uint64
	tokenProbes func() ([][]uint64, int)

	coveringSearch func() covering.Search
	bucketing      *Bucketing // if only one bucket is wanted
	bucket         int
}

// A SegmentPlan is a plan's share of one segment.
type SegmentPlan struct {
	*invindex.Reader
	Chunks *roaring.Bitmap
	// Unindexed means that the index which the query needs does not cover the segment.
	Unindexed bool

	cover        *cover // read in place of Chunks, if it is not nil
	steps        []step
	incomparable []*predicate.Leaf
	mu           sync.Mutex
	reasons      map[string]string // why an index was passed over, by name
}

// A step is what one index removed.
type step struct {
	index   string
	removed int64
	detail  string
}

// Plan asks the indexes which chunks may hold a match. It reads no indexed
// file, and waits for the listing only to look for a column that they lack.
func (v *View) Plan(ctx context.Context, q Query) (p *Plan, err error) {
	p = &Plan{Query: q, View: v}
	if p.searches, err = v.searches(&q); err != nil {
		return nil, err
	}
	if q.Where != nil {
		p.tree = q.Where.Plan()
		p.leaves = leavesOf(p.tree)
	}
	p.keyProbes = sync.OnceValue(func() []uint64 { return q.Values.KeyProbes(v.Seed) })
	p.tokenProbes = sync.OnceValues(func() ([][]uint64, int) { return q.Values.TokenProbes(v.Seed) })
	p.coveringSearch = sync.OnceValue(p.newCoveringSearch)
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return p.check(ctx) })
	g.Go(func() (err error) {
		p.Segments, err = dataset.EachSegment(ctx, v.Snapshot, p.planSegment)
		return err
	})
	return p, g.Wait()
}

// indexOf returns the first active index of a kind that suits, or nil.
func (p *Plan) indexOf(kind string, suits func(*manifest.Index) bool) *manifest.Index {
	for _, index := range kinds.Active(p.View.Manifest) {
		if index.Kind == kind && (suits == nil || suits(index)) {
			return index
		}
	}
	return nil
}

func (p *Plan) planSegment(ctx context.Context, r *invindex.Reader) (*SegmentPlan, error) {
	s := &SegmentPlan{Reader: r, Chunks: roaring.New(), reasons: map[string]string{}}
	if !p.View.Usable(r.Segment) {
		return s, nil
	}
	var byValues *roaring.Bitmap
	var byKeys leafChunks
	var covers []*cover
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		s.Chunks, err = r.LiveChunks(gctx)
		return err
	})
	g.Go(func() error {
		if p.View.warm {
			return r.Warm(gctx)
		}
		return r.Prepare(gctx)
	})
	if r.Live().Problems > 0 {
		g.Go(func() error {
			_, err := r.Problems(gctx) // cached for Coverage
			return err
		})
	}
	g.Go(func() (err error) {
		covers, err = p.findCovers(gctx, s)
		return err
	})
	g.Go(func() (err error) {
		byValues, err = p.searchValues(gctx, s)
		return err
	})
	g.Go(func() (err error) {
		byKeys, err = p.searchLeaves(gctx, s)
		return err
	})
	if err := g.Wait(); err != nil {
		return s, err
	}
	if byValues != nil {
		s.narrow(p.searchNames(), "", byValues)
	}
	if p.tree != nil {
		if err := p.applyPredicate(ctx, s, byKeys); err != nil {
			return nil, err
		}
	}
	s.Unindexed = p.Values != nil && byValues == nil || p.Values == nil && p.tree != nil && len(s.steps) == 0
	return s, p.chooseCover(ctx, s, covers)
}

// narrow keeps only the given chunks, and credits an index with the rest.
func (s *SegmentPlan) narrow(index, detail string, keep *roaring.Bitmap) {
	before := s.Chunks.GetCardinality()
	if keep != nil {
		s.Chunks.And(keep)
	}
	s.steps = append(s.steps, step{index, int64(before - s.Chunks.GetCardinality()), detail})
}

func (s *SegmentPlan) passOver(index *manifest.Index, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reasons[index.Name] = reason
}

// A Part is the chunks of one indexed file that a plan keeps.
type Part struct {
	File    invindex.File
	Format  chunks.Format
	Chunks  []chunks.Chunk
	Segment *SegmentPlan
}

// Parts yields a segment's parts in order of name. The listing may yet show
// that their files have changed.
func (p *Plan) Parts(ctx context.Context, s *SegmentPlan) iter.Seq2[*Part, error] {
	return func(yield func(*Part, error) bool) {
		var part *Part
		for entry, err := range s.Entries(ctx, s.Chunks) {
			if err != nil {
				yield(nil, err)
				return
			}
			if entry.Rows == 0 || !p.View.includes(entry.File.Name) {
				continue
			}
			if part == nil || part.File.Name != entry.File.Name {
				if part != nil && !yield(part, nil) {
					return
				}
				format, known := datafile.FormatNamed(entry.Format)
				if !known {
					yield(nil, s.Blame(manifest.ErrTooNew))
					return
				}
				part = &Part{File: entry.File, Format: format, Segment: s}
			}
			part.Chunks = append(part.Chunks, chunks.Chunk{FirstRow: entry.FirstRow, Rows: entry.Rows, Layout: entry.Layout, Locator: entry.Locator})
		}
		if part != nil {
			yield(part, nil)
		}
	}
}

// EachPart calls visit with every part, for all segments at once. After a
// failure no more parts are begun, and those that were are left to finish.
func (p *Plan) EachPart(ctx context.Context, visit func(*Part) error) error {
	g, listing := errgroup.WithContext(ctx)
	for _, s := range p.Segments {
		g.Go(func() error {
			for part, err := range p.Parts(listing, s) {
				if err == nil {
					err = visit(part)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return g.Wait()
}

// Ranges returns the bytes that reading the part fetches, chunk by chunk.
func (part *Part) Ranges(columns chunks.Columns) (ranges [][]wire.Range, alone bool, err error) {
	alone = true
	for _, c := range part.Chunks {
		own, ownAlone, err := part.Format.Ranges(c, columns)
		if err != nil {
			return nil, false, part.Segment.Blame(wire.Corrupt("a chunk's entry: %v", err))
		}
		ranges, alone = append(ranges, own), alone && ownAlone
	}
	return ranges, alone, nil
}
