//go:build cgo

package sql

import (
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
)

// The most spellings that are looked up for one text, and for one pattern, each of which costs more.
const (
	mostSpellings        = 4096
	mostPatternSpellings = 64
)

// A caseBlindness says to which cases DuckDB changes text before it tests it.
//
// The indexes fold case instead, which joins all the letters that DuckDB does,
// but for two: DuckDB also makes i of İ, and I of ı. So each i is looked up in every spelling.
type caseBlindness struct{ lower, upper bool }

// passCaseChanges takes the leading steps that only change letter case.
func (s *subject) passCaseChanges() (b caseBlindness) {
	for ; len(s.rest) > 0; s.rest = s.rest[1:] {
		switch s.rest[0].Name {
		case "lower", "lcase":
			b.lower = true
		case "upper", "ucase":
			b.upper = true
		default:
			return b
		}
	}
	return b
}

// letters returns the forms of i that DuckDB joins and folding does not.
func (b caseBlindness) letters() []rune {
	letters := []rune{'i'}
	if b.lower {
		letters = append(letters, 'İ')
	}
	if b.upper {
		letters = append(letters, 'ı')
	}
	return letters
}

func (b caseBlindness) isI(letter rune) bool {
	return letter == 'I' || slices.Contains(b.letters(), letter)
}

// spellings returns a text with each choice of letters for its i's, or nil if there are too many.
func (b caseBlindness) spellings(text string, most int) []string {
	all := []string{text}
	for at, letter := range slices.Backward([]rune(text)) {
		if !b.isI(letter) {
			continue
		}
		var more []string
		for _, spelling := range all {
			changed := []rune(spelling)
			for _, changed[at] = range b.letters() {
				more = append(more, string(changed))
			}
		}
		if all = more; len(all) > most {
			return nil
		}
	}
	return all
}

// like returns a predicate that is true of all the text that matches a pattern once its case is changed.
func (b caseBlindness) like(path, pattern string) *predicate.Expr {
	// This one spares most rows the test of each spelling.
	loose := like(predicate.ILike, path, strings.Map(func(letter rune) rune {
		if b.isI(letter) {
			return '_'
		}
		return letter
	}, pattern))
	spellings := b.spellings(pattern, mostPatternSpellings)
	if len(spellings) < 2 {
		return loose
	}
	var each []*predicate.Expr
	for _, spelling := range spellings {
		each = append(each, like(predicate.ILike, path, spelling))
	}
	return predicate.And(loose, predicate.Or(each...))
}

// recased translates a comparison of a function of text, such as lower(email) = 'ann@example.com'.
func (tr *translation) recased(s subject, test *syntax.Test) outcome {
	blind := s.passCaseChanges()
	switch {
	case len(s.rest) > 0:
		return refused(unknownStep(s.rest[0]))
	case !isEquality(test):
		return refused("after a change of case, only =, IN and patterns can be used")
	case !s.holdsOnly(value.Text, value.Cell, value.Numeral, value.Bool, value.Int, value.Uint, value.UUID, value.JSON):
		return refused("the column's type differs between files")
	}
	operands, whyNot := tr.operands(test, func(c syntax.Constant) *operand { return tr.operand(c, s) })
	if whyNot != "" {
		return refused(whyNot)
	}
	return func() (*predicate.Expr, string) {
		if !arePlainText(operands) {
			return nil, "its values are not plain text"
		}
		var values []string
		for _, o := range operands {
			spellings := blind.spellings(o.String(), mostSpellings)
			if values = append(values, spellings...); spellings == nil || len(values) > mostListed {
				return nil, "each i may also be a Turkish one, which makes too many spellings"
			}
			if whyNot := s.whyNotMixed(o.Value); whyNot != "" {
				return nil, whyNot
			}
		}
		return predicate.Finds(&ids.Search{Values: ids.NewSet(values), In: s.path, IgnoreCase: true}), ""
	}
}
