package cluster

import (
	"bytes"
	"slices"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
)

// maxBoxes stops ANDs of ORs from multiplying without limit.
const maxBoxes = 256

// KeyRanges holds the sort keys of all the rows that a predicate may match.
// It may be shared between goroutines.
type KeyRanges struct {
	boxes []box
}

// A box is a set of keys: for each sort column, leaves that are all true of it.
type box [][]*predicate.Leaf

// Ranges returns the keys that e allows. They are usable if they limit the
// first of the sort columns.
func Ranges(e *predicate.Expr, columns []string) (ranges *KeyRanges, usable bool) {
	boxes := boxesOf(e.Plan(), columns)
	return &KeyRanges{boxes}, len(columns) > 0 && !slices.ContainsFunc(boxes, func(b box) bool { return len(b[0]) == 0 })
}

func boxesOf(n *predicate.Node, columns []string) (boxes []box) {
	everything := []box{make(box, len(columns))}
	switch {
	case n.Leaf != nil:
		at := slices.IndexFunc(columns, func(column string) bool { return value.SameName(column, n.Leaf.Column()) })
		if at >= 0 && n.Leaf.Column() != "" {
			everything[0][at] = []*predicate.Leaf{n.Leaf}
		}
		return everything
	case n.And != nil:
		boxes = everything
		for _, operand := range n.And {
			more := boxesOf(operand, columns)
			if len(boxes)*len(more) <= max(maxBoxes, len(boxes), len(more)) { // leaving a condition out only keeps more
				boxes = intersect(boxes, more)
			}
		}
		return boxes
	}
	for _, operand := range n.Or {
		boxes = append(boxes, boxesOf(operand, columns)...)
	}
	if slices.ContainsFunc(boxes, func(b box) bool { return b.width() == 0 }) {
		return everything
	}
	return boxes
}

func intersect(these, those []box) (boxes []box) {
	for _, a := range these {
		for _, b := range those {
			both := make(box, len(a))
			for i := range both {
				both[i] = slices.Concat(a[i], b[i])
			}
			boxes = append(boxes, both)
		}
	}
	return boxes
}

// width counts the columns up to the last that is limited.
func (b box) width() int {
	n := len(b)
	for n > 0 && len(b[n-1]) == 0 {
		n--
	}
	return n
}

// allowed returns the values in a domain, and whether NULL, that the leaves allow.
func allowed(leaves []*predicate.Leaf, d order.Domain) (keys order.Set, null bool) {
	keys, null = order.All(), true
	for i, l := range leaves {
		if set, ok := l.Keys(d); ok && i == 0 {
			keys = set
		} else if ok {
			keys = keys.And(set)
		}
		null = null && l.MatchesNull()
	}
	return keys, null
}

// MayMatch reports whether a chunk with this fact may hold a row in the ranges.
func (r *KeyRanges) MayMatch(data []byte) (bool, error) {
	f, err := decode(data)
	if err != nil || len(f) == 0 {
		return err != nil, err
	}
	return slices.ContainsFunc(r.boxes, func(b box) bool { return b[:min(b.width(), len(f))].meets(f, true, true) }), nil
}

// meets reports whether the box may hold one of a chunk's rows. The columns
// before these equal those of the chunk's first row if atFirst, so that the
// first row bounds these too, and likewise if atLast.
func (b box) meets(f fact, atFirst, atLast bool) bool {
	if len(b) == 0 {
		return true
	}
	s := chooseSpan(f[0], b[0])
	keys, null := allowed(b[0], s.domain)
	firstNull, lastNull := s.flags&firstIsNull != 0, s.flags&lastIsNull != 0
	at := func(key []byte, isNull, atFirst, atLast bool) bool {
		if len(key) == order.MaxStored { // rows that differ may seem to tie
			atFirst, atLast = false, false
		}
		return (isNull && null || !isNull && keys.Overlaps(key, key)) && b[1:].meets(f[1:], atFirst, atLast)
	}
	if atFirst && atLast && firstNull == lastNull && bytes.Equal(s.first, s.last) {
		return at(s.first, firstNull, true, true)
	}
	if atFirst && at(s.first, firstNull, true, false) || atLast && at(s.last, lastNull, false, true) {
		return true
	}
	between, nullBetween := s.between(atFirst, atLast)
	return (null && nullBetween || keys.Meets(between)) && b[1:].meets(f[1:], false, false)
}

// chooseSpan prefers an order about which the leaves have something to say.
func chooseSpan(spans []span, leaves []*predicate.Leaf) span {
	for _, s := range slices.Backward(spans) {
		if slices.ContainsFunc(leaves, func(l *predicate.Leaf) bool { return l.Domain() == s.domain }) {
			return s
		}
	}
	return spans[0]
}

// between returns the keys, and whether NULL, that sort after the first row's
// if afterFirst, and before the last row's if beforeLast.
func (s span) between(afterFirst, beforeLast bool) (keys order.Set, null bool) {
	firstNull, lastNull := afterFirst && s.flags&firstIsNull != 0, beforeLast && s.flags&lastIsNull != 0
	if s.flags&nullsFirst != 0 {
		if null = !afterFirst && !lastNull; lastNull {
			return nil, null
		}
	} else if null = !beforeLast && !firstNull; firstNull {
		return nil, null
	}
	low, hasLow, high, hasHigh := s.first, afterFirst && !firstNull, s.last, beforeLast && !lastNull
	if s.flags&descending != 0 {
		low, hasLow, high, hasHigh = high, hasHigh, low, hasLow
	}
	start := ""
	if hasLow {
		start = order.After(string(low))
	}
	if hasHigh {
		return order.Span(start, string(high)), null
	}
	return order.Set{start}, null
}
