package invindex

import (
	"bytes"
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// maxInlineDead keeps a manifest small however files are deleted.
const maxInlineDead = 1024

func marshalBitmap(b *roaring.Bitmap) []byte {
	if b.IsEmpty() {
		return nil
	}
	return wire.MarshalBitmap(b.ToArray())
}

func (r *Reader) unmarshalBitmap(data []byte) (*roaring.Bitmap, error) {
	if len(data) == 0 {
		return roaring.New(), nil
	}
	b, ok := wire.UnmarshalBitmap(data, r.Counts.Chunks)
	if !ok {
		return nil, wire.Corrupt("a bitmap of chunks is malformed")
	}
	return b, nil
}

// DeadChunks returns the chunks of files that have been replaced or removed.
// The bitmap must not be changed.
func (r *Reader) DeadChunks(ctx context.Context) (*roaring.Bitmap, error) {
	if r.DeadID == "" {
		dead, err := r.unmarshalBitmap(r.Dead)
		return dead, r.Blame(err)
	}
	return cache.Load(ctx, r.store.cache, cacheKey{id: r.DeadID, what: "dead"}, func() (dead *roaring.Bitmap, size int, err error) {
		data, err := r.store.readAll(ctx, deadName(r.DeadID))
		if err == nil {
			data, err = wire.Unseal(data, salt(r.DeadID, 0))
		}
		if err == nil {
			dead, err = r.unmarshalBitmap(data)
		}
		return dead, len(data), Blame(r.store.objects, deadName(r.DeadID), err)
	})
}

// AllChunks returns every chunk, dead or not, in a bitmap of the caller's own.
func (r *Reader) AllChunks() *roaring.Bitmap {
	all := roaring.New()
	all.AddRange(0, uint64(r.Counts.Chunks))
	return all
}

// LiveChunks returns the chunks that are not dead, in a bitmap of the caller's own.
func (r *Reader) LiveChunks(ctx context.Context) (*roaring.Bitmap, error) {
	dead, err := r.DeadChunks(ctx)
	if err != nil {
		return nil, err
	}
	return roaring.AndNot(r.AllChunks(), dead), nil
}

// Kill returns the segment with more of its files dead, for a writer that
// last read version base. Files that are dead already count once.
func (r *Reader) Kill(ctx context.Context, base int64, files []File) (Segment, error) {
	segment := *r.Segment
	dead, err := r.DeadChunks(ctx)
	if err != nil || len(files) == 0 {
		return segment, err
	}
	dead = dead.Clone()
	for _, file := range files {
		if !dead.Contains(file.FirstChunk) {
			dead.AddRange(uint64(file.FirstChunk), uint64(file.FirstChunk)+uint64(file.Chunks))
			segment.DeadCounts = segment.DeadCounts.Plus(1, file.Counts())
		}
	}
	data := marshalBitmap(dead)
	if len(data) <= maxInlineDead {
		segment.Dead, segment.DeadID = data, ""
		return segment, nil
	}
	segment.Dead, segment.DeadID = nil, NewID(base)
	data = wire.Seal(data, salt(segment.DeadID, 0))
	return segment, r.store.put(ctx, deadName(segment.DeadID), bytes.NewReader(data), int64(len(data)))
}

// keeping returns the segment as it would be if only the given files were live. It is for a merge, and not to be stored.
func (s Segment) keeping(files []File) Segment {
	dead := roaring.New()
	dead.AddRange(0, uint64(s.Counts.Chunks))
	s.DeadCounts = s.Counts
	for _, file := range files {
		dead.RemoveRange(uint64(file.FirstChunk), uint64(file.FirstChunk)+uint64(file.Chunks))
		s.DeadCounts = s.DeadCounts.Plus(-1, file.Counts())
	}
	s.Dead, s.DeadID = marshalBitmap(dead), ""
	return s
}
