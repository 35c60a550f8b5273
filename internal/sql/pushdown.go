//go:build cgo

package sql

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// A subject is what a test looks at: a column or one of its members.
//
// DuckDB judges the values that it is given, and a predicate those that the
// files hold. A predicate made here is true wherever DuckDB's test is.
type subject struct {
	path string
	*value.Type
	// rounded says that DuckDB may see a value next to the one that is stored.
	rounded bool
}

// subjectOf reports false where the two could disagree by more than rounding.
func (t *table) subjectOf(index int, members []string) (s subject, ok bool) {
	c := t.columns[index]
	path, kinds, declared := value.NewPath(c.stored), c.kinds, c.declared
	if c.twin || c.stored == "" || slices.ContainsFunc(t.columns, func(other *column) bool {
		return other != c && (path.Reaches(other.stored) || members != nil && value.NewPath(other.stored).Reaches(c.stored))
	}) {
		return s, false
	}
	s = subject{path: c.stored, Type: c.Type}
	for _, name := range members {
		if len(declared) != 1 || s.Kind != value.Struct || fieldNamed(s.Type, name) < 0 || strings.Contains(name, ".") {
			return s, false
		}
		at := fieldNamed(s.Type, name)
		s.path, s.Type = s.path+"."+s.Fields[at].Name, s.Fields[at].Type
		declared = []*value.Type{declared[0].Fields[at].Type}
		kinds = value.KindsOf(declared[0].Kind)
	}
	only := func(allowed ...value.Kind) bool { return kinds&^value.KindsOf(allowed...) == 0 }
	finer := slices.ContainsFunc(declared, func(d *value.Type) bool { return d.Scale > s.Scale })
	switch s.Kind {
	case value.Text:
		return s, only(value.Text, value.Cell, value.Numeral)
	case value.Binary:
		return s, only(value.Binary)
	case value.Float32:
		s.rounded = true
	case value.Float64:
		s.rounded = !only(value.Float64)
	case value.Timestamp:
		s.rounded = finer || kinds.Has(value.Cell)
	}
	return s, !s.Kind.Nested()
}

// A translation turns a statement's tests into predicates, with one query for all their constants.
type translation struct {
	pending []syntax.Constant
	casts   []string
	values  []*operand
}

// An operand is a constant as the comparison takes it. It is NULL if it is of no use.
type operand struct {
	value.Value
	*value.Type
}

