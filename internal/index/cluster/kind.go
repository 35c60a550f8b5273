package cluster

import (
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// The columns of a clustered index's facts.
const (
	SortKeys = "keys"     // one for each chunk of a sorted file
	Unsorted = "unsorted" // why a file is not sorted, on its first chunk
)

// Kind is the clustered index.
var Kind index.Kind = kind{index.Facts{
	NewFile: newTracker,
	DescribeFact: func(column string, fact []byte) (any, error) {
		if column == Unsorted {
			return string(fact), nil
		}
		return Describe(fact)
	},
}}

type kind struct{ index.Facts }

func (kind) Serves(def *manifest.Index, q *index.Question) ([]*predicate.Leaf, string) {
	if q.Where == nil {
		return nil, index.NoPredicate
	}
	if _, usable := Ranges(q.Where, def.Columns); !usable {
		return nil, "the predicate gives no range of (" + strings.Join(def.Columns, ", ") + ")"
	}
	return q.Where.Plan().Leaves(), ""
}

// Prune leaves all to Refine, since sort keys have no summaries.
func (kind) Prune(ctx context.Context, s index.Section, q *index.Question, _ []*predicate.Leaf) (index.Verdict, error) {
	facts, err := s.Facts(ctx, s.Def.Number)
	if err != nil || !slices.Contains(facts.Columns(), SortKeys) {
		return index.Verdict{PassedOver: "the files are not sorted that way"}, err
	}
	return index.Verdict{Refine: func(ctx context.Context, doubt *roaring.Bitmap) (index.Verdict, error) {
		ranges, _ := Ranges(q.Where, s.Def.Columns)
		kept, err := facts.Fine(ctx, invindex.Test{Column: SortKeys, KeepAbsent: true, MayMatch: ranges.MayMatch}, doubt)
		return index.Verdict{Chunks: kept, Detail: ranges.String()}, err
	}}, nil
}
