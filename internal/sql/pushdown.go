//go:build cgo

package sql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
)

// mostListed is the most values of a subquery that are looked up.
const mostListed = 1_000_000

// A translation turns a statement's tests into predicates, with one query for all their constants.
type translation struct {
	*Session
	ctx     context.Context
	pending []syntax.Constant
	values  []*operand
	err     error // the first in reading an index or a file
}

// An operand is a constant as the comparison takes it. It is NULL if it is of no use.
type operand struct {
	value.Value
	*value.Type
}

// later returns an operand that evaluate fills in.
func (tr *translation) later(c syntax.Constant) *operand {
	o := &operand{Type: textType}
	tr.pending, tr.values = append(tr.pending, c), append(tr.values, o)
	return o
}

func (tr *translation) operand(c syntax.Constant, s subject) *operand {
	text, isString, isInteger := c.Literal()
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case isString && s.Kind == value.Text:
		return &operand{value.OfText(text), textType}
	case isInteger && err == nil && !isFloat(s.Type):
		return &operand{value.OfInt(n), bigintType}
	case isString && s.Kind == value.Decimal:
		return &operand{Type: textType}
	case isString || isFloat(s.Type):
		return tr.later(c.Cast(duck.TypeName(s.Type)))
	}
	return tr.later(c)
}

// evaluate must come between translate and the functions that it returns.
func (tr *translation) evaluate() error {
	if tr.pending == nil {
		return nil
	}
	result, err := syntax.Evaluate(tr.ctx, tr.db, tr.pending)
	if err != nil {
		return err
	}
	for i, o := range tr.values {
		o.Value, o.Type = result.Rows[0][i], result.Fields[i].Type
	}
	return nil
}

// An outcome gives a test's predicate once the constants are known, or why there is none.
type outcome func() (e *predicate.Expr, whyNot string)

func refused(whyNot string) outcome { return func() (*predicate.Expr, string) { return nil, whyNot } }

// An unusedTest is a condition that no index is asked about.
type unusedTest struct {
	*syntax.Test
	why string
}

// translate returns what will give a test's predicate, in which nil is TRUE, and tell the scan of what is left out.
func (tr *translation) translate(sc *scan, test *syntax.Test) func() *predicate.Expr {
	var result outcome
	switch test.Form {
	case syntax.And:
		result = tr.conjunction(sc, test.Operands)
	case syntax.Or:
		result = tr.disjunction(sc, test.Operands)
	case syntax.Unusable:
		result = refused(test.Why)
	default:
		result = tr.leaf(sc.table, test)
	}
	return func() *predicate.Expr {
		e, whyNot := result()
		if whyNot != "" && test.Written() {
			sc.unused = append(sc.unused, unusedTest{test, whyNot})
		}
		return e
	}
}

func (tr *translation) each(sc *scan, tests []*syntax.Test) func() []*predicate.Expr {
	var later []func() *predicate.Expr
	for _, test := range tests {
		later = append(later, tr.translate(sc, test))
	}
	return func() (operands []*predicate.Expr) {
		for _, operand := range later {
			operands = append(operands, operand())
		}
		return operands
	}
}

func (tr *translation) conjunction(sc *scan, tests []*syntax.Test) outcome {
	periods, rest := sc.table.calendarPeriods(tests)
	operands := tr.each(sc, rest)
	return func() (*predicate.Expr, string) { return allOf(append(operands(), periods...)...), "" }
}

func (tr *translation) disjunction(sc *scan, tests []*syntax.Test) outcome {
	later := tr.each(sc, tests)
	return func() (*predicate.Expr, string) {
		if operands := later(); !slices.Contains(operands, nil) {
			return predicate.Or(operands...), ""
		}
		return nil, "one of its alternatives cannot be used"
	}
}

func allOf(operands ...*predicate.Expr) *predicate.Expr {
	if !slices.ContainsFunc(operands, func(e *predicate.Expr) bool { return e != nil }) {
		return nil
	}
	return predicate.And(operands...)
}

