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
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/invindex"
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
	return table.URL(data, l.File.Name) + "#" + l.Span + "&v=" + strings.ReplaceAll(url.QueryEscape(l.File.Version), "+", "%20")
}

func (p *Plan) locate(ctx context.Context, x *Execution, visit func(Location) error) error {
	r := p.newRun(ctx, x)
	return r.execute(func(part *Part) error {
		unindexed, err := r.unindexed()
		if err != nil || unindexed.Stale(part.File.Name) {
			return err
		}
		if started, err := r.checkIfDeleted(part, visit); started || err != nil {
			return err
		}
		x.update(func() { x.delivered[part.File.Name], x.Chunks = true, x.Chunks+int64(len(part.Chunks)) })
		for _, c := range part.Chunks {
			if err := visit(locationOf(dataset.Object(&part.File), part.Format, c)); err != nil {
				r.abort(err)
				return err
			}
		}
		return nil
	}, func(f *reading) error { return r.scanChunks(f, visit) })
}

// checkIfDeleted starts to read a part whose file has deleted rows, since the indexes
// still hold those. Only the chunks in which a row that is left matches are visited.
func (r *run) checkIfDeleted(part *Part, visit func(Location) error) (started bool, err error) {
	deletions, err := r.State.Source.Deletions(r.ctx)
	if deletions == "" || err != nil {
		return false, err
	}
	f := &reading{object: dataset.Object(&part.File), indexed: true}
	file, openErr := r.State.File(r.ctx, f.object)
	if openErr == nil && !file.HasDeletes() {
		return false, nil
	}
	r.execution.update(func() { r.execution.Chunks += int64(len(part.Chunks)) })
	unvisited := part.Chunks
	visitChunk := func(m *Match) error {
		for len(unvisited) > 0 && unvisited[0].FirstRow <= m.Batch.FirstRow {
			c := unvisited[0]
			if unvisited = unvisited[1:]; m.Batch.FirstRow < c.FirstRow+c.Rows {
				return visit(locationOf(f.object, part.Format, c))
			}
		}
		return nil
	}
	r.start(min(part.File.Size, taskBytes), func() error {
		err := openErr
		if err == nil {
			err = file.Read(r.ctx, part.Format, part.Chunks, columnsOf(append([]string{}, r.condition.Columns()...)), r.visit(f, file, visitChunk))
		}
		return r.settle(f, err, 0, func(f *reading) error { return r.scanChunks(f, visit) })
	})
	return true, nil
}

// scanChunks visits the chunks of an unindexed file that hold a match.
func (r *run) scanChunks(f *reading, visit func(Location) error) error {
	file, err := r.State.File(r.ctx, f.object)
	if err != nil {
		return err
	}
	matched := false
	return file.Scan(r.ctx, datafile.Scan{
		Growing: true,
		Batch:   r.visit(f, file, func(*Match) error { matched = true; return nil }),
		EndChunk: func(format chunks.Format, c chunks.Chunk) error {
			if !matched {
				return nil
			}
			matched = false
			if err := visit(locationOf(f.object, format, c)); err != nil {
				return haltError{err}
			}
			return nil
		},
	})
}

// parseURI returns the file and the span of a chunk's URI.
func parseURI(data *blobstore.Store, uri string) (file blobstore.Object, span string, within bool, err error) {
	address, fragment, _ := strings.Cut(uri, "#")
	span, version, ok := strings.Cut(fragment, "&v=")
	escaped, within := strings.CutPrefix(address, data.URL(""))
	name, nameErr := url.PathUnescape(escaped)
	version, versionErr := url.QueryUnescape(version)
	switch {
	case !ok || nameErr != nil || versionErr != nil || version == "" || !strings.HasPrefix(span, "rows=") && !strings.HasPrefix(span, "bytes="):
		return file, "", false, advice.With(advice.UseLocate, fmt.Errorf("%q is not a chunk's URI", uri))
	case !within:
		name = table.OutsideName(name)
	}
	return blobstore.Object{Name: name, Version: version}, span, within, nil
}

