package parquet

import (
	"context"
	"errors"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
)

type scan struct {
	rows      *rowReader
	sink      chunks.Sink
	chunkRows int64
	locate    bool // every column is read, so chunks can be read again
	layout    []byte
	nextRow   int64
}

func (p parquetFormat) Scan(ctx context.Context, f chunks.File, opts chunks.Options, columns chunks.Columns, sink chunks.Sink) error {
	foot, err := readFooter(ctx, f)
	if err != nil {
		return err
	}
	schema, err := newSchema(foot.elements)
	if err == nil && p.label != nil {
		schema.root.relabel(p.label)
		schema, err = newSchema(foot.elements)
	}
	if err != nil {
		return chunks.Faultf("the Parquet schema cannot be read: %v", err)
	}
	if err := foot.check(schema); err != nil {
		return err
	}
	chosen := schema.choose(columns)
	giveBack, err := syncx.ReserveMemory(ctx, workingBytes(foot, chosen))
	if err != nil {
		return err
	}
	defer giveBack()
	rows := newRowReader(schema, chosen)
	fetch := newFetcher(ctx, f, foot, rows.leaves)
	defer func() {
		fetch.cancel()
		rows.close() // waits for pages, whose loading can start requests
		fetch.running.Wait()
	}()
	if err := sink.Batch(&rows.batch); err != nil || len(schema.leaves) == 0 {
		return err
	}
	s := scan{rows: rows, sink: sink, chunkRows: opts.ChunkRows, locate: len(rows.leaves) == len(schema.leaves)}
	if s.chunkRows <= 0 {
		s.chunkRows = chunks.DefaultChunkRows
	}
	for i, group := range foot.groups {
		if i == 0 || !slices.EqualFunc(group.columns, foot.groups[i-1].columns, sameCodec) {
			s.layout = encodeLayout(foot.elements, group.columns)
		}
		if err := fetch.open(group); err != nil {
			return err
		}
		for left := group.rows; left > 0; left -= s.chunkRows {
			if err := s.chunk(ctx, min(left, s.chunkRows)); err != nil {
				return err
			}
		}
		if err := rows.checkEnd(); err != nil {
			return err
		}
	}
	return nil
}

// workingBytes guesses what a scan holds at most: a page and a dictionary of each
// column, of the megabyte that writers aim at, both as stored and decompressed.
func workingBytes(foot *footer, chosen []column) (most int64) {
	const usualPage, overhead = 1 << 20, 16 << 10
	for _, group := range foot.groups {
		var total int64
		for _, column := range chosen {
			for _, c := range group.columns[column.shape.first:column.shape.end] {
				total += min(c.Length, usualPage) + min(max(c.size, c.Length), 2*usualPage) + overhead
			}
		}
		most = max(most, total)
	}
	return most
}

func sameCodec(a, b columnChunk) bool { return a.codec == b.codec }

// chunk delivers a chunk. After a fault, the rows before it make a shorter one.
func (s *scan) chunk(ctx context.Context, rows int64) error {
	for _, l := range s.rows.leaves {
		l.used = span{}
	}
	given, own, err := s.rows.deliver(ctx, s.nextRow, rows, s.sink.Batch)
	if _, fault := errors.AsType[*chunks.FormatError](err); err != nil && (!own || !fault || given == 0) {
		return err
	}
	c := chunks.Chunk{FirstRow: s.nextRow, Rows: given, Layout: s.layout}
	if s.nextRow += given; s.locate {
		c.Locator = encodeLocator(s.rows.leaves)
	}
	if err := s.sink.EndChunk(c); err != nil {
		return err
	}
	return err
}

// checkEnd refuses values beyond a row group's last row, which would go unseen.
func (r *rowReader) checkEnd() (err error) {
	defer recoverFault(&err)
	for _, l := range r.leaves {
		left := len(l.reps) - l.next
		if left == 0 {
			if left, err = l.available(); err != nil {
				return err
			}
		}
		if left > 0 {
			return l.fault(errors.New("the column has more rows than its row group"))
		}
	}
	return nil
}
