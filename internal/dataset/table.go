package dataset

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/source/sources"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// RememberTable stores the state of a table beside the newest version that has been seen,
// so that lookups need not read its log. They do without, so a failure is only logged.
func (d *Dataset) RememberTable(ctx context.Context) {
	m := d.Log.Last()
	if m == nil || m.Source == sources.Folder {
		return
	}
	if s := d.At(m); s.Table != nil {
		if err := s.Table.Remember(ctx); err != nil && ctx.Err() == nil {
			d.Logger.WarnContext(ctx, "the table's state was not stored, so lookups will read more of its log", "error", err)
		}
	}
}

// TableDifferences returns, in order, the files of a table that are not as the snapshot
// records them. known is false if only a comparison of all the files can tell.
func (s *Snapshot) TableDifferences(ctx context.Context) (differences []Difference, known bool, err error) {
	if s.Table == nil {
		return nil, false, nil
	}
	files, known, err := s.Table.Changed(ctx)
	if len(files) == 0 {
		return nil, known, err
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	records, err := s.Find(ctx, names)
	for _, file := range files {
		d := Difference{Now: file}
		if record, recorded := records[file.Name]; recorded {
			d.Record = &record
		}
		differences = append(differences, d)
	}
	return differences, true, err
}

// TableSchema returns the columns that a table declares.
func (s *Snapshot) TableSchema(ctx context.Context) (*schema.Schema, error) {
	described, err := s.Table.Describe(ctx)
	var empty value.Batch
	for _, field := range described.Columns {
		empty.Columns = append(empty.Columns, value.Vector{Name: field.Name, Type: field.Type})
	}
	columns := &schema.Schema{}
	columns.Observe(&empty)
	return columns, err
}

// withinTable returns a table's columns, with the members that files have shown in them: keys of maps, for one.
func (s *Snapshot) withinTable(ctx context.Context, seen *schema.Schema) (*schema.Schema, error) {
	columns, err := s.TableSchema(ctx)
	if err != nil {
		return nil, err
	}
	var kept schema.Schema
	for _, declared := range columns.Columns {
		if i := slices.IndexFunc(seen.Columns, func(c *schema.Column) bool { return c.Name == declared.Name }); i >= 0 {
			kept.Columns = append(kept.Columns, declaredPart(*seen.Columns[i], declared.Types[0]))
		}
	}
	columns.Merge(&kept)
	return columns, nil
}

// declaredPart returns a column without its types, and without the fields that a struct no longer has.
func declaredPart(seen schema.Column, t *value.Type) *schema.Column {
	for t.Kind == value.List {
		t = t.Fields[0].Type
	}
	if seen.Types = nil; t.Kind == value.Struct {
		children := seen.Children
		seen.Children = nil
		for _, field := range t.Fields {
			if i := slices.IndexFunc(children, func(c *schema.Column) bool { return c.Name == field.Name }); i >= 0 {
				seen.Children = append(seen.Children, declaredPart(*children[i], field.Type))
			}
		}
	}
	return &seen
}

// TableWarnings returns what a user should know of a table, and nothing for a folder.
func (s *Snapshot) TableWarnings(ctx context.Context) ([]string, error) {
	if s.Table == nil {
		return nil, nil
	}
	described, err := s.Table.Describe(ctx)
	if err != nil {
		return nil, err
	}
	warnings := slices.Clone(described.Warnings)
	for _, def := range kinds.Active(s.Manifest) {
		for _, name := range def.Columns {
			if !slices.ContainsFunc(described.Columns, func(c value.Field) bool { return value.NewPath(name).Reaches(c.Name) }) {
				warnings = append(warnings, fmt.Sprintf("the index %s is on the column %q, which the table does not have: it may have been renamed or dropped", def.Name, name))
			}
		}
	}
	return warnings, nil
}

// recorded is a snapshot as a source.Index.
type recorded struct{ *Snapshot }

func (s recorded) Files(ctx context.Context, from, until string) iter.Seq2[blobstore.Object, error] {
	return func(yield func(blobstore.Object, error) bool) {
		// Ranges of names are read a few at a time, which bounds both memory and round trips.
		ranges := func(context.Context) iter.Seq2[int, error] {
			return func(yield func(int, error) bool) {
				for i, last := s.RangeOf(from), s.RangeOf(until); i <= last && yield(i, nil); i++ {
				}
			}
		}
		for records, err := range syncx.MapInOrder(ctx, piecesAtOnce, ranges, func(ctx context.Context, i int) ([]Record, error) {
			start, end := s.Bounds(i)
			if end == "" || end > until {
				end = until
			}
			return s.Records(ctx, max(start, from), end)
		}) {
			if err != nil {
				yield(blobstore.Object{}, err)
				return
			}
			for i := range records {
				if !yield(Object(&records[i].File), nil) {
					return
				}
			}
		}
	}
}

func (s recorded) Find(ctx context.Context, names []string) (map[string]blobstore.Object, error) {
	if len(names) == 0 {
		return nil, nil
	}
	records, err := s.Snapshot.Find(ctx, names)
	objects := make(map[string]blobstore.Object, len(records))
	for name, record := range records {
		objects[name] = Object(&record.File)
	}
	return objects, err
}

func (s recorded) Without(some map[string]blobstore.Object) string {
	var sum manifest.NameRange
	for _, r := range s.Ranges {
		sum.Files, sum.Digest = sum.Files+r.Files, sum.Digest+r.Digest
	}
	for object := range maps.Values(some) {
		sum.Add(-1, object.Name, object.Version)
	}
	return fmt.Sprintf("%d %x %q %q", sum.Files, sum.Digest, s.Settings.Only, s.Settings.Skip)
}

func (s recorded) Chooses(name string) bool { return s.PassedOver(name) == "" }

func (s recorded) Columns(ctx context.Context) (*schema.Schema, error) {
	return mergeSchemas(EachSegment(ctx, s.Snapshot, func(ctx context.Context, r *invindex.Reader) (*schema.Schema, error) { return r.Schema(ctx) }))
}
