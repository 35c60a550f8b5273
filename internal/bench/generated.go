package main

import (
	"fmt"
	"io"
	"runtime"
	"testing"

	"gocloud.dev/blob"
	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/schema"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	generatedHeader = "request_id,status\n"
	generatedSuffix = ",200\n"
	generatedRow    = guidSize + len(generatedSuffix)
	sorterMemory    = 64 << 20 // as a refresh has it
)

// generatedFile is a CSV file that is made as it is read. It is the number of its first GUID.
type generatedFile int

func (f generatedFile) ReadAt(p []byte, offset int64) (int, error) {
	n := copy(p, generatedHeader[min(int(offset), len(generatedHeader)):])
	at := max(int(offset)-len(generatedHeader), 0)
	var line [generatedRow]byte
	for row, skip := at/generatedRow, at%generatedRow; n < len(p); row, skip = row+1, 0 {
		n += copy(p[n:], append(appendGUID(line[:0], int(f)+row), generatedSuffix...)[skip:])
	}
	return n, nil
}

func generatedLake(files, rows int, m *meter) *blob.Bucket {
	disk := faulty.New()
	size := int64(len(generatedHeader) + rows*generatedRow)
	for i := range files {
		disk.Mount(partName(i, "csv"), io.NewSectionReader(generatedFile(i*rows), 0, size))
	}
	return disk.Bucket(m.hook)
}

func partName(n int, format string) string { return fmt.Sprintf("part-%07d.%s", n, format) }

// A shortcut indexes a generated lake as a refresh does, but parses only the
// first file. The others have the same shape, and their GUIDs go straight to the hasher.
type shortcut struct {
	t       *testing.T
	d       *dataset.Dataset
	base    *manifest.Manifest
	objects []blobstore.Object
	rows    int              // in each file
	shape   []invindex.Entry // of each file
}

func newShortcut(t *testing.T, data *blob.Bucket, index string, rows int) *shortcut {
	d, err := dataset.Open(t.Context(), "", dataset.Options{DataBucket: data, Index: index})
	check(t, err)
	s := &shortcut{t: t, d: d, rows: rows}
	s.base, err = d.Log.Latest(t.Context())
	check(t, err)
	s.objects, err = syncx.Collect(d.Data.List(t.Context(), blobstore.ListOptions{}))
	check(t, err)

	var columns schema.Schema
	scan := datafile.Scan{
		Batch: func(b *value.Batch) error {
			columns.Observe(b)
			return nil
		},
		EndChunk: func(format chunks.Format, c chunks.Chunk) error {
			s.shape = append(s.shape, invindex.Entry{FirstRow: c.FirstRow, Rows: c.Rows, Format: format.Name(), Layout: c.Layout, Locator: c.Locator})
			return nil
		},
	}
	check(t, d.At(s.base).Scan(t.Context(), s.objects[0], scan))
	s.shape[0].Schema = columns.Marshal()
	return s
}

// addSegment writes and commits a segment of the files numbered from first up to end.
func (s *shortcut) addSegment(first, end int) {
	t, ctx, settings := s.t, s.t.Context(), s.base.Settings
	var entries []invindex.Entry
	var numbers []uint32
	for _, o := range s.objects[first:end] {
		file := invindex.File{Name: o.Name, Version: o.Version, Size: o.Size, Rows: int64(s.rows), FirstChunk: uint32(len(entries)), Chunks: uint32(len(s.shape))}
		for _, entry := range s.shape {
			entry.File, entry.Chunk = file, uint32(len(entries))
			entries, numbers = append(entries, entry), append(numbers, entry.Chunk)
		}
	}
	w := s.d.Segments.NewWriter(s.base.Version, settings.Reading, settings.Tuning)
	defer w.Close()
	check(t, w.WriteEntries(syncx.Values(entries)))

	def := kinds.Active(s.base)[0]
	kind, _ := kinds.Of(def)
	builder, err := kind.NewBuilder(def, index.Env{Seed: s.base.Seed, KeyBits: settings.KeyBits, Memory: sorterMemory})
	check(t, err)
	defer builder.Close()
	var g errgroup.Group
	g.SetLimit(runtime.GOMAXPROCS(0))
	for i := range end - first {
		g.Go(func() error { return s.addFile(builder.File(), first+i, numbers[i*len(s.shape):][:len(s.shape)]) })
	}
	check(t, g.Wait())
	check(t, builder.Write(ctx, w, numbers))
	segment, err := w.Finish(ctx)
	segment.Rules = settings.Rules
	check(t, err)

	s.base, err = indexer.Update(ctx, s.d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("refresh")
		next.Segments = append(next.Segments, segment)
		for _, o := range s.objects[first:end] {
			next.Ranges[next.RangeOf(o.Name)].Add(1, o.Name, o.Version)
		}
		return next, indexer.Rebalance(ctx, s.d, next, false)
	})
	check(t, err)
}

func (s *shortcut) addFile(builder index.FileBuilder, file int, numbers []uint32) error {
	const batchRows = 2048
	batch := value.Batch{Columns: []value.Vector{{Name: "request_id", Type: &value.Type{Kind: value.Cell}}}}
	ids := &batch.Columns[0]
	for i, chunk := range s.shape {
		for row, end := int(chunk.FirstRow), int(chunk.FirstRow+chunk.Rows); row < end; {
			batch.FirstRow, batch.Rows = int64(row), min(batchRows, end-row)
			ids.Data, ids.Offsets = ids.Data[:0], append(ids.Offsets[:0], 0)
			for range batch.Rows {
				ids.Data = appendGUID(ids.Data, file*s.rows+row)
				ids.Offsets = append(ids.Offsets, uint32(len(ids.Data)))
				row++
			}
			if err := builder.Add(numbers[i], &batch); err != nil {
				return err
			}
		}
		if err := builder.EndChunk(numbers[i]); err != nil {
			return err
		}
	}
	builder.Finish(numbers)
	return nil
}
