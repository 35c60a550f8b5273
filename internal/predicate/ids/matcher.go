package ids

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Matcher is the final check of rows against a Set. It is for one goroutine.
type Matcher struct {
	path   value.Path
	keys   *keyTable // one of keys and tokens is set
	tokens *tokenTable

	speller speller
	reader  reader
	found   []int

	dict   *value.Vector
	missed []bool // the entries of dict that are known to match nothing
}

// NewMatcher returns a matcher of a column's keys or tokens.
func (s *Set) NewMatcher(column string, tokens bool) *Matcher {
	if tokens {
		return &Matcher{path: value.NewPath(column), tokens: s.tokens()}
	}
	return &Matcher{path: value.NewPath(column), keys: s.keys()}
}

// Match calls hit for each row and each VALUE that it holds, in order of rows.
// id is a place in the slice that NewSet took. A pair may repeat.
func (m *Matcher) Match(b *value.Batch, hit func(row, id int)) {
	bound := m.path.Bind(b)
	if bound.Empty() {
		return
	}
	report := func(row int) {
		for _, id := range m.found {
			hit(row, id)
		}
		m.found = m.found[:0]
	}
	c := bound.Flat
	check := func(row int) {
		m.search(c.At(row))
		report(row)
	}
	switch {
	case c == nil:
		search := m.search
		for row := range b.Rows {
			bound.Each(row, search)
			report(row)
		}
	case c.Dict != nil:
		m.useDict(c.Dict)
		for row, code := range c.Codes[:b.Rows] {
			if (c.Nulls == nil || !c.Nulls[row]) && !m.missed[code] {
				m.search(c.At(row))
				m.missed[code] = len(m.found) == 0
				report(row)
			}
		}
	case m.keys != nil && holdsText(c):
		for row := range b.Rows {
			if (c.Nulls == nil || !c.Nulls[row]) && m.keys.texts.passes(markOf(c.Data[c.Offsets[row]:c.Offsets[row+1]])) {
				check(row)
			}
		}
	case m.keys != nil && len(c.Ints) > 0 && (c.Type.Kind == value.Int || c.Type.Kind == value.Uint):
		for row, n := range c.Ints[:b.Rows] {
			if m.keys.integers.passes(uint64(n)) {
				check(row)
			}
		}
	default:
		for row := range b.Rows {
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
	case m.tokens != nil:
		m.reader.each(v, m.searchText)
	case v.Kind().Nested():
		value.Flatten(v, m.searchKey)
	default:
		m.searchKey(v)
	}
}

func (m *Matcher) searchText(text []byte) { m.found = m.tokens.appendFound(m.found, text) }

func (m *Matcher) searchKey(v value.Value) {
	if (v.Kind() == value.Text || v.Kind() == value.Cell) && !m.keys.texts.passes(markOf(v.Bytes())) {
		return
	}
	for _, f := range m.speller.stored(scalar(v)) {
		m.found = m.keys.appendNumbers(m.found, f)
	}
}

// A Search looks for a set's values in one column. It is a predicate.Search.
type Search struct {
	Values *Set
	In     string
	Tokens bool // inside the column's text, and not as its whole values
}

func (s *Search) Column() string              { return s.In }
func (s *Search) NewFinder() predicate.Finder { return s.Values.NewMatcher(s.In, s.Tokens).Match }

// SearchOf returns what a leaf looks for, or nil if it is not a search.
func SearchOf(leaf *predicate.Leaf) *Search {
	search, _ := leaf.Search().(*Search)
	return search
}
