// Package kinds is the registry of the kinds of index. A new kind is a package
// that implements index.Kind, and a line here.
package kinds

import (
	"cmp"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/index/cluster"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/index/keys"
	"github.com/chunkdex/chunkdex/internal/index/stats"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/manifest"
)

// The names of the kinds, which are stored.
const (
	Key        = "key"
	Tokens     = "tokens"
	All        = "all"
	Substrings = "substrings"
	Zones      = "zones"
	Clustered  = "clustered"
	Statistics = "statistics"
	Covering   = "covering"
	View       = "view" // lies outside segments and is rebuilt by SQL, so it is no index.Kind
)

// registry has each kind under each version of its rules. A new index gets the first, unless it asks for another.
var registry = map[string][]index.Kind{
	Key:        {keys.Kind{Rule: ids.Keys}, keys.Kind{Rule: ids.FoldedKeys}},
	Tokens:     {keys.Kind{Rule: ids.Tokens}, keys.Kind{Rule: ids.FoldedTokens}},
	All:        {keys.Kind{Rule: ids.FoldedTokens}},
	Substrings: {keys.Kind{Rule: ids.Substrings}},
	Zones:      {zone.Kind},
	Clustered:  {cluster.Kind},
	Statistics: {stats.Kind},
	Covering:   {covering.Kind},
}

// Define completes a new index, of which the kind, the columns and perhaps the rules are given.
func Define(def *manifest.Index) error {
	def.Rules = cmp.Or(def.Rules, registry[def.Kind][0].Info().Rules)
	kind, _ := Of(def)
	return kind.Define(def)
}

// Of returns the kind of an index that has sections. It reports false for a
// view, and for an index of a later release, which is carried along unused.
func Of(def *manifest.Index) (index.Kind, bool) {
	for _, kind := range registry[def.Kind] {
		if kind.Info().Rules == def.Rules {
			return kind, true
		}
	}
	return nil, false
}

// Active returns the indexes that new segments get and lookups use.
func Active(m *manifest.Manifest) (active []*manifest.Index) {
	for i := range m.Indexes {
		if _, known := Of(&m.Indexes[i]); known && m.Indexes[i].Deleted == 0 {
			active = append(active, &m.Indexes[i])
		}
	}
	return active
}

// Sole returns the active index of a kind that a dataset has at most one of, or nil.
func Sole(m *manifest.Manifest, kind string) *manifest.Index {
	for _, def := range Active(m) {
		if def.Kind == kind {
			return def
		}
	}
	return nil
}

// Searchable reports whether pasted values are looked for in an index's columns, unless a query names others.
func Searchable(def *manifest.Index) bool {
	return def.Kind == Key || def.Kind == Tokens || def.Kind == All
}
