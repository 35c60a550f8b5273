package ids

import (
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
)

// EveryColumn stands for all of a row's columns. No column has this name.
const EveryColumn = "\x00every column"

// A Search looks for a set's values in one column, or in EveryColumn. It is a predicate.Search.
type Search struct {
	Values *Set
	In     string
	// A value is looked for as the column's whole value, unless one of these is set.
	Tokens   bool // inside the text, where it splits no run of letters and digits
	Contains bool // anywhere inside the text

	IgnoreCase bool
}

func (s *Search) Column() string              { return s.In }
func (s *Search) NewFinder() predicate.Finder { return s.NewMatcher().Match }

// IsOfKeys reports whether the search is for whole values.
func (s *Search) IsOfKeys() bool { return !s.Tokens && !s.Contains }

// SearchOf returns what a leaf looks for, or nil if it is not a search.
func SearchOf(leaf *predicate.Leaf) *Search {
	search, _ := leaf.Search().(*Search)
	return search
}

// NewMatcher returns the search's final check.
func (s *Search) NewMatcher() *Matcher {
	m := &Matcher{path: value.NewPath(s.In), every: s.In == EveryColumn, ignoreCase: s.IgnoreCase, hasEmpty: s.Values.hasEmpty}
	tables := &s.Values.exact
	if s.IgnoreCase {
		tables = &s.Values.folded
	}
	switch {
	case s.Contains:
		m.texts = tables.substrings()
	case s.Tokens:
		m.texts = tables.tokens()
	default:
		m.keys = tables.keys()
	}
	return m
}

// Places calls visit with each VALUE that one row holds, and the path at which it does. A pair may repeat.
func (m *Matcher) Places(b *value.Batch, row int, visit func(id int, path string)) {
	report := func(path string) {
		for _, id := range m.found {
			visit(id, path)
		}
		m.found = m.found[:0]
	}
	if !m.every {
		bound := m.path.Bind(b)
		bound.Each(row, m.search)
		report(m.path.String())
		return
	}
	var walk func(path string, v value.Value)
	walk = func(path string, v value.Value) {
		if v = scalar(v); !v.Kind().Nested() {
			m.search(v)
			report(path)
		}
		for element := range v.Elements {
			walk(path, element)
		}
		for name, member := range v.Members {
			m.search(value.OfText(name))
			report(path)
			walk(path+"."+name, member)
		}
	}
	if b.Records != nil {
		for name, member := range b.Records[row].Members {
			walk(name, member)
		}
	}
	for i := range b.Columns {
		if column := &b.Columns[i]; !column.Alias {
			walk(column.Name, column.At(row))
		}
	}
}
