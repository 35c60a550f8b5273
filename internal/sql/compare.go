//go:build cgo

package sql

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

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
	case s.Kind == value.UUID && o.Type.Kind == value.Text:
		return !duck.Printed(o.Type)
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

// whyNotMixed returns why a predicate might not find every value that prints as a text, or "".
func (s *subject) whyNotMixed(text value.Value) string {
	printed := text.String()
	_, isNumber := cell.ParseNum(text.Bytes())
	_, asTime := cell.Time(text)
	switch {
	case s.kinds>>value.JSON != 0 && strings.IndexAny(printed, "[{") == 0:
		return "its text may be that of an object or a list"
	case s.reprinted && isNumber && s.kinds.Has(value.Numeral):
		return "->> spells numbers in its own way; name the member with a dot"
	case s.Kind == value.Text && s.kinds.Has(value.Binary),
		s.kinds&value.KindsOf(value.Date, value.Timestamp) != 0 && asTime != cell.Yes && distantTime.MatchString(printed):
		return differentTypes
	}
	return ""
}

// distantTime matches times whose years print, but do not parse.
var distantTime = regexp.MustCompile(`^-?\d+-\d\d-\d\d`)

const differentTypes = "the column's type differs between rows or files, so only = and IN can be used"

func isEquality(test *syntax.Test) bool {
	return !test.Negated && (test.Form == syntax.In || test.Form == syntax.Compare && test.Op == predicate.Eq)
}

func isOrdered(test *syntax.Test) bool {
	return test.Form == syntax.Between || test.Form == syntax.Compare && test.Op != predicate.Eq && test.Op != predicate.Ne
}

// whyNot returns why a predicate cannot stand for a test that has these operands, or "".
func (s *subject) whyNot(test *syntax.Test, operands []*operand) string {
	switch {
	case test.Form == syntax.IsNull && !test.Negated && s.partial, test.Form != syntax.IsNull && test.Negated && (s.partial || s.rounded):
		return onlyWhatIsThere
	case test.Form != syntax.IsNull && !isEquality(test) && (s.mixed() || s.reprinted && s.kinds.Has(value.Numeral)):
		return differentTypes
	}
	// Beside a DOUBLE, the other constants are rounded to one too.
	doubled := isExact(s.Type) && slices.ContainsFunc(operands, func(o *operand) bool { return isFloat(o.Type) })
	for _, o := range operands {
		switch {
		case o.IsNull():
			return "a constant is NULL, or is not of the column's type"
		case !s.comparable(o) || doubled && (o.Value.Kind() != value.Int || math.Abs(float64(o.Int())) >= mostWhole):
			return "DuckDB converts the column or a constant to compare them, in a way that the indexes cannot follow"
		case s.Kind == value.Text && isOrdered(test) && utf8.RuneCount(o.Bytes()) < len(o.Bytes()):
			// Bytes that are not UTF-8 reach DuckDB as U+FFFD, which sorts elsewhere among other letters.
			return "a range of text must have ends in ASCII"
		case (s.Kind == value.Text || s.Kind == value.Binary) && s.whyNotMixed(o.Value) != "":
			return s.whyNotMixed(o.Value)
		}
	}
	return ""
}

const onlyWhatIsThere = "for this column or expression the indexes can find values, but cannot rule them out"

func (s subject) predicate(test *syntax.Test, operands []*operand) (e *predicate.Expr, whyNot string) {
	if whyNot := s.whyNot(test, operands); whyNot != "" {
		return nil, whyNot
	}
	values := make([]value.Value, len(operands))
	for i, o := range operands {
		values[i] = o.Value
	}
	switch {
	case test.Form == syntax.IsNull:
		e = predicate.IsNull(s.path)
	case test.Form == syntax.Compare && test.Op == predicate.Ne && s.rounded:
		return nil, onlyWhatIsThere
	case test.Form == syntax.Compare:
		e = s.compare(test.Op, values[0])
	case test.Form == syntax.Between:
		e = predicate.Between(s.path, s.beside(values[0], -1), s.beside(values[1], 1))
	case s.rounded && len(values) > 0:
		var each []*predicate.Expr
		for _, v := range values {
			each = append(each, s.compare(predicate.Eq, v))
		}
		e = predicate.Or(each...)
	default:
		e = oneOf(s.path, values)
	}
	if test.Negated {
		e = predicate.Not(e)
	}
	return e, ""
}

func (s *subject) compare(op predicate.Op, v value.Value) *predicate.Expr {
	switch {
	case !s.rounded:
		return predicate.Compare(s.path, op, v)
	case op == predicate.Eq:
		return predicate.Between(s.path, s.beside(v, -1), s.beside(v, 1))
	case op == predicate.Lt || op == predicate.Le:
		return predicate.Compare(s.path, predicate.Le, s.beside(v, 1))
	}
	return predicate.Compare(s.path, predicate.Ge, s.beside(v, -1))
}

// oneOf is IN. With no values it is IN (NULL), which the indexes judge, and not FALSE, which names no column for them.
func oneOf(path string, values []value.Value) *predicate.Expr {
	if len(values) == 0 {
		return predicate.In(path, value.Value{})
	}
	return predicate.In(path, values...)
}
