package kinds

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/index/cluster"
	"github.com/chunkdex/chunkdex/internal/index/stats"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// The columns of a clustered index's facts.
const (
	SortKeys = "keys"     // one for each chunk of a sorted file
	Unsorted = "unsorted" // why a file is not sorted, on its first chunk
)

var (
	zoneSummaries   = invindex.Summaries{Merge: zone.Merge, ForGroups: true}
	sketchSummaries = invindex.Summaries{Merge: stats.Merge}
)

// factsKind returns a kind whose section is a facts table.
func factsKind(summaries invindex.Summaries, newFile func(*manifest.Index, *invindex.FactBuffer) FileBuilder) Kind {
	return Kind{
		Rules: 1,
		NewBuilder: func(index *manifest.Index, _ Env) (Builder, error) {
			return &factsBuilder{index: index, summaries: summaries, newFile: newFile}, nil
		},
		Merge: func(ctx context.Context, index *manifest.Index, w *invindex.Writer, inputs []invindex.Input) error {
			return w.MergeFacts(ctx, index.Number, summaries, inputs)
		},
	}
}

type factsBuilder struct {
	index     *manifest.Index
	summaries invindex.Summaries
	newFile   func(*manifest.Index, *invindex.FactBuffer) FileBuilder
	facts     invindex.FactBuffer
}

func (b *factsBuilder) File() FileBuilder { return b.newFile(b.index, &b.facts) }
func (b *factsBuilder) Held() int64       { return b.facts.Size() }
func (b *factsBuilder) Close()            {}

func (b *factsBuilder) Write(_ context.Context, w *invindex.Writer, renumber []uint32) error {
	return w.WriteFacts(b.index.Number, b.summaries, &b.facts, renumber)
}

type zoneFile struct {
	facts     *invindex.FactBuffer
	collector *zone.Collector
}

func newZoneFile(_ *manifest.Index, facts *invindex.FactBuffer) FileBuilder {
	return &zoneFile{facts, zone.NewCollector()}
}

func (f *zoneFile) Add(_ uint32, b *value.Batch) error {
	f.collector.Add(b)
	return nil
}

func (f *zoneFile) EndChunk(chunk uint32) error {
	facts, complete := f.collector.EndChunk()
	for _, fact := range facts {
		f.facts.Add(fact.Column, chunk, fact.Data)
	}
	if !complete {
		f.facts.MarkUnknown(chunk)
	}
	return nil
}

func (f *zoneFile) Finish([]uint32) {}

type clusterFile struct {
	facts   *invindex.FactBuffer
	tracker *cluster.Tracker
}

func newClusterFile(index *manifest.Index, facts *invindex.FactBuffer) FileBuilder {
	return &clusterFile{facts, cluster.NewTracker(index.Columns)}
}

func (f *clusterFile) Add(_ uint32, b *value.Batch) error {
	f.tracker.Add(b)
	return nil
}

func (f *clusterFile) EndChunk(uint32) error {
	f.tracker.EndChunk()
	return nil
}

func (f *clusterFile) Finish(chunks []uint32) {
	keys, unsorted := f.tracker.Finish()
	if unsorted != "" {
		f.facts.Add(Unsorted, chunks[0], []byte(unsorted))
		return
	}
	for i, key := range keys[:min(len(keys), len(chunks))] {
		f.facts.Add(SortKeys, chunks[i], key)
	}
}

// statisticsFile keeps one sketch a column for each file, on its first chunk.
// A sketch cannot be subtracted, so that is what lets a merge forget a file.
type statisticsFile struct {
	facts      *invindex.FactBuffer
	collectors map[string]*stats.Collector
}

func newStatisticsFile(index *manifest.Index, facts *invindex.FactBuffer) FileBuilder {
	f := &statisticsFile{facts, map[string]*stats.Collector{}}
	for _, column := range index.Columns {
		f.collectors[value.Fold(column)] = stats.NewCollector(column)
	}
	return f
}

func (f *statisticsFile) Add(_ uint32, b *value.Batch) error {
	for _, collector := range f.collectors {
		collector.Add(b)
	}
	return nil
}

func (f *statisticsFile) EndChunk(uint32) error { return nil }

func (f *statisticsFile) Finish(chunks []uint32) {
	for column, collector := range f.collectors {
		f.facts.Add(column, chunks[0], collector.Finish())
	}
}
