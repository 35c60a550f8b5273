package ids

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A textTable finds VALUEs inside text.
type textTable interface {
	appendFound(found []int, text []byte) []int
}

// A Matcher is the final check of rows against a Set. It is for one goroutine.
type Matcher struct {
	path       value.Path
	every      bool // column, in place of the path
	ignoreCase bool
	hasEmpty   bool      // some VALUE is empty
	keys       *keyTable // one of keys and texts is set
	texts      textTable

	speller speller
	reader  reader
	folded  []byte
	found   []int

	dict   *value.Vector
	missed []bool // the entries of dict that are known to match nothing
}

// NewMatcher returns a matcher of a column's keys or tokens.
func (s *Set) NewMatcher(column string, tokens bool) *Matcher {
	return (&Search{Values: s, In: column, Tokens: tokens}).NewMatcher()
}

// Match calls hit for each row and each VALUE that it holds, in order of rows.
// id is a place in the slice that NewSet took. A pair may repeat.
func (m *Matcher) Match(b *value.Batch, hit func(row, id int)) {
	report := func(row int) {
		for _, id := range m.found {
			hit(row, id)
		}
		m.found = m.found[:0]
	}
	if m.every {
		m.matchEveryColumn(b, report)
		return
	}
	switch bound, search := m.path.Bind(b), m.search; {
	case bound.Empty():
	case bound.Flat != nil:
		m.matchVector(bound.Flat, b.Rows, report)
	default:
		for row := range b.Rows {
			if len(b.Columns) > 0 || m.mayBeIn(b.Records[row]) {
				bound.Each(row, search)
				report(row)
			}
		}
	}
}

func (m *Matcher) matchEveryColumn(b *value.Batch, report func(row int)) {
	for row, record := range b.Records {
		if m.mayBeIn(record) {
			for _, member := range record.Members {
				m.search(member)
			}
			report(row)
		}
	}
	for i := range b.Columns {
		if column := &b.Columns[i]; !column.Alias {
			m.matchVector(column, b.Rows, report)
		}
	}
}

// mayBeIn judges a JSON record by its bytes, which costs far less than taking it apart.
// Without escapes, whatever is inside one of its values is inside those too.
func (m *Matcher) mayBeIn(record value.Value) bool {
	if m.texts == nil || m.hasEmpty || hasEscapes(record.Bytes()) {
		return true
	}
	m.searchText(record.Bytes())
	may := len(m.found) > 0
	m.found = m.found[:0]
	return may
}

func (m *Matcher) matchVector(c *value.Vector, rows int, report func(row int)) {
	check := func(row int) {
		m.search(c.At(row))
		report(row)
	}
	switch {
	case c.Dict != nil:
		m.useDict(c.Dict)
		for row, code := range c.Codes[:rows] {
			if (c.Nulls == nil || !c.Nulls[row]) && !m.missed[code] {
				m.search(c.At(row))
				m.missed[code] = len(m.found) == 0
				report(row)
			}
		}
	case m.keys != nil && holdsText(c) && !m.ignoreCase:
		for row := range rows {
			if (c.Nulls == nil || !c.Nulls[row]) && m.keys.texts.passes(markOf(c.Data[c.Offsets[row]:c.Offsets[row+1]])) {
				check(row)
			}
		}
	case m.keys != nil && len(c.Ints) > 0 && (c.Type.Kind == value.Int || c.Type.Kind == value.Uint):
		for row, n := range c.Ints[:rows] {
			if m.keys.integers.passes(uint64(n)) {
				check(row)
			}
		}
	default:
		for row := range rows {
			check(row)
		}
	}
}

func (m *Matcher) useDict(dict *value.Vector) {
	if m.dict != dict {
		m.dict, m.missed = dict, slices.Grow(m.missed[:0], dict.Len())[:dict.Len()]
		clear(m.missed)
	}
}

// search adds the VALUEs that v holds to m.found.
func (m *Matcher) search(v value.Value) {
	switch {
	case m.texts != nil:
		m.reader.each(v, m.searchText)
	case v.Kind().Nested():
		value.Flatten(v, m.searchKey)
	default:
		m.searchKey(v)
	}
}

func (m *Matcher) searchText(text []byte) {
	if !m.ignoreCase {
		m.found = m.texts.appendFound(m.found, text)
		return
	}
	eachFolding(&m.folded, text, func(folded []byte) { m.found = m.texts.appendFound(m.found, folded) })
}

func (m *Matcher) searchKey(v value.Value) {
	if (v.Kind() == value.Text || v.Kind() == value.Cell) && !m.ignoreCase && !m.keys.texts.passes(markOf(v.Bytes())) {
		return
	}
	for _, f := range m.speller.stored(scalar(v)) {
		if m.ignoreCase && f.class == asText {
			m.folded = value.AppendCaseFold(m.folded[:0], f.bytes)
			f.bytes = m.folded
		}
		m.found = m.keys.appendNumbers(m.found, f)
	}
}
