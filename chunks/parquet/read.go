package parquet

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"
	"sort"

	"golang.org/x/sync/errgroup"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// tripBytes is how much Read fetches at once, unless one chunk needs more.
const tripBytes = 32 << 20

// A target is a chunk with its description decoded.
type target struct {
	chunks.Chunk
	layout    *layout
	columns   []column
	spans     []span // of the leaves of those columns
	everySpan []span // by the leaves' numbers
}

// locate decodes a chunk. What it has in common with the previous one is shared.
func locate(c chunks.Chunk, columns chunks.Columns, previous target) (t target, err error) {
	t = target{Chunk: c, layout: previous.layout, columns: previous.columns}
	if t.layout == nil || !bytes.Equal(c.Layout, previous.Layout) {
		if t.layout, err = decodeLayout(c.Layout); err != nil {
			return t, err
		}
		t.columns = t.layout.choose(columns)
	}
	t.everySpan, err = decodeLocator(c.Locator, len(t.layout.leaves))
	return t.only(t.columns), err
}

// only returns the target for other columns.
func (t target) only(columns []column) target {
	if t.columns, t.spans = columns, t.everySpan; countLeaves(columns) < len(t.everySpan) {
		t.spans = nil
		for _, c := range columns {
			t.spans = append(t.spans, t.everySpan[c.shape.first:c.shape.end]...)
		}
	}
	return t
}

// bytesBeyond returns about how much must be fetched on top of another chunk.
func (t target) bytesBeyond(other target) (n int64) {
	for i, s := range t.spans {
		var had span
		if i < len(other.spans) {
			had = other.spans[i]
		}
		shared := min(s.pages.End(), had.pages.End()) - max(s.pages.Offset, had.pages.Offset)
		if n += s.pages.Length - max(0, shared); s.dictionary != had.dictionary {
			n += s.dictionary.Length
		}
	}
	return n
}