// leaf translates a test of one column.
func (tr *translation) leaf(t *table, test *syntax.Test) outcome {
	s, whyNot := t.subjectOf(test.Column, test.Steps)
	if whyNot != "" {
		return refused(whyNot)
	}
	tr.warnOfTest(t, s, test)
	tr.err = cmp.Or(tr.err, t.passCasts(tr.ctx, &s))
	if len(s.rest) == 0 {
		tr.warnOfConstants(s, s.Type, test)
	}
	texts := 0
	for _, c := range test.Constants {
		if _, isString, _ := c.Literal(); isString {
			texts++
		}
	}
	switch {
	case test.Form == syntax.Call:
		return tr.call(s, test)
	case texts > 0 && texts < len(test.Constants) && (s.Kind != value.Text || len(s.rest) > 0):
		return refused("among its other constants, a string takes their type and not the column's")
	case len(s.rest) > 0 && s.Kind == value.Text:
		return tr.recased(s, test)
	case len(s.rest) > 0:
		return tr.period(s, test)
	case s.Kind.Nested():
		return refused("it tests a list, an object or JSON as a whole")
	}
	operands, whyNot := tr.operands(test, func(c syntax.Constant) *operand { return tr.operand(c, s) })
	if whyNot != "" {
		return refused(whyNot)
	}
	return func() (*predicate.Expr, string) {
		if s.Kind == value.Text && len(operands) > 0 && !slices.ContainsFunc(operands, func(o *operand) bool { return o.Type.Kind != value.Int }) {
			fits, err := t.holdsIntegers(tr.ctx, &s)
			if tr.err = cmp.Or(tr.err, err); !fits {
				return nil, "DuckDB would make numbers of the column's text, and not all of it is whole numbers; write the value in quotes"
			}
			s.Type, s.partial = bigintType, true
		}
		return s.predicate(test, operands)
	}
}

// operands returns a test's constants, or the values of its list.
func (tr *translation) operands(test *syntax.Test, of func(syntax.Constant) *operand) (operands []*operand, whyNot string) {
	for _, c := range test.Constants {
		operands = append(operands, of(c))
	}
	if test.List == nil {
		return operands, ""
	}
	if len(test.List.Names) > 0 && !tr.arePlainTables(test.List.Names) {
		return nil, "its values come from a view, or from a table with a collation"
	}
	listed, err := test.List.Values(tr.ctx, tr.db, mostListed+1)
	switch {
	case err != nil:
		// The failure may have ended the transaction, in which no constant has been evaluated yet.
		tr.err = cmp.Or(tr.err, tr.db.Exec(tr.ctx, "ROLLBACK; BEGIN"))
		return nil, "its values cannot be found apart from the rest of the query"
	case len(listed.Fields) != 1:
		return nil, "its subquery has several columns"
	case len(listed.Rows) > mostListed:
		return nil, fmt.Sprintf("it has more than %d values", mostListed)
	}
	for _, row := range listed.Rows {
		if !row[0].IsNull() {
			operands = append(operands, &operand{row[0], listed.Fields[0].Type})
		}
	}
	return operands, ""
}

// arePlainTables reports whether selecting from some names gives the same values each time, which are equal only if their bytes are.
func (tr *translation) arePlainTables(names []string) bool {
	others, err := tr.db.All(tr.ctx, `SELECT view_name FROM system.main.duckdb_views()
		UNION ALL SELECT table_name FROM system.main.duckdb_tables() WHERE sql ILIKE '%collate%'`)
	return err == nil && !slices.ContainsFunc(others.Rows, func(row []value.Value) bool {
		return slices.ContainsFunc(names, func(name string) bool { return syntax.SameName(name, row[0].String()) })
	})
}

// unknownStep is the reason for a step that no predicate can stand for.
func unknownStep(step syntax.Step) string {
	switch step.Name {
	case syntax.CastStep:
		return fmt.Sprintf("the indexes do not know what a cast to %s makes of the column", strings.ToUpper(step.Type))
	case syntax.MemberStep:
		return "the indexes do not know the places in a list"
	}
	if strings.ContainsFunc(step.Name, unicode.IsLetter) {
		step.Name += "()"
	}
	return fmt.Sprintf("the indexes do not know what %s makes of the column", step.Name)
}
