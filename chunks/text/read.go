package text

import (
	"bytes"
	"context"
	"io"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/text/internal/unpack"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// waveBytes is how much is fetched in one round trip. A longer run is streamed.
const waveBytes = 32 << 20

// A run is one range of a file, and the parts that one pass over it gives.
type run struct {
	file  wire.Range
	parts []part
}

// plan joins chunks of compressed text whose ranges overlap, so that no byte is
// fetched or decoded twice. The File joins the ranges of plain text.
func plan(list []chunks.Chunk) ([]run, error) {
	var runs []run
	for _, c := range list {
		parts, err := partsOf(c)
		if err != nil {
			return nil, err
		}
		at := parts[0].at
		if len(runs) == 0 || !runs[len(runs)-1].leadsTo(at) {
			runs = append(runs, run{file: at.file})
		}
		r := &runs[len(runs)-1]
		r.file.Length = max(r.file.Length, at.file.End()-r.file.Offset)
		r.parts = append(r.parts, parts...)
	}
	return runs, nil
}

func (r *run) leadsTo(next locator) bool {
	last := r.parts[len(r.parts)-1].at
	switch {
	case len(next.steps) == 0 || next.file.Offset > r.file.End():
		return false
	case next.member == last.member:
		return next.text.Offset >= last.text.End()
	}
	return next.member.shared > 0 && next.inArchive().Offset >= last.inArchive().End()
}

// A wave is runs that are fetched together, or one that is too long for that.
type wave struct {
	runs  []run
	parts [][]byte
	err   error
	done  chan struct{}
}

// nextWave starts to fetch the first of the runs.
func nextWave(ctx context.Context, f chunks.File, runs []run) *wave {
	var ranges []wire.Range
	for size := int64(0); len(ranges) < len(runs); {
		r := runs[len(ranges)].file
		if size += r.Length; size > waveBytes {
			break
		}
		ranges = append(ranges, r)
	}
	w := &wave{runs: runs[:min(max(len(ranges), 1), len(runs))], done: make(chan struct{})}
	if len(ranges) == 0 {
		close(w.done)
		return w
	}
	go func() {
		defer close(w.done)
		w.parts, w.err = f.ReadRanges(ctx, ranges)
	}()
	return w
}

func (format) Read(ctx context.Context, f chunks.File, list []chunks.Chunk, columns chunks.Columns, visit func(*value.Batch) error) error {
	runs, err := plan(list)
	if err != nil {
		return err
	}
	r := &reader{buffers: bufferPool.Get().(*buffers), columns: columns, receiver: receiver{visit: visit}}
	defer r.release()
	ctx, cancel := context.WithCancel(ctx)
	next := nextWave(ctx, f, runs)
	defer func() {
		cancel()
		<-next.done
	}()
	for len(runs) > 0 {
		w := next
		if <-w.done; w.err != nil {
			return w.err
		}
		runs = runs[len(w.runs):]
		next = nextWave(ctx, f, runs)
		for i, run := range w.runs {
			var src io.ReadCloser
			if w.parts != nil {
				src = io.NopCloser(bytes.NewReader(w.parts[i]))
			} else if compressed := len(run.parts[0].at.steps) > 0; compressed {
				src = openPieces(ctx, f, run.file)
			} else if src, err = openStream(ctx, f, run.file); err != nil {
				return err
			}
			err = r.readRun(ctx, src, run)
			if src.Close(); err != nil {
				return err
			}
		}
	}
	return nil
}

type reader struct {
	*buffers
	receiver
	columns chunks.Columns

	stored []byte
	layout *layout
}

func (r *reader) readRun(ctx context.Context, src io.Reader, run run) error {
	first := run.parts[0]
	shared := first.at.member.shared
	if shared == 0 {
		return r.readText(ctx, src, run.parts)
	}
	archive, err := unpack.Reopen(ctx, src, first.at.steps[:shared])
	if err != nil {
		return unlessEOF(err, first)
	}
	defer archive.Close()
	offset := first.at.inArchive().Offset
	for parts := run.parts; len(parts) > 0; {
		n := 1
		for n < len(parts) && parts[n].at.member == parts[0].at.member {
			n++
		}
		start, end := parts[0].at.inArchive().Offset, parts[n-1].at.inArchive().End()
		if err := unpack.Skip(ctx, archive, start-offset); err != nil {
			return unlessEOF(err, parts[0])
		}
		content := &io.LimitedReader{R: archive, N: end - start}
		if err := r.readText(ctx, exactly{content}, parts[:n]); err != nil {
			return err
		}
		offset, parts = end-content.N, parts[n:]
	}
	return nil
}

// readText reads parts of one file or member, where src begins at what the first of them needs.
func (r *reader) readText(ctx context.Context, src io.Reader, parts []part) error {
	first := parts[0].at
	if steps := first.steps[first.member.shared:]; len(steps) > 0 {
		text, err := unpack.Reopen(ctx, src, steps)
		if err != nil {
			return unlessEOF(err, parts[0])
		}
		defer text.Close()
		src = text
	}
	r.member = first.member.name
	offset := first.text.Offset
	for _, p := range parts {
		if err := unpack.Skip(ctx, src, p.at.text.Offset-offset); err != nil {
			return unlessEOF(err, p)
		}
		text := &io.LimitedReader{R: src, N: p.at.text.Length}
		if err := r.readPart(ctx, text, p); err != nil {
			return err
		}
		offset = p.at.text.End() - text.N
	}
	return nil
}

func (r *reader) readPart(ctx context.Context, text *io.LimitedReader, p part) (err error) {
	if r.layout == nil || !bytes.Equal(p.layout, r.stored) {
		if r.layout, err = decodeLayout(p.layout); err != nil {
			return err
		}
		r.stored = p.layout
	}
	r.in.Reset(ctx, exactly{text}, r.layout.form, 0)
	r.out.Reset(&r.in, r.layout.legacy, r.columns, r.batch)
	parser := r.layout.parser(&r.out)
	parser.Resume(p.at.state)
	for r.out.Row = p.firstRow; r.out.Row < p.firstRow+p.rows; {
		if err := r.in.Step(parser); r.failed {
			return err
		} else if err != nil {
			return unlessEOF(err, p)
		}
	}
	return r.out.Flush()
}

// exactly ends where its limit does, though the data just beyond is cut off or
// damaged, and a decoder says so along with the last bytes.
type exactly struct{ *io.LimitedReader }

func (e exactly) Read(p []byte) (int, error) {
	n, err := e.LimitedReader.Read(p)
	if e.N == 0 {
		err = io.EOF
	}
	return n, err
}

func unlessEOF(err error, p part) error {
	if err == io.EOF { //nolint:errorlint // An error that wraps io.EOF is not the end.
		return chunks.Faultf("it does not have the %d rows from row %d that it had when it was indexed", p.rows, p.firstRow)
	}
	return err
}
