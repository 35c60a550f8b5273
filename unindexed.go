package chunkdex

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/query"
)

// mayDoWithoutIndex reports whether an attempt failed only for want of an index in the default
// place. A location that is a file, and no folder, fails in the same way.
func (ds *Dataset) mayDoWithoutIndex(f query.Freshness, err error) bool {
	return ds.defaultIndex && !f.IndexedOnly && (errors.Is(err, ErrNoIndex) || errors.Is(err, ErrNoBucket))
}

// withoutIndex has an execution scan the folder, or the one file, and calls work. If there is neither, it returns cause.
func (ds *Dataset) withoutIndex(ctx context.Context, x *query.Execution, cause error, work func() error) error {
	x.Freshness.WithoutIndex, x.Query.MaxScan = true, cmp.Or(x.Query.MaxScan, new(int64(query.ScanLimit)))
	if parent, file := ds.asFile(ctx); parent != nil {
		defer parent.Close()
		x.Engine, x.Freshness.File = &query.Engine{Dataset: parent}, file
	} else if errors.Is(cause, ErrNoBucket) {
		return cause
	}
	return work()
}

// asFile returns the file that the dataset's location names and the folder that holds it, or nil if it names none.
func (ds *Dataset) asFile(ctx context.Context) (*dataset.Dataset, blobstore.Object) {
	location := strings.TrimSuffix(ds.d.Data.URL(""), "/")
	at := strings.LastIndexByte(location, '/') + 1
	name, err := url.PathUnescape(location[at:])
	if err != nil || !ds.mayBeFile || strings.HasSuffix(location[:at], "://") {
		return nil, blobstore.Object{}
	}
	parent, err := dataset.Open(ctx, location[:at], dataset.Options{Beside: ds.d, Logger: ds.d.Logger})
	if err != nil {
		return nil, blobstore.Object{}
	}
	file, err := parent.Data.Stat(ctx, name)
	if err != nil { // then it is a folder, whose listing reports any trouble
		_ = parent.Close()
		return nil, blobstore.Object{}
	}
	return parent, file
}
