//go:build cgo

package syntax

import "slices"

// The steps that are not functions.
const (
	MemberStep = "."    // takes a struct's member or a map's key, which is its one argument
	CastStep   = "CAST" // or TRY_CAST, to the step's Type
)

// A Step is one thing that an expression does to a value, with nothing else but constants.
type Step struct {
	Name      string // of a function, in lower case
	Type      string // in lower case, and without its parameters
	Arguments []Constant
	Place     int // of the value among the arguments, from 0

	node, input node
}

// Text returns the step's one other argument, if that is a bare string.
func (s Step) Text() (text string, ok bool) {
	if len(s.Arguments) == 1 {
		text, ok, _ = s.Arguments[0].Literal()
	}
	return text, ok
}

// appliedTo returns the step's expression with another input.
func (s Step) appliedTo(input node) node {
	var replace func(node) node
	replace = func(n node) node {
		if same(n, s.input) {
			return input
		}
		return mapChildren(n, replace)
	}
	return replace(s.node)
}

// stepOf reports whether an expression is a step.
func stepOf(n node) (s Step, ok bool) {
	s = Step{Name: n.function(), node: n}
	operands := n.arguments()
	switch kind := n.text("type"); {
	case n.is("CAST"):
		s.Name, s.Type, s.input = CastStep, fold(n.child("type_expr").text("type_name")), n.child("child")
		return s, true
	case kind == "ARRAY_EXTRACT" || kind == "STRUCT_EXTRACT":
		s.Name, operands = MemberStep, n.nodes("children")
	case !n.is("FUNCTION") || isMethod(n) || isAggregate(n) || hasNamedArguments(n):
		return s, false
	case s.Name == "struct_extract" || s.Name == "map_extract_value":
		s.Name = MemberStep
	}
	// In a long sum the constants are on the right, and what is left over need not be looked into.
	for s.Place = len(operands) - 1; s.Place > 0 && isConstant(operands[s.Place]); s.Place-- {
	}
	if s.Place < 0 || slices.ContainsFunc(operands[:s.Place], func(n node) bool { return !isConstant(n) }) {
		return s, false
	}
	for i, operand := range operands {
		if i != s.Place {
			s.Arguments = append(s.Arguments, Constant{operand})
		}
	}
	s.input = operands[s.Place]
	return s, s.Name != MemberStep || s.Place == 0
}

func hasNamedArguments(n node) bool {
	return slices.ContainsFunc(n.nodes("arguments"), func(argument node) bool { return argument.text("name") != "" })
}

// A trace says that an expression's every value is NULL, or what some steps make of a stored column's.
type trace struct {
	scan   *Scan
	column int
	steps  []Step // the innermost first
}

func traceOf(n node) trace { return traceWithin(n, nil) }

// traceWithin follows an expression through aliases and subqueries. If it is
// an output of a block, the column must be one of that block's own rows.
func traceWithin(n node, output *block) (t trace) {
	if step, is := stepOf(n); is {
		t = traceWithin(step.input, output)
		t.steps = append(t.steps, step)
		return t
	}
	b := bindingOf(n)
	switch {
	case b == nil:
		return trace{}
	case b.item != nil:
		return traceWithin(b.item, output)
	case output != nil && (b.contested || b.relation.owner != output):
		return trace{}
	case b.relation.scan != nil:
		t = trace{scan: b.relation.scan, column: b.column}
	case b.relation.inner != nil && b.column < len(b.relation.inner.outputs):
		t = traceWithin(b.relation.inner.outputs[b.column].expression, b.relation.inner)
	}
	for _, name := range b.members {
		t.steps = append(t.steps, Step{Name: MemberStep, Arguments: []Constant{{constant("STRING", name)}}})
	}
	return t
}
