// Package kinds is the registry of the kinds of index. A new kind is a package
// that implements index.Kind, and a line here.
package kinds

import (
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/index/cluster"
	"github.com/chunkdex/chunkdex/internal/index/covering"
	"github.com/chunkdex/chunkdex/internal/index/keys"
	"github.com/chunkdex/chunkdex/internal/index/stats"
	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/manifest"
)

// The names of the kinds, which are stored.
const (
	Key        = "key"
	Tokens     = "tokens"
	Zones      = "zones"
	Clustered  = "clustered"
	Statistics = "statistics"
	Covering   = "covering"
	View       = "view" // lies outside segments and is rebuilt by SQL, so it is no index.Kind
)

var registry = map[string]index.Kind{
	Key:        keys.Kind{},
	Tokens:     keys.Kind{Tokens: true},
	Zones:      zone.Kind,
	Clustered:  cluster.Kind,
	Statistics: stats.Kind,
	Covering:   covering.Kind,
}

// Define completes a new index, of which the kind and the columns are given.
func Define(def *manifest.Index) error {
	kind := registry[def.Kind]
	def.Rules = kind.Info().Rules
	return kind.Define(def)
}

// Of returns the kind of an index that has sections. It reports false for a
// view, and for an index of a later release, which is carried along unused.
func Of(def *manifest.Index) (index.Kind, bool) {
	kind, known := registry[def.Kind]
	return kind, known && kind.Info().Rules == def.Rules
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

// Searchable reports whether pasted values are looked for in an index's column, unless a query names others.
func Searchable(def *manifest.Index) bool {
	_, is := registry[def.Kind].(keys.Kind)
	return is
}
