package query

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/manifest"
)

var notCovering = advice.Tag("it does not cover some files yet", advice.Refresh)

// partitionStep names the step that partition columns are credited with.
const partitionStep = "partition folders"

// An offer is what one index can do for the query.
type offer struct {
	def    *manifest.Index
	kind   index.Kind
	leaves []*predicate.Leaf
	whyNot string // if there are no leaves
}

func (p *Plan) gatherOffers() (offers []offer) {
	for _, def := range kinds.Active(p.State.Manifest) {
		kind, _ := kinds.Of(def)
		leaves, whyNot := kind.Serves(def, &p.question)
		offers = append(offers, offer{def, kind, leaves, whyNot})
	}
	// An index of every column comes after those of one, which keep fewer chunks.
	if at := slices.IndexFunc(offers, func(o offer) bool { return o.def.Kind == kinds.All }); at >= 0 {
		offers = slices.Concat(offers[:at], offers[at+1:], offers[at:at+1])
	}
	return offers
}

// A verdict is what one index has said of one segment.
type verdict struct {
	index.Verdict
	def *manifest.Index
}

// ask returns the verdicts of the indexes of postings, or of the others, all at once.
func (p *Plan) ask(ctx context.Context, s *SegmentPlan, postings bool) ([]*verdict, error) {
	var verdicts []*verdict
	taken := map[*predicate.Leaf]bool{}
	g, ctx := errgroup.WithContext(ctx)
	for _, o := range p.offers {
		leaves := slices.DeleteFunc(slices.Clone(o.leaves), func(leaf *predicate.Leaf) bool { return taken[leaf] })
		if len(leaves) == 0 || o.kind.Info().Postings != postings {
			continue
		}
		if !p.State.Covers(s.Segment, o.def.Number) {
			s.passOver(o.def, notCovering)
			continue
		}
		for _, leaf := range leaves {
			taken[leaf] = postings
		}
		v := &verdict{def: o.def}
		verdicts = append(verdicts, v)
		g.Go(func() (err error) {
			v.Verdict, err = o.kind.Prune(ctx, p.State.Section(s.Reader, o.def), &p.question, leaves)
			s.passOver(o.def, v.PassedOver)
			return err
		})
	}
	return verdicts, g.Wait()
}

// mayBeTrue returns the chunks in which a tree may be true, by all that the
// verdicts say of its leaves, or nil for every chunk. The tree has no NOT, so a
// "maybe" is never negated.
func mayBeTrue(n *predicate.Node, verdicts []*verdict) *roaring.Bitmap {
	var parts []*roaring.Bitmap
	for _, v := range verdicts {
		parts = append(parts, v.Leaves[n.Leaf])
	}
	for _, child := range n.And {
		parts = append(parts, mayBeTrue(child, verdicts))
	}
	var branches []*roaring.Bitmap
	for _, child := range n.Or {
		branches = append(branches, mayBeTrue(child, verdicts))
	}
	if len(branches) > 0 && !slices.Contains(branches, nil) {
		parts = append(parts, roaring.FastOr(branches...))
	}
	parts = slices.DeleteFunc(parts, func(b *roaring.Bitmap) bool { return b == nil })
	if len(parts) == 0 {
		return nil
	}
	return roaring.FastAnd(parts...)
}

// applyPostings narrows a segment by the query's values, and then by its predicate.
func (p *Plan) applyPostings(s *SegmentPlan, verdicts []*verdict) {
	for _, part := range []*predicate.Expr{p.searching, p.Where} {
		tree := part.Plan()
		leaves := tree.Leaves()
		helpers := slices.DeleteFunc(slices.Clone(verdicts), func(v *verdict) bool { return !slices.ContainsFunc(leaves, v.judges) })
		kept := mayBeTrue(tree, helpers)
		if part != nil && part == p.searching && kept == nil {
			s.FullScan = true
			s.blameUnjudged(leaves, helpers)
		} else if len(helpers) > 0 {
			var names []string
			for _, v := range helpers {
				names = append(names, v.def.Name)
			}
			s.narrow(slices.Sorted(slices.Values(names)), "", kept)
		}
	}
}

func (v *verdict) judges(leaf *predicate.Leaf) bool { return v.Leaves[leaf] != nil }

// blameUnjudged explains that the indexes of some columns are of no use, since another column has to be scanned.
func (s *SegmentPlan) blameUnjudged(searches []*predicate.Leaf, verdicts []*verdict) {
	for _, leaf := range searches {
		if slices.ContainsFunc(verdicts, func(v *verdict) bool { return v.judges(leaf) }) {
			continue
		}
		for _, v := range verdicts {
			s.passOver(v.def, fmt.Sprintf("%q has no index, so every chunk is read for it", leaf.Column()))
		}
	}
}

// applyFacts narrows a segment by the indexes that have facts about each chunk.
// Their summaries come first, so that their tables are read only where the whole query leaves doubt.
func (p *Plan) applyFacts(ctx context.Context, s *SegmentPlan, byPostings []*verdict) error {
	verdicts, err := p.ask(ctx, s, false)
	if err != nil {
		return err
	}
	doubt := s.Chunks.Clone()
	if kept := mayBeTrue(p.tree, slices.Concat(byPostings, verdicts)); kept != nil {
		doubt.And(kept)
	}
	g, gctx := errgroup.WithContext(ctx)
	for _, v := range verdicts {
		s.warnings = append(s.warnings, v.Warnings...)
		if v.Refine != nil {
			g.Go(func() (err error) {
				v.Verdict, err = v.Refine(gctx, doubt)
				return err
			})
		}
	}
	if err := g.Wait(); err != nil {
		return err
	}
	known := slices.Clip(byPostings)
	for _, v := range verdicts {
		if byPartitions := p.onPartitions(ctx, s, v); len(byPartitions.Leaves) > 0 {
			s.narrow([]string{partitionStep}, "", mayBeTrue(p.tree, append(known, byPartitions)))
		}
		kept := v.Chunks
		if v.Leaves != nil {
			known = append(known, v)
			kept = mayBeTrue(p.tree, known)
		}
		if v.Leaves != nil || v.Chunks != nil {
			s.narrow([]string{v.def.Name}, v.Detail, kept)
		}
	}
	return nil
}

// onPartitions returns the part of a verdict that is about partition columns of
// the segment's first or last file. It decides only which step gets the credit.
func (p *Plan) onPartitions(ctx context.Context, s *SegmentPlan, v *verdict) *verdict {
	picked := &verdict{Verdict: index.Verdict{Leaves: index.LeafChunks{}}}
	for _, name := range [][]byte{s.FirstName, s.LastName} {
		overlay, _ := p.State.Source.Overlay(ctx, string(name)) // reading the file reports a failure
		for leaf, chunks := range v.Leaves {
			if slices.ContainsFunc(overlay.Partitions, func(column value.Vector) bool { return value.SameName(column.Name, leaf.Column()) }) {
				picked.Leaves[leaf] = chunks
			}
		}
	}
	return picked
}
