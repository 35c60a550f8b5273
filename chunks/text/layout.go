package text

import (
	"encoding/binary"
	"regexp"

	"github.com/chunkdex/chunkdex/chunks/text/internal/delimited"
	"github.com/chunkdex/chunkdex/chunks/text/internal/jsontext"
	"github.com/chunkdex/chunkdex/chunks/text/internal/logs"
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/base/charset"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// The versions of a stored layout. A chunk has the first unless it needs the second, which older releases cannot read.
const (
	firstLayout  = 1
	secondLayout = 2 // adds a byte of flags, the text of NULL and a pattern
)

// A syntax says which parser reads a file. The numbers are stored.
type syntax uint8

const (
	tableSyntax syntax = iota
	jsonSyntax
	logSyntax // plus a logs.Kind

	linesSyntax   = logSyntax + syntax(logs.Lines)
	stampedSyntax = logSyntax + syntax(logs.Stamped)
)

// The flags of a stored layout.
const (
	unquotedFlag = 1 << iota
	paddedFlag
	oneArrayFlag
	alwaysLegacyFlag
	layoutFlagsEnd
)

// The flags that the second layout adds.
const (
	newRulesFlag = 1 << iota
	backslashFlag
	secondFlagsEnd
)

// A layout is all that detection found, so that reading a chunk needs none.
type layout struct {
	syntax   syntax
	form     charset.Form
	legacy   charset.Legacy
	dialect  delimited.Dialect
	oneArray bool
	locale   value.Locale
	names    []string
	pattern  *regexp.Regexp
	newRules bool // spread {"records":[…]}, and divide lines that have a time and JSON
}

func (l *layout) parser(out *rows.Writer) rows.Parser {
	switch l.syntax {
	case tableSyntax:
		return delimited.NewParser(out, l.dialect, rows.NewTable(l.names, l.locale))
	case jsonSyntax:
		return jsontext.NewParser(out, l.oneArray, l.newRules)
	case linesSyntax, stampedSyntax:
		return logs.NewLineParser(out, logs.LineRules{Pattern: l.pattern, Objects: l.newRules, Times: l.syntax == stampedSyntax}, l.locale)
	}
	return logs.NewParser(out, logs.Kind(l.syntax-logSyntax), l.names, l.locale)
}

func flagsOf(set ...bool) (flags byte) {
	for i, on := range set {
		if on {
			flags |= 1 << i
		}
	}
	return flags
}

// encode returns the layout of a chunk, given whether the new rules shaped any of its rows.
func (l *layout) encode(usedNewRules bool) []byte {
	flags := flagsOf(l.dialect.Unquoted, l.dialect.Padded, l.oneArray, l.legacy.Always)
	b := []byte{firstLayout, byte(l.syntax), byte(l.form), flags, l.dialect.Delimiter, byte(l.locale)}
	b = binary.AppendUvarint(wire.AppendBytes(b, l.legacy.Name), uint64(len(l.names)))
	for _, name := range l.names {
		b = wire.AppendBytes(b, name)
	}
	if !usedNewRules && l.syntax != stampedSyntax && l.pattern == nil && !l.dialect.Backslash && l.dialect.Null == "" {
		return b
	}
	pattern := ""
	if l.pattern != nil {
		pattern = l.pattern.String()
	}
	b[0] = secondLayout
	b = wire.AppendBytes(wire.AppendBytes(append(b, flagsOf(l.newRules, l.dialect.Backslash)), l.dialect.Null), pattern)
	return b
}

func decodeLayout(stored []byte) (*layout, error) {
	d := wire.NewDecoder(stored)
	version := d.Byte()
	if version != firstLayout && version != secondLayout {
		d.Fail("unknown version of a text layout")
	}
	l := &layout{syntax: syntax(d.Byte()), form: charset.Form(d.Byte())}
	flags := d.Byte()
	l.dialect = delimited.Dialect{Delimiter: d.Byte(), Unquoted: flags&unquotedFlag != 0, Padded: flags&paddedFlag != 0}
	l.oneArray, l.locale = flags&oneArrayFlag != 0, value.Locale(d.Byte())
	l.legacy = charset.Legacy{Name: string(d.Bytes()), Always: flags&alwaysLegacyFlag != 0}
	l.names = make([]string, d.Count())
	for i := range l.names {
		l.names[i] = string(d.Bytes())
	}
	if version == secondLayout {
		more := d.Byte()
		l.newRules, l.dialect.Backslash, l.dialect.Null = more&newRulesFlag != 0, more&backslashFlag != 0, string(d.Bytes())
		var err error
		if l.pattern, err = logs.Pattern(string(d.Bytes())); err != nil || more >= secondFlagsEnd {
			d.Fail("unknown text layout")
		}
	}
	if l.syntax > stampedSyntax || l.form > charset.UTF32BE || flags >= layoutFlagsEnd || d.Len() > 0 {
		d.Fail("unknown text layout")
	}
	return l, d.Err()
}
