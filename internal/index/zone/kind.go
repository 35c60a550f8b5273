package zone

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// Kind is the index of zone maps, which every dataset has.
var Kind index.Kind = kind{index.Facts{
	Summaries: invindex.Summaries{Merge: Merge, ForGroups: true},
	NewFile: func(_ *manifest.Index, into index.FactSink) index.FileBuilder {
		return &fileBuilder{into, NewCollector()}
	},
	DescribeFact: func(_ string, fact []byte) (any, error) { return Describe(fact) },
}}

type kind struct{ index.Facts }

type fileBuilder struct {
	facts     index.FactSink
	collector *Collector
}

func (f *fileBuilder) Add(_ uint32, b *value.Batch) error {
	f.collector.Add(b)
	return nil
}

func (f *fileBuilder) EndChunk(chunk uint32) error {
	facts, complete := f.collector.EndChunk()
	for _, fact := range facts {
		f.facts.Add(fact.Column, chunk, fact.Data)
	}
	if !complete {
		f.facts.MarkUnknown(chunk)
	}
	return nil
}

func (f *fileBuilder) Finish([]uint32) {}

func (kind) Serves(_ *manifest.Index, q *index.Question) ([]*predicate.Leaf, string) {
	return q.Where.Plan().Leaves(), index.NoPredicate
}

// Prune goes by the summaries in the segment's metadata, and leaves the facts of single chunks to Refine.
func (kind) Prune(ctx context.Context, s index.Section, _ *index.Question, leaves []*predicate.Leaf) (index.Verdict, error) {
	facts, err := s.Facts(ctx, s.Def.Number)
	if err != nil {
		return index.Verdict{}, err
	}
	verdict := index.Verdict{Leaves: index.LeafChunks{}}
	for _, leaf := range leaves {
		if verdict.Leaves[leaf], err = anyOf(testsOf(leaf), facts.Coarse); err != nil {
			return verdict, err
		}
		if doubt := Doubt(leaf, facts.Summary(value.Fold(leaf.Column()))); doubt != "" {
			verdict.Warnings = append(verdict.Warnings, doubt)
		}
	}
	verdict.Refine = func(ctx context.Context, doubt *roaring.Bitmap) (index.Verdict, error) {
		return verdict, refine(ctx, facts, leaves, verdict.Leaves, doubt)
	}
	return verdict, nil
}

// testsOf returns tests of which one passes wherever the leaf may be true. Members of
// JSON inside text have no facts, so a chunk is kept if a start of the path may hold such text.
func testsOf(leaf *predicate.Leaf) []invindex.Test {
	path := value.Fold(leaf.Column())
	tests := []invindex.Test{{Column: path, KeepAbsent: leaf.MatchesNull(), MayMatch: func(fact []byte) (bool, error) { return MayMatch(leaf, fact) }}}
	for end, letter := range path {
		if letter == '.' {
			tests = append(tests, invindex.Test{Column: path[:end], MayMatch: mayHoldObjectText})
		}
	}
	return tests
}

// MayHoldInText reports whether some chunk may have a folded path inside JSON that is held as text, where it has no fact.
func MayHoldInText(facts *invindex.Facts, path string) (bool, error) {
	for end, letter := range path {
		if letter == '.' {
			if may, err := mayHoldObjectText(facts.Summary(path[:end])); may || !facts.Complete() {
				return true, err
			}
		}
	}
	return false, nil
}

func anyOf(tests []invindex.Test, judge func(invindex.Test) (*roaring.Bitmap, error)) (*roaring.Bitmap, error) {
	all := roaring.New()
	for _, test := range tests {
		kept, err := judge(test)
		if err != nil {
			return nil, err
		}
		all.Or(kept)
	}
	return all, nil
}

// refine judges each leaf in the chunks that are in doubt. Outside them the
// whole predicate is known to be false, so the summaries' verdict stands.
func refine(ctx context.Context, facts *invindex.Facts, leaves []*predicate.Leaf, kept index.LeafChunks, doubt *roaring.Bitmap) error {
	byColumn := map[string][]*predicate.Leaf{}
	for _, leaf := range leaves {
		column := value.Fold(leaf.Column())
		byColumn[column] = append(byColumn[column], leaf)
	}
	g, ctx := errgroup.WithContext(ctx)
	for _, leaves := range byColumn {
		g.Go(func() error {
			for _, leaf := range leaves { // the first one's read is cached for the others
				fine, err := anyOf(testsOf(leaf), func(test invindex.Test) (*roaring.Bitmap, error) { return facts.Fine(ctx, test, doubt) })
				if err != nil {
					return err
				}
				kept[leaf].AndNot(doubt)
				kept[leaf].Or(fine)
			}
			return nil
		})
	}
	return g.Wait()
}
