package orc

import (
	"context"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/internal/passes"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	footersPerRound = 64
	longestGroup    = 1 << 20 // a row group with more rows is cut as if there were no index
)

// A scan is one reading of a whole file.
type scan struct {
	file       chunks.File
	sink       chunks.Sink
	footer     *footer
	chosen     []namedNode
	chunkRows  int64
	roundBytes int64
	limits     passes.Limits
	row        int64 // the next one
}

func (o format) Scan(ctx context.Context, f chunks.File, opts chunks.Options, columns chunks.Columns, sink chunks.Sink) error {
	ft, err := readFooter(ctx, f)
	if err != nil {
		return err
	}
	if o.label != nil {
		ft.layout.relabel(o.label)
	}
	s := scan{
		file: f, sink: sink, footer: ft, chosen: ft.layout.choose(columns),
		chunkRows: rowsPerChunk(ft.stride, opts.ChunkRows), roundBytes: roundBytes, limits: o.limits,
	}
	return s.run(ctx)
}

// rowsPerChunk keeps to whole row groups, where a file has them.
func rowsPerChunk(stride, wanted int64) int64 {
	switch {
	case stride > 0 && stride <= longestGroup:
		return max(wanted/stride, 1) * stride
	case wanted > 0:
		return wanted
	}
	return chunks.DefaultChunkRows
}

func (s *scan) run(ctx context.Context) error {
	if len(s.chosen) > 0 {
		if err := s.sink.Batch(&value.Batch{Columns: emptyVectors(s.chosen)}); err != nil {
			return err
		}
	}
	for rest := s.footer.stripes; len(rest) > 0; {
		var ranges []wire.Range
		for size := int64(0); len(ranges) < min(len(rest), footersPerRound) && size < s.roundBytes; {
			r := rest[len(ranges)].footer()
			ranges, size = append(ranges, r), size+r.Length
		}
		footers, err := s.file.ReadRanges(ctx, ranges)
		if err != nil {
			return err
		}
		for i, stored := range footers {
			if err := s.stripe(ctx, rest[i], stored); err != nil {
				return err
			}
		}
		rest = rest[len(ranges):]
	}
	if s.footer.rows > s.row {
		return chunks.Faultf("its ORC footer counts %d rows, but its stripes hold %d", s.footer.rows, s.row)
	}
	return nil
}

func (s *scan) stripe(ctx context.Context, st stripe, storedFooter []byte) error {
	source, zone, err := parseStripeFooter(storedFooter, st, &s.footer.layout)
	if err != nil {
		return within(err, "in the ORC stripe at byte %d", st.offset)
	}
	l := s.footer.layout.inZone(zone)
	workingBytes := func(id int) int64 { return source[id].workingBytes(l.codec, 2*smallestWindow) }
	giveBack, err := syncx.ReserveMemory(ctx, sumOverNodes(s.chosen, workingBytes))
	if err != nil {
		return err
	}
	defer giveBack()
	if plan := planPasses(s.chosen, workingBytes, s.limits); plan == nil {
		err = s.columns(ctx, l, source, st.rows, s.chosen, s.sink)
	} else {
		err = plan.Scan(ctx, func(pass int, sink chunks.Sink) error {
			return s.columns(ctx, l, source, st.rows, columnsIn(pass, plan, s.chosen), sink)
		}, l.joinLocators, s.sink)
	}
	s.row += st.rows
	return err
}

// columns decodes some columns of the next stripe, all at once.
func (s *scan) columns(ctx context.Context, l *layout, source locator, rows int64, chosen []namedNode, sink chunks.Sink) error {
	storedLayout := l.encode()
	w := newWindows(ctx, s.file, source.ranges(chosen), s.roundBytes)
	defer w.close()
	d := newDecoding(l.codec, w.open)
	defer d.release()
	r := newRowReader(d, l, source, chosen, map[int]*dictionary{})

	for row, end := s.row, s.row+rows; row < end; {
		r.startChunk()
		given, err := r.read(ctx, row, min(s.chunkRows, end-row), sink.Batch)
		// The rows before a fault make a short chunk.
		if given > 0 && (err == nil || isFault(d.err)) {
			chunk := chunks.Chunk{FirstRow: row, Rows: given, Layout: storedLayout, Locator: r.locate().encode()}
			if err := sink.EndChunk(chunk); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
		row += given
	}
	return nil
}
