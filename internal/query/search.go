package query

import (
	"errors"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/value"
)

// searches returns where and how a query's values are looked for.
func (s *ReadState) searches(q *Query) (all []ids.Search, err error) {
	var indexed []ids.Search
	for i := range s.Indexes {
		def := &s.Indexes[i]
		if !kinds.Searchable(def) {
			continue
		}
		search := ids.Search{In: def.Columns[0], Tokens: def.Kind == kinds.Tokens}
		indexed = append(indexed, search)
		if len(q.Keys) == 0 && def.Deleted == 0 {
			all = append(all, search)
		}
	}
	for _, key := range q.Keys {
		all = append(all, searchesOf(key, indexed)...)
	}
	if len(all) == 0 {
		all = s.coveringSearches()
	}
	if len(all) == 0 {
		return nil, advice.With(advice.NameKey, errors.New("there is no key or token index to search"))
	}
	return all, nil
}

// searchesOf returns the searches of a column, or of an index named as in
// "tokens:message". A column keeps the token rule while its token index is deleted.
func searchesOf(key string, indexed []ids.Search) (found []ids.Search) {
	for _, search := range indexed {
		if value.SameName(search.In, key) {
			search.In = key
			found = append(found, search)
		}
	}
	kind, column, _ := strings.Cut(key, ":")
	switch {
	case found != nil:
		return found
	case column != "" && (kind == kinds.Key || kind == kinds.Tokens):
		return []ids.Search{{In: column, Tokens: kind == kinds.Tokens}}
	}
	return []ids.Search{{In: key}}
}

// coveringSearches returns the indexed columns of the covering indexes, in
// which values are looked for when there is no key or token index.
func (s *ReadState) coveringSearches() (all []ids.Search) {
	for _, def := range kinds.Active(s.Manifest) {
		d, err := covering.Of(def)
		if def.Kind != kinds.Covering || err != nil {
			continue
		}
		for _, column := range d.Keys() {
			if !slices.ContainsFunc(all, func(search ids.Search) bool { return value.SameName(search.In, column) }) {
				all = append(all, ids.Search{In: column})
			}
		}
	}
	return all
}