// rangesOf returns the bytes that chunks need, in order and each once.
func rangesOf(targets ...target) []wire.Range {
	var ranges []wire.Range
	for _, t := range targets {
		for _, s := range t.spans {
			if ranges = append(ranges, s.pages); s.dictionary.Length > 0 {
				ranges = append(ranges, s.dictionary)
			}
		}
	}
	slices.SortFunc(ranges, func(a, b wire.Range) int { return cmp.Compare(a.Offset, b.Offset) })
	merged := ranges[:0]
	for _, r := range ranges {
		if last := len(merged) - 1; last >= 0 && r.Offset <= merged[last].End() {
			merged[last].Length = max(merged[last].Length, r.End()-merged[last].Offset)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (parquetFormat) Ranges(c chunks.Chunk, columns chunks.Columns) ([]wire.Range, bool, error) {
	t, err := locate(c, columns, target{})
	if err != nil {
		return nil, false, err
	}
	return rangesOf(t), false, nil
}

func (p parquetFormat) Read(ctx context.Context, f chunks.File, list []chunks.Chunk, columns chunks.Columns, visit func(*value.Batch) error) error {
	r := chunkReader{file: f, visit: visit, rows: new(rowReader)}
	defer r.close()
	var trip []target
	var previous target
	var size int64
	for _, c := range list {
		t, err := locate(c, columns, previous)
		if err != nil {
			return err
		}
		more := t.bytesBeyond(previous)
		if size > 0 && more > 0 && size+more > tripBytes {
			if err := r.readWithin(ctx, trip, p.limits); err != nil {
				return err
			}
			trip, size = trip[:0], 0
		}
		trip, size, previous = append(trip, t), size+more, t
	}
	return r.readWithin(ctx, trip, p.limits)
}

// A chunkReader keeps its leaves from chunk to chunk, so that a page or a
// dictionary that they share is decoded once.
type chunkReader struct {
	file   chunks.File
	visit  func(*value.Batch) error
	layout *layout
	rows   *rowReader

	ranges []wire.Range
	parts  [][]byte
	// loan holds the parts. Those of earlier trips are left to the collector, since a leaf may still be on a page of theirs.
	loan *buffers.Loan
}

func (r *chunkReader) close() {
	if r.rows.close(); r.loan != nil {
		r.loan.Return()
	}
}

// read fetches chunks in one round trip, and delivers them.
func (r *chunkReader) read(ctx context.Context, trip []target) (err error) {
	if r.ranges, r.parts = rangesOf(trip...), nil; len(r.ranges) > 0 {
		r.loan = new(buffers.Loan)
		if r.parts, err = r.file.ReadRanges(r.loan.Enter(ctx), r.ranges); err != nil {
			return err
		}
	}
	// A single chunk, which is what a hit usually reads, does not wait behind long reads.
	if len(trip) > 1 {
		endTurn, err := syncx.TakeTurn(ctx)
		if err != nil {
			return err
		}
		defer endTurn()
	}
	for _, t := range trip {
		if t.layout != r.layout {
			r.rows.close()
			r.layout, r.rows = t.layout, newRowReader(t.layout.schema, t.columns)
		}
		if err := r.seekAll(ctx, t.spans, len(trip) == 1); err != nil {
			return err
		}
		if _, _, err := r.rows.deliver(ctx, t.FirstRow, t.Rows, r.visit); err != nil {
			return err
		}
	}
	return nil
}

// stream returns fetched bytes.
func (r *chunkReader) stream(from, to int64) stream {
	i := sort.Search(len(r.ranges), func(i int) bool { return r.ranges[i].End() >= to })
	return streamOf(r.parts[i][from-r.ranges[i].Offset:to-r.ranges[i].Offset], from)
}

// seekAll can decompress the columns' first pages side by side, since that is most of the time
// that reading one chunk takes. A long read does better to use each page while its core has it cached.
func (r *chunkReader) seekAll(ctx context.Context, spans []span, sideBySide bool) (err error) {
	var large errgroup.Group
	large.SetLimit(runtime.GOMAXPROCS(0))
	for i, l := range r.rows.leaves {
		if s := spans[i]; sideBySide && s.pages.Offset != l.page.at.Offset && s.pages.Length+s.dictionary.Length >= minAheadPage {
			large.Go(func() error { return r.seek(ctx, l, s) })
		} else if err = r.seek(ctx, l, s); err != nil {
			break
		}
	}
	return cmp.Or(err, large.Wait())
}

// seek brings a leaf to the first entry of a span.
func (r *chunkReader) seek(ctx context.Context, l *leaf, s span) (err error) {
	defer recoverFault(&err)
	codec := r.layout.codecs[l.number()]
	if s.dictionary.Length > 0 && s.dictionary != l.dictionary.page.at {
		l.start(r.stream(s.dictionary.Offset, s.dictionary.End()), codec, math.MaxInt64)
		if _, err := l.available(); err != nil { // which loads the dictionary
			return err
		}
	}
	skip := s.skip
	if at := l.page.at; at.Length > 0 && at.Offset == s.pages.Offset && at.End() <= s.pages.End() && l.position() <= skip {
		l.pages.stream, skip = r.stream(at.End(), s.pages.End()), skip-l.position()
	} else {
		l.start(r.stream(s.pages.Offset, s.pages.End()), codec, math.MaxInt64)
		if _, err := l.available(); err != nil {
			return err
		}
	}
	for skip > 0 {
		n, err := l.discard(int(min(skip, batchRows)))
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		skip -= int64(n)
	}
	return nil
}

// discard passes over from 1 to most entries.
func (l *leaf) discard(most int) (n int, err error) {
	if l.nested {
		_, err = l.more()
		n = min(most, len(l.reps)-l.next)
		l.next += n
	} else if n, err = l.available(); n > 0 {
		n = min(most, n)
		err = l.decode(n)
	}
	if n == 0 && err == nil {
		err = l.endedEarly()
	}
	return n, err
}
