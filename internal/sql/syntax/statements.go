//go:build cgo

package syntax

import (
	"errors"
	"slices"
	"strings"
)

// A token is a word, a quoted name, a string or one sign.
type token struct{ start, end int }

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || c-'0' <= 9 || c|0x20-'a' < 26
}

// nextToken skips spaces and comments. At the end of the text the token is empty.
func nextToken(text string, at int) token {
	for at < len(text) {
		switch rest := text[at:]; {
		case rest[0] <= ' ':
			at++
		case strings.HasPrefix(rest, "\ufeff"):
			at += len("\ufeff")
		case strings.HasPrefix(rest, "--"):
			length := strings.IndexAny(rest, "\r\n")
			if length < 0 {
				length = len(rest)
			}
			at += length
		case strings.HasPrefix(rest, "/*"):
			length, closed := commentLength(rest)
			if !closed {
				return token{at, len(text)} // for DuckDB to refuse
			}
			at += length
		default:
			return token{at, at + tokenLength(rest)}
		}
	}
	return token{len(text), len(text)}
}

func commentLength(text string) (length int, closed bool) {
	for depth := 0; length+1 < len(text); length++ {
		switch text[length : length+2] {
		case "/*":
			depth, length = depth+1, length+1
		case "*/":
			if depth, length = depth-1, length+1; depth == 0 {
				return length + 1, true
			}
		}
	}
	return 0, false
}

func tokenLength(text string) int {
	word := 1
	for word < len(text) && isWordByte(text[word]) {
		word++
	}
	switch first := text[0]; {
	case first == '\'' || first == '"':
		return quotedLength(text, false)
	case first|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return 1 + quotedLength(text[1:], true)
	case first == '$' && strings.HasPrefix(text[word:], "$") && text[1]-'0' > 9:
		tag := text[:word+1]
		if inside := strings.Index(text[len(tag):], tag); inside >= 0 {
			return inside + 2*len(tag)
		}
		return len(text)
	case isWordByte(first):
		for word < len(text) && (isWordByte(text[word]) || text[word] == '$') {
			word++
		}
		return word
	}
	return 1
}

func quotedLength(text string, backslashes bool) int {
	for at := 1; at < len(text); at++ {
		switch {
		case backslashes && text[at] == '\\', text[at] == text[0] && at+1 < len(text) && text[at+1] == text[0]:
			at++
		case text[at] == text[0]:
			return at + 1
		}
	}
	return len(text)
}

// Split returns a script's statements, without the comments around them.
func Split(script string) (statements []string) {
	var statement token
	for t := nextToken(script, 0); ; t = nextToken(script, t.end) {
		switch ends := t.start == t.end || script[t.start] == ';'; {
		case !ends && statement.end == 0:
			statement = t
		case !ends:
			statement.end = t.end
		case statement.end > 0:
			statements, statement = append(statements, script[statement.start:statement.end]), token{}
		}
		if t.start == t.end {
			return statements
		}
	}
}

// Mentions reports whether a script has a name among its words.
func Mentions(script, name string) bool {
	for w := (&words{text: script}); w.rest() != ""; {
		if SameName(w.name(), name) {
			return true
		}
	}
	return false
}

// A Verb is what a statement does.
type Verb int

// The statements that chunkdex takes note of.
const (
	Other Verb = iota
	CreateView
	RefreshView
	DropView
	Install
	Begin // a transaction
	CreatePlainView
	DropPlainView
	Copy  // of a query
	Store // a query's rows in a table, by CREATE TABLE AS or INSERT
)

// A Command is a statement as far as its first words tell.
type Command struct {
	Verb          Verb
	Name          string // of a view
	Query         string // that defines a view, or whose rows are copied or stored
	Before, After string // the rest of a statement that copies or stores
	Replace       bool   // OR REPLACE
	Lenient       bool   // IF EXISTS, or IF NOT EXISTS
}

type words struct {
	text string
	at   int
}

// take passes over the given words if they come next.
func (w *words) take(expected ...string) bool {
	at := w.at
	for _, word := range expected {
		t := nextToken(w.text, at)
		if at = t.end; !SameName(w.text[t.start:t.end], word) {
			return false
		}
	}
	w.at = at
	return true
}

func (w *words) name() string {
	t := nextToken(w.text, w.at)
	name := w.text[t.start:t.end]
	switch w.at = t.end; {
	case len(name) > 2 && name[0] == '"' && name[len(name)-1] == '"':
		return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	case name != "" && isWordByte(name[0]) && !strings.Contains(name, "'"):
		return name
	}
	return ""
}

func (w *words) rest() string { return w.text[nextToken(w.text, w.at).start:] }

// CommandOf reads one of Split's statements.
func CommandOf(statement string) (c Command, err error) {
	w := &words{text: statement}
	c.Replace = w.take("create", "or", "replace", "materialized", "view")
	switch {
	case c.Replace || w.take("create", "materialized", "view"):
		c.Verb, c.Lenient, c.Name = CreateView, w.take("if", "not", "exists"), w.name()
		if c.Name == "" || !w.take("as") || w.rest() == "" {
			err = errors.New("write CREATE [OR REPLACE] MATERIALIZED VIEW [IF NOT EXISTS] name AS query")
		}
		c.Query = w.rest()
	case w.take("refresh", "materialized", "view"):
		if c.Verb, c.Name = RefreshView, w.name(); c.Name == "" || w.rest() != "" {
			err = errors.New("write REFRESH MATERIALIZED VIEW name")
		}
	case w.take("drop", "materialized", "view"):
		if c.Verb, c.Lenient, c.Name = DropView, w.take("if", "exists"), w.name(); c.Name == "" || w.rest() != "" {
			err = errors.New("write DROP MATERIALIZED VIEW [IF EXISTS] name")
		}
	case w.take("drop", "view"):
		c.Verb, c.Lenient, c.Name = DropPlainView, w.take("if", "exists"), w.name()
	case w.take("install") || w.take("force", "install") || w.take("update", "extensions") && !w.take("set"):
		c.Verb = Install
	case w.take("begin") || w.take("start"):
		c.Verb = Begin
	case w.take("copy", "("):
		start := w.at
		if w.skipTo(")") {
			c = Command{Verb: Copy, Before: statement[:start], Query: statement[start:w.at], After: statement[w.at:]}
		}
	case w.takeCreate("view") && w.skipTo("as") && w.take("as"):
		c = Command{Verb: CreatePlainView, Before: statement[:w.at] + " ", Query: w.rest()}
	case w.takeCreate("table") && w.skipTo("as") && w.take("as"), w.take("insert") && w.skipTo("select", "from", "with"):
		c = Command{Verb: Store, Before: statement[:w.at] + " ", Query: w.rest()}
	}
	return c, err
}

// takeCreate passes over the words that create a kind of object, if they come next.
func (w *words) takeCreate(kind string) bool {
	ahead := *w
	if !ahead.take("create", "or", "replace") && !ahead.take("create") || !ahead.take(kind) && !ahead.take("temp", kind) && !ahead.take("temporary", kind) {
		return false
	}
	*w = ahead
	return true
}

// skipTo stops before the first of some words that lies outside further parentheses.
func (w *words) skipTo(stops ...string) bool {
	for depth := 0; w.rest() != ""; {
		t := nextToken(w.text, w.at)
		word := fold(w.text[t.start:t.end])
		if depth == 0 && slices.Contains(stops, word) {
			return true
		}
		switch w.at = t.end; word {
		case "(":
			depth++
		case ")":
			depth--
		}
	}
	return false
}
