package postings

import (
	"cmp"
	"math/bits"
	"slices"
)

// A pair says that a chunk holds a key.
type pair struct {
	key   uint64
	chunk uint32
}

const (
	pairSize = 16
	// batchPairs is about how many pairs are sorted at once, to stay in cache.
	batchPairs = 1 << 16
	// fewPairs are left to insertion.
	fewPairs = 32
)

// A pairSorter holds scratch memory for sorting.
type pairSorter struct {
	scratch []pair
	ends    []uint32 // a stack, with the ends of buckets at each depth
}

// sort orders pairs by key and chunk, in place, and removes duplicates.
func (s *pairSorter) sort(pairs []pair) []pair {
	if len(s.scratch) < len(pairs) {
		s.scratch = make([]pair, cap(pairs))
	}
	s.radix(pairs, s.scratch[:len(pairs)])
	return slices.Compact(pairs)
}

// radix deals pairs into buckets by the top bits in which their keys differ.
// Keys are uniform, so with a bucket for each pair little is left to do.
func (s *pairSorter) radix(pairs, scratch []pair) {
	if len(pairs) <= fewPairs {
		insertAll(pairs, pairs)
		return
	}
	lo, hi := pairs[0].key, pairs[0].key
	for _, p := range pairs {
		lo, hi = min(lo, p.key), max(hi, p.key)
	}
	if lo == hi {
		slices.SortFunc(pairs, func(a, b pair) int { return cmp.Compare(a.chunk, b.chunk) })
		return
	}
	width := bits.Len(uint(len(pairs)))
	if len(pairs) > 2*batchPairs {
		width = 8 // first make buckets that fit the cache
	}
	shift := uint(max(bits.Len64(hi-lo)-width, 0)) & 63
	depth, buckets := len(s.ends), int((hi-lo)>>shift)+1
	s.ends = append(s.ends, make([]uint32, buckets)...)
	ends := s.ends[depth:]
	for _, p := range pairs {
		ends[(p.key-lo)>>shift]++
	}
	var start, largest uint32
	for i, n := range ends {
		ends[i], start, largest = start, start+n, max(largest, n)
	}
	for _, p := range pairs {
		end := &ends[(p.key-lo)>>shift]
		scratch[*end] = p
		*end++
	}
	if start = 0; largest > fewPairs {
		for _, end := range ends {
			if end-start > fewPairs {
				s.radix(scratch[start:end], pairs[start:end])
			}
			start = end
		}
	}
	s.ends = s.ends[:depth]
	insertAll(pairs, scratch)
}

// insertAll is an insertion sort from src into dst, which may be the same.
func insertAll(dst, src []pair) {
	for i, p := range src {
		for ; i > 0 && (dst[i-1].key > p.key || dst[i-1].key == p.key && dst[i-1].chunk > p.chunk); i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = p
	}
}
