package postings

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	fetchBytes  = 4 << 20  // asked for in one call of Fetch
	flightBytes = 64 << 20 // being fetched or searched at once
	// With more than manyKeys in a part, reading through a wide gap is cheaper
	// than another request.
	manyKeys = 32
	wideGap  = 512 << 10
)

// A query is a key, and its place among the caller's hashes.
type query struct {
	key   uint64
	index int
}

// A search is one fetch of one part's blocks, and the queries that it answers.
type search struct {
	part    int
	ranges  []wire.Range
	queries [][]query // by range
	bytes   int64
}

// Find calls found, one call at a time and in no order, for each hashes[i]
// that is present. found owns the bitmap. One hash takes one range read, and a
// second if it is in very many chunks.
func (x *Index) Find(ctx context.Context, hashes []uint64, found func(i int, chunks *roaring.Bitmap)) error {
	if err := x.check(); err != nil {
		return err
	}
	queries := make([]query, len(hashes))
	for i, hash := range hashes {
		queries[i] = query{hash >> x.shift(), i}
	}
	slices.SortFunc(queries, func(a, b query) int { return cmp.Compare(a.key, b.key) })

	var mu sync.Mutex
	report := func(i int, chunks *roaring.Bitmap) {
		mu.Lock()
		defer mu.Unlock()
		found(i, chunks)
	}
	flight := semaphore.NewWeighted(flightBytes)
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range x.plan(queries) {
		weight := min(s.bytes, flightBytes)
		if err := flight.Acquire(ctx, weight); err != nil {
			return cmp.Or(group.Wait(), err)
		}
		group.Go(func() error {
			defer flight.Release(weight)
			return inPart(s.part, x.search(ctx, s, report))
		})
	}
	return group.Wait()
}

// plan joins the windows of sorted queries into searches.
func (x *Index) plan(queries []query) (searches []*search) {
	for len(queries) > 0 {
		number := x.partOf(queries[0].key)
		part := x.Parts[number]
		n, _ := slices.BinarySearchFunc(queries, part.Last+1, func(q query, key uint64) int { return cmp.Compare(q.key, key) })
		var gap int64
		if n > manyKeys {
			gap = wideGap
		}
		limit := max(fetchBytes, 4*(part.Before+part.After+1)*blockSize)
		var s *search
		for i, q := range queries[:n] {
			w := part.window(q.key, q.key)
			if s == nil || s.bytes >= limit {
				s = &search{part: number}
				searches = append(searches, s)
			}
			if last := len(s.ranges) - 1; last >= 0 && w.Offset <= s.ranges[last].End()+gap {
				more := w.End() - s.ranges[last].End()
				s.ranges[last].Length += more
				s.queries[last], s.bytes = s.queries[last][:len(s.queries[last])+1], s.bytes+more
			} else {
				s.ranges, s.queries, s.bytes = append(s.ranges, w), append(s.queries, queries[i:i+1]), s.bytes+w.Length
			}
		}
		queries = queries[n:]
	}
	return searches
}

// A hotKey is a key whose bitmap is yet to be fetched.
type hotKey struct {
	indexes []int // of its queries
	bitmap  wire.Range
}

func (x *Index) search(ctx context.Context, s *search, found func(int, *roaring.Bitmap)) error {
	part, fetch := x.Parts[s.part], x.Fetch(s.part)
	windows, err := fetch(ctx, s.ranges)
	if err != nil {
		return err
	}
	var hot []hotKey
	var b blockReader
	var skipped [128]pair
	for i, data := range windows {
		number, opened, more := s.ranges[i].Offset/blockSize, false, false
		for _, q := range s.queries[i] {
			if !opened || q.key > b.high {
				// Headers are unchecked here, but only the checked block is believed.
				for len(data) >= blockSize+headerSize && binary.LittleEndian.Uint64(data[blockSize:]) <= q.key {
					data, number = data[blockSize:], number+1
				}
				if err := cmp.Or(b.open(x.Params, part, number, data), ctx.Err()); err != nil {
					return err
				}
				if q.key < b.low || q.key > b.high {
					return wire.Corrupt("the blocks around %d do not cover a hash that they should", number)
				}
				opened, more = true, b.next()
			}
			for more && b.key < q.key {
				b.takeSingles(skipped[:0], q.key)
				more = b.next()
			}
			switch {
			case b.err != nil:
				return b.err
			case !more || b.key != q.key:
			case len(b.chunks) > 0:
				found(q.index, roaring.BitmapOf(b.chunks...))
			default:
				at, err := part.bitmapRange(b.bitmap)
				if err != nil {
					return err
				}
				if len(hot) == 0 || hot[len(hot)-1].bitmap != at {
					hot = append(hot, hotKey{bitmap: at})
				}
				last := &hot[len(hot)-1]
				last.indexes = append(last.indexes, q.index)
			}
		}
	}
	return x.fetchBitmaps(ctx, s.part, hot, found)
}

// fetchBitmaps answers hot keys, which are in the order of their bitmaps.
func (x *Index) fetchBitmaps(ctx context.Context, part int, hot []hotKey, found func(int, *roaring.Bitmap)) error {
	for len(hot) > 0 {
		var ranges []wire.Range
		for size := int64(0); len(ranges) < len(hot) && size < fetchBytes; {
			at := hot[len(ranges)].bitmap
			ranges, size = append(ranges, at), size+at.Length
		}
		bitmaps, err := x.Fetch(part)(ctx, ranges)
		if err != nil {
			return err
		}
		for i, at := range ranges {
			chunks, err := decodeBitmap(x.Params, x.Parts[part], at.Offset, bitmaps[i])
			if err != nil {
				return err
			}
			for _, index := range hot[i].indexes[1:] {
				found(index, chunks.Clone())
			}
			found(hot[i].indexes[0], chunks)
		}
		hot = hot[len(ranges):]
	}
	return nil
}
