package invindex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// tailSize is how much of a main object's end is worth reading to save a
// request: it takes about as long to move as a request takes to start.
const tailSize = 64 << 10

// tailWithChunks is how much is, if that brings the whole chunk table, and so may save a round trip.
const tailWithChunks = 192 << 10

// A Store is where an index's segments lie, with a cache of what has been read.
type Store struct {
	objects *blobstore.Store
	cache   *cache.Cache
	stage   *stage         // nil unless writes are staged
	shared  *sharedSegment // if set, the one segment that is written
}

// NewStore returns the segments under Folder in objects.
func NewStore(objects *blobstore.Store, c *cache.Cache) *Store {
	return &Store{objects: objects, cache: c}
}

// An ObjectError is a failure to read an index object.
type ObjectError struct {
	URL string
	Err error
}

func (e *ObjectError) Error() string {
	if errors.Is(e.Err, wire.ErrCorrupt) {
		return fmt.Sprintf("index object %s is %v", e.URL, e.Err)
	}
	return fmt.Sprintf("index object %s: %v", e.URL, e.Err)
}

func (e *ObjectError) Unwrap() error { return e.Err }

// ErrMissing marks an object that a manifest names and the store lacks. Unless
// a newer version has let it go, that is damage.
var ErrMissing = fmt.Errorf("%w: it is missing", wire.ErrCorrupt)

// Blame attributes an error to the named index object, unless it has been already.
func Blame(objects *blobstore.Store, name string, err error) error {
	var blamed *ObjectError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &blamed):
		return blamed
	case errors.Is(err, blobstore.ErrNotFound), errors.Is(err, blobstore.ErrChanged): // it went during the read
		err = ErrMissing
	case errors.Is(err, blobstore.ErrTruncated):
		err = wire.Corrupt("it is cut short")
	case errors.Is(err, blobstore.ErrArchived):
		err = wire.Corrupt("it has been archived; keep the bucket's lifecycle rules away from the index")
	}
	return &ObjectError{URL: objects.URL(name), Err: err}
}

// A Reader reads one segment as one manifest describes it. It is cheap to
// make and safe for concurrent use.
type Reader struct {
	*Segment
	store *Store
}

// Open returns a reader. It makes no request.
func (s *Store) Open(segment *Segment) *Reader { return &Reader{segment, s} }

type cacheKey struct {
	id, what string
	index, n int
}

// Blame attributes an error to the segment's main object.
func (r *Reader) Blame(err error) error { return Blame(r.store.objects, mainName(r.ID), err) }

// fetchOf returns a fetch of an object of the given size, which goes to the store every time.
func (s *Store) fetchOf(name string, size int64) wire.Fetch {
	return func(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
		if !within(ranges, 0, size) {
			return nil, Blame(s.objects, name, wire.Corrupt("a reference passes its end"))
		}
		if data, staged := s.stage.get(name); staged {
			return slicesOf(data, 0, ranges), nil
		}
		wanted := make([]blobstore.Range, len(ranges))
		for i, r := range ranges {
			wanted[i] = blobstore.Range(r)
		}
		parts, err := s.objects.ReadRanges(ctx, name, "", wanted)
		return parts, Blame(s.objects, name, err)
	}
}

func (r *Reader) fetchMain() wire.Fetch { return r.store.fetchOf(mainName(r.ID), r.Size) }

// tailAt returns where the part of the main object that is read and cached as
// one piece begins: as many whole regions as are small, and all the metadata.
func (r *Reader) tailAt() int64 {
	for _, at := range []int64{0, r.FactsAt} {
		if r.Size-at <= tailSize {
			return at
		}
	}
	if r.Size-r.ChunksAt <= tailWithChunks {
		return r.ChunksAt
	}
	return r.MetadataAt
}

func (r *Reader) tailKey() cacheKey    { return cacheKey{id: r.ID, what: "tail"} }
func (r *Reader) tablesKey() cacheKey  { return cacheKey{id: r.ID, what: "tables"} }
func (r *Reader) preloadKey() cacheKey { return cacheKey{id: r.ID, what: "preload"} }

