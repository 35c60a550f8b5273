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
	In // the constants, or the values of a List
	IsNull
	Call     // of a Function, such as LIKE's, whose other arguments are the constants
	Unusable // passes always
)

// A Test is a condition on one scan's rows. Only tests of a column are negated.
type Test struct {
	Form     Form
	Operands []*Test

	Negated   bool
	Op        predicate.Op
	Function  string
	Column    int
	Steps     []Step // what is done to the column before it is tested
	Constants []Constant
	List      *List
	Why       string // it is unusable

	// condition is what the query says, or nil if this test follows from another.
	condition node
}

func unusable(condition node, why string) *Test {
	return &Test{Form: Unusable, Why: why, condition: condition}
}

// Written reports whether the query has the test in so many words.
func (t *Test) Written() bool { return t.condition != nil }

// Conditions prints written tests.
func Conditions(ctx context.Context, db *duck.DB, tests []*Test) (texts []string, err error) {
	if len(tests) == 0 {
		return nil, nil
	}
	var queries []node
	for _, t := range tests {
		queries = append(queries, selectFrom(nil, named(t.condition, "")))
	}
	printed, err := printQueries(ctx, db, queries...)
	for _, text := range printed {
		texts = append(texts, strings.TrimPrefix(text.String(), "SELECT "))
	}
	return texts, err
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

// negations are the functions that are the opposite of another.
var negations = map[string]string{"!~~": "~~", "!~~*": "~~*", "not_like_escape": "like_escape", "not_ilike_escape": "ilike_escape"}

// testOf returns a test that passes whenever n is true or, if negated, false.
// It is nil, and passes always, if n is a join or is not about the scan.
func (s *Scan) testOf(n node, negated, padded bool) *Test {
	kind := n.text("type")
	if kind == "OPERATOR_NOT" {
		return s.testOf(n.nodes("children")[0], !negated, padded)
	}
	condition := n
	if negated {
		condition = operator("OPERATOR_NOT", n)
	}
	if n.is("CONJUNCTION") {
		test := &Test{Form: And, condition: condition}
		if (kind == "CONJUNCTION_OR") != negated {
			test.Form = Or
		}
		for _, child := range n.nodes("children") {
			test.Operands = append(test.Operands, s.testOf(child, negated, padded))
		}
		if test.Form == Or && slices.Contains(test.Operands, nil) && s.isIn(n) {
			return unusable(condition, "one of its alternatives does not narrow this table")
		}
		return test.pruned()
	}
	switch test := s.leafOf(n, negated); {
	case test != nil && test.Form == IsNull && !test.Negated && padded:
		return unusable(condition, "an outer join may supply the NULL")
	case test != nil:
		test.condition = condition
		return test
	case !s.isIn(n) || !negated && s.joinsOf(n) != nil:
		return nil
	case some(n.all(), ofClass("COLLATE")):
		return unusable(condition, "it has a collation")
	case some(n.all(), ofClass("SUBQUERY")):
		return unusable(condition, "only IN and EXISTS can be used, and only with a subquery that gives the same values each time")
	}
	return unusable(condition, "it does not compare one column with constants")
}

// isIn reports whether an expression draws on the scan.
func (s *Scan) isIn(n node) bool {
	return some(n.all(), func(n node) bool { return n.is("COLUMN_REF") && traceOf(n).scan == s })
}

// leafOf is testOf for what has no AND, OR or NOT. It returns nil if there is no such test.
func (s *Scan) leafOf(n node, negated bool) *Test {
	kind, children, arguments := n.text("type"), n.nodes("children"), n.arguments()
	if kind == "COMPARE_NOT_DISTINCT_FROM" && !negated || kind == "COMPARE_DISTINCT_FROM" && negated {
		kind, negated = "COMPARE_EQUAL", false // a constant that is NULL is of no use either way
	}
	switch comparison, compares := comparisons[kind]; {
	case compares && n.is("COMPARISON"):
		if negated {
			comparison.op, comparison.mirrored = opposites[comparison.op], opposites[comparison.mirrored]
		}
		if test := s.comparison(comparison.op, n.child("left"), n.child("right"), n); test != nil {
			return test
		}
		return s.comparison(comparison.mirrored, n.child("right"), n.child("left"), n)
	case kind == "COMPARE_BETWEEN":
		return s.leaf(Test{Form: Between, Negated: negated}, n.child("input"), n.child("lower"), n.child("upper"))
	case kind == "COMPARE_IN" || kind == "COMPARE_NOT_IN":
		return s.leaf(Test{Form: In, Negated: negated != (kind == "COMPARE_NOT_IN")}, children[0], children[1:]...)
	case kind == "OPERATOR_IS_NULL" || kind == "OPERATOR_IS_NOT_NULL":
		return s.leaf(Test{Form: IsNull, Negated: negated != (kind == "OPERATOR_IS_NOT_NULL")}, children[0])
	case n.text("subquery_type") == "ANY" && n.text("comparison_type") == "COMPARE_EQUAL" && !negated:
		return s.among(n.child("child"), func() *List { return standalone(n.child("subquery").child("node")) })
	case listTests[n.function()] && len(arguments) == 2 && arguments[0].function() == "list_value" && !negated:
		return s.among(arguments[1], func() *List { return standalone(selectFrom(nil, call("unnest", arguments[0]))) })
	case n.is("FUNCTION") && len(arguments) > 1 && n.function() != MemberText && !isMethod(n) && !hasNamedArguments(n):
		test := Test{Form: Call, Function: n.function(), Negated: negated}
		if opposite, has := negations[test.Function]; has {
			test.Function, test.Negated = opposite, !negated
		}
		return s.leaf(test, arguments[0], arguments[1:]...)
	case negated:
		return s.leaf(Test{Form: Compare, Op: predicate.Eq}, n, constant("BOOLEAN", "false"))
	}
	return s.leaf(Test{Form: Compare, Op: predicate.Ne}, n, constant("BOOLEAN", "false"))
}

// listTests ask whether a list has an element. DuckDB reads x IN [1, 2] as one of them.
var listTests = setOf("contains list_contains list_has array_contains array_has")

// IsListTest reports whether a function, given a list, asks whether it has an element.
func IsListTest(function string) bool { return listTests[function] }

// comparison also serves an equality with a column of something other than our tables.
func (s *Scan) comparison(op predicate.Op, subject, other, whole node) *Test {
	if isConstant(other) {
		return s.leaf(Test{Form: Compare, Op: op}, subject, other)
	}
	if op != predicate.Eq || !strings.HasSuffix(whole.text("type"), "EQUAL") {
		return nil
	}
	return s.among(subject, func() *List { return valuesOf(other) })
}

func (s *Scan) among(subject node, values func() *List) *Test {
	test := s.leaf(Test{Form: In}, subject)
	if test == nil {
		return nil
	}
	if test.List = values(); test.List == nil {
		return nil
	}
	return test
}

func (s *Scan) leaf(test Test, subject node, constants ...node) *Test {
	t := traceOf(subject)
	if t.scan != s {
		return nil
	}
	test.Column, test.Steps = t.column, t.steps
	for _, c := range constants {
		if !isConstant(c) {
			return nil
		}
		test.Constants = append(test.Constants, Constant{c})
	}
	return &test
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
	moved.Operands, moved.Column, moved.condition = nil, to, nil
	if t.Form != And && t.Form != Or {
		if t.Column != from || t.Form == IsNull || t.Form == Unusable {
			return nil
		}
		return &moved
	}
	for _, operand := range t.Operands {
		moved.Operands = append(moved.Operands, operand.Moved(from, to))
	}
	return moved.pruned()
}
