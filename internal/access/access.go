// Package access has what blobstore, invindex and manifest keep for this module's own use.
// Each function is described where it is defined, under the name by which it is lent.
// Packages that it imports, and those that borrow from the SDK, call lend.Borrow themselves.
package access

import (
	"context"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/access/lend"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// What a store can do, and what it does of its own accord.
var (
	Seeks     = lend.Borrow[func(*blobstore.Store) bool]("blobstore.seeks")
	Retention = lend.Borrow[func(*blobstore.Store) (versioned, expires bool)]("blobstore.retention")
)

// Cheaper ways to a recent manifest than a listing.
var (
	LikelyManifest = lend.Borrow[func(*manifest.Log, context.Context) (*manifest.Manifest, error)]("manifest.likely")
	CopiedManifest = lend.Borrow[func(*manifest.Log, context.Context) *manifest.Manifest]("manifest.copied")
)

// Prefetch readies a segment that is likely to have a hit.
var Prefetch = lend.Borrow[func(*invindex.Reader, context.Context) error]("invindex.prefetch")

// Segments that stay in memory until a commit needs them.
var (
	Staged  = lend.Borrow[func(*invindex.Store) *invindex.Store]("invindex.staged")
	Publish = lend.Borrow[func(*invindex.Store, context.Context, map[string]bool) error]("invindex.publish")
	Discard = lend.Borrow[func(*invindex.Store)]("invindex.discard")
)

// Sections that are added to a segment after it was written.
var (
	NewSupplement = lend.Borrow[func(s *invindex.Store, base, chunks int64, tuning invindex.Tuning) *invindex.Writer]("invindex.newSupplement")
	Attach        = lend.Borrow[func(host *invindex.Segment, supplement invindex.Segment, index int)]("invindex.attach")
	HasSupplement = lend.Borrow[func(*invindex.Segment) bool]("invindex.hasSupplement")
	Keeping       = lend.Borrow[func(invindex.Segment, []invindex.File) invindex.Segment]("invindex.keeping")
)

// A segment that several processes write between them.
var (
	Shared        = lend.Borrow[func(s *invindex.Store, id string, checkFence func(context.Context) error) *invindex.Store]("invindex.sharing")
	Renumber      = lend.Borrow[func(context.Context, []*invindex.Reader) ([]invindex.Input, error)]("invindex.renumberInputs")
	NumberedAs    = lend.Borrow[func(*invindex.Writer, []invindex.Input)]("invindex.numberedAs")
	MergeKeysPart = lend.Borrow[func(w *invindex.Writer, ctx context.Context, index int, inputs []invindex.Input, n, parts int) (invindex.Segment, error)]("invindex.mergeKeysPart")
)
