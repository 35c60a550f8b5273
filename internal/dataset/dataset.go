// Package dataset joins a data folder to its index. It gives the view of one
// version, and compares that with the folder as it is now.
package dataset

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"time"

	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// DefaultIndex is where the index lies within the data folder, unless it is put elsewhere.
const DefaultIndex = "_chunkdex/"

// A Dataset is a data folder and its index. It is safe for concurrent use.
type Dataset struct {
	Data, Index *blobstore.Store
	Log         *manifest.Log
	Segments    *invindex.Store
	Cache       *cache.Cache
	Logger      *slog.Logger
	Concurrency int   // files read at once
	TempBytes   int64 // the largest merge; 0 is no limit
	// MetWriters is when this process last found other writers at work. It holds nil until then.
	MetWriters *atomic.Pointer[time.Time]

	indexPrefix string // where the index lies within the data, if inside is set
	inside      bool
	metadata    string                  // the Iceberg metadata file that the data was named by, if it was
	anywhere    bool                    // the index may be that of other data
	accepted    *atomic.Pointer[string] // a recorded place whose files were found here
}

// Options say where a dataset lies and what it may use. The zero value works.
type Options struct {
	Index                   string
	DataBucket, IndexBucket *blob.Bucket
	Logger                  *slog.Logger
	CacheBytes, TempBytes   int64
	Concurrency             int
	// Beside, if set, is a dataset whose credentials and connections are shared where they serve.
	Beside *Dataset
}

// Open returns the dataset whose files lie at a location. It makes no request.
func Open(ctx context.Context, location string, opts Options) (_ *Dataset, err error) {
	if opts.CacheBytes < 0 || opts.TempBytes < 0 || opts.Concurrency < 0 {
		return nil, errors.New("the limits on the cache, on temporary files and on concurrency cannot be negative")
	}
	d := &Dataset{Logger: cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)), Concurrency: cmp.Or(opts.Concurrency, 64), TempBytes: opts.TempBytes}
	location, d.metadata = sources.SplitMetadata(location)
	storeOptions := &blobstore.Options{Concurrency: d.Concurrency, Logger: d.Logger}
	switch {
	case opts.DataBucket != nil:
		d.Data = blobstore.FromBucket(opts.DataBucket, storeOptions)
	case opts.Beside != nil:
		d.Data, err = opts.Beside.Data.Open(ctx, location)
	default:
		d.Data, err = blobstore.Open(ctx, location, storeOptions)
	}
	if err != nil {
		return nil, err
	}
	switch {
	case opts.IndexBucket != nil && opts.IndexBucket != opts.DataBucket:
		d.Index = blobstore.FromBucket(opts.IndexBucket, storeOptions)
	case opts.Index == "" || opts.IndexBucket != nil:
		d.Index = d.Data.Sub(DefaultIndex)
	default:
		if d.Index, err = d.Data.Open(ctx, opts.Index); err != nil {
			return nil, errors.Join(err, d.Data.Close())
		}
		d.Index = d.Index.Creatable()
	}
	d.Cache = cache.New(cmp.Or(opts.CacheBytes, 64<<20))
	return d.WithIndex(d.Index), nil
}

// Close frees the dataset's connections.
func (d *Dataset) Close() error { return errors.Join(d.Index.Close(), d.Data.Close()) }

// WithIndex returns the dataset with another index, of which nothing is cached.
func (d *Dataset) WithIndex(index *blobstore.Store) *Dataset {
	other := *d
	other.Index, other.Log, other.Cache = index, manifest.NewLog(index), cache.New(d.Cache.Limit())
	other.Segments, other.MetWriters = invindex.NewStore(index, other.Cache), new(atomic.Pointer[time.Time])
	other.anywhere, other.accepted = d.anywhere || index != d.Index, new(atomic.Pointer[string])
	other.indexPrefix, other.inside = index.Within(d.Data)
	return &other
}

// Uncached returns the dataset with nothing cached that could hide damage.
func (d *Dataset) Uncached() *Dataset { return d.WithIndex(d.Index) }

// Owns reports whether a name in the data folder is an object of the index.
// Users' files that share a folder with the index are still data.
func (d *Dataset) Owns(name string) bool {
	rest, within := strings.CutPrefix(name, d.indexPrefix)
	return strings.HasPrefix(name, DefaultIndex) || d.inside && within && manifest.Owns(rest)
}

// Stat returns a file as it is now. Its Version is empty if it is gone, or is no part of version m's dataset.
func (d *Dataset) Stat(ctx context.Context, m *manifest.Manifest, name string) (blobstore.Object, error) {
	s := &Snapshot{Manifest: m, Source: d.openSource(m.Source)}
	if _, isTable := s.Source.(source.Table); isTable {
		s = d.At(m)
	}
	return d.StatIn(ctx, s, name)
}

// StatIn is Stat at the moment at which a snapshot pins its table.
func (d *Dataset) StatIn(ctx context.Context, s *Snapshot, name string) (blobstore.Object, error) {
	if d.Owns(name) || s.PassedOver(name) != "" {
		return blobstore.Object{Name: name}, nil
	}
	object, err := s.Source.Stat(ctx, name)
	if errors.Is(err, blobstore.ErrNotFound) {
		return blobstore.Object{Name: name}, nil
	}
	return object, err
}

// Source opens the source of the last version that was read or, failing that, the plain folder.
func (d *Dataset) Source() source.Source {
	if last := d.Log.Last(); last != nil {
		return d.openSource(last.Source)
	}
	return d.openSource(sources.Folder)
}

func (d *Dataset) openSource(spec string) source.Source {
	if d.metadata != "" && spec != sources.Folder {
		spec = sources.WithMetadata(spec, d.metadata)
	}
	return sources.Open(spec, d.Data)
}

// Latest returns the newest version.
func (d *Dataset) Latest(ctx context.Context) (*Snapshot, error) {
	m, err := d.Log.Latest(ctx)
	if err != nil {
		return nil, d.WrapNoIndex(ctx, err)
	}
	return d.At(m), nil
}

// WrapNoIndex adds the remedy to an error from reading the log. Where the index
// is missing because the data's own place is, it says that instead.
func (d *Dataset) WrapNoIndex(ctx context.Context, err error) error {
	if !errors.Is(err, manifest.ErrNoIndex) {
		return err
	}
	for _, listErr := range d.Data.List(ctx, blobstore.ListOptions{Limit: 1}) {
		if listErr != nil {
			return listErr
		}
	}
	return advice.With(advice.Create, err)
}
