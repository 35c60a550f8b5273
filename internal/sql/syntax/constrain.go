//go:build cgo

package syntax

import (
	"context"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
)

// A Form is a kind of Test.
type Form int

// The forms.
const (
	And Form = iota
	Or
	Compare // with Op and one constant
	Between
	In
	Like
	IsNull
)

// A Test is a condition on one scan's rows. Only tests of a column are negated.
type Test struct {
	Form     Form
	Operands []*Test

	Negated bool
	Op      predicate.Op
	Column  int
	Members []string
	// AsText says that the last member is taken from JSON with ->>.
	AsText    bool
	Constants []Constant
}

// A Constant is an expression with one value throughout a transaction.
type Constant struct{ node node }

// Literal returns the text of a bare string or whole number. A bare string
// takes the type of what it is compared with.
func (c Constant) Literal() (text string, isString, isInteger bool) {
	literal := c.node.child("literal")
	return literal.text("text"), literal.text("kind") == "STRING", literal.text("kind") == "INTEGER"
}

// Evaluate returns one row with the value of each constant, cast to the type at
// its place unless that is "". What fails is NULL.
func Evaluate(ctx context.Context, db *duck.DB, constants []Constant, types []string) (*duck.Table, error) {
	items := make([]node, len(constants))
	for i, c := range constants {
		item := named(c.node, "")
		if types[i] != "" {
			item = cast(item, types[i])
		}
		items[i] = node{"class": "OPERATOR", "type": "OPERATOR_TRY", "children": listOf(item)}
	}
	text, err := printQuery(ctx, db, selectFrom(nil, items...))
	if err != nil {
		return nil, err
	}
	return db.All(ctx, text)
}

func cast(n node, typeName string) node {
	return node{"class": "CAST", "type": "OPERATOR_CAST", "child": n, "type_expr": node{
		"class": "TYPE", "type": "TYPE", "type_name": typeName, "children": []any{}, "qualified_name": node{"path": listOf(typeName)},
	}}
}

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
			if test := r.scan.testOf(c.node, false, c.padded); test != nil {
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

var comparisons = map[string]struct{ op, mirrored predicate.Op }{
	"COMPARE_EQUAL": {predicate.Eq, predicate.Eq}, "COMPARE_NOTEQUAL": {predicate.Ne, predicate.Ne},
	"COMPARE_LESSTHAN": {predicate.Lt, predicate.Gt}, "COMPARE_LESSTHANOREQUALTO": {predicate.Le, predicate.Ge},
	"COMPARE_GREATERTHAN": {predicate.Gt, predicate.Lt}, "COMPARE_GREATERTHANOREQUALTO": {predicate.Ge, predicate.Le},
}

var opposites = [...]predicate.Op{
	predicate.Eq: predicate.Ne, predicate.Ne: predicate.Eq, predicate.Lt: predicate.Ge,
	predicate.Le: predicate.Gt, predicate.Gt: predicate.Le, predicate.Ge: predicate.Lt,
}

// testOf returns a test that passes whenever n is true or, if negated, false.
// nil passes always.
func (s *Scan) testOf(n node, negated, padded bool) *Test {
	kind, children := n.text("type"), n.nodes("children")
	switch comparison, compares := comparisons[kind]; {
	case kind == "OPERATOR_NOT":
		return s.testOf(children[0], !negated, padded)
	case n.is("CONJUNCTION"):
		test := &Test{Form: And}
		if (kind == "CONJUNCTION_OR") != negated {
			test.Form = Or
		}
		for _, child := range children {
			test.Operands = append(test.Operands, s.testOf(child, negated, padded))
		}
		return test.pruned()
	case compares && n.is("COMPARISON"):
		if negated {
			comparison.op, comparison.mirrored = opposites[comparison.op], opposites[comparison.mirrored]
		}
		if test := s.leaf(Test{Form: Compare, Op: comparison.op}, n.child("left"), n.child("right")); test != nil {
			return test
		}
		return s.leaf(Test{Form: Compare, Op: comparison.mirrored}, n.child("right"), n.child("left"))
	case kind == "COMPARE_BETWEEN":
		return s.leaf(Test{Form: Between, Negated: negated}, n.child("input"), n.child("lower"), n.child("upper"))
	case kind == "COMPARE_IN" || kind == "COMPARE_NOT_IN":
		return s.leaf(Test{Form: In, Negated: negated != (kind == "COMPARE_NOT_IN")}, children[0], children[1:]...)
	case kind == "OPERATOR_IS_NULL" || kind == "OPERATOR_IS_NOT_NULL":
		if negated = negated != (kind == "OPERATOR_IS_NOT_NULL"); negated || !padded {
			return s.leaf(Test{Form: IsNull, Negated: negated}, children[0])
		}
	case (n.function() == "~~" || n.function() == "!~~") && len(n.arguments()) == 2:
		return s.leaf(Test{Form: Like, Negated: negated != (n.function() == "!~~")}, n.arguments()[0], n.arguments()[1])
	case n.is("COLUMN_REF") && negated:
		return s.leaf(Test{Form: Compare, Op: predicate.Eq}, n, constant("BOOLEAN", "false"))
	case n.is("COLUMN_REF"):
		return s.leaf(Test{Form: Compare, Op: predicate.Ne}, n, constant("BOOLEAN", "false"))
	}
	return nil
}

// pruned deals with the operands that pass always.
func (t *Test) pruned() *Test {
	if t.Form == Or && slices.Contains(t.Operands, nil) {
		return nil
	}
	if t.Operands = slices.DeleteFunc(t.Operands, func(operand *Test) bool { return operand == nil }); len(t.Operands) == 0 {
		return nil
	}
	return t
}

// Moved returns what the test says of one column alone, as a test of another, or nil.
func (t *Test) Moved(from, to int) *Test {
	moved := *t
	if t.Form != And && t.Form != Or {
		if moved.Column = to; t.Column != from || t.Members != nil || t.Form == IsNull {
			return nil
		}
		return &moved
	}
	moved.Operands = nil
	for _, operand := range t.Operands {
		moved.Operands = append(moved.Operands, operand.Moved(from, to))
	}
	return moved.pruned()
}

func (s *Scan) leaf(test Test, column node, constants ...node) *Test {
	var member []string
	if arguments := column.arguments(); column.function() == "->>" && len(arguments) == 2 {
		path, isString, _ := Constant{arguments[1]}.Literal()
		if member = []string{path}; strings.HasPrefix(path, "$.") {
			member = strings.Split(path[2:], ".")
		}
		if !isString || slices.ContainsFunc(member, func(name string) bool { return !isWord(name) }) {
			return nil
		}
		column, test.AsText = arguments[0], true
	}
	o := originOf(column)
	if o.scan != s {
		return nil
	}
	test.Column, test.Members = o.column, slices.Concat(o.members, member)
	for _, c := range constants {
		if !isConstant(c) {
			return nil
		}
		test.Constants = append(test.Constants, Constant{c})
	}
	return &test
}

var constantClasses = setOf("CONSTANT CAST TYPE FUNCTION OPERATOR CASE COMPARISON CONJUNCTION BETWEEN")

func isConstant(n node) bool {
	return !some(n.all(), func(n node) bool {
		class := n.text("class")
		return class != "" && !constantClasses[class] && !readsClock(n) ||
			isVolatile(n) || isMethod(n) || isAggregate(n) || multipliers[n.function()] || n.text("collation") != ""
	})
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
