package manifest

import (
	"context"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/access/lend"
	"github.com/chunkdex/chunkdex/invindex"
)

var (
	tryPut    = lend.Borrow[func(*blobstore.Store, context.Context, string, []byte) error]("blobstore.tryPut")
	described = lend.Borrow[func(*invindex.Segment) map[string]invindex.Object]("invindex.described")
)

func init() {
	lend.Out(map[string]any{"manifest.likely": (*Log).likely, "manifest.copied": (*Log).copied})
}
