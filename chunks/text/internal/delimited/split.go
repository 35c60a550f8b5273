// Package delimited reads CSV and its kin as people and spreadsheets save them.
package delimited

import (
	"bytes"
	"slices"

	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
)

// Hive is the delimiter of Hive's text tables, in which \N is NULL.
const Hive = 0x01

// A Dialect says how records divide into cells.
type Dialect struct {
	Delimiter byte
	Unquoted  bool   // quotes are ordinary characters
	Padded    bool   // spaces around cells are not part of them
	Backslash bool   // a backslash guards the next character, as in a database's dump
	Null      string // the text of a bare cell that is NULL; if it is set, an empty cell is empty text
}

// What the functions below return in place of an index.
const (
	short    = -1 // more text is needed
	tooWide  = -2
	unclosed = -3
)

// A splitter divides records into cells. It is more lenient than encoding/csv,
// keeps a quoted CRLF, and tells an empty cell from a quoted one.
type splitter struct {
	Dialect
	skim    bool     // leave escapes in cells, which is enough to judge a sample by
	cells   [][]byte // of the last record; nil is NULL
	scratch []byte

	quoted   int  // cells in quotes
	nulls    int  // cells that spell NULL
	strays   int  // quoted cells that are not as RFC 4180 has them
	unclosed bool // an opening quote was taken as an ordinary character
}

// split takes the first record of text, and returns its length.
func (s *splitter) split(text []byte, edge rows.Edge) int {
	s.cells, s.scratch, s.quoted, s.nulls, s.strays, s.unclosed = s.cells[:0], s.scratch[:0], 0, 0, 0, false
	for i := 0; len(s.cells) < rows.MaxColumns; i++ {
		if s.Padded {
			i = s.skipSpaces(text, i)
		}
		end := unclosed
		if s.Backslash {
			if end = s.guardedCell(text, i, edge); end == short {
				return short
			}
		} else if i < len(text) && text[i] == '"' && !s.Unquoted {
			if end = s.quotedCell(text, i, edge); end == short {
				return short
			}
			s.unclosed = s.unclosed || end == unclosed
		}
		if end == unclosed {
			end = rows.FieldEnd(text, i, s.Delimiter)
			cell := text[i:end]
			if s.Padded {
				cell = bytes.TrimRight(cell, " ")
			}
			if s.Null == "" && len(cell) == 0 || s.Null != "" && s.spellsNull(cell) {
				cell = nil
			}
			s.cells = append(s.cells, cell)
		}
		if i = end; i == len(text) || text[i] != s.Delimiter {
			if i = rows.PastLineEnd(text, i, edge); i == 0 {
				return short
			}
			return i
		}
	}
	return tooWide
}

func (s *splitter) skipSpaces(text []byte, i int) int {
	for i < len(text) && text[i] == ' ' && s.Delimiter != ' ' {
		i++
	}
	return i
}

// endsCell reports whether a cell may end at i, which is past any spaces.
func (s *splitter) endsCell(text []byte, i int) bool {
	return i == len(text) || text[i] == s.Delimiter || rows.IsLineEnd(text[i])
}

// quotedCell adds the cell whose quote opens at text[open], and returns its end.
func (s *splitter) quotedCell(text []byte, open int, edge rows.Edge) int {
	// A quote that stays open for the longest record is as good as unclosed.
	final := edge == rows.Final || len(text) >= rows.MaxRecord
	s.quoted++
	closer, doubled := closingQuote(text, open)
	end := s.skipSpaces(text, min(closer+1, len(text)))
	switch {
	case end == len(text) && !final:
		return short
	case closer < len(text) && s.endsCell(text, end):
		if doubled {
			s.addUnescaped(text[open+1:closer], '"')
		} else {
			s.cells = append(s.cells, text[open+1:closer])
		}
		return end
	}
	s.strays++

	// Spark and MySQL put a backslash before a quote.
	if first := open + 1 + bytes.IndexByte(text[open+1:], '"'); first > open && text[first-1] == '\\' {
		last := unescapedQuote(text, open)
		if end = s.skipSpaces(text, min(last+1, len(text))); end == len(text) && !final {
			return short
		} else if last < len(text) && s.endsCell(text, end) {
			s.addUnescaped(text[open+1:last], '\\')
			return end
		}
	}
	if closer == len(text) || bytes.ContainsAny(text[open:closer], "\r\n") {
		return unclosed
	}
	return s.strayCell(text, open, closer)
}

// strayCell adds a cell that has more after its second quote: either
// "a "b", c" with its inner quotes not doubled, or "a" b with no outer ones.
// It ends within the line, so that no later row is swallowed.
func (s *splitter) strayCell(text []byte, open, stray int) int {
	inner, afterDelimiter := 1, false
	for i := stray + 1; i < len(text) && !rows.IsLineEnd(text[i]); i++ {
		if text[i] == '"' {
			if afterDelimiter {
				break
			}
			if end := s.skipSpaces(text, i+1); inner%2 == 0 && s.endsCell(text, end) {
				s.cells = append(s.cells, text[open+1:i])
				return end
			}
			inner++
		}
		afterDelimiter = text[i] == s.Delimiter || afterDelimiter && text[i] == ' ' && s.Padded
	}
	end := rows.FieldEnd(text, stray, s.Delimiter)
	if text[end-1] == '"' {
		s.cells = append(s.cells, text[open+1:end-1])
	} else {
		s.cells = append(s.cells, text[open:end])
	}
	return end
}

// closingQuote returns the index of the first quote after open that is not
// doubled, or the length of text.
func closingQuote(text []byte, open int) (at int, doubled bool) {
	for at = open + 1; ; at, doubled = at+2, true {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			return len(text), doubled
		}
		if at += next; at+1 == len(text) || text[at+1] != '"' {
			return at, doubled
		}
	}
}

// unescapedQuote is closingQuote where a backslash escapes.
func unescapedQuote(text []byte, open int) int {
	for at := open + 1; at < len(text); at++ {
		switch text[at] {
		case '"':
			return at
		case '\\':
			at++
		}
	}
	return len(text)
}

// addUnescaped adds a cell in which escape comes before each quote and escape.
func (s *splitter) addUnescaped(cell []byte, escape byte) {
	if s.skim {
		s.cells = append(s.cells, cell)
		return
	}
	start := len(s.scratch)
	s.scratch = slices.Grow(s.scratch, len(cell))
	for i := 0; i < len(cell); i++ {
		if cell[i] == escape && i+1 < len(cell) && (cell[i+1] == '"' || cell[i+1] == escape) {
			i++
		}
		s.scratch = append(s.scratch, cell[i])
	}
	s.cells = append(s.cells, s.scratch[start:])
}

// blank reports whether the last record has nothing but delimiters and spaces.
func (s *splitter) blank() bool {
	for _, cell := range s.cells {
		if !rows.IsBlank(cell) {
			return false
		}
	}
	return s.quoted+s.nulls == 0 && (s.Delimiter != Hive || len(s.cells) == 1)
}
