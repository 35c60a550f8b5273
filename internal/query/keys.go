package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/ids"
	"github.com/chunkdex/chunkdex/manifest"
)

// tooCommon is the share of rows at which an equality is left to the zone
// maps: however the rows lie, most chunks would have to be read anyway.
const tooCommon = 0.5

func (p *Plan) searchNames() string {
	var names []string
	for _, s := range p.searches {
		names = append(names, s.index.Name)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// searchValues returns the chunks that may hold one of the query's values, or
// nil if some column cannot be searched through an index.
func (p *Plan) searchValues(ctx context.Context, s *SegmentPlan) (*roaring.Bitmap, error) {
	if p.Values == nil {
		return nil, nil
	}
	if reason := p.unsearchable(s); reason != "" {
		for _, search := range p.searches {
			if search.index != nil {
				s.passOver(search.index, reason)
			}
		}
		return nil, nil
	}
	found := make([]*roaring.Bitmap, len(p.searches))
	g, ctx := errgroup.WithContext(ctx)
	for i, search := range p.searches {
		if p.View.warm {
			g.Go(func() error { return s.LoadFilter(ctx, search.index.Number) })
		}
		g.Go(func() (err error) {
			if search.tokens {
				found[i], err = p.holdingTokens(ctx, s, search.index)
			} else {
				found[i], err = holdingAny(ctx, s, search.index, p.keyProbes())
			}
			return err
		})
	}
	if err := g.Wait(); err != nil {
		return nil, err
	}
	return roaring.FastOr(found...), nil
}

func (p *Plan) unsearchable(s *SegmentPlan) string {
	for _, search := range p.searches {
		if search.index == nil {
			return fmt.Sprintf("%q has no index, so every chunk is read for it", search.column)
		}
		if !p.View.Covers(s.Segment, search.index.Number) {
			return search.index.Name + " " + notCovering
		}
		if search.tokens {
			if _, unservable := p.tokenProbes(); unservable > 0 {
				return "a value with no letter or digit is not a token, so it is scanned for"
			}
		}
	}
	return ""
}

func holdingAny(ctx context.Context, s *SegmentPlan, index *manifest.Index, hashes []uint64) (*roaring.Bitmap, error) {
	all := roaring.New()
	return all, s.FindKeys(ctx, index.Number, hashes, func(_ int, chunks *roaring.Bitmap) { all.Or(chunks) })
}

// holdingTokens returns the chunks that hold all the probes of some value.
func (p *Plan) holdingTokens(ctx context.Context, s *SegmentPlan, index *manifest.Index) (*roaring.Bitmap, error) {
	probes, _ := p.tokenProbes()
	hashes := slices.Compact(slices.Sorted(slices.Values(slices.Concat(probes...))))
	holding := map[uint64]*roaring.Bitmap{}
	if err := s.FindKeys(ctx, index.Number, hashes, func(i int, chunks *roaring.Bitmap) { holding[hashes[i]] = chunks }); err != nil {
		return nil, err
	}
	all := roaring.New()
	for _, own := range probes {
		var each []*roaring.Bitmap
		for _, hash := range own {
			each = append(each, holding[hash])
		}
		if !slices.Contains(each, nil) {
			all.Or(roaring.FastAnd(each...))
		}
	}
	return all, nil
}

func onColumn(column string) func(*manifest.Index) bool {
	return func(index *manifest.Index) bool {
		return slices.ContainsFunc(index.Columns, func(own string) bool { return value.Fold(own) == value.Fold(column) })
	}
}

// searchLeaves asks the key indexes about the predicate's equalities, with one search of each index.
func (p *Plan) searchLeaves(ctx context.Context, s *SegmentPlan) (leafChunks, error) {
	type probes struct {
		hashes []uint64
		leaves []*predicate.Leaf // one for each hash
	}
	found, byIndex := leafChunks{}, map[*manifest.Index]*probes{}
	for _, leaf := range p.leaves {
		index := p.indexOf(kinds.Key, onColumn(leaf.Column()))
		if index == nil {
			continue
		}
		hashes, reason, err := p.leafProbes(ctx, s, index, leaf)
		if err != nil {
			return nil, err
		}
		if reason != "" {
			s.passOver(index, reason)
			continue
		}
		if found[leaf] = roaring.New(); byIndex[index] == nil {
			byIndex[index] = &probes{}
		}
		own := byIndex[index]
		own.hashes, own.leaves = append(own.hashes, hashes...), append(own.leaves, slices.Repeat([]*predicate.Leaf{leaf}, len(hashes))...)
	}
	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	for index, own := range byIndex {
		g.Go(func() error {
			return s.FindKeys(ctx, index.Number, own.hashes, func(i int, chunks *roaring.Bitmap) {
				mu.Lock()
				defer mu.Unlock()
				found[own.leaves[i]].Or(chunks)
			})
		})
	}
	return found, g.Wait()
}

// leafProbes returns the hashes that serve a leaf, or why the index cannot or should not.
func (p *Plan) leafProbes(ctx context.Context, s *SegmentPlan, index *manifest.Index, leaf *predicate.Leaf) (hashes []uint64, reason string, err error) {
	if leaf.Equals() == nil {
		return nil, "it serves only = and IN", nil
	}
	if !p.View.Covers(s.Segment, index.Number) {
		return nil, "it " + notCovering, nil
	}
	hashes, ok := ids.LeafProbes(leaf, ids.Traits(s.Traits(index.Number)), p.View.Seed)
	if !ok {
		return nil, "the column holds values that could equal the literal in another spelling, such as 007 for 7", nil
	}
	sketch, err := p.View.Sketch(ctx, s.Reader, leaf.Column())
	if err != nil || sketch == nil {
		return hashes, "", err
	}
	if share := sketch.Fraction(leaf); share >= tooCommon {
		return nil, fmt.Sprintf("it would not pay: statistics say that %.0f%% of the rows match", 100*share), nil
	}
	return hashes, "", nil
}
