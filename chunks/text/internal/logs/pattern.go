package logs

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
)

const maxPatternBytes = 8 << 10

// presets are the patterns that have a name. A chunk stores the expression itself, so these may be improved.
var presets = map[string]string{
	// Apache's and nginx's. The common format is the same without its last two fields. A dash is NULL.
	"combined": `^(?:\S+:\d+ )??(?P<client>\S+) \S+ (?:-|(?P<user>[^\[]+?)) \[(?P<time>[^\]]+)\] "(?P<request>(?:[^"\\]|\\.)*)" (?:-|(?P<status>\d{3})) (?:-|(?P<bytes>\d+))` +
		`(?: "(?:-|(?P<referer>(?:[^"\\]|\\.)*))" "(?:-|(?P<user_agent>(?:[^"\\]|\\.)*))")?`,
	// RFC 5424, or else RFC 3164 with its own kind of time or with ISO's.
	"syslog": `^(?:<(?P<priority>\d{1,3})>)?(?:` +
		`1 (?:-|(?P<time>\S+)) (?:-|(?P<host>\S+)) (?:-|(?P<program>\S+)) (?:-|(?P<pid>\S+)) \S+ (?:-|(?P<data>(?:\[(?:[^\]\\]|\\.)*\])+))(?: |$)` +
		`|(?P<time>[A-Z][a-z]{2} [ \d]?\d \d\d:\d\d:\d\d|\d{4}-\d\d-\d\dT\S+) (?P<host>\S+) (?:(?P<program>[^\s:\[]+)(?:\[(?P<pid>\d+)\])?: ?)?` +
		`)(?P<message>.*)`,
}

// Pattern compiles a preset's name or a regular expression. It returns nil for "".
func Pattern(text string) (*regexp.Regexp, error) {
	if text == "" {
		return nil, nil
	}
	if len(text) > maxPatternBytes {
		return nil, fmt.Errorf("is longer than the limit of %d bytes", maxPatternBytes)
	}
	if preset, named := presets[strings.ToLower(text)]; named {
		text = preset
	}
	pattern, err := regexp.Compile(text)
	if wrong, ok := errors.AsType[*syntax.Error](err); ok {
		return nil, fmt.Errorf("has an error at character %d: %s: `%s`", 1+utf8.RuneCountInString(text[:faultAt(text, wrong)]), wrong.Code, wrong.Expr)
	} else if err != nil {
		return nil, err
	}
	switch names := pattern.SubexpNames(); {
	case slices.Contains(names, lineColumn):
		return nil, fmt.Errorf("cannot have a group named %s, which is the column of the whole line", lineColumn)
	case strings.Join(names, "") == "":
		return nil, errors.New(`must be combined, syslog, or a regular expression with a named group, such as (?P<level>\w+)`)
	}
	return pattern, nil
}

// faultAt returns where in a pattern its error lies. Package syntax gives only
// a piece of the text, which for unbalanced parentheses is all of it.
func faultAt(text string, wrong *syntax.Error) int {
	if wrong.Code == syntax.ErrMissingParen {
		return len(text)
	}
	for end := range len(text) {
		_, err := syntax.Parse(text[:end+1], syntax.Perl)
		if sofar, ok := errors.AsType[*syntax.Error](err); ok && sofar.Code == wrong.Code {
			if wrong.Code == syntax.ErrUnexpectedParen {
				return end
			} else if sofar.Expr == wrong.Expr {
				return max(end+1-len(wrong.Expr), 0)
			}
		}
	}
	return 0
}

// FitsPattern reports whether one of a text's first lines fits a pattern.
func FitsPattern(pattern *regexp.Regexp, sample []byte, edge rows.Edge) bool {
	const mostLines = 256
	return slices.ContainsFunc(rows.Lines(sample, edge, mostLines), func(line []byte) bool { return pattern.Match(line) || pattern.Match(uncoloured(line)) })
}
