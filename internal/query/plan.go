package query

import (
	"cmp"
	"context"
	"iter"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A segment with one in so many of the rows is likely enough to have a hit that its chunk table is worth a request.
const likelyOneIn = 5

// A Plan holds the chunks of each segment that no index has ruled out.
type Plan struct {
	Query
	State    *ReadState
	Segments []*SegmentPlan

	// Searches say where and how Values are looked for. ForWantOfIndex says that Query.Scan chose them.
	Searches       []*ids.Search
	ForWantOfIndex bool
	TimeColumn     string // if there is a period

	searching *predicate.Expr // true of the rows that hold one of Values; nil if there are none to look for
	condition *predicate.Expr // searching AND Where
	tree      *predicate.Node // of condition
	question  index.Question
	offers    []offer

	bucketing *Bucketing // if only one bucket is wanted
	bucket    int
}

// A SegmentPlan is a plan's share of one segment.
type SegmentPlan struct {
	*invindex.Reader
	Chunks *roaring.Bitmap
	// FullScan means that the index which the query needs does not cover the segment.
	FullScan bool

	cover    *cover // read in place of Chunks, if it is not nil
	steps    []step
	warnings []string
	mu       sync.Mutex
	reasons  map[string]string // why an index was passed over, by name
}

// A step is what one index removed, or several that were searched together.
type step struct {
	indexes []string
	removed int64
	detail  string
}

// Plan asks the indexes which chunks may hold a match. It reads no indexed
// file, and waits for the listing only to look for a column that they lack.
func (state *ReadState) Plan(ctx context.Context, q Query) (p *Plan, err error) {
	p = &Plan{Query: q, State: state}
	if q.Values != nil {
		if err := p.chooseSearches(); err != nil {
			return nil, err
		}
	}
	if err := p.addPeriod(ctx); err != nil {
		return nil, err
	}
	p.condition = predicate.And(p.searching, p.Where)
	p.tree = p.condition.Plan()
	p.question = index.Question{Leaves: p.tree.Leaves(), Where: p.Where, Warm: state.warm, Share: state.share}
	p.offers = p.gatherOffers()
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return p.validate(ctx) })
	g.Go(func() (err error) {
		p.Segments, err = dataset.EachSegment(ctx, state.Snapshot, p.planSegment)
		return err
	})
	return p, g.Wait()
}

func (p *Plan) planSegment(ctx context.Context, r *invindex.Reader) (*SegmentPlan, error) {
	s := &SegmentPlan{Reader: r, Chunks: roaring.New(), reasons: map[string]string{}}
	if !p.State.Usable(r.Segment) {
		return s, nil
	}
	var byPostings []*verdict
	var covers []*cover
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		s.Chunks, err = r.LiveChunks(gctx)
		return err
	})
	g.Go(func() error {
		switch {
		case p.State.warm:
			return r.Warm(gctx)
		case r.Live().Rows*likelyOneIn >= p.State.Live().Rows:
			return access.Prefetch(r, gctx)
		}
		return r.Prepare(gctx)
	})
	if r.Live().Problems > 0 {
		g.Go(func() error {
			_, err := r.Problems(gctx) // cached for Unindexed
			return err
		})
	}
	g.Go(func() (err error) {
		covers, err = p.findCovers(gctx, s)
		return err
	})
	g.Go(func() (err error) {
		byPostings, err = p.ask(gctx, s, true)
		return err
	})
	if err := g.Wait(); err != nil {
		return s, err
	}
	p.applyPostings(s, byPostings)
	if !s.Chunks.IsEmpty() || p.Where != nil { // zone maps may warn of why nothing is left
		if err := p.applyFacts(ctx, s, byPostings); err != nil {
			return nil, err
		}
	}
	s.FullScan = s.FullScan || p.Where != nil && len(s.steps) == 0
	if p.State.Table != nil && s.Chunks.GetCardinality() <= fewChunks && len(covers) == 0 {
		// Planning waits for the table's columns, so the entries are cached meanwhile. Parts reports a failure.
		for range s.Entries(ctx, s.Chunks) {
		}
	}
	return s, p.chooseCover(ctx, s, covers)
}

// narrow keeps only the given chunks, and credits some indexes with the rest.
func (s *SegmentPlan) narrow(indexes []string, detail string, keep *roaring.Bitmap) {
	before := s.Chunks.GetCardinality()
	if keep != nil {
		s.Chunks.And(keep)
	}
	s.steps = append(s.steps, step{indexes, int64(before - s.Chunks.GetCardinality()), detail})
}

func (s *SegmentPlan) passOver(def *manifest.Index, reason string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reasons[def.Name] = cmp.Or(reason, s.reasons[def.Name])
}

// Pieces counts what a narrower query could skip: chunks or, where a covering
// index is read in their place, its row groups.
func (p *Plan) Pieces() (kept, all int64) {
	for _, s := range p.Segments {
		if c := s.cover; c != nil {
			kept, all = kept+int64(len(c.groups)), all+int64(c.section.Groups())
		} else {
			kept, all = kept+int64(s.Chunks.GetCardinality()), all+s.Live().Chunks
		}
	}
	return kept, all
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
			if entry.Rows == 0 || !p.State.includes(entry.File.Name) {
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
			part.Chunks = append(part.Chunks, dataset.Chunk(&entry))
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
