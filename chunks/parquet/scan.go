package parquet

import (
	"context"
	"errors"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A scan reads some columns of some row groups, all at once.
type scan struct {
	file      chunks.File
	footer    *footer
	schema    *schema
	chunkRows int64
	locate    bool // the caller reads every column, so chunks can be read again
	nextRow   int64

	rows   *rowReader
	sink   chunks.Sink
	layout []byte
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
	sizes, err := measurePages(ctx, f, foot.groups, chosen, p.limits)
	if err != nil {
		return err
	}
	var mostBytes int64
	for _, group := range foot.groups {
		mostBytes = max(mostBytes, sumOverLeaves(chosen, sizes.workingBytes(group)))
	}
	giveBack, err := syncx.ReserveMemory(ctx, mostBytes)
	if err != nil {
		return err
	}
	defer giveBack()
	if err := sink.Batch(&value.Batch{Columns: emptyVectors(chosen)}); err != nil || len(schema.leaves) == 0 {
		return err
	}
	s := scan{file: f, footer: foot, schema: schema, chunkRows: opts.ChunkRows, locate: len(chosen) == len(schema.columns)}
	if s.chunkRows <= 0 {
		s.chunkRows = chunks.DefaultChunkRows
	}
	if p.limits.Fits(mostBytes) {
		return s.run(ctx, foot.groups, chosen, sink)
	}
	for _, group := range foot.groups {
		if err := s.runInPasses(ctx, group, chosen, planPasses(chosen, sizes.workingBytes(group), p.limits), sink); err != nil {
			return err
		}
		s.nextRow += group.rows
	}
	return nil
}

// run works on a copy of the scan, so that each pass starts from the same row.
func (s scan) run(ctx context.Context, groups []rowGroup, columns []column, sink chunks.Sink) error {
	rows := newRowReader(s.schema, columns)
	s.rows, s.sink = rows, sink
	fetch := newFetcher(ctx, s.file, s.footer.dataEnd, groups, rows.leaves)
	defer func() {
		fetch.cancel()
		rows.close() // waits for pages, whose loading can start requests
		fetch.running.Wait()
	}()
	for i, group := range groups {
		if i == 0 || !slices.EqualFunc(group.columns, groups[i-1].columns, sameCodec) {
			s.layout = encodeLayout(s.footer.elements, group.columns)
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
		spans := make([]span, len(s.rows.leaves))
		for i, l := range s.rows.leaves {
			spans[i] = l.used
		}
		c.Locator = encodeLocator(spans)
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
