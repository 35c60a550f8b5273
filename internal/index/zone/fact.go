// Package zone keeps the bounds of each column in each chunk, and says whether
// a chunk may hold a row that a predicate matches. It may keep a chunk
// needlessly, and never drops one that matches. docs/spec/facts.md gives the
// stored bytes.
package zone

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A Fact is what is known of one column in one chunk.
type Fact struct {
	Column string // value.Fold of the dotted path
	Data   []byte
}

type flags byte

const (
	hasNull flags = 1 << iota
	hasNested
	hasEmptyList
	hasPlain // the counts of plain cells follow
	allFlags = 1<<iota - 1
)

// A summary is a decoded fact.
type summary struct {
	flags       flags
	rows, nulls int64
	plain       [shapes]int64
	extents     []extent // by domain
}

// An extent is what a column holds in one domain.
type extent struct {
	domain       order.Domain
	values, nans int64 // NaN is counted apart, so that it does not stretch the bounds
	low, high    []byte
}

// widen takes in a key, and does not count it.
func (e *extent) widen(key []byte, first bool) {
	key = order.Cut(key)
	if first || bytes.Compare(key, e.high) > 0 {
		e.high = append(e.high[:0], key...)
	}
	if first || bytes.Compare(key, e.low) < 0 {
		e.low = append(e.low[:0], key...)
	}
}

// add takes in n values that lie from low to high.
func (e *extent) add(low, high []byte, n int64) {
	if n > 0 {
		e.widen(low, e.values == 0)
		e.widen(high, false)
		e.values += n
	}
}

// in returns the extent of a domain, which is valid until the next call.
func (s *summary) in(d order.Domain) *extent {
	at := 0
	for at < len(s.extents) && s.extents[at].domain < d {
		at++
	}
	if at == len(s.extents) || s.extents[at].domain != d {
		s.extents = slices.Insert(s.extents, at, extent{domain: d})
	}
	return &s.extents[at]
}

func (s *summary) encode() []byte {
	if s.plain != [shapes]int64{} {
		s.flags |= hasPlain
	}
	dst := appendCounts(append(make([]byte, 0, 32), byte(s.flags)), s.rows, s.nulls)
	if s.flags&hasPlain != 0 {
		dst = appendCounts(dst, s.plain[:]...)
	}
	for _, e := range s.extents {
		if e.values+e.nans > 0 {
			dst = appendCounts(append(dst, byte(e.domain)), e.values, e.nans)
		}
		if e.values > 0 {
			dst = order.AppendPair(dst, e.low, e.high)
		}
	}
	return dst
}

func appendCounts(dst []byte, counts ...int64) []byte {
	for _, n := range counts {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

// decode reads a fact, but gives its extents to visit, whose keys last only
// for the call. No bytes at all stand for a column that is NULL throughout.
func decode(data []byte, visit func(extent)) (s summary, err error) {
	if len(data) == 0 {
		return summary{flags: hasNull}, nil
	}
	d := wire.NewDecoder(data)
	s.flags, s.rows, s.nulls = flags(d.Byte()), d.Size(), d.Size()
	if s.flags&^allFlags != 0 {
		d.Fail("unknown flags")
	}
	for i := 0; s.flags&hasPlain != 0 && i < len(s.plain); i++ {
		s.plain[i] = d.Size()
	}
	for last := order.None; d.Len() > 0; {
		e := extent{domain: order.Domain(d.Byte()), values: d.Size(), nans: d.Size()}
		if e.values > 0 {
			e.low, e.high = order.ReadPair(d)
		}
		if e.domain <= last || bytes.Compare(e.low, e.high) > 0 {
			d.Fail("bounds are out of order")
		}
		if last = e.domain; d.Err() == nil {
			visit(e)
		}
	}
	if err := d.Err(); err != nil {
		return summary{}, fmt.Errorf("zone map: %w", err)
	}
	return s, nil
}

// maxCount is the most that a stored count may be.
const maxCount = 1 << 60

// Merge returns a fact that keeps whatever any of the facts keeps. An empty
// fact stands for a chunk that has none for the column, so that it is all NULL.
func Merge(facts [][]byte) ([]byte, error) {
	var all summary
	sum := func(total *int64, n int64) { *total = min(*total+n, maxCount) }
	for _, data := range facts {
		s, err := decode(data, func(e extent) {
			into := all.in(e.domain)
			into.add(e.low, e.high, e.values)
			sum(&into.values, 0)
			sum(&into.nans, e.nans)
		})
		if err != nil {
			return nil, err
		}
		all.flags |= s.flags
		sum(&all.rows, s.rows)
		sum(&all.nulls, s.nulls)
		for i, n := range s.plain {
			sum(&all.plain[i], n)
		}
	}
	return all.encode(), nil
}

// MayMatch reports whether a leaf may be true of a row that a fact about its
// column covers, in any reading of an ambiguous cell. An empty fact stands for
// a column that is all NULL.
func MayMatch(l *predicate.Leaf, data []byte) (bool, error) {
	if l.Column() == "" || l.Search() != nil {
		return true, nil
	}
	may, otherTexts := false, int64(0)
	s, err := decode(data, func(e extent) {
		if e.domain == order.Text && l.OtherTextKeys().Overlaps(e.low, e.high) {
			otherTexts = e.values
		}
		if !may {
			keys, _ := l.Keys(e.domain)
			may = e.values > 0 && keys.Overlaps(e.low, e.high) || e.nans > 0 && keys.Has([]byte(e.domain.NaN()))
		}
	})
	may = may || otherTexts > s.plain[dates]+s.plain[timestamps]
	return may || err != nil || s.flags&hasNull != 0 && l.MatchesNull() ||
		s.flags&hasNested != 0 && l.MatchesNested(s.flags&hasEmptyList != 0), err
}

// objectTexts are the keys of text that may be a JSON object: it begins with a brace or with white space.
var objectTexts = order.Set{"\t", "\x0e", " ", "!", "{", "|"}

// mayHoldObjectText reports whether a fact may cover text that a path goes on into.
func mayHoldObjectText(data []byte) (may bool, err error) {
	_, err = decode(data, func(e extent) { may = may || e.domain == order.Text && objectTexts.Overlaps(e.low, e.high) })
	return may || err != nil, err
}
