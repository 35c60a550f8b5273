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

func (kind) Verify(context.Context, index.Section) (*index.Audit, error) { return nil, nil }

func (kind) Serves(_ *manifest.Index, q *index.Question) ([]*predicate.Leaf, string) {
	if q.Where == nil {
		return nil, index.NoPredicate
	}
	return nil, "it has none of the predicate's columns, or no chunk was left"
}

func (kind) Prune(context.Context, index.Section, *index.Question, []*predicate.Leaf) (index.Verdict, error) {
	return index.Verdict{}, nil
}

// A fileBuilder keeps one sketch a column for each file, on its first chunk.
// A sketch cannot be subtracted, so that is what lets a merge forget a file.
type fileBuilder struct {
	facts      index.FactSink
	collectors map[string]*Collector
}

func newFileBuilder(def *manifest.Index, into index.FactSink) index.FileBuilder {
	f := &fileBuilder{into, map[string]*Collector{}}
	for _, column := range def.Columns {
		f.collectors[value.Fold(column)] = NewCollector(column)
	}
	return f
}

func (f *fileBuilder) Add(_ uint32, b *value.Batch) error {
	for _, collector := range f.collectors {
		collector.Add(b)
	}
	return nil
}

func (f *fileBuilder) EndChunk(uint32) error { return nil }

func (f *fileBuilder) Finish(chunks []uint32) {
	for column, collector := range f.collectors {
		f.facts.Add(column, chunks[0], collector.Finish())
	}
}
