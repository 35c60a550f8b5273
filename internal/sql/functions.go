//go:build cgo

package sql

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/sql/duck"
	"github.com/chunkdex/chunkdex/internal/sql/syntax"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// hasToken is the function that searches as a token index does.
const hasToken = "has_token"

// defineFunctions gives DuckDB the functions that chunkdex adds to SQL.
func (s *Session) defineFunctions() error {
	for _, f := range []duck.Function{
		{Name: hasToken, Arguments: 2, Result: boolType, Start: startTokenSearch},
		{Name: syntax.MemberText, Arguments: 2, Result: textType, Start: s.startMember(asText)},
		{Name: syntax.MemberJSON, Arguments: 2, Result: jsonType, Start: s.startMember(asJSON)},
	} {
		if err := s.db.Define(f); err != nil {
			return err
		}
	}
	return nil
}

// tokenValues returns what has_token looks for: one value, or those in a list.
func tokenValues(wanted value.Value) (values []string) {
	value.Flatten(wanted, func(v value.Value) {
		if !v.IsNull() {
			values = append(values, v.String())
		}
	})
	return values
}

func startTokenSearch() func([]value.Value) value.Value {
	var matcher predicate.Finder
	var last []string
	row := value.Batch{Rows: 1, Columns: []value.Vector{{Name: "text", Type: jsonType, Values: make([]value.Value, 1)}}}
	return func(arguments []value.Value) value.Value {
		if values := tokenValues(arguments[1]); matcher == nil || !slices.Equal(values, last) {
			search := ids.Search{Values: ids.NewSet(values), In: "text", Tokens: true}
			matcher, last = search.NewFinder(), values
		}
		found := false
		row.Columns[0].Values[0] = arguments[0]
		matcher(&row, func(int, int) { found = true })
		return value.OfBool(found)
	}
}

// asText gives a string without its quotes, and an object or a list as it was written.
func asText(v value.Value) value.Value {
	if v.Kind() == value.JSON || cell.Textual(v.Kind()) {
		return v
	}
	return value.OfText(v.String())
}

func asJSON(v value.Value) value.Value { return value.OfBytes(value.JSON, v.AppendJSON(nil)) }

// startMember serves the functions that follow a path as lookups do, and give the first value that is not NULL.
func (s *Session) startMember(give func(value.Value) value.Value) func() func([]value.Value) value.Value {
	return func() func([]value.Value) value.Value {
		var path value.Path
		warned := false
		return func(arguments []value.Value) value.Value {
			if name := arguments[1].Bytes(); string(name) != path.String() {
				path = value.NewPath(string(name))
			}
			whole, first, several := arguments[0], value.Value{}, false
			if whole.Kind() == value.JSON {
				whole = value.OfJSON(whole.Bytes())
			}
			if path.String() == "" {
				first = whole
			} else {
				path.Each(whole, func(v value.Value) {
					if several = several || !first.IsNull() && !v.IsNull(); first.IsNull() {
						first = v
					}
				})
			}
			if several && !warned {
				warned = true
				s.warn("the member %q has several values in some rows, as inside a list, and SQL sees only the first; ->> with a path such as '$[*].id' gives all", path)
			}
			if first.IsNull() {
				return first
			}
			return give(first)
		}
	}
}
