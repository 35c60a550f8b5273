package ids

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// A table maps forms to numbers, with repeats. It holds no pointers for the
// collector to follow, however many forms there are.
type table struct {
	newest  map[uint64]int32 // by hash, an entry's place plus one
	entries []entry
	data    []byte
}

type entry struct {
	start, end int // in data
	number     int
	older      int32 // with the same hash, as in newest
	class      class
}

func newTable(size int) table { return table{newest: make(map[uint64]int32, size)} }

func (t *table) add(f form, number int) {
	hash, start := xxh3.Hash(f.bytes), len(t.data)
	t.data = append(t.data, f.bytes...)
	t.entries = append(t.entries, entry{start, len(t.data), number, t.newest[hash], f.class})
	t.newest[hash] = int32(len(t.entries))
}

func (t *table) form(e *entry) form { return form{e.class, t.data[e.start:e.end]} }

// appendNumbers appends the numbers that were added with f.
func (t *table) appendNumbers(dst []int, f form) []int {
	for place := t.newest[xxh3.Hash(f.bytes)]; place > 0; place = t.entries[place-1].older {
		if e := &t.entries[place-1]; e.class == f.class && bytes.Equal(t.form(e).bytes, f.bytes) {
			dst = append(dst, e.number)
		}
	}
	return dst
}

// A sieve turns away most rows for less than it costs to find their forms. It
// may pass too much, and never too little.
type sieve struct {
	bits  []uint64
	shift int
}

func newSieve(size int) sieve {
	width := min(bits.Len(uint(size))+5, 28)
	width = max(width, 14)
	return sieve{make([]uint64, 1<<width/64), 64 - width}
}

func (s *sieve) place(mark uint64) uint64 { return mark * 0x9e3779b97f4a7c15 >> (s.shift & 63) }

func (s *sieve) add(mark uint64) {
	place := s.place(mark)
	s.bits[place/64] |= 1 << (place % 64)
}

func (s *sieve) passes(mark uint64) bool {
	place := s.place(mark)
	return s.bits[place/64]>>(place%64)&1 != 0
}

// markOf sums up the first and last eight bytes of text, without regard to
// braces or letter case, so that all spellings of a GUID have one mark.
func markOf(text []byte) (mark uint64) {
	const lowerCase = 0x20202020_20202020
	if len(text) >= plainGUID && text[0] == '{' {
		text = text[1 : len(text)-1]
	}
	if len(text) < 8 {
		for _, c := range text {
			mark = mark<<8 | uint64(c)
		}
		return mark
	}
	first := binary.LittleEndian.Uint64(text) | lowerCase
	last := binary.LittleEndian.Uint64(text[len(text)-8:]) | lowerCase
	high, low := bits.Mul64(first, last^0xa0761d6478bd642f)
	return high ^ low
}