// Preload caches all the segment's tables in one request, if they are small,
// for a caller that would otherwise read them in several round trips.
func (r *Reader) Preload(ctx context.Context) error {
	if r.tailAt() <= r.FactsAt || r.Size-r.FactsAt > min(r.store.cache.Limit()/32, readAhead) {
		return nil
	}
	r.store.cache.Put(r.preloadKey(), true, 0)
	_, err := r.cachedFrom(ctx, r.tablesKey(), r.FactsAt)
	return err
}

func (r *Reader) cachedFrom(ctx context.Context, key cacheKey, at int64) ([]byte, error) {
	return cache.Load(ctx, r.store.cache, key, func() ([]byte, int, error) {
		data, err := r.fetchMain().One(ctx, wire.Range{Offset: at, Length: r.Size - at})
		return data, len(data), err
	})
}

// seedTail caches the tail of an object that has just been written, since its
// writer is about to read it.
func (r *Reader) seedTail(object io.ReaderAt) error {
	tail := make([]byte, r.Size-r.tailAt())
	if _, err := object.ReadAt(tail, r.tailAt()); err != nil {
		return err
	}
	r.store.cache.Put(r.tailKey(), tail, len(tail))
	return nil
}

// fetchAt returns a fetch of the main object, with offsets counted from base.
func (r *Reader) fetchAt(base int64) wire.Fetch {
	return func(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
		shifted := make([]wire.Range, len(ranges))
		for i, rg := range ranges {
			shifted[i] = wire.Range{Offset: base + rg.Offset, Length: rg.Length}
		}
		key, at := r.tailKey(), r.tailAt()
		if _, preloading := cache.Get[bool](r.store.cache, r.preloadKey()); !within(shifted, at, r.Size) && preloading {
			key, at = r.tablesKey(), r.FactsAt
		}
		if !within(shifted, at, r.Size) || len(ranges) == 0 {
			return r.fetchMain()(ctx, shifted)
		}
		held, err := r.cachedFrom(ctx, key, at)
		if err != nil {
			return nil, err
		}
		return slicesOf(held, at, shifted), nil
	}
}

// slicesOf returns ranges of an object, of which held is the part from at on.
func slicesOf(held []byte, at int64, ranges []wire.Range) [][]byte {
	parts := make([][]byte, len(ranges))
	for i, rg := range ranges {
		parts[i] = held[rg.Offset-at:][:rg.Length:rg.Length]
	}
	return parts
}

func within(ranges []wire.Range, from, end int64) bool {
	return !slices.ContainsFunc(ranges, func(rg wire.Range) bool { return rg.Offset < from || rg.Length < 0 || rg.Length > end-rg.Offset })
}

func (r *Reader) readSealed(ctx context.Context, rg wire.Range, index int) ([]byte, error) {
	data, err := r.fetchAt(0).One(ctx, rg)
	if err == nil {
		data, err = wire.Unseal(data, salt(r.ID, index))
	}
	return data, r.Blame(err)
}

// Schema returns the columns of all the segment's files, dead ones too. It must not be changed.
func (r *Reader) Schema(ctx context.Context) (*schema.Schema, error) {
	return cache.Load(ctx, r.store.cache, cacheKey{id: r.ID, what: "schema"}, func() (*schema.Schema, int, error) {
		data, err := r.readSealed(ctx, wire.Range{Offset: r.MetadataAt, Length: r.SchemaSize}, 0)
		if err != nil {
			return nil, 0, err
		}
		columns, err := schema.Unmarshal(data)
		return columns, 16 * len(data), r.Blame(err)
	})
}

// Metadata returns what Writer.SetMetadata was given for a section.
func (r *Reader) Metadata(ctx context.Context, index int) ([]byte, error) {
	r = r.holder(index)
	at := r.Sections[index].Metadata
	if at == nil {
		return nil, r.Blame(wire.Corrupt("section %d has no metadata", index))
	}
	return r.readSealed(ctx, rangeOf(at), index)
}

// Object returns a fetch of one of a section's own objects, and its URL.
func (r *Reader) Object(index, n int) (fetch wire.Fetch, url string) {
	r = r.holder(index)
	name, objects := partName(r.ID, index, n), r.Sections[index].Objects
	return func(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
		if n < 0 || n >= len(objects) {
			return nil, r.Blame(wire.Corrupt("section %d has no object %d", index, n))
		}
		return r.store.fetchOf(name, objects[n].Size)(ctx, ranges)
	}, r.store.objects.URL(name)
}
