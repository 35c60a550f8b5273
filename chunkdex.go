// Package chunkdex finds the few rows that hold an id among billions, in
// Parquet, ORC, CSV and JSON files where they lie: in S3, GCS or a local folder.
//
// [Open] gives a [Dataset]. [Dataset.Create] indexes it, and [Dataset.Lookup]
// or [Dataset.Query] then fetches only the chunks that can match.
//
// An answer never silently misses a row. Files that are new or changed are
// scanned, and files that cannot be read are named in an [*IncompleteError].
package chunkdex

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/query"
)

// Options configure a Dataset. The zero value works.
type Options struct {
	// Index is where the index lies. The default is _chunkdex/ within the data.
	Index string

	// IndexedOnly answers every query from the last commit, with no listing.
	IndexedOnly bool

	// MaxStaleness lets queries share a manifest and a listing for this long.
	// At zero, a query sees every commit and upload that finished before it began.
	MaxStaleness time.Duration

	// DataBucket and IndexBucket, if set, are used in place of the locations.
	// Narrow one to a folder with blob.PrefixedBucket. The caller closes them.
	DataBucket, IndexBucket *blob.Bucket

	// Logger hears of faults that were worked around. It is never given a looked-up value.
	Logger *slog.Logger

	// CacheBytes bounds what is kept of the index in memory. The default is 64 MiB.
	CacheBytes int64

	// TempBytes bounds the size of a merge, which is written to a temporary file
	// first. A larger one is left undone, except by Purge. The default is no limit.
	TempBytes int64

	// Concurrency bounds the requests in flight. The default is 64.
	Concurrency int
}

// A Dataset is a folder of files with its index. It is safe for concurrent use,
// and any number of processes may read and write the same one.
type Dataset struct {
	d            *dataset.Dataset
	engine       *query.Engine
	indexedOnly  bool
	defaultIndex bool // the index is in its default place
	mayBeFile    bool // the location may name a file, and no folder
}

// Open returns the dataset in a local folder, or at a file://, s3://, gs:// or az://
// URL. It makes no request, and the index need not exist yet. opts may be nil.
func Open(ctx context.Context, data string, opts *Options) (*Dataset, error) {
	o := orDefault(opts)
	d, err := dataset.Open(ctx, data, dataset.Options{
		Index: o.Index, DataBucket: o.DataBucket, IndexBucket: o.IndexBucket,
		Logger: o.Logger, CacheBytes: o.CacheBytes, TempBytes: o.TempBytes, Concurrency: o.Concurrency,
	})
	if err != nil {
		return nil, err
	}
	return &Dataset{
		d: d, engine: &query.Engine{Dataset: d, MaxStaleness: o.MaxStaleness}, indexedOnly: o.IndexedOnly,
		defaultIndex: o.Index == "" && o.IndexBucket == nil, mayBeFile: o.DataBucket == nil && !strings.HasSuffix(data, "/"),
	}, nil
}

// Close frees the dataset's connections.
func (ds *Dataset) Close() error { return ds.d.Close() }

func orDefault[T any](opts *T) (o T) {
	if opts != nil {
		o = *opts
	}
	return o
}
