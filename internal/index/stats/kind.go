package stats

import (
	"context"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// Kind is the index of statistics. It informs the planner, and rules nothing out itself.
var Kind index.Kind = kind{index.Facts{
	Summaries:    invindex.Summaries{Merge: Merge},
	NewFile:      newFileBuilder,
	DescribeFact: func(_ string, fact []byte) (any, error) { return fmt.Sprintf("a sketch of %d bytes", len(fact)), nil },
}}

type kind struct{ index.Facts }

func (kind) Serves(_ *manifest.Index, q *index.Question) ([]*predicate.Leaf, string) {
	if q.Where == nil {
		return nil, index.NoPredicate
	}
	return nil, "it has none of the predicate's columns, or no chunk was left"
}

func (kind) Prune(context.Context, index.Section, *index.Question, []*predicate.Leaf) (index.Verdict, error) {
	return index.Verdict{}, nil
}

func newFileBuilder(def *manifest.Index, into index.FactSink) index.FileBuilder {
	var collectors index.FileBuilders
	for _, column := range def.Columns {
		collectors = append(collectors, &collector{facts: into, path: value.NewPath(column)})
	}
	return collectors
}