// ReadChunk gives the rows of the chunk that a URI names. It fails with
// blobstore.ErrChanged if the file is no longer at that version.
func (e *Engine) ReadChunk(ctx context.Context, uri string, visit func(file blobstore.Object, row int64, record value.Value) error) error {
	object, span, within, err := parseURI(e.Data, uri)
	if err != nil {
		return err
	}
	var file *datafile.File
	part, err := dataset.WithLatest(ctx, e.Dataset, func(s *dataset.Snapshot) (_ *Part, err error) {
		if !within && s.Table == nil {
			return nil, fmt.Errorf("the chunk %q is not in %s", uri, e.Data.URL(""))
		}
		if s.Table != nil { // its files are not pinned, so the log must vouch for this one
			if _, err := s.Table.Stat(ctx, object.Name); err != nil {
				return nil, err
			}
		}
		file, err = s.File(ctx, object)
		if err != nil {
			return nil, err
		}
		return findChunk(ctx, s, object, span)
	})
	if datafile.Moved(err) && !errors.Is(err, invindex.ErrMissing) {
		return fmt.Errorf("chunk %s: %w", uri, blobstore.ErrChanged)
	} else if err != nil {
		return err
	}
	visitLive := func(row int64, record value.Value) error {
		if file.Deletes(row) {
			return nil
		}
		return visit(file.Object, row, record)
	}
	if part != nil {
		file.Size = part.File.Size
		err = file.Read(ctx, part.Format, part.Chunks, nil, func(b *value.Batch) (err error) {
			for i := 0; i < b.Rows && err == nil; i++ {
				err = visitLive(b.FirstRow+int64(i), b.Row(i))
			}
			return err
		})
	} else {
		err = scanForChunk(ctx, file, span, visitLive)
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
func findChunk(ctx context.Context, s *dataset.Snapshot, file blobstore.Object, span string) (*Part, error) {
	records, err := s.Find(ctx, []string{file.Name})
	record := records[file.Name]
	if err != nil || record.Version != file.Version || !s.Usable(record.Segment.Segment) {
		return nil, err
	}
	segment := &SegmentPlan{Reader: record.Segment, Chunks: roaring.New()}
	segment.Chunks.AddRange(uint64(record.FirstChunk), uint64(record.FirstChunk+record.Chunks))
	for part, err := range (&Plan{State: &ReadState{Snapshot: s}}).Parts(ctx, segment) {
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
func scanForChunk(ctx context.Context, file *datafile.File, span string, visit func(int64, value.Value) error) error {
	if file.Projection == nil {
		now, err := file.Store.Stat(ctx, file.Name)
		if err != nil {
			return err
		}
		if now.Version != file.Version {
			return blobstore.ErrChanged
		}
		file.Size = now.Size
	}
	var first, last int64
	n, _ := fmt.Sscanf(span, "rows=%d-%d", &first, &last)
	byRows := n == 2
	var held []value.Value
	var scan datafile.Scan
	scan.Batch = func(b *value.Batch) (err error) {
		for i := 0; i < b.Rows && err == nil; i++ {
			switch row := b.FirstRow + int64(i); {
			case !byRows:
				held = append(held, b.Row(i))
			case row >= first:
				if err = visit(row, b.Row(i)); err == nil && row >= last {
					err = ErrStop
				}
			}
		}
		return err
	}
	scan.EndChunk = func(format chunks.Format, c chunks.Chunk) (err error) {
		if byRows || locationOf(file.Object, format, c).Span != span {
			held = held[:0]
			return nil
		}
		for i := 0; i < len(held) && err == nil; i++ {
			err = visit(c.FirstRow+int64(i), held[i])
		}
		return errors.Join(err, ErrStop)
	}
	if err := file.Scan(ctx, scan); err != nil {
		return err
	}
	return errors.New("the file has no such chunk; locate it again")
}
