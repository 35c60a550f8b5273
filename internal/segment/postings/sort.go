package postings

import (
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
	digitBits  = 10
	digitMask  = 1<<digitBits - 1
)

// A pairSorter holds scratch memory for sorting.
type pairSorter struct{ scratch []uint64 }

// sort orders pairs by key and chunk, in place, and removes duplicates. It packs
// each pair into one word, which halves the memory that the radix sort moves.
func (s *pairSorter) sort(pairs []pair) []pair {
	if len(pairs) == 0 {
		return pairs
	}
	lo, hi, chunks := pairs[0].key, pairs[0].key, uint32(0)
	for i := range pairs {
		p := &pairs[i]
		lo, hi, chunks = min(lo, p.key), max(hi, p.key), chunks|p.chunk
	}
	chunkBits := uint(bits.Len32(chunks)) & 63
	width := uint(bits.Len64(hi-lo)) + chunkBits
	if width > 64 {
		return s.sortHalves(pairs, lo+(hi-lo)/2)
	}
	if len(s.scratch) < 2*len(pairs) {
		s.scratch = make([]uint64, 2*cap(pairs))
	}
	words := s.scratch[:len(pairs)]
	for i := range pairs {
		words[i] = (pairs[i].key-lo)<<chunkBits | uint64(pairs[i].chunk)
	}
	words = sortWords(words, s.scratch[len(pairs):][:len(pairs)], width)
	words = slices.Compact(words)
	for i, word := range words {
		pairs[i] = pair{lo + word>>chunkBits, uint32(word & (1<<chunkBits - 1))}
	}
	return pairs[:len(words)]
}

// sortHalves sorts the keys on each side of middle apart, since each
// side's pairs pack into one bit fewer.
func (s *pairSorter) sortHalves(pairs []pair, middle uint64) []pair {
	n := 0
	for i, p := range pairs {
		if p.key <= middle {
			pairs[i], pairs[n] = pairs[n], p
			n++
		}
	}
	return append(s.sort(pairs[:n]), s.sort(pairs[n:])...)
}

// sortWords returns words or spare, sorted. Keys are uniform, so a radix sort
// by a few more top bits than it takes to number the words leaves little to do.
func sortWords(words, spare []uint64, width uint) []uint64 {
	if len(words) < 256 {
		slices.Sort(words)
		return words
	}
	digits := (uint(bits.Len(uint(len(words)))) + 1 + digitBits) / digitBits
	rest := (width - min(width, digits*digitBits)) & 63
	for d := range digits {
		deal(spare, words, rest+d*digitBits)
		words, spare = spare, words
	}
	for i := 1; i < len(words); i++ {
		if words[i-1] <= words[i] {
			continue
		}
		top, start, end := words[i]>>rest, i-1, i+1
		for start > 0 && words[start-1]>>rest == top {
			start--
		}
		for end < len(words) && words[end]>>rest == top {
			end++
		}
		slices.Sort(words[start:end])
		i = end
	}
	return words
}

// deal is a stable counting sort by one digit.
func deal(to, from []uint64, shift uint) {
	var places [1 << digitBits]uint32
	shift &= 63
	for _, word := range from {
		places[word>>shift&digitMask]++
	}
	var start uint32
	for i, n := range &places {
		places[i], start = start, start+n
	}
	for _, word := range from {
		place := &places[word>>shift&digitMask]
		to[*place] = word
		*place++
	}
}

func countKeys(sorted []pair) int {
	n := 1
	for i := 1; i < len(sorted); i++ {
		if sorted[i].key != sorted[i-1].key {
			n++
		}
	}
	return n
}
