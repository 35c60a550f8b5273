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

// A run is one range of a file, and the chunks that one pass over it gives.
type run struct {
	file   wire.Range
	chunks []chunks.Chunk
	at     []locator
}

// plan joins chunks of compressed text whose ranges overlap, so that no byte is
// fetched or decoded twice. The File joins the ranges of plain text.
func plan(list []chunks.Chunk) ([]run, error) {
	var runs []run
	for _, c := range list {
		at, err := decodeLocator(c.Locator)
		if err != nil {
			return nil, err
		}
		if len(runs) == 0 || !runs[len(runs)-1].leadsTo(at) {
			runs = append(runs, run{file: at.file})
		}
		r := &runs[len(runs)-1]
		r.file.Length = max(r.file.Length, at.file.End()-r.file.Offset)
		r.chunks, r.at = append(r.chunks, c), append(r.at, at)
	}
	return runs, nil
}

func (r *run) leadsTo(next locator) bool {
	return len(next.steps) > 0 && next.file.Offset <= r.file.End() && next.text.Offset >= r.at[len(r.at)-1].text.End()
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
	if steps := run.at[0].steps; len(steps) > 0 {
		text, err := unpack.Reopen(ctx, src, steps)
		if err != nil {
			return unlessEOF(err, run.chunks[0])
		}
		defer text.Close()
		src = text
	}
	offset := run.at[0].text.Offset
	for i, at := range run.at {
		if err := unpack.Skip(ctx, src, at.text.Offset-offset); err != nil {
			return unlessEOF(err, run.chunks[i])
		}
		text := &io.LimitedReader{R: src, N: at.text.Length}
		if err := r.readChunk(ctx, text, run.chunks[i], at.state); err != nil {
			return err
		}
		offset = at.text.End() - text.N
	}
	return nil
}

func (r *reader) readChunk(ctx context.Context, text *io.LimitedReader, c chunks.Chunk, state byte) (err error) {
	if r.layout == nil || !bytes.Equal(c.Layout, r.stored) {
		if r.layout, err = decodeLayout(c.Layout); err != nil {
			return err
		}
		r.stored = c.Layout
	}
	r.in.Reset(ctx, exactly{text}, r.layout.form, 0)
	r.out.Reset(&r.in, r.layout.legacy, r.columns, r.batch)
	parser := r.layout.parser(&r.out)
	parser.Resume(state)
	for r.out.Row = c.FirstRow; r.out.Row < c.FirstRow+c.Rows; {
		if err := r.in.Step(parser); r.failed {
			return err
		} else if err != nil {
			return unlessEOF(err, c)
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

func unlessEOF(err error, c chunks.Chunk) error {
	if err == io.EOF { //nolint:errorlint // An error that wraps io.EOF is not the end.
		return chunks.Faultf("it does not have the %d rows from row %d that it had when it was indexed", c.Rows, c.FirstRow)
	}
	return err
}
