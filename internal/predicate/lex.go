package predicate

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A SyntaxError says where a predicate stops making sense.
type SyntaxError struct {
	Text    string // the whole predicate
	Offset  int    // in bytes
	Message string
}

// Error gives the message, then the line with a caret under the place.
func (e *SyntaxError) Error() string {
	const reach = 60 // characters shown on each side
	before := []rune(e.Text[strings.LastIndexByte(e.Text[:e.Offset], '\n')+1 : e.Offset])
	line, _, _ := strings.Cut(e.Text[e.Offset:], "\n")
	after := []rune(line)
	if len(before) > reach {
		before = append([]rune("..."), before[len(before)-reach:]...)
	}
	if len(after) > reach {
		after = append(after[:reach], []rune("...")...)
	}
	indent := len(before)
	for _, r := range before {
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			indent++
		}
	}
	shown := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, string(before)+string(after))
	return fmt.Sprintf("syntax error: %s\n  %s\n  %s^", e.Message, shown, strings.Repeat(" ", indent))
}

type tokenKind uint8

const (
	end tokenKind = iota
	word
	quotedName
	text
	number
	symbol
)

type token struct {
	kind tokenKind
	text string // without its quotes
	at   int
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// wordLength measures the name, keyword or run of digits that s begins with.
func wordLength(s string) int {
	for i, r := range s {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r) && r != '_' && r != '@' && r != '$' {
			return i
		}
	}
	return len(s)
}

// advance reads the next token. After a failure there are no more.
func (p *parser) advance() {
	afterDot := p.token.kind == symbol && p.token.text == "."
	afterName := p.token.kind == quotedName || p.token.kind == word && !reserved[strings.ToUpper(p.token.text)] || p.afterDot
	rest := strings.TrimLeftFunc(p.source[p.next:], unicode.IsSpace)
	p.token, p.afterDot = token{at: len(p.source) - len(rest)}, afterDot
	var length int
	switch {
	case rest == "" || p.err != nil:
		return
	case rest[0] == '\'' || rest[0] == '"' || rest[0] == '`':
		length = p.quoted(rest)
	case !afterDot && (isDigit(rest[0]) || !afterName && len(rest) > 1 && rest[0] == '.' && isDigit(rest[1])):
		length = numberLength(rest)
		p.token.kind, p.token.text = number, rest[:length]
	case wordLength(rest) > 0:
		length = wordLength(rest)
		p.token.kind, p.token.text = word, rest[:length]
	default:
		_, length = utf8.DecodeRuneInString(rest)
		if len(rest) > 1 {
			if _, ok := comparisons[rest[:2]]; ok || rest[:2] == "::" {
				length = 2
			}
		}
		p.token.kind, p.token.text = symbol, rest[:length]
	}
	p.next = p.token.at + length
}

// numberLength takes in all that sticks to a number, so that 12ab is one bad token.
func numberLength(s string) int {
	n := wordLength(s)
	for n < len(s) && (s[n] == '.' || (s[n] == '-' || s[n] == '+') && s[n-1]|0x20 == 'e') {
		n += 1 + wordLength(s[n+1:])
	}
	return n
}

func (p *parser) quoted(s string) (length int) {
	quote := s[:1]
	for length = 1; ; length++ {
		closing := strings.Index(s[length:], quote)
		if closing < 0 {
			p.fail(p.token.at, "this "+quote+" is never closed")
			return len(s)
		}
		if length += closing + 1; !strings.HasPrefix(s[length:], quote) {
			break
		}
	}
	p.token.kind, p.token.text = quotedName, strings.ReplaceAll(s[1:length-1], quote+quote, quote)
	if quote == "'" {
		p.token.kind = text
	}
	return length
}
