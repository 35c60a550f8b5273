package invindex

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// maxInlineKeys is the largest key section that shares the main object, so
// that a small segment is one object.
const maxInlineKeys = 48 << 10

// WriteKeys adds a key section from a sorter. renumber maps the sorter's chunk
// numbers to the segment's, and traits is kept for Reader.Traits.
func (w *Writer) WriteKeys(ctx context.Context, index, width int, traits uint64, sorter *postings.Sorter, renumber []uint32) error {
	return w.writeKeys(index, width, traits, nil, func(p postings.Params, sink postings.Sink) (postings.Result, error) {
		return sorter.Write(ctx, p, renumber, w.tuning.wantsBloom(sorter.Len()), sink)
	})
}

// MergeKeys adds a key section that holds the inputs' live keys.
func (w *Writer) MergeKeys(ctx context.Context, index int, inputs []Input) error {
	return w.mergeKeys(ctx, index, inputs, nil)
}

func (w *Writer) mergeKeys(ctx context.Context, index int, inputs []Input, only *postings.Share) error {
	var sources []postings.Input
	var keys int64
	var traits uint64
	width := 64
	for _, input := range inputs {
		x, err := input.postings(index)
		if err != nil {
			return err
		}
		sources = append(sources, postings.Input{Index: *x, Renumber: input.Renumber})
		keys, traits, width = keys+x.Keys, traits|input.Traits(index), min(width, x.Width)
	}
	err := w.writeKeys(index, width, traits, only, func(p postings.Params, sink postings.Sink) (postings.Result, error) {
		if only != nil {
			return postings.MergePart(ctx, p, sources, *only, sink)
		}
		return postings.Merge(ctx, p, sources, w.tuning.wantsBloom(keys), sink)
	})
	if errors.Is(err, wire.ErrCorrupt) && !errors.As(err, new(*ObjectError)) { // find out which input is damaged
		for _, input := range inputs {
			if err := input.verifyKeys(ctx, index); err != nil {
				return err
			}
		}
	}
	return err
}

func (w *Writer) writeKeys(index, width int, traits uint64, only *postings.Share, write func(postings.Params, postings.Sink) (postings.Result, error)) error {
	layout := &keyLayout{Width: width, Traits: traits}
	params := postings.Params{Width: width, Chunks: uint32(w.segment.Counts.Chunks), Salt: salt(w.segment.ID, index)}
	var checksums sync.Map // by part
	result, err := write(params, func(ctx context.Context, n int, part postings.Part, data io.ReaderAt) error {
		if whole := only == nil && n == 0 && part.Last >= 1<<width-1; !whole || part.Size > w.store.inlineKeys() {
			if w.supplement {
				sum, err := checksumOf(io.NewSectionReader(data, 0, part.Size))
				if err != nil {
					return err
				}
				checksums.Store(n, sum)
			}
			return w.store.put(ctx, partName(w.segment.ID, index, n), data, part.Size)
		}
		layout.At = w.keys.Size()
		_, err := io.Copy(&w.keys, io.NewSectionReader(data, 0, part.Size))
		return err
	})
	if err != nil {
		return err
	}
	layout.Count, layout.Parts = result.Keys, result.Parts
	if only != nil {
		layout.Parts = result.Parts[only.N:][:1]
	}
	section := Section{Keys: layout, Size: int64(len(result.Bloom))}
	for n, part := range result.Parts {
		section.Size += part.Size
		if sum, kept := checksums.Load(n); kept {
			layout.Checksums = append(layout.Checksums, sum.(uint32))
		}
	}
	if len(result.Bloom) > 0 {
		layout.Bloom = &[2]int64{w.keys.Size(), int64(len(result.Bloom))}
		w.keys.Append(result.Bloom)
	}
	w.segment.Sections[index] = section
	return w.keys.Err()
}

// Traits returns what WriteKeys was told of a section's values.
func (s *Segment) Traits(index int) uint64 {
	if layout := s.Sections[index].Keys; layout != nil {
		return layout.Traits
	}
	return 0
}

func (r *Reader) postings(index int) (*postings.Index, error) {
	r = r.holder(index)
	layout := r.Sections[index].Keys
	if layout == nil {
		return nil, r.Blame(wire.Corrupt("section %d has no keys", index))
	}
	return &postings.Index{
		Params: postings.Params{Width: layout.Width, Chunks: uint32(r.Counts.Chunks), Salt: salt(r.ID, index)},
		Parts:  layout.Parts,
		Keys:   layout.Count,
		Fetch: func(n int) wire.Fetch {
			if layout.At != 0 {
				return r.fetchAt(layout.At)
			}
			return r.store.fetchOf(partName(r.ID, index, n), layout.Parts[n].Size)
		},
	}, nil
}

// FindKeys calls found, serially, with the chunks that may hold each of the
// hashes that some chunk does. Dead chunks are among them. It takes one round
// trip, two for a key in many chunks, and none if a cached filter rules all out.
func (r *Reader) FindKeys(ctx context.Context, index int, hashes []uint64, found func(i int, chunks *roaring.Bitmap)) error {
	r = r.holder(index)
	x, err := r.postings(index)
	if err != nil || x.Keys == 0 {
		return err
	}
	if filter, held := cache.Get[*postings.Bloom](r.store.cache, cacheKey{id: r.ID, what: "bloom", index: index}); held {
		var passed []uint64
		var positions []int
		for i, hash := range hashes {
			if filter.MayHold(hash) {
				passed, positions = append(passed, hash), append(positions, i)
			}
		}
		report := found
		hashes, found = passed, func(i int, chunks *roaring.Bitmap) { report(positions[i], chunks) }
	}
	return r.blameKeys(index, x.Find(ctx, hashes, found))
}

// LoadFilter caches a section's Bloom filter, if it has one that fits. A filter
// costs the request that it saves, so only a handle that lives on should ask.
func (r *Reader) LoadFilter(ctx context.Context, index int) error {
	r = r.holder(index)
	layout := r.Sections[index].Keys
	if layout == nil || layout.Bloom == nil || layout.Bloom[1] > r.store.cache.Limit()/4 {
		return nil
	}
	_, err := cache.Load(ctx, r.store.cache, cacheKey{id: r.ID, what: "bloom", index: index}, func() (*postings.Bloom, int, error) {
		x, err := r.postings(index)
		if err != nil {
			return nil, 0, err
		}
		data, err := r.fetchAt(0).One(ctx, rangeOf(layout.Bloom))
		if err != nil {
			return nil, 0, err
		}
		filter, err := postings.OpenBloom(data, x.Params)
		return filter, len(data), r.Blame(err)
	})
	return err
}

func (r *Reader) verifyKeys(ctx context.Context, index int) error {
	return r.AllKeys(ctx, index, func(uint64, []uint32) error { return nil })
}

// KeyBits returns how many bits of each hash a section keeps.
func (s *Segment) KeyBits(index int) int {
	if layout := s.Sections[index].Keys; layout != nil {
		return layout.Width
	}
	return 0
}
