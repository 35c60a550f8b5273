package query

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/index/cluster"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
)

const (
	notCovering = "does not cover some files yet; run `chunkdex refresh`"
	// partitionStep names the step that key=value folders are credited with.
	partitionStep = "partition folders"
)

// leafChunks holds, for some leaves, the chunks in which each may be true.
type leafChunks map[*predicate.Leaf]*roaring.Bitmap

func leavesOf(n *predicate.Node) (leaves []*predicate.Leaf) {
	if n.Leaf != nil && n.Leaf.Column() != "" {
		return []*predicate.Leaf{n.Leaf}
	}
	for _, child := range slices.Concat(n.And, n.Or) {
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}

// mayBeTrue returns the chunks in which a tree may be true, by all that is
// known of its leaves, or nil for every chunk. The tree has no NOT, so a
// "maybe" is never negated.
func mayBeTrue(n *predicate.Node, known ...leafChunks) *roaring.Bitmap {
	var parts []*roaring.Bitmap
	for _, chunks := range known {
		parts = append(parts, chunks[n.Leaf])
	}
	for _, child := range n.And {
		parts = append(parts, mayBeTrue(child, known...))
	}
	if len(n.Or) > 0 {
		var branches []*roaring.Bitmap
		for _, child := range n.Or {
			branches = append(branches, mayBeTrue(child, known...))
		}
		if !slices.Contains(branches, nil) {
			parts = append(parts, roaring.FastOr(branches...))
		}
	}
	if parts = slices.DeleteFunc(parts, func(b *roaring.Bitmap) bool { return b == nil }); len(parts) == 0 {
		return nil
	}
	return roaring.FastAnd(parts...)
}

// applyPredicate narrows a segment's chunks by each kind of index in turn.
func (p *Plan) applyPredicate(ctx context.Context, s *SegmentPlan, byKeys leafChunks) error {
	if len(byKeys) > 0 {
		var names []string
		for leaf := range byKeys {
			names = append(names, p.indexOf(kinds.Key, onColumn(leaf.Column())).Name)
		}
		slices.Sort(names)
		s.narrow(strings.Join(slices.Compact(names), ", "), "", mayBeTrue(p.tree, byKeys))
	}
	if s.Chunks.IsEmpty() {
		return nil
	}
	zones, err := p.openFacts(ctx, s, kinds.Zones)
	if err != nil {
		return err
	}
	// Summaries come first, so that the tables are read only where the whole predicate leaves doubt.
	doubt, coarse := s.Chunks.Clone(), leafChunks{}
	if zones != nil {
		for _, leaf := range p.leaves {
			if coarse[leaf], err = zones.Coarse(zoneTest(leaf)); err != nil {
				return err
			}
			if zone.Incomparable(leaf, zones.Summary(value.Fold(leaf.Column()))) {
				s.incomparable = append(s.incomparable, leaf)
			}
		}
		if kept := mayBeTrue(p.tree, byKeys, coarse); kept != nil {
			doubt.And(kept)
		}
	}
	var byZones leafChunks
	var byOrder *roaring.Bitmap
	var keyRanges string
	g, gctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		byZones, err = p.readZones(gctx, zones, doubt)
		return err
	})
	g.Go(func() (err error) {
		byOrder, keyRanges, err = p.readSortKeys(gctx, s, doubt)
		return err
	})
	if err := g.Wait(); err != nil {
		return err
	}
	if byFolders := onFolders(byZones, string(s.FirstName), string(s.LastName)); len(byFolders) > 0 {
		s.narrow(partitionStep, "", mayBeTrue(p.tree, byKeys, byFolders))
	}
	if zones != nil {
		s.narrow(kinds.Zones, "", mayBeTrue(p.tree, byKeys, byZones))
	}
	if byOrder != nil {
		s.narrow(kinds.Clustered, keyRanges, byOrder)
	}
	return nil
}

