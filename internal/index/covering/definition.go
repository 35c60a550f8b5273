// Package covering stores covering indexes: copies of some columns of a
// segment's files, in Parquet, bucketed by hash and sorted within buckets.
// Values come back exactly as a scan gives them, whatever the files' formats.
// docs/spec/covering.md gives the stored bytes.
package covering

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/manifest"
)

// Rules must grow with the version of the canonical forms that are hashed, and with any change of layout.
const Rules = ids.Version

// The bounds of a definition. The default is the same for every dataset, so
// that any two can be joined bucket by bucket.
const (
	DefaultBuckets = 16
	MaxBuckets     = 4096
	MaxIndexed     = 32
)

// A Definition is a covering index as a manifest describes it.
type Definition struct {
	Columns  []string `json:"-"`       // the indexed ones, then the included ones
	Indexed  int      `json:"indexed"` // how many of Columns are indexed
	Buckets  int      `json:"buckets"`
	Unsorted bool     `json:"unsorted,omitempty"`
}

// decode reads what Details returned, and reports a definition that cannot be built.
func (d *Definition) decode(details []byte) error {
	if err := json.Unmarshal(details, d); err != nil {
		return err
	}
	if d.Indexed < 1 || d.Indexed > min(len(d.Columns), MaxIndexed) {
		return fmt.Errorf("it needs from 1 to %d indexed columns, not %d", MaxIndexed, d.Indexed)
	}
	if d.Buckets < 1 || d.Buckets > MaxBuckets {
		return fmt.Errorf("it needs from 1 to %d buckets, not %d", MaxBuckets, d.Buckets)
	}
	return nil
}

// Details returns what a manifest holds beside the columns.
func (d *Definition) Details() []byte {
	details, _ := json.Marshal(d) // numbers always encode
	return details
}

// Of returns the definition of a covering index.
func Of(index *manifest.Index) (*Definition, error) {
	d := &Definition{Columns: index.Columns}
	if err := d.decode(index.Details); err != nil {
		return nil, wire.Corrupt("the definition of the index %q: %v", index.Name, err)
	}
	return d, nil
}

// Keys returns the indexed columns.
func (d *Definition) Keys() []string { return d.Columns[:d.Indexed:d.Indexed] }

// within reports whether a folded path is parent, or a member of it.
func within(path, parent string) bool {
	rest, ok := strings.CutPrefix(path, parent)
	return ok && (rest == "" || rest[0] == '.')
}

// Has reports whether the index holds all that a path can reach.
func (d *Definition) Has(path string) bool {
	return slices.ContainsFunc(d.Columns, func(own string) bool { return within(value.Fold(path), value.Fold(own)) })
}

// copier returns what tells whether a top-level column or member is copied for
// some paths: any spelling of what they lead into, or of what lies below them.
func copier(paths []string) func(name string) bool {
	folded := make([]string, len(paths))
	for i, path := range paths {
		folded[i] = value.Fold(path)
	}
	return func(name string) bool {
		name = value.Fold(name)
		return slices.ContainsFunc(folded, func(path string) bool { return within(path, name) || within(name, path) })
	}
}
