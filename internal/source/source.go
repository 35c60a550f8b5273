// Package source says which files a dataset has. A plain folder is one source,
// and a table's log is another. Package sources lists them.
package source

import (
	"context"
	"iter"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/datafile"
)

// A Source gives the files in one place. One is opened for each query or
// refresh, so a source that has snapshots pins one when it is first asked. It
// is safe for concurrent use.
type Source interface {
	// List yields objects in order of name. It may include some that are not data.
	List(ctx context.Context, opts blobstore.ListOptions) iter.Seq2[blobstore.Object, error]
	// Stat returns one file as it is now, or blobstore.ErrNotFound.
	Stat(ctx context.Context, name string) (blobstore.Object, error)
	// NotData returns why a name is not that of a data file, or "". It makes no request.
	NotData(name string) string
	// Overlay returns a file's partition values and deleted rows.
	Overlay(ctx context.Context, name string) (datafile.Overlay, error)
	// Deletions identifies all the rows that overlays delete. It is "" if there are none.
	Deletions(ctx context.Context) (string, error)
}
