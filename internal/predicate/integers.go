package predicate

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	// From manyIntegers on, an IN of integers is tested with a table of bits.
	manyIntegers = 8
	// spareBits is the table's size for each integer, and so the odds against a needless search.
	spareBits = 128
)

// An intSet is the list of a long IN, such as the keys of a join's small side.
type intSet struct {
	sorted []int64
	bits   []uint64 // by hash; a power of two of them
	shift  int
}

// integers returns the leaf's list if it is a long one of integers, or nil.
func (l *Leaf) integers() *intSet {
	l.intsOnce.Do(func() {
		literals := l.test.literals
		if l.test.form != membership || len(literals) < manyIntegers || slices.ContainsFunc(literals, func(l literal) bool { return l.Kind() != value.Int }) {
			return
		}
		s := &intSet{shift: 64 - 6}
		for 1<<(64-s.shift) < spareBits*len(literals) {
			s.shift--
		}
		s.bits = make([]uint64, 1<<(64-6-s.shift))
		for _, literal := range literals {
			bit := s.hash(literal.Int())
			s.bits[bit/64] |= 1 << (bit % 64)
			s.sorted = append(s.sorted, literal.Int())
		}
		slices.Sort(s.sorted)
		l.ints = s
	})
	return l.ints
}

func (s *intSet) hash(n int64) uint64 { return uint64(n) * 0x9e3779b97f4a7c15 >> s.shift }

func (s *intSet) has(n int64) (found bool) {
	if bit := s.hash(n); s.bits[bit/64]&(1<<(bit%64)) != 0 {
		_, found = slices.BinarySearch(s.sorted, n)
	}
	return found
}

// apply reports false if the column, whose NULLs are cleared already, is not held as integers.
func (s *intSet) apply(column *value.Vector, keep []bool, negated bool) bool {
	if dict := column.Dict; dict != nil && len(dict.Ints) > 0 {
		for row, code := range column.Codes {
			keep[row] = keep[row] && s.has(dict.Ints[code]) != negated
		}
		return true
	}
	for row, n := range column.Ints {
		keep[row] = keep[row] && s.has(n) != negated
	}
	return len(column.Ints) > 0
}
