package dataset

import (
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/source"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A Snapshot reads one version.
type Snapshot struct {
	*manifest.Manifest
	Readers []*invindex.Reader // one for each segment
	Source  source.Source
	Table   source.Table // Source again, or nil if that is no table

	data *blobstore.Store
}

// At returns a snapshot of m. It makes no request.
func (d *Dataset) At(m *manifest.Manifest) *Snapshot {
	s := &Snapshot{Manifest: m, Readers: make([]*invindex.Reader, len(m.Segments)), Source: d.openSource(m.Source), data: d.Data}
	for i, segment := range m.Segments {
		s.Readers[i] = d.Segments.Open(&segment)
	}
	if s.Table, _ = s.Source.(source.Table); s.Table != nil {
		env := source.Env{Index: recorded{s}, Cache: d.Cache}
		if m.Version > 0 {
			env.Copies = d.Index
		}
		s.Table.Use(env)
	}
	return s
}

// PassedOver returns why a file is not part of the dataset, or "".
func (s *Snapshot) PassedOver(name string) string {
	if reason := s.Source.NotData(name); reason != "" {
		return reason
	}
	if !source.Globs(s.Settings.Only).Allows(name) || source.Globs(s.Settings.Skip).Match(name) {
		return source.NotSelected
	}
	return ""
}

// File returns one version of a user's file, to be read by the dataset's rules.
func (s *Snapshot) File(ctx context.Context, object blobstore.Object) (file *datafile.File, err error) {
	if s.Table != nil {
		file, err = s.Table.File(ctx, object)
	} else {
		file = &datafile.File{Object: object, Store: s.data}
		file.Overlay, err = s.Source.Overlay(ctx, object.Name)
	}
	if err != nil {
		return nil, err
	}
	file.Options = s.Settings.Options
	file.Options.Rules = s.Settings.Rules
	return file, nil
}

// Scan is File, and then that file's Scan, for a caller that does not mind which rows are deleted.
func (s *Snapshot) Scan(ctx context.Context, object blobstore.Object, scan datafile.Scan) error {
	file, err := s.File(ctx, object)
	if err != nil {
		return err
	}
	return file.WithoutDeletes().Scan(ctx, scan)
}

// Section returns an index's share of a segment.
func (s *Snapshot) Section(r *invindex.Reader, def *manifest.Index) index.Section {
	return index.Section{Reader: r, Def: def, Seed: s.Seed}
}

// A Record is a live file with the segment that holds it.
type Record struct {
	invindex.File
	Segment *invindex.Reader
}

// Object returns the version of the file that was recorded.
func Object(f *invindex.File) blobstore.Object {
	return blobstore.Object{Name: f.Name, Size: f.Size, Version: f.Version}
}

// Chunk returns the chunk that an entry records.
func Chunk(e *invindex.Entry) chunks.Chunk {
	return chunks.Chunk{FirstRow: e.FirstRow, Rows: e.Rows, Layout: e.Layout, Locator: e.Locator}
}

// Usable reports whether a segment's chunks were cut under the present reading options and rules.
func (s *Snapshot) Usable(segment *invindex.Segment) bool {
	return segment.Reading == s.Settings.Reading && segment.Rules == s.Settings.Rules
}

// Covers reports whether a segment's files are covered by an index.
func (s *Snapshot) Covers(segment *invindex.Segment, number int) bool {
	_, has := segment.Sections[number]
	return has && s.Usable(segment)
}

// EachSegment gathers what work returns for every segment, in parallel.
func EachSegment[T any](ctx context.Context, s *Snapshot, work func(context.Context, *invindex.Reader) (T, error)) ([]T, error) {
	results := make([]T, len(s.Readers))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(64)
	for i, r := range s.Readers {
		g.Go(func() (err error) {
			results[i], err = work(ctx, r)
			return err
		})
	}
	return results, g.Wait()
}

func (s *Snapshot) records(ctx context.Context, files func(context.Context, *invindex.Reader) ([]invindex.File, error)) ([]Record, error) {
	found, err := EachSegment(ctx, s, files)
	if err != nil {
		return nil, err
	}
	var records []Record
	for i := range found {
		for _, file := range found[i] {
			records = append(records, Record{file, s.Readers[i]})
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Name, b.Name) })
	return records, nil
}

// Records returns the files with names in [from, until), in order. An empty until is no bound.
func (s *Snapshot) Records(ctx context.Context, from, until string) ([]Record, error) {
	return s.records(ctx, func(ctx context.Context, r *invindex.Reader) ([]invindex.File, error) {
		return syncx.Collect(r.Files(ctx, from, until))
	})
}

// Find returns the records of those names that have one.
func (s *Snapshot) Find(ctx context.Context, names []string) (map[string]Record, error) {
	names = slices.Sorted(slices.Values(names))
	records, err := s.records(ctx, func(ctx context.Context, r *invindex.Reader) ([]invindex.File, error) {
		return syncx.Collect(r.Find(ctx, names))
	})
	byName := make(map[string]Record, len(records))
	for _, record := range records {
		byName[record.Name] = record
	}
	return byName, err
}

// Problems returns the files that are damaged or deferred, in order.
func (s *Snapshot) Problems(ctx context.Context) ([]Record, error) {
	return s.records(ctx, func(ctx context.Context, r *invindex.Reader) ([]invindex.File, error) {
		chunks, err := r.Problems(ctx)
		if err != nil {
			return nil, err
		}
		return FilesOf(ctx, r, chunks)
	})
}

// FilesOf returns the files whose first chunks are among chunks.
func FilesOf(ctx context.Context, r *invindex.Reader, chunks *roaring.Bitmap) (files []invindex.File, err error) {
	for entry, err := range r.Entries(ctx, chunks) {
		if err != nil {
			return nil, err
		}
		if entry.Chunk == entry.File.FirstChunk {
			files = append(files, entry.File)
		}
	}
	return files, nil
}

// Schemas returns each segment's columns, which are none if it is not usable.
func (s *Snapshot) Schemas(ctx context.Context) ([]*schema.Schema, error) {
	return EachSegment(ctx, s, func(ctx context.Context, r *invindex.Reader) (*schema.Schema, error) {
		if !s.Usable(r.Segment) {
			return &schema.Schema{}, nil
		}
		return r.Schema(ctx)
	})
}

// Schema returns a table's columns, or else those of the usable segments. Until
// they are compacted, that includes the columns of files that are gone.
func (s *Snapshot) Schema(ctx context.Context) (*schema.Schema, error) {
	seen, err := mergeSchemas(s.Schemas(ctx))
	if err != nil || s.Table == nil {
		return seen, err
	}
	return s.withinTable(ctx, seen)
}

func mergeSchemas(schemas []*schema.Schema, err error) (*schema.Schema, error) {
	if err != nil {
		return nil, err
	}
	all := &schema.Schema{}
	for _, columns := range schemas {
		all.Merge(columns)
	}
	return all, nil
}
