package delimited

import (
	"bytes"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/rows"
	"github.com/chunkdex/chunkdex/internal/base/advice"
)

// dumpEscapes are the letters that PostgreSQL and MySQL put after a backslash for a control character.
var dumpEscapes = map[byte]byte{'0': 0, 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v', 'Z': 0x1a}

// spellsNull reports whether a bare cell, as written, is the dialect's NULL, and counts it.
func (s *splitter) spellsNull(cell []byte) bool {
	if string(cell) != s.Null {
		return false
	}
	s.nulls += min(len(cell), 1)
	return true
}

// guardedCell adds the cell that begins at text[start], where a backslash guards
// the next character. It returns the cell's end, or short.
func (s *splitter) guardedCell(text []byte, start int, edge rows.Edge) int {
	final := edge == rows.Final || len(text) >= rows.MaxRecord
	if start < len(text) && text[start] == '"' && !s.Unquoted {
		closer := unescapedQuote(text, start)
		if closer+1 >= len(text) && !final {
			return short
		}
		if closer < len(text) && s.endsCell(text, closer+1) {
			s.quoted++
			s.addGuarded(text[start+1 : closer])
			return closer + 1
		}
	}
	end := start
	for ; !s.endsCell(text, end); end++ {
		if text[end] == '\\' && end+1 < len(text) {
			end++
		}
	}
	endOfData := start == 0 && string(text[:end]) == `\.` // PostgreSQL's, which is taken for a blank line
	if endOfData || s.spellsNull(text[start:end]) {
		s.cells = append(s.cells, nil)
	} else {
		s.addGuarded(text[start:end])
	}
	return end
}

// addGuarded adds a cell without its backslashes.
func (s *splitter) addGuarded(cell []byte) {
	if s.skim || bytes.IndexByte(cell, '\\') < 0 {
		s.cells = append(s.cells, cell)
		return
	}
	start := len(s.scratch)
	for i := 0; i < len(cell); i++ {
		c := cell[i]
		if c == '\\' && i+1 < len(cell) {
			i++
			var named bool
			if c, named = dumpEscapes[cell[i]]; !named {
				c = cell[i]
			}
		}
		s.scratch = append(s.scratch, c)
	}
	s.cells = append(s.cells, s.scratch[start:])
}

// DescribesDump reports whether the user has said how a database's dump guards characters or spells NULL.
func (h Hints) DescribesDump() bool { return h.Backslash || h.Null != "" }

// dialect returns how the hints would have a table with this delimiter read. Dumps with tabs quote nothing.
func (h Hints) dialect(delimiter byte) Dialect {
	unquoted := h.Unquoted || delimiter == Hive || h.Backslash && delimiter == '\t' && !h.Quoted
	return Dialect{Delimiter: delimiter, Unquoted: unquoted, Backslash: h.Backslash, Null: h.Null}
}

// refuseDump returns a fault if a sample is an even table only once its backslashes are taken as
// guards, or if it is an even table with \N for cells that would otherwise not be read as one.
func refuseDump(sample []byte, edge rows.Edge, hints Hints, readAsTable bool) error {
	if hints.EscapeStated || bytes.IndexByte(sample, '\\') < 0 {
		return nil
	}
	even := func(dialect Dialect) ([]record, bool) {
		records, _ := parse(sample, 0, edge, dialect, sampledRecords)
		return records, len(records) > 0 && count(records, func(r record) bool { return width(r) == width(records[0]) && width(r) > 1 }) == len(records)
	}
	hasNull := func(r record) bool {
		return slices.ContainsFunc(r.cells, func(cell []byte) bool { return string(cell) == `\N` })
	}
	for _, delimiter := range []byte("\t|,;") {
		records, guarded := even(Dialect{Delimiter: delimiter, Backslash: true})
		if !guarded || hints.Delimiter != 0 && hints.Delimiter != delimiter {
			continue
		}
		_, plain := even(Dialect{Delimiter: delimiter})
		guards := bytes.Contains(sample, []byte{'\\', delimiter}) || bytes.Contains(sample, []byte("\\\n"))
		if !plain && guards && len(records) > 1 || !readAsTable && hints.Null == "" && count(records, hasNull) > 0 {
			return advice.With(advice.SetEscape, chunks.Faultf(`it looks like a database's dump, with %q between cells and backslashes that guard characters or spell NULL`, delimiter))
		}
	}
	return nil
}
