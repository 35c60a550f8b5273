package orc

import (
	"context"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	footersPerRound = 64
	longestGroup    = 1 << 20 // a row group with more rows is cut as if there were no index
)

// A scan is one pass over a file.
type scan struct {
	file       chunks.File
	sink       chunks.Sink
	footer     *footer
	chosen     []namedNode
	chunkRows  int64
	roundBytes int64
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
		chunkRows: rowsPerChunk(ft.stride, opts.ChunkRows), roundBytes: roundBytes,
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

// workingBytes guesses what decoding a stripe holds: a block or two of each stream.
func workingBytes(streams []wire.Range) (total int64) {
	const usualBlock, usualRatio, overhead = 256 << 10, 4, 16 << 10
	for _, stream := range streams {
		total += min(min(stream.Length, usualBlock)*usualRatio, 2*usualBlock) + overhead
	}
	return total
}

func (s *scan) stripe(ctx context.Context, st stripe, storedFooter []byte) error {
	source, zone, err := parseStripeFooter(storedFooter, st, &s.footer.layout)
	if err != nil {
		return within(err, "in the ORC stripe at byte %d", st.offset)
	}
	l := s.footer.layout.inZone(zone)
	storedLayout := l.encode()
	streams := source.ranges(s.chosen)
	giveBack, err := syncx.ReserveMemory(ctx, workingBytes(streams))
	if err != nil {
		return err
	}
	defer giveBack()
	w := newWindows(ctx, s.file, streams, s.roundBytes)
	defer w.close()
	d := newDecoding(l.codec, w.open)
	defer d.release()
	r := newRowReader(d, l, source, s.chosen, map[int]*dictionary{})

	for end := s.row + st.rows; s.row < end; {
		r.startChunk()
		rows, err := r.read(ctx, s.row, min(s.chunkRows, end-s.row), s.sink.Batch)
		// The rows before a fault make a short chunk.
		if rows > 0 && (err == nil || isFault(d.err)) {
			chunk := chunks.Chunk{FirstRow: s.row, Rows: rows, Layout: storedLayout, Locator: r.locate().encode()}
			if err := s.sink.EndChunk(chunk); err != nil {
				return err
			}
		}
		if err != nil {
			return err
		}
		s.row += rows
	}
	return nil
}
