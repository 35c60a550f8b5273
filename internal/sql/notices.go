//go:build cgo

package sql

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// warn gives a notice once in a session. DuckDB's threads may call it.
func (s *Session) warn(format string, arguments ...any) {
	text := fmt.Sprintf(format, arguments...)
	s.warning.Lock()
	defer s.warning.Unlock()
	if !s.warned[text] {
		s.warned[text] = true
		s.Notice(text)
	}
}

// warnOfTest tells of a test of a whole list or of JSON, which a lookup would make of what is inside.
func (tr *translation) warnOfTest(t *table, s subject, test *syntax.Test) {
	isPattern := test.Function == "~~" || test.Function == "~~*"
	switch {
	case !test.Written() || len(s.rest) > 0 || test.Form == syntax.IsNull || test.Form == syntax.Call && !isPattern:
	case s.Kind == value.JSON:
		tr.warn("%q is JSON, so it is tested as a whole, with the quotes of a string and the brackets of a list; name a member, or use %s", s.path, hasToken)
	case s.Kind == value.Text && s.kinds&^(textKinds|jsonKinds) != 0 && !isEquality(test):
		tr.warn("%q has other types in some files and is VARCHAR here, so all of it is tested as text", s.path)
	case s.Kind == value.Text && t.holdsNested(s.path) && (!isPattern || test.Negated || !beginsWithWildcard(test)):
		tr.warn("%q holds lists or objects in some rows, and their JSON is tested as a whole; %s looks inside them", s.path, hasToken)
	}
}

func beginsWithWildcard(test *syntax.Test) bool {
	pattern, _, _ := test.Constants[0].Literal()
	return strings.HasPrefix(pattern, "%") && strings.HasSuffix(pattern, "%")
}

var (
	withClock = regexp.MustCompile(`\d:\d\d`)
	endOfTime = regexp.MustCompile(`:\d\d(?:\.\d+)? ?([+-][\d:]+|[A-Za-z_/]+)$`)
	noOffset  = regexp.MustCompile(`(?i)^(?:[+-][0:]+|Z|UTC|GMT|[AP]M)$`)
)

// hasOffset reports whether a time is written in a zone other than UTC.
func hasOffset(text string) bool {
	end := endOfTime.FindStringSubmatch(strings.TrimSpace(text))
	return end != nil && !noOffset.MatchString(end[1])
}

// warnOfConstants tells of a comparison that DuckDB makes otherwise than it reads, or than a lookup
// does. seen is the type of what the constants are compared with.
func (tr *translation) warnOfConstants(s subject, seen *value.Type, test *syntax.Test) {
	if !test.Written() || test.Form == syntax.Call {
		return
	}
	for _, c := range test.Constants {
		text, isString, _ := c.Literal()
		_, isNumber := cell.ParseNum([]byte(text))
		switch typeName, typed := c.Typed(); {
		case typeName == "timestamp" && hasOffset(typed):
			tr.warn("a TIMESTAMP has no zone, so DuckDB drops that of the time that %q is compared with; write TIMESTAMPTZ", s.path)
		case isString:
			if doubt := s.doubtOfString(seen, text, isOrdered(test)); doubt != "" {
				tr.warn("%q %s", s.path, doubt)
			}
		case seen.Kind == value.Text && (isNumber || typeName != "" && !slices.Contains(textNames, typeName) || text == "true" || text == "false"):
			tr.warn("%q is VARCHAR, so DuckDB casts it to the constant's type, which may round it or fail; write the value in quotes, or use TRY_CAST", s.path)
		case seen.Kind == value.Bool && isNumber && s.kinds.Has(value.Cell):
			tr.warn("%q is BOOLEAN here, so it can equal a number, as it cannot in a lookup; write TRUE or FALSE", s.path)
		}
	}
}

// doubtOfString returns what is surprising in comparing the subject with a bare string, or "".
func (s *subject) doubtOfString(seen *value.Type, text string, ordered bool) string {
	_, asTime := cell.Time(value.OfText(text))
	number, isNumber := cell.ParseNum([]byte(text))
	_, isWhole := number.Int64()
	untyped := s.kinds&textKinds != 0 && len(s.rest) == 0
	switch {
	case seen.Kind == value.Text && s.partial && len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"':
		return "is text without JSON's quotes, so leave them out of the value too"
	case seen.Kind == value.Text && asTime == cell.Yes:
		return "is VARCHAR, so it is compared with a time letter by letter; to compare times, cast it to TIMESTAMPTZ"
	case seen.Kind == value.Text && ordered && isNumber:
		return "is VARCHAR, so it is compared with a number letter by letter; to compare numbers, cast it to DOUBLE"
	case seen.Kind == value.Timestamp && !seen.Zoned && hasOffset(text):
		return "has no zone, so DuckDB drops that of the time that it is compared with; write TIMESTAMPTZ before the quotes"
	case seen.Kind == value.Date && withClock.MatchString(text):
		return "gives a DATE, so DuckDB drops the time of day and the zone of what it is compared with"
	case seen.Kind == value.Int && isNumber && !isWhole && strings.Contains(text, "."):
		return "holds whole numbers, so DuckDB may round a fraction in quotes; leave the quotes out"
	case untyped && (seen.Kind == value.Int && (ordered || number.String() != text) || isFloat(seen) || seen.Kind == value.Bool && s.kinds.Has(value.Cell)):
		return fmt.Sprintf("is %s here, so a value in quotes is converted, where a lookup would compare it letter by letter; leave the quotes out", duck.TypeName(seen))
	}
	return ""
}

// holdsNested reports whether a path is known to reach a list or an object in some row.
func (t *table) holdsNested(path string) bool {
	kinds, _ := t.kindsAt(path)
	return kinds>>value.JSON != 0
}
