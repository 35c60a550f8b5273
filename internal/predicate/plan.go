package predicate

import (
	"math"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Node is true of a row when all of And are, any of Or is, or Leaf is. Just
// one of the three is set. There is no NOT, so an index may answer "maybe" for
// any leaf. Nodes are shared and must not be changed.
type Node struct {
	And, Or []*Node
	Leaf    *Leaf

	fuseOnce sync.Once
	fused    []*Node
}

// Leaves returns the leaves that indexes can judge, in order.
func (n *Node) Leaves() (leaves []*Leaf) {
	if n.Leaf != nil && n.Leaf.Column() != "" {
		return []*Leaf{n.Leaf}
	}
	for _, child := range slices.Concat(n.And, n.Or) {
		leaves = append(leaves, child.Leaves()...)
	}
	return leaves
}

// A Leaf is one test. Where its column reaches several values in a row, it is
// true if the test is true of any or, once negated, if it is false of all.
type Leaf struct {
	test        *Expr
	negated     bool // the leaf is true where the test is false
	path, other value.Path
	reading     order.Domain // in which text is compared
	orText      bool         // text that does not read that way is compared letter by letter
	asDouble    bool
	intsOnce    sync.Once
	ints        *intSet
	sets        sync.Map // from an order.Domain to its order.Set
}

// Plan returns the predicate with NOT pushed into its leaves. The plan of a
// conjunction has the very leaves that the plans of its operands have.
func (e *Expr) Plan() *Node {
	e = e.orTrue()
	e.planOnce.Do(func() { e.plan = e.push(false) })
	return e.plan
}

func (e *Expr) push(negated bool) *Node {
	var nodes []*Node
	switch e.form {
	case not:
		return e.operands[0].push(!negated)
	case and, or:
		for _, operand := range e.withLists() {
			if negated {
				nodes = append(nodes, operand.push(true))
			} else {
				nodes = append(nodes, operand.Plan())
			}
		}
	default:
		asDouble := slices.ContainsFunc(e.literals, literal.isDouble)
		for _, test := range e.byReading() {
			leaf := &Leaf{test: test, negated: negated, asDouble: asDouble, reading: order.Text}
			leaf.path, leaf.other = value.NewPath(test.column), value.NewPath(test.other)
			if len(test.literals) > 0 {
				leaf.reading, leaf.orText = test.literals[0].reading(), test.literals[0].timely
			}
			nodes = append(nodes, &Node{Leaf: leaf})
		}
	}
	switch {
	case len(nodes) == 1:
		return nodes[0]
	case (e.form == and || e.form == between) != negated:
		return &Node{And: nodes}
	}
	return &Node{Or: nodes}
}

// withLists returns an OR's operands with its equalities of each column joined into an IN.
func (e *Expr) withLists() []*Expr {
	if e.form != or {
		return e.operands
	}
	var operands []*Expr
	uses := map[string]int{}
	for _, operand := range e.operands {
		uses[operand.column]++
	}
	places := map[string]int{}
	for _, operand := range e.operands {
		// One DOUBLE in an IN would change how its other numbers are compared.
		listable := uses[operand.column] > 1 && (operand.form == membership || operand.form == comparison && operand.op == Eq) && !slices.ContainsFunc(operand.literals, literal.isDouble)
		at, seen := places[operand.column]
		switch {
		case listable && seen:
			operands[at].literals = append(operands[at].literals, operand.literals...)
		case listable:
			places[operand.column] = len(operands)
			operands = append(operands, &Expr{form: membership, column: operand.column, literals: slices.Clone(operand.literals)})
		default:
			operands = append(operands, operand)
		}
	}
	return operands
}

func (l literal) isDouble() bool { return l.Kind() == value.Float64 }

func (l literal) readsLike(other literal) bool {
	return l.reading() == other.reading() && l.timely == other.timely
}

// byReading splits a test so that all the literals of a part read text one way.
func (e *Expr) byReading() []*Expr {
	if !slices.ContainsFunc(e.literals, func(l literal) bool { return !l.readsLike(e.literals[0]) }) {
		return []*Expr{e}
	}
	if e.form == between {
		return []*Expr{
			{form: comparison, column: e.column, op: Ge, literals: e.literals[:1]},
			{form: comparison, column: e.column, op: Le, literals: e.literals[1:]},
		}
	}
	var parts []*Expr
	for _, l := range e.literals {
		at := slices.IndexFunc(parts, func(part *Expr) bool { return l.readsLike(part.literals[0]) })
		if at < 0 {
			at, parts = len(parts), append(parts, &Expr{form: membership, column: e.column})
		}
		parts[at].literals = append(parts[at].literals, l)
	}
	return parts
}

// Column returns the leaf's column as written, or "" if no index can judge it.
func (l *Leaf) Column() string {
	if l.test.form == pair {
		return ""
	}
	return l.test.column
}

func (l *Leaf) String() string {
	if l.negated {
		return Not(l.test).String()
	}
	return l.test.String()
}

// MatchesNull reports whether the leaf may be true of a row in which its
// column is NULL or absent.
func (l *Leaf) MatchesNull() bool {
	switch t := l.test; t.form {
	case constant:
		return !t.literals[0].IsNull() && t.literals[0].Bool() != l.negated
	case isNull:
		return !l.negated
	default:
		return t.form == pair // which has no column to speak of
	}
}

// MatchesNested reports whether the leaf may be true of a row in which its
// column holds no scalar, but an object or a list. Only in an empty list is a
// comparison false of every element. LIKE sees their JSON.
func (l *Leaf) MatchesNested(emptyList bool) bool {
	return l.test.form == like && (l.negated || l.test.pattern.mayMatchJSON()) || l.negated && (emptyList || l.test.form == isNull)
}

// Equals returns literals, one of which the column (or an element) equals in
// every row of which the leaf is true. It is nil if there is no such list.
//
// They are equal as the predicate compares: a string stands for its conversion
// to the column's type, and a number for any cell that reads as it. An index
// of typed values finds what to look for with EqualsAs.
func (l *Leaf) Equals() []value.Value {
	switch t := l.test; {
	case l.negated:
	case t.form == like && t.pattern.isLiteral() && !t.pattern.ignoreCase && !t.pattern.mayMatchJSON():
		return []value.Value{value.OfText(t.pattern.prefix())}
	case t.form == membership, t.form == comparison && t.op == Eq:
		values := make([]value.Value, 0, len(t.literals))
		for _, literal := range t.literals {
			if !literal.IsNull() {
				values = append(values, literal.Value)
			}
		}
		return values
	}
	return nil
}

// EqualsAs returns every value of a kind that makes the leaf true, and perhaps
// others. It fails if they cannot be listed, as the many cells that read as 7
// cannot. Exact numbers are returned as Numerals.
func (l *Leaf) EqualsAs(kind value.Kind) (values []value.Value, ok bool) {
	d := order.OfType(&value.Type{Kind: kind})
	switch {
	case d == order.None:
		return nil, true
	case l.Equals() == nil, d == order.Text && l.reading != order.Text && l.reading != order.None:
		return nil, false
	case d == order.Decimal && l.asDouble:
		return nil, false
	}
	last := d
	if d == order.Decimal && l.reading == order.Text { // a string is rounded to each file's scale
		for _, literal := range l.test.literals {
			n, _ := literal.number(order.Float64)
			last = max(last, order.Of(value.OfBytes(value.Decimal, n.AppendText(nil))))
		}
	}
	for ; d <= last && d != math.MaxUint8; d++ {
		keys := l.keys(d)
		for i := 0; i < len(keys); i += 2 {
			if i+1 == len(keys) || keys[i+1] != order.After(keys[i]) {
				return nil, false
			}
			values = append(values, order.Value(d, []byte(keys[i])))
		}
	}
	return values, true
}

// Keys returns a set that has the key of every value in a domain that can make
// the leaf true. The leaf reads text in one way, and ok is false for the other
// readings, about which it says nothing.
func (l *Leaf) Keys(d order.Domain) (keys order.Set, ok bool) {
	if d.Textual() && d != l.reading {
		return nil, false
	}
	return l.keys(d), true
}

// OtherTextKeys is Keys for the text that does not read in the leaf's domain.
func (l *Leaf) OtherTextKeys() order.Set {
	if l.orText {
		return l.keys(order.Text)
	}
	return nil
}

// Domain returns the domain that the leaf's literals are written in.
func (l *Leaf) Domain() order.Domain { return l.reading }

func (l *Leaf) keys(d order.Domain) order.Set {
	if known, ok := l.sets.Load(d); ok {
		return known.(order.Set)
	}
	keys, whereFalse := l.split(d)
	if l.negated {
		keys = whereFalse
	}
	l.sets.Store(d, keys)
	return keys
}

// split returns the keys of which the test is true and those of which it is
// false. Of the rest it is unknown. For LIKE, both sets may be too large.
func (l *Leaf) split(d order.Domain) (whereTrue, whereFalse order.Set) {
	switch t := l.test; {
	case d == order.None:
	case t.form == fused:
		return fuseKeys(t.parts, t.all, d), nil
	case t.form == isNull:
		return nil, order.All()
	case t.form == comparison:
		return t.literals[0].split(t.op, d, l.asDouble)
	case t.form == between:
		from, below := t.literals[0].split(Ge, d, l.asDouble)
		upTo, above := t.literals[1].split(Le, d, l.asDouble)
		return from.And(upTo), below.Or(above)
	case t.form == membership:
		spans := make([][2]string, 0, len(t.literals))
		for _, literal := range t.literals {
			if start, stop, ok := literal.span(d, l.asDouble); ok {
				spans = append(spans, [2]string{start, stop})
			}
		}
		if whereTrue = order.Union(spans); len(spans) == len(t.literals) {
			whereFalse = whereTrue.Not()
		}
	case t.form == period:
		for span := range slices.Chunk(t.literals, 2) {
			from, _ := span[0].split(Ge, d, false)
			before, _ := span[1].split(Lt, d, false)
			whereTrue = whereTrue.Or(from.And(before))
		}
	case t.form == like && d == order.Text && t.pattern.ignoreCase:
		return order.All(), order.All()
	case t.form == like && d == order.Text:
		prefix := t.pattern.prefix()
		if whereTrue = order.WithPrefix(prefix); t.pattern.isLiteral() {
			whereTrue = order.Span(prefix, order.After(prefix))
		} else if !t.pattern.isPrefix() {
			return whereTrue, order.All()
		}
		return whereTrue, whereTrue.Not()
	}
	return whereTrue, whereFalse
}

func (l literal) split(op Op, d order.Domain, asDouble bool) (whereTrue, whereFalse order.Set) {
	start, stop, ok := l.span(d, asDouble)
	if !ok {
		return nil, nil
	}
	keys := order.Span(start, stop)
	switch op {
	case Lt, Ge:
		keys = order.Set{start}
	case Le, Gt:
		keys = order.Set{stop}
	}
	if op == Ne || op == Lt || op == Le {
		return keys.Not(), keys
	}
	return keys, keys.Not()
}