// comparisonWarnings names the comparisons that are unknown in every row of some
// files, as when a spreadsheet has saved its dates as counts of days.
func (p *Plan) comparisonWarnings() (warnings []string) {
	for _, s := range p.Segments {
		for _, leaf := range s.incomparable {
			warnings = append(warnings, fmt.Sprintf("in some files no cell of %q reads as a %s, so none can be compared with one",
				leaf.Column(), strings.TrimPrefix(leaf.Domain().String(), "text as ")))
		}
	}
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

// openFacts returns a segment's facts of one kind, or nil if it has none in use.
func (p *Plan) openFacts(ctx context.Context, s *SegmentPlan, kind string) (*invindex.Facts, error) {
	index := p.indexOf(kind, nil)
	if index == nil {
		return nil, nil
	}
	if !p.View.Covers(s.Segment, index.Number) {
		s.passOver(index, "it "+notCovering)
		return nil, nil
	}
	return s.Facts(ctx, index.Number)
}

func zoneTest(leaf *predicate.Leaf) invindex.Test {
	return invindex.Test{
		Column:     value.Fold(leaf.Column()),
		KeepAbsent: leaf.MatchesNull(),
		MayMatch:   func(fact []byte) (bool, error) { return zone.MayMatch(leaf, fact) },
	}
}

// readZones judges each leaf in the chunks that are in doubt. Outside them the
// whole predicate is known to be false, so the summaries' verdict stands.
func (p *Plan) readZones(ctx context.Context, zones *invindex.Facts, doubt *roaring.Bitmap) (leafChunks, error) {
	if zones == nil {
		return nil, nil
	}
	byColumn := map[string][]*predicate.Leaf{}
	for _, leaf := range p.leaves {
		column := value.Fold(leaf.Column())
		byColumn[column] = append(byColumn[column], leaf)
	}
	found := leafChunks{}
	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	for _, leaves := range byColumn {
		g.Go(func() error {
			for _, leaf := range leaves { // the first one's read is cached for the others
				kept, err := zones.Coarse(zoneTest(leaf))
				if err != nil {
					return err
				}
				fine, err := zones.Fine(ctx, zoneTest(leaf), doubt)
				if err != nil {
					return err
				}
				kept.AndNot(doubt)
				kept.Or(fine)
				mu.Lock()
				found[leaf] = kept
				mu.Unlock()
			}
			return nil
		})
	}
	return found, g.Wait()
}

// onFolders picks the leaves whose columns are partition folders of the named files.
func onFolders(all leafChunks, names ...string) leafChunks {
	picked := leafChunks{}
	for _, name := range names {
		folders := datafile.Folders(name)
		for leaf, chunks := range all {
			if bound := value.NewPath(leaf.Column()).Bind(folders); !bound.Empty() {
				picked[leaf] = chunks
			}
		}
	}
	return picked
}

func (p *Plan) readSortKeys(ctx context.Context, s *SegmentPlan, doubt *roaring.Bitmap) (kept *roaring.Bitmap, keyRanges string, err error) {
	index := p.indexOf(kinds.Clustered, nil)
	if index == nil {
		return nil, "", nil
	}
	ranges, usable := cluster.Ranges(p.Where, index.Columns)
	if !usable {
		s.passOver(index, "the predicate gives no range of ("+strings.Join(index.Columns, ", ")+")")
		return nil, "", nil
	}
	facts, err := p.openFacts(ctx, s, kinds.Clustered)
	if err != nil || facts == nil {
		return nil, "", err
	}
	if !slices.Contains(facts.Columns(), kinds.SortKeys) {
		s.passOver(index, "the files are not sorted that way")
		return nil, "", nil
	}
	kept, err = facts.Fine(ctx, invindex.Test{Column: kinds.SortKeys, KeepAbsent: true, MayMatch: ranges.MayMatch}, doubt)
	return kept, ranges.String(), err
}
