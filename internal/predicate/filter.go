package predicate

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Filter applies a predicate to batches, for one goroutine.
type Filter struct {
	plan      *Node
	matchers  map[*Leaf]*matcher
	searchers map[*Leaf]*searcher
	hits      []Hit
	spare     [][]bool
	doubts    doubts
}

// doubts says what to make of a comparison whose answer depends on how an
// ambiguous cell is read, and keeps the first that was met.
type doubts struct {
	assume bool
	first  *AmbiguityError
}

// NewFilter returns a filter for e.
func NewFilter(e *Expr) *Filter {
	f := &Filter{plan: e.Plan(), matchers: map[*Leaf]*matcher{}, searchers: map[*Leaf]*searcher{}}
	for _, leaf := range f.plan.Leaves() {
		if search := leaf.Search(); search != nil {
			f.searchers[leaf] = &searcher{find: search.NewFinder()}
		}
	}
	return f
}

// Apply clears keep[i] unless the predicate is true of row i. It does not look
// at rows that are cleared already.
//
// It returns an *AmbiguityError only if a row's fate hangs on an ambiguous
// cell. An index keeps such a row, so the error does not depend on indexes.
func (f *Filter) Apply(b *value.Batch, keep []bool) error {
	keep = keep[:b.Rows]
	f.search(b)
	certain := f.borrow(keep)
	defer f.giveBack(certain)
	if f.pass(b, keep, true) == nil {
		return nil
	}
	_ = f.pass(b, certain, false) // its first doubt may be about a row that matches anyway
	for row := range keep {
		if keep[row] != certain[row] {
			clear(certain)
			certain[row] = true
			return f.pass(b, certain, false).advised()
		}
	}
	return nil
}

func (f *Filter) pass(b *value.Batch, keep []bool, assume bool) *AmbiguityError {
	f.doubts = doubts{assume: assume}
	f.apply(f.plan, b, keep)
	return f.doubts.first
}

func (f *Filter) apply(n *Node, b *value.Batch, keep []bool) {
	switch {
	case !slices.Contains(keep, true):
	case n.Leaf != nil && n.Leaf.Search() != nil:
		for row, found := range f.searchers[n.Leaf].found {
			keep[row] = keep[row] && found
		}
	case n.Leaf != nil:
		m := f.matchers[n.Leaf]
		if m == nil {
			m = &matcher{Leaf: n.Leaf, doubts: &f.doubts}
			f.matchers[n.Leaf] = m
		}
		m.apply(b, keep)
	case n.And != nil:
		for _, operand := range n.operands() {
			f.apply(operand, b, keep)
		}
	default:
		unmatched, matched := f.borrow(keep), f.borrow(keep)
		for _, operand := range n.operands() {
			copy(matched, unmatched)
			f.apply(operand, b, matched)
			for row, match := range matched {
				unmatched[row] = unmatched[row] != match
			}
		}
		for row := range keep {
			keep[row] = keep[row] != unmatched[row]
		}
		f.giveBack(unmatched)
		f.giveBack(matched)
	}
}

// borrow returns a copy of mask.
func (f *Filter) borrow(mask []bool) (spare []bool) {
	if last := len(f.spare) - 1; last >= 0 {
		spare, f.spare = f.spare[last], f.spare[:last]
	}
	return append(spare[:0], mask...)
}

func (f *Filter) giveBack(mask []bool) { f.spare = append(f.spare, mask) }
