// Package kinds holds what differs between kinds of index when segments are
// built and merged. Everything else about their lifecycle is shared.
package kinds

import (
	"context"

	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/ids"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// The kinds of index. The names are stored.
const (
	Key        = "key"
	Tokens     = "tokens"
	Zones      = "zones"
	Clustered  = "clustered"
	Statistics = "statistics"
	Covering   = "covering"
	View       = "view" // lies outside segments, and is rebuilt by SQL
)

// A Kind builds and merges one index's sections.
type Kind struct {
	// Rules is the version of its canonical forms and layout.
	Rules      int
	NewBuilder func(index *manifest.Index, env Env) (Builder, error)
	Merge      func(ctx context.Context, index *manifest.Index, w *invindex.Writer, inputs []invindex.Input) error
}

var all = map[string]Kind{
	Key:        {ids.Version, newKeyBuilder, mergeKeys},
	Tokens:     {ids.Version, newKeyBuilder, mergeKeys},
	Zones:      factsKind(zoneSummaries, newZoneFile),
	Clustered:  factsKind(invindex.Summaries{}, newClusterFile),
	Statistics: factsKind(sketchSummaries, newStatisticsFile),
	Covering:   {covering.Rules, newCoveringBuilder, mergeCovering},
}

// Rules returns the Rules that a new index of a kind is given.
func Rules(kind string) int { return max(all[kind].Rules, 1) }

// Of returns the kind of an index that has sections. It reports false for a
// view, and for an index of a later release, which is carried along unused.
func Of(index *manifest.Index) (Kind, bool) {
	kind, known := all[index.Kind]
	return kind, known && kind.Rules == index.Rules
}

// Active returns the indexes that new segments get and lookups use.
func Active(m *manifest.Manifest) (active []*manifest.Index) {
	for i := range m.Indexes {
		if _, known := Of(&m.Indexes[i]); known && m.Indexes[i].Deleted == 0 {
			active = append(active, &m.Indexes[i])
		}
	}
	return active
}

// Env is what a builder is told of the dataset.
type Env struct {
	Seed    uint64
	KeyBits int
	Memory  int64 // what the builder may hold before it spills to disk
}

// A Builder gathers one index's section from many files at once. Until Write,
// chunks have provisional numbers, which are unique and in no order.
type Builder interface {
	// File may be called concurrently.
	File() FileBuilder
	// Held returns the memory that cannot be spilled; the segment ends when it is large.
	Held() int64
	// Write adds the section. renumber maps provisional numbers to the
	// segment's or, for the chunks of files that failed, to invindex.Dropped.
	Write(ctx context.Context, w *invindex.Writer, renumber []uint32) error
	Close()
}

// A FileBuilder takes one file's rows, in order. It may be dropped at any point.
type FileBuilder interface {
	Add(chunk uint32, b *value.Batch) error
	EndChunk(chunk uint32) error
	// Finish is given the chunks that were ended, if there are any.
	Finish(chunks []uint32)
}
