package predicate

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
)

// fewToFuse is the number of comparisons of one column from which one search of their joint keys is quicker.
const fewToFuse = 4

// operands returns those of an AND or an OR for a Filter, in which many
// comparisons of one column are one leaf. So a thousand ranges cost a row about what one does.
func (n *Node) operands() []*Node {
	n.fuseOnce.Do(func() {
		type subject struct {
			column  string
			reading order.Domain
			orText  bool
		}
		subjectOf := func(l *Leaf) subject {
			if l == nil || l.test.form != comparison && l.test.form != between && l.test.form != membership {
				return subject{}
			}
			return subject{l.test.column, l.reading, l.orText}
		}
		all, groups := slices.Concat(n.And, n.Or), map[subject][]*Leaf{}
		for _, operand := range all {
			groups[subjectOf(operand.Leaf)] = append(groups[subjectOf(operand.Leaf)], operand.Leaf)
		}
		for _, operand := range all {
			about := subjectOf(operand.Leaf)
			switch parts := groups[about]; {
			case about.column == "" || len(parts) < fewToFuse:
				n.fused = append(n.fused, operand)
			case operand.Leaf == parts[0]:
				test := &Expr{form: fused, column: about.column, parts: parts, all: n.And != nil}
				n.fused = append(n.fused, &Node{Leaf: &Leaf{test: test, path: parts[0].path, reading: about.reading, orText: about.orText}})
			}
		}
	})
	return n.fused
}

// fuseKeys returns the keys that make all of the leaves true, or any.
func fuseKeys(leaves []*Leaf, all bool, d order.Domain) order.Set {
	if len(leaves) == 1 {
		return leaves[0].keys(d)
	}
	first, second := fuseKeys(leaves[:len(leaves)/2], all, d), fuseKeys(leaves[len(leaves)/2:], all, d)
	if all {
		return first.And(second)
	}
	return first.Or(second)
}

// matchesFused judges a row by the joint keys if it has one value. Of several, each test may be true of another.
func (m *matcher) matchesFused(bound *value.Binding, row int) bool {
	var only value.Value
	values := 0
	eachScalar(bound, row, func(v value.Value) { only, values = v, values+1 })
	if values == 1 {
		return m.accepts(only)
	}
	decides := func(part *Leaf) bool {
		return (&matcher{Leaf: part, doubts: m.doubts}).matchesRow(bound, row) != m.test.all
	}
	return slices.ContainsFunc(m.test.parts, decides) != m.test.all
}
