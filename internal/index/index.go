// Package index says what a kind of index is. Each subpackage implements one or
// two kinds, and package kinds lists them. Everything else about an index, from
// commits to compaction and erasure, is shared and knows no kind by name.
package index

import (
	"context"
	"errors"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A Kind is one way of indexing. An index of any kind stores a section in each segment.
type Kind interface {
	Info() Info
	// Define names and checks an index of which a user has given the columns.
	Define(def *manifest.Index) error

	NewBuilder(def *manifest.Index, env Env) (Builder, error)
	Merge(ctx context.Context, def *manifest.Index, w *invindex.Writer, inputs []invindex.Input) error

	// Serves returns the leaves of a query that the index can judge or, if there are none, why.
	Serves(def *manifest.Index, q *Question) (leaves []*predicate.Leaf, whyNot string)
	// Prune judges those leaves in one segment. It may keep a chunk needlessly,
	// and never rules out one that holds a match.
	Prune(ctx context.Context, s Section, q *Question, leaves []*predicate.Leaf) (Verdict, error)

	// Verify prepares to compare a section with the data. It returns nil if the section cannot be compared.
	Verify(ctx context.Context, s Section) (*Audit, error)
	// Describe returns a section's content, to be printed as JSON for a person.
	Describe(ctx context.Context, s Section) (any, error)
}

// Info is what the shared machinery needs to know of a kind.
type Info struct {
	// Rules is the version of its canonical forms and layout. An index stored under other rules is not used.
	Rules int
	// Postings says that it maps hashes to chunks. Such indexes are asked first,
	// and only one of them about each leaf, since every probe costs a request.
	Postings bool
}

// A Section is one index's share of one segment.
type Section struct {
	*invindex.Reader
	Def  *manifest.Index
	Seed uint64 // of the dataset's hashes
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

// FileBuilders give one file's rows to the builders of several indexes.
type FileBuilders []FileBuilder

func (all FileBuilders) Add(chunk uint32, b *value.Batch) (err error) {
	for _, builder := range all {
		err = errors.Join(err, builder.Add(chunk, b))
	}
	return err
}

func (all FileBuilders) EndChunk(chunk uint32) (err error) {
	for _, builder := range all {
		err = errors.Join(err, builder.EndChunk(chunk))
	}
	return err
}

func (all FileBuilders) Finish(chunks []uint32) {
	for _, builder := range all {
		builder.Finish(chunks)
	}
}

// A Question is a query as indexes see it.
type Question struct {
	// Leaves are all its tests that name a column, searches for values among them.
	Leaves []*predicate.Leaf
	// Where is its condition without those searches, or nil.
	Where *predicate.Expr
	// Warm says that the handle has answered before, so that caching ahead is likely to pay.
	Warm bool
	// Share estimates what fraction of a segment's rows a leaf is true of. It is 0 if nothing is known.
	Share func(context.Context, *invindex.Reader, *predicate.Leaf) (float64, error)
}

// NoPredicate is why an index that judges conditions does not serve a query without any.
const NoPredicate = "the query has no predicate"

// LeafChunks holds, for some leaves, the chunks in which each may be true.
type LeafChunks map[*predicate.Leaf]*roaring.Bitmap

// A Verdict is what one index knows of a query in one segment.
type Verdict struct {
	Leaves LeafChunks
	// Chunks, if not nil, are all in which the whole query may be true.
	Chunks *roaring.Bitmap
	// Refine, if set, gives a sharper verdict, which costs reading. It is told
	// which chunks all the first verdicts together leave in doubt.
	Refine func(ctx context.Context, doubt *roaring.Bitmap) (Verdict, error)

	Detail     string // for explain
	PassedOver string // why some leaves were not judged after all
	Warnings   []string
}

// An Audit compares a section with the data by checksums, so that the section is read once, in order.
type Audit struct {
	// Balance begins as the sum, for each chunk, of what the section stores.
	Balance []uint64
	// File returns what subtracts from Balance all that should be stored for a
	// file's chunks. So a chunk that is rightly indexed ends at zero.
	File func() FileBuilder
}
