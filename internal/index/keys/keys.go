// Package keys holds the kinds of index that map hashes to chunks: of a
// column's whole values, of the tokens in its text or in every column's, or of its substrings.
package keys

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// tooCommon is the share of rows at which an equality is left to the zone
// maps: however the rows lie, most chunks would have to be read anyway.
const tooCommon = 0.5

// A Kind is an index.Kind.
type Kind struct{ Rule ids.Rule }

// CaseBlind is the Rules of a key or token index that folds letter case. Releases that do not know it leave such an index unused.
const CaseBlind = ids.Version + 1

func (k Kind) Info() index.Info {
	if k.Rule == ids.FoldedKeys || k.Rule == ids.FoldedTokens {
		return index.Info{Rules: CaseBlind, Postings: true}
	}
	return index.Info{Rules: ids.Version, Postings: true}
}

// Column returns the column of an index of this kind, which may be ids.EveryColumn.
func Column(def *manifest.Index) string {
	if len(def.Columns) == 0 {
		return ids.EveryColumn
	}
	return def.Columns[0]
}

func (Kind) Define(def *manifest.Index) error {
	def.Name = strings.Join(append([]string{def.Kind}, def.Columns...), ":")
	return nil
}

func (Kind) Merge(ctx context.Context, def *manifest.Index, w *invindex.Writer, inputs []invindex.Input) error {
	return w.MergeKeys(ctx, def.Number, inputs)
}

func (Kind) Describe(_ context.Context, s index.Section) (any, error) {
	return s.Sections[s.Def.Number], nil
}

func (k Kind) Serves(def *manifest.Index, q *index.Question) (leaves []*predicate.Leaf, whyNot string) {
	column := Column(def)
	if whyNot = "the query does not look for values"; column != ids.EveryColumn {
		whyNot += " in " + column
	}
	for _, leaf := range slices.Backward(q.Leaves) { // so that the first leaf's reason is given
		if column != ids.EveryColumn && !value.SameName(leaf.Column(), column) {
			continue
		}
		if why := k.Rule.Serves(leaf); why != "" {
			whyNot = why
		} else {
			leaves = append(leaves, leaf)
		}
	}
	return leaves, whyNot
}

// Prune makes one search of the postings for all the leaves.
func (k Kind) Prune(ctx context.Context, s index.Section, q *index.Question, leaves []*predicate.Leaf) (index.Verdict, error) {
	verdict := index.Verdict{Leaves: index.LeafChunks{}}
	probes := map[*predicate.Leaf]ids.Probes{}
	var hashes []uint64
	for _, leaf := range leaves {
		own, whyNot, err := k.probes(ctx, s, q, leaf)
		if err != nil {
			return verdict, err
		}
		if whyNot != "" {
			verdict.PassedOver = whyNot
			continue
		}
		probes[leaf] = own
		hashes = append(hashes, own.Hashes...)
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)

	holding := map[uint64]*roaring.Bitmap{}
	g, ctx := errgroup.WithContext(ctx)
	if q.Warm && slices.ContainsFunc(leaves, func(leaf *predicate.Leaf) bool { return leaf.Search() != nil }) {
		g.Go(func() error { return s.LoadFilter(ctx, s.Def.Number) })
	}
	g.Go(func() error {
		return s.FindKeys(ctx, s.Def.Number, hashes, func(i int, chunks *roaring.Bitmap) { holding[hashes[i]] = chunks })
	})
	if err := g.Wait(); err != nil {
		return verdict, err
	}
	for leaf, own := range probes {
		verdict.Leaves[leaf] = chunksHolding(own, holding)
	}
	return verdict, nil
}

// probes returns the hashes that serve a leaf, or why the index cannot or should not.
func (k Kind) probes(ctx context.Context, s index.Section, q *index.Question, leaf *predicate.Leaf) (probes ids.Probes, whyNot string, err error) {
	if probes, whyNot = k.Rule.Probes(leaf, ids.Traits(s.Traits(s.Def.Number)), s.Seed); whyNot != "" || leaf.Equals() == nil {
		return probes, whyNot, nil
	}
	share, err := q.Share(ctx, s.Reader, leaf)
	if share >= tooCommon {
		whyNot = fmt.Sprintf("it would not pay: statistics say that %.0f%% of the rows match", 100*share)
	}
	return probes, whyNot, err
}

// chunksHolding returns the chunks that hold all the hashes of some group.
func chunksHolding(probes ids.Probes, holding map[uint64]*roaring.Bitmap) *roaring.Bitmap {
	all := roaring.New()
	var each []*roaring.Bitmap
	for group := range probes.Groups {
		each = each[:0]
		for _, hash := range group {
			each = append(each, holding[hash])
		}
		if !slices.Contains(each, nil) {
			all.Or(roaring.FastAnd(each...))
		}
	}
	return all
}
