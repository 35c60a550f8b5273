//go:build cgo

package syntax

import (
	"slices"
)

// A Join says that a row can make a difference only if its Column equals
// OtherColumn in some row that Other gives.
type Join struct {
	Column      int
	Other       *Scan
	OtherColumn int
}

// A condition holds of every row of a relation that goes on to matter.
type condition struct {
	node
	// padded says that an outer join lies below, where leaving a row out may
	// put NULLs in its place. Only what NULL fails can then be passed down.
	padded bool
}

func conditionsOf(terms []node) (all []condition) {
	for _, term := range terms {
		all = append(all, condition{node: term})
	}
	return all
}

// constrain hands conditions on a block's outputs or, given none, its own, to its scans.
func (b *block) constrain(outer []condition) {
	if b.from == nil || b.child("sample") != nil {
		return
	}
	if outer == nil {
		b.from.constrain(conditionsOf(conjuncts(b.child("where_clause"))), true)
	} else if b.transparent {
		b.from.constrain(outer, false)
	}
}

// choosesRows reports whether filtering the block's input could bring other rows into its result.
func (b *block) choosesRows() bool {
	return modifier(b.node, "LIMIT") != nil || len(modifier(b.node, "DISTINCT").list("distinct_on_targets")) > 0 || len(b.list("group_sets")) > 1
}

// constrain passes conditions down and, with own, those of the joins on the way.
func (r *relation) constrain(above []condition, own bool) {
	switch {
	case r.child("sample") != nil:
	case r.scan != nil:
		for _, c := range above {
			test := r.scan.testOf(c.node, false, c.padded)
			if r.scan.tests[c.identity()] = test; test != nil {
				r.scan.Filter = append(r.scan.Filter, test)
			}
			r.scan.Joins = append(r.scan.Joins, r.scan.joinsOf(c.node)...)
		}
	case r.inner != nil && !r.shared && len(above) > 0:
		r.inner.constrain(above)
	case r.left != nil:
		var on, padded, left, right []condition
		if own {
			on = conditionsOf(r.on)
		}
		for _, c := range above {
			padded = append(padded, condition{c.node, true})
		}
		if kind := r.text("ref_type"); kind == "REGULAR" || kind == "CROSS" {
			switch r.text("join_type") {
			case "INNER":
				left = slices.Concat(above, on)
				right = left
			case "LEFT":
				left, right = above, slices.Concat(padded, on)
			case "RIGHT":
				left, right = slices.Concat(padded, on), above
			case "FULL":
				left, right = padded, padded
			case "SEMI":
				left, right = slices.Concat(above, on), on
			case "ANTI":
				left, right = above, on
			}
		}
		r.left.constrain(left, own)
		r.right.constrain(right, own)
	}
}

// joinsOf returns the joins of s that hold wherever n is true.
func (s *Scan) joinsOf(n node) (joins []Join) {
	add := func(own, other origin) {
		if own.scan == s && other.scan != nil && other.scan != s && len(own.members)+len(other.members) == 0 {
			joins = append(joins, Join{own.column, other.scan, other.column})
		}
	}
	inner := blockOf(n.child("subquery").child("node"))
	switch kind := n.text("type"); {
	case kind == "COMPARE_EQUAL":
		add(originOf(n.child("left")), originOf(n.child("right")))
		add(originOf(n.child("right")), originOf(n.child("left")))
	case n.is("CONJUNCTION"):
		for i, child := range n.nodes("children") {
			if own := s.joinsOf(child); i == 0 || kind == "CONJUNCTION_AND" {
				joins = append(joins, own...)
			} else {
				joins = slices.DeleteFunc(joins, func(j Join) bool { return !slices.Contains(own, j) })
			}
		}
	case n.text("subquery_type") == "ANY" && n.text("comparison_type") == "COMPARE_EQUAL" && len(inner.outputs) == 1:
		add(originOf(n.child("child")), inner.originOf(0))
	case n.text("subquery_type") == "EXISTS" && inner.from != nil && !inner.aggregates():
		for _, term := range conjuncts(inner.child("where_clause")) {
			joins = append(joins, s.joinsOf(term)...)
		}
	}
	return joins
}

// afterGrouping returns the parts of a SELECT that may hold aggregates.
func (b *block) afterGrouping() node {
	return node{"items": b.node["select_list"], "having": b.node["having"], "qualify": b.node["qualify"], "modifiers": b.node["modifiers"]}
}

// aggregates reports whether the block groups its rows. A subquery's aggregate of
// outer columns is not seen.
func (b *block) aggregates() bool {
	return len(b.list("group_sets")) > 0 || b.text("aggregate_handling") != "STANDARD_HANDLING" || b.child("having") != nil ||
		some(b.afterGrouping().own(), isAggregate)
}

// Unreached returns, as unusable tests, the conditions that concern a scan and could not be handed to it.
func (a *Analysis) Unreached() map[*Scan][]*Test {
	unreached := map[*Scan][]*Test{}
	for _, b := range a.blocks {
		for _, term := range slices.Concat(b.from.conditions(), conjuncts(b.child("where_clause"))) {
			told := map[*Scan]bool{}
			for n := range term.own() {
				scans, why := b.behind(n)
				for _, s := range scans {
					if test, reached := s.tests[term.identity()]; !told[s] && (!reached || test == nil && traceOf(n).scan == nil) {
						told[s], unreached[s] = true, append(unreached[s], unusable(term, why))
					}
				}
			}
		}
	}
	return unreached
}

// conditions returns those of the joins in a FROM.
func (r *relation) conditions() []node {
	if r == nil || r.left == nil {
		return nil
	}
	return slices.Concat(r.left.conditions(), r.right.conditions(), r.on)
}

// behind returns the scans that a column reference in one of the block's
// conditions draws on, and why the condition may not have reached them.
func (b *block) behind(n node) (scans []*Scan, why string) {
	if isMethod(n) {
		n = columnRef(n.text("catalog"), n.text("schema"))
	}
	switch column, source := bindingOf(n), traceOf(n).scan; {
	case !n.is("COLUMN_REF") || column != nil && (column.item != nil && source == nil || column.item == nil && column.relation.owner != b):
	case source != nil:
		return []*Scan{source}, "it applies only after an outer join, a LIMIT, a window, a sample or a WITH query that is read twice"
	case column == nil:
		for _, r := range b.relations {
			if r.scan != nil && n[note] == nil && slices.ContainsFunc(n.texts("column_names"), func(name string) bool { return r.bind([]string{name}) != nil }) {
				scans = append(scans, r.scan)
			}
		}
		return scans, "its names cannot be traced to the table's columns"
	case column.relation.inner != nil:
		return column.relation.inner.scans(), "it tests a column that a subquery or a UNION computes"
	}
	return nil, ""
}
