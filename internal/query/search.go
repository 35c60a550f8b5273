package query

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/value"
)

// chooseSearches settles where and how the query's values are looked for.
func (p *Plan) chooseSearches() error {
	p.IgnoreCase = p.IgnoreCase && p.Values.HasCase() // so that any index serves digits
	searches := p.State.searches(&p.Query)
	if len(searches) == 0 && !p.Scan {
		return advice.With(advice.NameKey, errors.New("there is no key or token index to search"))
	} else if len(searches) == 0 {
		searches, p.ForWantOfIndex, p.MaxScan = []ids.Search{everyColumn}, true, cmp.Or(p.MaxScan, new(int64(ScanLimit)))
	}
	var tests []*predicate.Expr
	for _, search := range searches {
		search.Values, search.IgnoreCase, search.Contains = p.Values, p.IgnoreCase, p.Contains
		search.Tokens = search.Tokens && !p.Contains
		if !slices.ContainsFunc(p.Searches, func(other *ids.Search) bool { return *other == search }) {
			p.Searches, tests = append(p.Searches, &search), append(tests, predicate.Finds(&search))
		}
	}
	p.searching = predicate.Or(tests...)
	return nil
}

var everyColumn = ids.Search{In: ids.EveryColumn, Tokens: true}

// SearchesAll reports whether the query's values are looked for in every column.
func (p *Plan) SearchesAll() bool {
	return slices.ContainsFunc(p.Searches, func(search *ids.Search) bool { return search.In == ids.EveryColumn })
}

// searches returns the columns that a query names or, failing that, those that the indexes do.
func (s *ReadState) searches(q *Query) (all []ids.Search) {
	var indexed []ids.Search
	for i := range s.Indexes {
		def := &s.Indexes[i]
		if def.Kind != kinds.Key && def.Kind != kinds.Tokens && (def.Kind != kinds.Substrings || !q.Contains) {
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
	switch {
	case q.All:
		return []ids.Search{everyColumn}
	case len(q.Keys) == 0 && kinds.Sole(s.Manifest, kinds.All) != nil:
		// A key may match in a spelling that is no token of it, as 1.5 matches 1.50. No other search finds more.
		needless := q.Contains || q.IgnoreCase && !q.Values.HasOtherSpellings()
		return append(slices.DeleteFunc(all, func(search ids.Search) bool { return search.Tokens || needless }), everyColumn)
	case len(all) == 0:
		return s.coveringSearches()
	}
	return all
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
	case column != "" && (kind == kinds.Key || kind == kinds.Tokens || kind == kinds.Substrings):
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
