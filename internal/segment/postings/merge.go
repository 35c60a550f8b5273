package postings

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sort"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	mergeBytes    = 128 << 20 // read-ahead, shared among inputs by size
	mergeRequests = 64
	// tinyPart is read once and whole, and is also the least read-ahead.
	tinyPart = 32 << 10
)

// An Input is an index to merge. Renumber maps each of its chunks to a number
// in the output or to Dropped, in any order; nil changes nothing.
type Input struct {
	Index
	Renumber []uint32
}

func (x *Index) size() (n int64) {
	for _, p := range x.Parts {
		n += p.Size
	}
	return n
}

// Merge writes the union of inputs, none narrower than p, in bounded memory.
func Merge(ctx context.Context, p Params, inputs []Input, bloom bool, sink Sink) (Result, error) {
	return build{params: p, bloom: bloom, sink: sink}.merge(ctx, inputs)
}

// MergePart is Merge for one part, and reads only the inputs' keys that belong in it. The same
// arguments give the same bytes on any machine. The result's other parts are zero.
func MergePart(ctx context.Context, p Params, inputs []Input, share Share, sink Sink) (Result, error) {
	return build{params: p, sink: sink, only: &share}.merge(ctx, inputs)
}

func (b build) merge(ctx context.Context, inputs []Input) (Result, error) {
	p := b.params
	requests := semaphore.NewWeighted(mergeRequests)
	inputs = slices.Clone(inputs)
	for i := range inputs {
		in := &inputs[i]
		if err := in.check(); err != nil {
			return Result{}, fmt.Errorf("merge input %d: %w", i, err)
		}
		if in.width() < p.width() {
			return Result{}, fmt.Errorf("postings: hashes of %d bits cannot be widened to %d", in.width(), p.width())
		}
		b.size, b.keys = b.size+in.size(), b.keys+max(in.Keys, 0)
		in.Fetch = mergeFetch(in.Index, requests)
	}
	b.workers = min(runtime.GOMAXPROCS(0), b.parts(), usualParts)
	if b.only != nil {
		b.workers = usualParts // which keeps the read-ahead small
	}
	return b.run(ctx, func(ctx context.Context, e *encoder) error {
		ctx, cancel := context.WithCancel(ctx)
		sources := make([]*source, len(inputs))
		for i := range inputs {
			in := &inputs[i]
			share := float64(in.size()) / float64(b.size)
			// A scanner holds up to three pieces: in use, on its way, and bitmaps.
			piece := min(max(int64(share*mergeBytes)/int64(3*b.workers), tinyPart), 2*fetchBytes)
			extra := uint(in.width() - p.width())
			sources[i] = &source{
				scanner: in.newScanner(ctx, e.part.First<<extra, (e.part.Last+1)<<extra-1, piece),
				input:   i, renumber: in.Renumber, extra: extra, quota: int(share*batchPairs) + 16,
			}
			defer sources[i].fetching.Wait()
		}
		defer cancel()
		return mergePart(ctx, sources, e)
	})
}

// mergeFetch bounds the requests in flight, and spares a tiny part from being
// fetched again for each part of the output.
func mergeFetch(x Index, requests *semaphore.Weighted) func(int) wire.Fetch {
	fetches := make([]wire.Fetch, len(x.Parts))
	for i, part := range x.Parts {
		fetches[i] = func(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
			if err := requests.Acquire(ctx, 1); err != nil {
				return nil, err
			}
			defer requests.Release(1)
			return x.Fetch(i)(ctx, ranges)
		}
		if part.Size <= tinyPart {
			fetches[i] = fetchOnce(fetches[i], part.Size)
		}
	}
	return func(part int) wire.Fetch { return fetches[part] }
}

func fetchOnce(fetch wire.Fetch, size int64) wire.Fetch {
	var mu sync.Mutex
	var whole []byte
	return func(ctx context.Context, ranges []wire.Range) (pieces [][]byte, err error) {
		mu.Lock()
		defer mu.Unlock()
		if whole == nil {
			if whole, err = fetch.One(ctx, wire.Range{Length: size}); err != nil {
				return nil, err
			}
		}
		for _, r := range ranges {
			pieces = append(pieces, whole[r.Offset:r.End()])
		}
		return pieces, nil
	}
}

// A source turns an input's entries into pairs of the output.
type source struct {
	*scanner
	input    int
	renumber []uint32
	extra    uint // bits by which the input is wider
	quota    int  // of pairs to hold

	more  bool // the scanner is at an entry not yet in pairs
	pairs []pair
}

// fill tops up pairs, and returns a key below which the source has no others.
func (s *source) fill(ctx context.Context, p Params) (bound uint64, err error) {
	var singles [128]pair
	for ; s.more; s.more = s.advance(ctx) {
		key := s.key >> s.extra
		if len(s.pairs) >= s.quota && key != s.pairs[len(s.pairs)-1].key {
			return key, nil
		}
		for _, chunk := range s.chunks {
			if chunk, err = p.renumbered(chunk, s.renumber); err != nil {
				return 0, err
			} else if chunk != Dropped {
				s.pairs = append(s.pairs, pair{key, chunk})
			}
		}
		if room := s.quota - len(s.pairs); room > 0 {
			for _, next := range s.takeSingles(singles[:0:min(room, len(singles))], s.hi+1) {
				if chunk, err := p.renumbered(next.chunk, s.renumber); err != nil {
					return 0, err
				} else if chunk != Dropped {
					s.pairs = append(s.pairs, pair{next.key >> (s.extra & 63), chunk})
				}
			}
		}
	}
	return noBound, inPart(s.part, s.err)
}

const noBound = 1 << 63

// mergePart sorts batches drawn from all sources at once. Unlike a heap, that
// costs the same for each key however many sources there are.
func mergePart(ctx context.Context, sources []*source, e *encoder) error {
	for _, s := range sources {
		s.more = s.advance(ctx)
	}
	var gathered []pair
	var sorter pairSorter
	for bound := uint64(0); bound != noBound; {
		bound = noBound
		for _, s := range sources {
			next, err := s.fill(ctx, e.params)
			if err != nil {
				return fmt.Errorf("merge input %d: %w", s.input, err)
			}
			bound = min(bound, next)
		}
		for _, s := range sources {
			n := sort.Search(len(s.pairs), func(i int) bool { return s.pairs[i].key >= bound })
			gathered = append(gathered, s.pairs[:n]...)
			s.pairs = append(s.pairs[:0], s.pairs[n:]...)
		}
		if len(gathered) >= batchPairs/2 || bound == noBound {
			if err := e.add(ctx, sorter.sort(gathered)); err != nil {
				return err
			}
			gathered = gathered[:0]
		}
	}
	return nil
}
