package query

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Location names one chunk of one version of a file.
type Location struct {
	File           blobstore.Object
	FirstRow, Rows int64
	// Span is `bytes=A-B` where those bytes are whole records, else `rows=A-B`. Both ends are included.
	Span string
}

func locationOf(file blobstore.Object, format chunks.Format, c chunks.Chunk) Location {
	l := Location{File: file, FirstRow: c.FirstRow, Rows: c.Rows, Span: fmt.Sprintf("rows=%d-%d", c.FirstRow, c.FirstRow+c.Rows-1)}
	if ranges, alone, err := format.Ranges(c, nil); err == nil && alone && len(ranges) == 1 {
		l.Span = fmt.Sprintf("bytes=%d-%d", ranges[0].Offset, ranges[0].End()-1)
	}
	return l
}

// URI returns the chunk's name.
func (l Location) URI(data *blobstore.Store) string {
	return data.URL(l.File.Name) + "#" + l.Span + "&v=" + strings.ReplaceAll(url.QueryEscape(l.File.Version), "+", "%20")
}

// Locate calls visit, from many goroutines, with the chunks that may match. It
// reads no indexed file; unindexed ones it scans.
func (p *Plan) Locate(ctx context.Context, a *Answer, visit func(Location) error) error {
	r := p.newRun(ctx, a)
	scan := func(f *reading) error {
		matched := false
		scan := datafile.Scan{
			Store: p.View.Dataset.Data, Object: f.object, Options: p.View.Settings.Options,
			Batch: r.visit(f, func(*Match) error { matched = true; return nil }),
			EndChunk: func(name string, c chunks.Chunk) error {
				format, _ := datafile.FormatNamed(name)
				if !matched {
					return nil
				}
				matched = false
				if err := visit(locationOf(f.object, format, c)); err != nil {
					return haltError{err}
				}
				return nil
			},
		}
		return scan.Run(r.ctx)
	}
	return r.execute(func(part *Part) error {
		coverage, err := r.coverage()
		if err != nil || coverage.Stale(part.File.Name) {
			return err
		}
		a.update(func() { a.given[part.File.Name], a.Chunks = true, a.Chunks+int64(len(part.Chunks)) })
		for _, c := range part.Chunks {
			if err := visit(locationOf(dataset.Object(&part.File), part.Format, c)); err != nil {
				r.abort(err)
				return err
			}
		}
		return nil
	}, func(object blobstore.Object) error {
		f := &reading{object: object}
		return r.settle(f, scan(f), 0, scan)
	})
}

// parseURI returns the file and the span of a chunk's URI.
func parseURI(data *blobstore.Store, uri string) (file blobstore.Object, span string, err error) {
	address, fragment, _ := strings.Cut(uri, "#")
	span, version, ok := strings.Cut(fragment, "&v=")
	escaped, within := strings.CutPrefix(address, data.URL(""))
	name, nameErr := url.PathUnescape(escaped)
	version, versionErr := url.QueryUnescape(version)
	switch {
	case !ok || nameErr != nil || versionErr != nil || version == "" || !strings.HasPrefix(span, "rows=") && !strings.HasPrefix(span, "bytes="):
		return file, "", fmt.Errorf("%q is not a chunk's URI, such as `chunkdex locate` prints", uri)
	case !within:
		return file, "", fmt.Errorf("the chunk %q is not in %s", uri, data.URL(""))
	}
	return blobstore.Object{Name: name, Version: version}, span, nil
}

// ReadChunk gives the rows of the chunk that a URI names. It fails with
// blobstore.ErrChanged if the file is no longer at that version.
func (e *Engine) ReadChunk(ctx context.Context, uri string, visit func(file blobstore.Object, row int64, record value.Value) error) error {
	file, span, err := parseURI(e.Data, uri)
	if err != nil {
		return err
	}
	type found struct {
		options chunks.Options
		part    *Part
	}
	f, err := dataset.WithLatest(ctx, e.Dataset, func(s *dataset.Snapshot) (found, error) {
		part, err := e.findChunk(ctx, s, file, span)
		return found{s.Settings.Options, part}, err
	})
	if err != nil {
		return err
	}
	if f.part != nil {
		file = dataset.Object(&f.part.File)
		err = datafile.Read(ctx, e.Data, file, f.part.Format, f.part.Chunks, nil, func(b *value.Batch) (err error) {
			for i := 0; i < b.Rows && err == nil; i++ {
				err = visit(file, b.FirstRow+int64(i), b.Row(i))
			}
			return err
		})
	} else {
		err = e.scanForChunk(ctx, f.options, file, span, visit)
	}
	if datafile.Moved(err) {
		err = blobstore.ErrChanged
	}
	if err != nil && !errors.Is(err, ErrStop) {
		return fmt.Errorf("chunk %s: %w", uri, err)
	}
	return nil
}

// findChunk returns the indexed chunk with the given span, or nil.
func (e *Engine) findChunk(ctx context.Context, s *dataset.Snapshot, file blobstore.Object, span string) (*Part, error) {
	records, err := s.Find(ctx, []string{file.Name})
	record := records[file.Name]
	if err != nil || record.Version != file.Version || !s.Usable(record.Segment.Segment) {
		return nil, err
	}
	segment := &SegmentPlan{Reader: record.Segment, Chunks: roaring.New()}
	segment.Chunks.AddRange(uint64(record.FirstChunk), uint64(record.FirstChunk+record.Chunks))
	for part, err := range (&Plan{View: &View{Snapshot: s}}).Parts(ctx, segment) {
		if err != nil {
			return nil, err
		}
		for _, c := range part.Chunks {
			if locationOf(file, part.Format, c).Span == span {
				part.Chunks = []chunks.Chunk{c}
				return part, nil
			}
		}
	}
	return nil, nil
}

// scanForChunk reads a chunk that the index does not have, from its file's start.
func (e *Engine) scanForChunk(ctx context.Context, options chunks.Options, file blobstore.Object, span string, visit func(blobstore.Object, int64, value.Value) error) error {
	now, err := e.Data.Stat(ctx, file.Name)
	if err != nil {
		return err
	}
	if now.Version != file.Version {
		return blobstore.ErrChanged
	}
	var first, last int64
	n, _ := fmt.Sscanf(span, "rows=%d-%d", &first, &last)
	byRows := n == 2
	var held []value.Value
	scan := datafile.Scan{Store: e.Data, Object: now, Options: options}
	scan.Batch = func(b *value.Batch) (err error) {
		for i := 0; i < b.Rows && err == nil; i++ {
			switch row := b.FirstRow + int64(i); {
			case !byRows:
				held = append(held, b.Row(i))
			case row >= first:
				if err = visit(now, row, b.Row(i)); err == nil && row >= last {
					err = ErrStop
				}
			}
		}
		return err
	}
	scan.EndChunk = func(name string, c chunks.Chunk) (err error) {
		if format, _ := datafile.FormatNamed(name); byRows || locationOf(now, format, c).Span != span {
			held = held[:0]
			return nil
		}
		for i := 0; i < len(held) && err == nil; i++ {
			err = visit(now, c.FirstRow+int64(i), held[i])
		}
		return errors.Join(err, ErrStop)
	}
	if err := scan.Run(ctx); err != nil {
		return err
	}
	return errors.New("the file has no such chunk; locate it again")
}
