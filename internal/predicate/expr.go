// Package predicate parses, prints and evaluates the conditions of --where, and
// breaks them into leaves that indexes can judge.
package predicate

import (
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/value"
)

// An Op is a comparison.
type Op uint8

// The comparisons.
const (
	Eq Op = iota
	Ne
	Lt
	Le
	Gt
	Ge
)

var (
	opNames  = [...]string{Eq: "=", Ne: "!=", Lt: "<", Le: "<=", Gt: ">", Ge: ">="}
	mirrored = [...]Op{Eq: Eq, Ne: Ne, Lt: Gt, Le: Ge, Gt: Lt, Ge: Le}
)

func (op Op) String() string { return opNames[op] }

type form uint8

const (
	constant   form = iota // literals[0], a Bool or NULL
	comparison             // column op literals[0]
	membership             // column IN literals
	between                // column BETWEEN literals[0] AND literals[1]
	like                   // column LIKE pattern
	isNull                 // column IS NULL
	pair                   // column op other
	finds                  // search finds a value in column
	period                 // column lies in one of the spans that pairs of literals begin and end before
	fused                  // all of parts, or any; only a Filter makes these
	and
	or
	not
)

// An Expr is a predicate in SQL's three-valued logic. It never changes, and may
// be shared between goroutines. A nil *Expr is TRUE.
type Expr struct {
	form          form
	op            Op
	column, other string
	literals      []literal
	pattern       *pattern
	search        Search
	operands      []*Expr
	parts         []*Leaf
	all           bool

	planOnce sync.Once
	plan     *Node
}

func constantOf(v value.Value) *Expr { return &Expr{form: constant, literals: literalsOf(v)} }

func (e *Expr) orTrue() *Expr {
	if e == nil {
		return constantOf(value.OfBool(true))
	}
	return e
}

// Compare returns column op literal. Text is a string literal, which is
// converted to the column's type. A literal that is not a scalar is NULL.
func Compare(column string, op Op, literal value.Value) *Expr {
	return &Expr{form: comparison, column: column, op: op, literals: literalsOf(literal)}
}

// In returns column IN (literals), which is FALSE if there are none.
func In(column string, literals ...value.Value) *Expr {
	if len(literals) == 0 {
		return Or()
	}
	return &Expr{form: membership, column: column, literals: literalsOf(literals...)}
}

// Between returns column BETWEEN low AND high.
func Between(column string, low, high value.Value) *Expr {
	return &Expr{form: between, column: column, literals: literalsOf(low, high)}
}

// Like returns column LIKE pattern, with no escape character.
func Like(column, pattern string) *Expr { return likeOf(column, pattern, false) }

// ILike is Like without regard to letter case, by Unicode's simple folding.
func ILike(column, pattern string) *Expr { return likeOf(column, pattern, true) }

func likeOf(column, pattern string, ignoreCase bool) *Expr {
	compiled, _ := compilePattern(pattern, "", ignoreCase) // only an escape character can be wrong
	return &Expr{form: like, column: column, pattern: compiled}
}

// IsNull returns column IS NULL.
func IsNull(column string) *Expr { return &Expr{form: isNull, column: column} }

// And returns the conjunction, which is TRUE if there are no operands.
func And(operands ...*Expr) *Expr { return join(and, operands) }

// Or returns the disjunction, which is FALSE if there are no operands.
func Or(operands ...*Expr) *Expr { return join(or, operands) }

func join(f form, operands []*Expr) *Expr {
	e := &Expr{form: f}
	for _, operand := range operands {
		switch {
		case operand == nil && f == and:
		case operand != nil && operand.form == f:
			e.operands = append(e.operands, operand.operands...)
		default:
			e.operands = append(e.operands, operand.orTrue())
		}
	}
	switch len(e.operands) {
	case 0:
		return constantOf(value.OfBool(f == and))
	case 1:
		return e.operands[0]
	}
	return e
}

// Not returns the negation.
func Not(e *Expr) *Expr {
	if e = e.orTrue(); e.form == not {
		return e.operands[0]
	}
	return &Expr{form: not, operands: []*Expr{e}}
}

// Verbatim makes a new predicate compare its strings with text letter by letter, times too, as SQL does. It returns e.
func (e *Expr) Verbatim() *Expr {
	for test := range e.tests {
		for i := range test.literals {
			test.literals[i].timely = false
		}
	}
	return e
}

// tests yields the parts of e that name a column.
func (e *Expr) tests(yield func(*Expr) bool) { e.walk(yield) }

func (e *Expr) walk(yield func(*Expr) bool) bool {
	switch {
	case e == nil || e.form == constant:
		return true
	case e.operands == nil:
		return yield(e)
	}
	return !slices.ContainsFunc(e.operands, func(operand *Expr) bool { return !operand.walk(yield) })
}

// Columns returns the names that the predicate uses, each once, as written.
func (e *Expr) Columns() []string {
	var names []string
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	for test := range e.tests {
		if add(test.column); test.form == pair {
			add(test.other)
		}
	}
	return names
}
