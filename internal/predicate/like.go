package predicate

import (
	"bytes"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A pattern is the right side of LIKE.
type pattern struct {
	text, escape string
	ignoreCase   bool // the runs are case-folded, as text must be before it is matched
	// runs are the parts between the % signs. Each is the literal pieces
	// between its _ signs.
	runs []run
}

type run [][]byte

func compilePattern(text, escape string, ignoreCase bool) (*pattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, errors.New("ESCAPE takes one character")
	}
	p := &pattern{text: text, escape: escape, ignoreCase: ignoreCase, runs: []run{{nil}}}
	for text != "" {
		var escaped bool
		if escape != "" {
			if text, escaped = strings.CutPrefix(text, escape); text == "" {
				return nil, errors.New("the pattern ends with its escape character")
			}
		}
		switch last := &p.runs[len(p.runs)-1]; {
		case text[0] == '%' && !escaped:
			p.runs = append(p.runs, run{nil})
		case text[0] == '_' && !escaped:
			*last = append(*last, nil)
		default:
			(*last)[len(*last)-1] = append((*last)[len(*last)-1], text[0])
		}
		text = text[1:]
	}
	for _, r := range p.runs {
		for i := 0; ignoreCase && i < len(r); i++ {
			r[i] = value.AppendCaseFold(nil, r[i])
		}
	}
	return p, nil
}

// prefix returns what every match begins with.
func (p *pattern) prefix() string { return string(p.runs[0][0]) }

// isLiteral reports whether the pattern matches its prefix and nothing else.
func (p *pattern) isLiteral() bool { return len(p.runs) == 1 && len(p.runs[0]) == 1 }

// mayMatchJSON reports whether the pattern may match an object or a list.
func (p *pattern) mayMatchJSON() bool {
	return p.prefix() == "" && !p.isLiteral() || strings.IndexAny(p.prefix(), "{[") == 0
}

// isPrefix reports whether the pattern matches all that begins with its prefix.
func (p *pattern) isPrefix() bool {
	return len(p.runs) == 2 && len(p.runs[0]) == 1 && len(p.runs[1]) == 1 && len(p.runs[1][0]) == 0
}

func (p *pattern) match(text []byte) bool {
	if p.ignoreCase {
		var short [256]byte
		text = value.AppendCaseFold(short[:0], text)
	}
	text, ok := p.runs[0].cut(text)
	if len(p.runs) == 1 {
		return ok && len(text) == 0
	}
	for i := 1; ok && i < len(p.runs); i++ {
		text, ok = p.runs[i].find(text, i == len(p.runs)-1)
	}
	return ok
}

// cut removes the run from the start of text.
func (r run) cut(text []byte) (rest []byte, ok bool) {
	for i, piece := range r {
		if i > 0 {
			if len(text) == 0 {
				return nil, false
			}
			text = skipCharacter(text)
		}
		if text, ok = bytes.CutPrefix(text, piece); !ok {
			return nil, false
		}
	}
	return text, true
}

// find returns what follows the run's first match, or its match at the end.
func (r run) find(text []byte, atEnd bool) (rest []byte, ok bool) {
	if atEnd && len(r) == 1 {
		return nil, bytes.HasSuffix(text, r[0])
	}
	for {
		at := bytes.Index(text, r[0])
		if at < 0 {
			return nil, false
		}
		if rest, ok = r.cut(text[at:]); ok && (!atEnd || len(rest) == 0) || at == len(text) {
			return rest, ok
		}
		text = skipCharacter(text[at:])
	}
}

func skipCharacter(text []byte) []byte {
	_, size := utf8.DecodeRune(text)
	return text[size:]
}

// Pieces returns texts that a value must all contain, at least after case folding, for
// the leaf to be true. An object or a list must have them in its JSON. It is nil except for LIKE and ILIKE.
func (l *Leaf) Pieces() (pieces [][]byte) {
	if l.test.form != like || l.negated {
		return nil
	}
	for _, r := range l.test.pattern.runs {
		pieces = append(pieces, r...)
	}
	return pieces
}

// EqualsFolded returns the text that the column equals after case folding, if the leaf is an ILIKE with no wildcard.
func (l *Leaf) EqualsFolded() (text []byte, ok bool) {
	if p := l.test.pattern; len(l.Pieces()) == 1 && p.ignoreCase && !p.mayMatchJSON() {
		return p.runs[0][0], true
	}
	return nil, false
}
