//go:build cgo

package sql

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
)

// escape makes the next character of a pattern stand for itself.
const escape = `\`

var escaper = strings.NewReplacer(escape, escape+escape, "%", escape+"%", "_", escape+"_")

// around holds what stands before and after the text in the pattern that each function amounts to.
var around = map[string][2]string{
	"contains": {"%", "%"}, "starts_with": {"", "%"}, "prefix": {"", "%"}, "^@": {"", "%"}, "ends_with": {"%", ""}, "suffix": {"%", ""},
}

func arePlainText(operands []*operand) bool {
	return !slices.ContainsFunc(operands, func(o *operand) bool {
		return o.Value.Kind() != value.Text || duck.Printed(o.Type) || !isVerbatim(o.Value)
	})
}

// patternOf returns the pattern, with escapes, that a function's arguments amount to.
func patternOf(function string, arguments []*operand) (pattern string, ok bool) {
	if !arePlainText(arguments) {
		return "", false
	}
	text := arguments[0].String()
	if ends, has := around[function]; has {
		return ends[0] + escaper.Replace(text) + ends[1], true
	}
	mark := ""
	if len(arguments) > 1 {
		mark = arguments[1].String()
	}
	var b strings.Builder
	escaped := false
	for _, c := range text {
		switch letter := string(c); {
		case !escaped && letter == mark:
			escaped = true
		case !escaped && (c == '%' || c == '_'):
			b.WriteString(letter)
		default:
			escaped = false
			b.WriteString(escaper.Replace(letter))
		}
	}
	return b.String(), !escaped && mark != "%" && mark != "_" && !strings.ContainsFunc(mark, unicode.IsLetter)
}

// like returns what a constructor such as predicate.Like does, for a pattern with escapes.
func like(build func(column, pattern string) *predicate.Expr, path, pattern string) *predicate.Expr {
	e := build(path, pattern)
	if strings.Contains(pattern, escape) {
		e, _ = predicate.Parse(e.String() + " ESCAPE " + duck.Text(escape)) // what it prints, it parses
	}
	return e
}

// call translates a test by a function, such as LIKE.
func (tr *translation) call(s subject, test *syntax.Test) outcome {
	if s.Kind == value.List && len(s.rest) == 0 && syntax.IsListTest(test.Function) {
		return tr.element(s, test)
	}
	_, isPattern := around[test.Function]
	ignoresCase := test.Function == "~~*" || test.Function == "ilike_escape"
	isPattern = isPattern || ignoresCase || test.Function == "~~" || test.Function == "like_escape"
	if !isPattern && test.Function != hasToken {
		return refused(unknownStep(syntax.Step{Name: test.Function}))
	}
	var blind caseBlindness
	if isPattern {
		blind = s.passCaseChanges()
	}
	if len(s.rest) > 0 {
		return refused(unknownStep(s.rest[0]))
	}
	blind.lower = blind.lower || ignoresCase
	var arguments []*operand
	for _, c := range test.Constants {
		arguments = append(arguments, tr.operand(c, subject{Type: textType}))
	}
	if test.Function == hasToken {
		return func() (*predicate.Expr, string) { return s.tokens(test, arguments[0]) }
	}
	return func() (*predicate.Expr, string) {
		pattern, ok := patternOf(test.Function, arguments)
		switch {
		case !ok:
			return nil, "its pattern is not plain text"
		case blind.lower || blind.upper:
			s.partial = true // folding also joins letters that DuckDB tells apart, such as ς and σ
			return s.matching(blind.like(s.path, pattern), test.Negated)
		}
		return s.matching(like(predicate.Like, s.path, pattern), test.Negated)
	}
}

// matching returns a test of a pattern, unless that could miss a value that DuckDB sees as text.
func (s *subject) matching(e *predicate.Expr, negated bool) (_ *predicate.Expr, whyNot string) {
	switch {
	case s.Kind != value.Text:
		return nil, "it tests a list, an object or JSON as a whole"
	case negated && (s.partial || s.mixed()):
		return nil, onlyWhatIsThere
	case negated:
		return predicate.Not(e), ""
	case !s.holdsOnly(value.Text, value.Cell, value.Numeral, value.Bool, value.JSON), s.reprinted && !s.holdsOnly(value.Cell):
		return nil, differentTypes
	case s.kinds.Has(value.Bool) && s.passesAny(e, value.OfText("true"), value.OfText("false")):
		return nil, differentTypes
	}
	return e, ""
}

// passesAny reports whether a predicate of the subject is true of any of some texts.
func (s *subject) passesAny(e *predicate.Expr, texts ...value.Value) bool {
	keep := slices.Repeat([]bool{true}, len(texts))
	err := predicate.NewFilter(e).Apply(&value.Batch{Rows: len(texts), Columns: []value.Vector{{Name: s.path, Type: textType, Values: texts}}}, keep)
	return err != nil || slices.Contains(keep, true)
}

// element translates a test of whether a list has an element. A predicate looks at each element by itself.
func (tr *translation) element(s subject, test *syntax.Test) outcome {
	s.Type, s.kinds, s.partial = s.Fields[0].Type, s.kinds&^value.KindsOf(value.List), true
	if !joinable(s.Type, s.Type) || s.kinds != value.KindsOf(s.Kind) {
		return refused("the list's elements are not all text, whole numbers or dates")
	}
	wanted := tr.operand(test.Constants[0], s)
	return func() (*predicate.Expr, string) {
		return s.predicate(&syntax.Test{Form: syntax.In, Negated: test.Negated}, []*operand{wanted})
	}
}

// tokens translates has_token.
func (s *subject) tokens(test *syntax.Test, wanted *operand) (_ *predicate.Expr, whyNot string) {
	values := tokenValues(wanted.Value)
	switch {
	case test.Negated:
		return nil, onlyWhatIsThere
	case len(values) == 0 || strings.ContainsRune(strings.Join(values, ""), utf8.RuneError):
		return nil, "its values are not plain text"
	case s.reprinted || !s.holdsOnly(value.Text, value.Cell, value.Numeral, value.Bool, value.Int, value.Uint, value.UUID, value.JSON, value.List, value.Struct, value.Map),
		s.Kind != value.Text && s.Kind != value.JSON && s.kinds&value.KindsOf(value.Cell, value.Numeral) != 0:
		return nil, "DuckDB may not see the column's values spelt as the files have them"
	}
	return predicate.Finds(&ids.Search{Values: ids.NewSet(values), In: s.path, Tokens: true}), ""
}
