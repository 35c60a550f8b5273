package dataset

import (
	"context"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

// A Snapshot reads one version.
type Snapshot struct {
	*manifest.Manifest
	Readers []*invindex.Reader // one for each segment
}

// At returns a snapshot of m. It makes no request.
func (d *Dataset) At(m *manifest.Manifest) *Snapshot {
	s := &Snapshot{Manifest: m, Readers: make([]*invindex.Reader, len(m.Segments))}
	for i, segment := range m.Segments {
		s.Readers[i] = d.Segments.Open(&segment)
	}
	return s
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

// Usable reports whether a segment's chunks were cut under the present reading options.
func (s *Snapshot) Usable(segment *invindex.Segment) bool {
	return segment.Reading == s.Settings.Reading
}

// Covers reports whether a segment's files are covered by an index.
func (s *Snapshot) Covers(segment *invindex.Segment, index int) bool {
	_, has := segment.Sections[index]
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

// Schema returns the columns of the usable segments. Until they are compacted,
// that includes the columns of files that are gone.
func (s *Snapshot) Schema(ctx context.Context) (*schema.Schema, error) {
	schemas, err := EachSegment(ctx, s, func(ctx context.Context, r *invindex.Reader) (*schema.Schema, error) {
		if !s.Usable(r.Segment) {
			return &schema.Schema{}, nil
		}
		return r.Schema(ctx)
	})
	if err != nil {
		return nil, err
	}
	all := &schema.Schema{}
	for _, columns := range schemas {
		all.Merge(columns)
	}
	return all, nil
}
