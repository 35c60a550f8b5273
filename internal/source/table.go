package source

import (
	"context"
	"iter"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/cache"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
)

// StateName is the object in an index that holds a best-effort copy of a table's state.
const StateName = "table.state"

// A Table is a source whose log says which files and rows it has, and which columns.
type Table interface {
	Source
	// Use gives the source an index to work with. It comes before any other call, if at all.
	Use(Env)
	// Pin finds the snapshot, which otherwise the first call that needs it does.
	Pin(ctx context.Context) error
	Describe(ctx context.Context) (Description, error)
	// File returns a file with the table's columns and deletes. It fails with
	// blobstore.ErrChanged if the snapshot is known not to have that version.
	File(ctx context.Context, object blobstore.Object) (*datafile.File, error)
	// Changed returns, in order, the files that are not as the index records them. Those
	// that are gone have no version. known is false if only List can tell.
	Changed(ctx context.Context) (files []blobstore.Object, known bool, err error)
	// Remember stores the snapshot in the index, so that readers need only the commits after it.
	Remember(ctx context.Context) error
	// InLog reports whether a name is part of the table's log. It makes no request.
	InLog(name string) bool
}

// A Description is what a table says of itself.
type Description struct {
	Columns []value.Field
	// Fingerprint changes whenever the columns do.
	Fingerprint string
	Warnings    []string
}

// An Env is what a table's source works with, besides the table.
type Env struct {
	Index Index
	// Copies is where StateName lies. It is nil if there is no index.
	Copies *blobstore.Store
	// Cache is shared by a handle's queries.
	Cache *cache.Cache
}

// An Index is the files that one version of an index records.
type Index interface {
	// Files yields those with names in [from, until), in order.
	Files(ctx context.Context, from, until string) iter.Seq2[blobstore.Object, error]
	// Find returns those that have one of the names.
	Find(ctx context.Context, names []string) (map[string]blobstore.Object, error)
	// Without identifies all but some of them, and the rule of Chooses.
	Without(some map[string]blobstore.Object) string
	// Chooses reports whether the index's settings let a file be part of the dataset.
	Chooses(name string) bool
	// Columns returns all the columns that their scans have told of.
	Columns(ctx context.Context) (*schema.Schema, error)
}

// NoIndex is an Index that records nothing.
type NoIndex struct{}

// Files implements Index.
func (NoIndex) Files(context.Context, string, string) iter.Seq2[blobstore.Object, error] {
	return func(func(blobstore.Object, error) bool) {}
}

// Find implements Index.
func (NoIndex) Find(context.Context, []string) (map[string]blobstore.Object, error) { return nil, nil }

// Without implements Index.
func (NoIndex) Without(map[string]blobstore.Object) string { return "" }

// Chooses implements Index.
func (NoIndex) Chooses(string) bool { return true }

// Columns implements Index.
func (NoIndex) Columns(context.Context) (*schema.Schema, error) { return &schema.Schema{}, nil }