func (tr *translation) operand(c syntax.Constant, s subject) *operand {
	text, isString, isInteger := c.Literal()
	if isString && s.Kind == value.Text {
		return &operand{value.OfText(text), textType}
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && isInteger && isExact(s.Type) {
		return &operand{value.OfInt(n), &value.Type{Kind: value.Int}}
	}
	o, cast := &operand{Type: textType}, ""
	if isString && s.Kind == value.Decimal {
		return o
	}
	if isString || isFloat(s.Type) {
		cast = duck.TypeName(s.Type)
	}
	tr.pending, tr.casts, tr.values = append(tr.pending, c), append(tr.casts, cast), append(tr.values, o)
	return o
}

// evaluate must come between translate and the functions that it returns.
func (tr *translation) evaluate(ctx context.Context, db *duck.DB) error {
	if tr.pending == nil {
		return nil
	}
	result, err := syntax.Evaluate(ctx, db, tr.pending, tr.casts)
	if err != nil {
		return err
	}
	for i, o := range tr.values {
		o.Value, o.Type = result.Rows[0][i], result.Fields[i].Type
	}
	return nil
}

func always() *predicate.Expr { return nil }

// translate returns what will give a test's predicate, in which nil is TRUE.
func (tr *translation) translate(t *table, test *syntax.Test) func() *predicate.Expr {
	if test.Form == syntax.And || test.Form == syntax.Or {
		var later []func() *predicate.Expr
		for _, operand := range test.Operands {
			later = append(later, tr.translate(t, operand))
		}
		return func() *predicate.Expr {
			var operands []*predicate.Expr
			for _, operand := range later {
				operands = append(operands, operand())
			}
			if test.Form == syntax.And {
				return allOf(operands...)
			}
			if slices.Contains(operands, nil) {
				return nil
			}
			return predicate.Or(operands...)
		}
	}
	if test.AsText {
		return func() *predicate.Expr { return t.columns[test.Column].memberOfJSON(test) }
	}
	s, ok := t.subjectOf(test.Column, test.Members)
	texts := 0
	for _, c := range test.Constants {
		if _, isString, _ := c.Literal(); isString {
			texts++
		}
	}
	// Among other constants, a string takes their type and not the column's.
	if !ok || texts > 0 && texts < len(test.Constants) && s.Kind != value.Text {
		return always
	}
	var operands []*operand
	for _, c := range test.Constants {
		operands = append(operands, tr.operand(c, s))
	}
	return func() *predicate.Expr { return s.predicate(test, operands) }
}

func allOf(operands ...*predicate.Expr) *predicate.Expr {
	if !slices.ContainsFunc(operands, func(e *predicate.Expr) bool { return e != nil }) {
		return nil
	}
	return predicate.And(operands...)
}

// memberOfJSON serves column->>'member' = 'text', where only a JSON string can print as that text.
func (c *column) memberOfJSON(test *syntax.Test) *predicate.Expr {
	if c.twin || c.Type.Kind != value.JSON || len(c.declared) > 0 || test.Negated || test.Form != syntax.In && (test.Form != syntax.Compare || test.Op != predicate.Eq) {
		return nil
	}
	var texts []value.Value
	for _, constant := range test.Constants {
		text, isString, _ := constant.Literal()
		if _, number := cell.ParseNum([]byte(text)); !isString || number || text == "true" || text == "false" || strings.ContainsAny(text, "[{\uFFFD") {
			return nil
		}
		texts = append(texts, value.OfText(text))
	}
	return predicate.In(c.stored+"."+strings.Join(test.Members, "."), texts...)
}

// isVerbatim reports whether text in DuckDB can only stand for the same bytes in a file.
func isVerbatim(text value.Value) bool { return !bytes.ContainsRune(text.Bytes(), utf8.RuneError) }

// mostSeconds keeps clear of the years at which DuckDB's types end or mean infinity.
const mostSeconds = 1 << 38

// mostWhole is where a DOUBLE stops telling whole numbers apart.
const mostWhole = 1 << 53

// comparable reports whether DuckDB compares the subject with o as a predicate does.
func (s *subject) comparable(o *operand) bool {
	switch {
	case o.Value.Kind() != o.Type.Kind: // NULL, or an infinite date
		return false
	case isExact(s.Type) && isFloat(o.Type):
		whole := s.Scale == 0 && o.Type.Kind == value.Float64 && math.Abs(o.Float()) < mostWhole && o.Float() == math.Trunc(o.Float())
		o.Value = value.OfInt(int64(o.Float()))
		return whole
	case isExact(s.Type):
		return isExact(o.Type)
	case isFloat(s.Type):
		return math.Abs(o.Float()) < math.MaxFloat32
	case isInstant(s.Type) && isInstant(o.Type):
		// Nanoseconds are rounded away to meet a zone.
		s.rounded = s.rounded || s.Zoned != o.Zoned && max(s.Scale, o.Scale) == duck.Nanos
		seconds, _ := o.Instant()
		return max(seconds, -seconds) < mostSeconds
	case s.Kind == value.Text:
		return o.Type.Kind == value.Text && !duck.Printed(o.Type) && isVerbatim(o.Value)
	}
	return s.Kind == o.Type.Kind && s.Scale == o.Scale
}

// beside returns a value that lies beyond all that may be rounded to v, in a direction.
func (s *subject) beside(v value.Value, direction int) value.Value {
	switch {
	case !s.rounded:
		return v
	case s.Kind == value.Float32:
		return value.OfFloat64(float64(math.Nextafter32(float32(v.Float()), float32(math.Inf(direction)))))
	case s.Kind == value.Float64:
		return value.OfFloat64(math.Nextafter(v.Float(), math.Inf(direction)))
	}
	seconds, nanos := v.Instant()
	return value.OfTimestamp(seconds, int64(nanos)+1000*int64(direction))
}

func (s subject) predicate(test *syntax.Test, operands []*operand) (e *predicate.Expr) {
	var values []value.Value
	// Beside a DOUBLE, the other constants are rounded to one too.
	doubled := isExact(s.Type) && slices.ContainsFunc(operands, func(o *operand) bool { return isFloat(o.Type) })
	for _, o := range operands {
		if !s.comparable(o) || doubled && (o.Value.Kind() != value.Int || math.Abs(float64(o.Int())) >= mostWhole) {
			return nil
		}
		// Bytes that are not UTF-8 reach DuckDB as U+FFFD, which sorts elsewhere among other letters.
		ordered := test.Form == syntax.Between || test.Form == syntax.Compare && test.Op != predicate.Eq && test.Op != predicate.Ne
		if s.Kind == value.Text && ordered && utf8.RuneCount(o.Bytes()) < len(o.Bytes()) {
			return nil
		}
		values = append(values, o.Value)
	}
	switch test.Form {
	case syntax.IsNull:
		e = predicate.IsNull(s.path)
	case syntax.Like:
		if s.Kind == value.Text {
			e = predicate.Like(s.path, values[0].String())
		}
	case syntax.Compare:
		e = s.compare(test.Op, values[0])
	case syntax.Between:
		e = predicate.Between(s.path, s.beside(values[0], -1), s.beside(values[1], 1))
	default:
		if e = predicate.In(s.path, values...); s.rounded {
			var each []*predicate.Expr
			for _, v := range values {
				each = append(each, s.compare(predicate.Eq, v))
			}
			e = predicate.Or(each...)
		}
	}
	switch {
	case e == nil || test.Negated && s.rounded && test.Form != syntax.IsNull:
		return nil
	case test.Negated:
		return predicate.Not(e)
	}
	return e
}

func (s *subject) compare(op predicate.Op, v value.Value) *predicate.Expr {
	switch {
	case !s.rounded:
		return predicate.Compare(s.path, op, v)
	case op == predicate.Eq:
		return predicate.Between(s.path, s.beside(v, -1), s.beside(v, 1))
	case op == predicate.Lt || op == predicate.Le:
		return predicate.Compare(s.path, predicate.Le, s.beside(v, 1))
	case op == predicate.Gt || op == predicate.Ge:
		return predicate.Compare(s.path, predicate.Ge, s.beside(v, -1))
	}
	return nil
}
