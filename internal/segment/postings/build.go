package postings

import (
	"context"
	"sync/atomic"

	"github.com/chunkdex/chunkdex/internal/base/spool"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

const (
	smallPart  = 4 << 20  // not worth splitting
	memoryPart = 16 << 20 // larger parts go through a temporary file
	largePart  = 1 << 30
	usualParts = 8
	// uploads is how many finished parts may be with the sink while every
	// worker encodes another.
	uploads = 4
)

// A build writes the parts of one index.
type build struct {
	params     Params
	size, keys int64 // estimates
	workers    int
	bloom      bool
	sink       Sink
	only       *Share // if set, no other part is written
}

// A Share is part N of an index that has Of parts, which is a power of two.
type Share struct{ N, Of int }

// Parts returns how many parts an index of about so many bytes and keys is given.
func Parts(size, keys int64) int { return build{size: size, keys: keys}.parts() }

// parts is a power of two. A window grows with the square root of a part's
// size times the size of an entry, so long entries call for smaller parts.
func (b build) parts() int {
	if b.only != nil {
		return b.only.Of
	}
	n, entry := int64(1), b.size/(b.keys+1)
	for size := b.size; size > largePart || n < usualParts && size > smallPart || n < 64 && size*entry > 4*largePart; size /= 2 {
		n *= 2
	}
	return int(n)
}

// run calls fill, concurrently, to give each part's encoder its keys.
func (b build) run(ctx context.Context, fill func(context.Context, *encoder) error) (Result, error) {
	if err := b.params.check(); err != nil {
		return Result{}, err
	}
	var filter *bloomBuilder
	if b.bloom {
		filter = &bloomBuilder{keys: spool.Buffer{Memory: spoolBuffer}}
		defer filter.keys.Close()
	}
	parts := make([]Part, b.parts())
	span := (b.params.lastKey() + 1) / uint64(len(parts))
	var keys atomic.Int64
	encoding := semaphore.NewWeighted(int64(b.workers))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(b.workers + uploads)
	for i := range parts {
		if b.only != nil && i != b.only.N {
			continue
		}
		group.Go(func() (err error) {
			if err := encoding.Acquire(groupCtx, 1); err != nil {
				return err
			}
			e := b.newEncoder(uint64(i)*span, span, b.size/int64(len(parts)), filter)
			defer e.close()
			if err = fill(groupCtx, e); err == nil {
				err = e.finish()
			}
			if encoding.Release(1); err != nil {
				return err
			}
			parts[i] = e.part
			keys.Add(e.keys)
			return b.sink(groupCtx, i, e.part, &e.blocks)
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	sealed, err := filter.finish(ctx, b.params)
	return Result{Parts: parts, Keys: keys.Load(), Bloom: sealed}, err
}

func (b build) newEncoder(first, span uint64, size int64, filter *bloomBuilder) *encoder {
	e := &encoder{params: b.params, part: Part{First: first, Last: first + span - 1}, next: first, bloom: filter}
	e.blocks.Memory, e.bitmaps.Memory = spoolBuffer, spoolBuffer
	if size <= memoryPart {
		e.blocks.Reserve(int(size + size/8))
	}
	return e
}
