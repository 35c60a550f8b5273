package chunkdex

import (
	"context"
	"iter"
	"runtime"
	"slices"

	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value"
)

// lineBytesAtOnce is about how much text is handed to the caller's goroutine together.
const lineBytesAtOnce = 64 << 10

// A line is a row as JSON. Lines that are sent together share a buffer, which the last of them names.
type line struct {
	text   []byte
	buffer *[]byte
}

// writeLines returns how many lines it wrote before the first error. write must not keep them.
func (r *Result) writeLines(write func([]byte) error) (int64, error) {
	return writeEach(r.jsonLines(), func(l line) error {
		defer buffers.Put(l.buffer)
		return write(l.text)
	})
}

// jsonLines gives what Rows would for a query with no order, counts or matches, as lines of JSON.
// They are spelt by the goroutines that read the files, straight from the batches.
func (r *Result) jsonLines() iter.Seq2[line, error] {
	return stream(syncx.WithTurns(r.ctx, runtime.GOMAXPROCS(0)+1), r.query.Limit, func(ctx context.Context, send func([]line) error) error {
		return r.run(ctx, r.columns(), func(ctx context.Context, x *query.Execution) error {
			return x.Rows(ctx, func() query.Visitor {
				return (&linePrinter{projection: newProjection(r.columns()), send: send}).print
			})
		})
	})
}

// A linePrinter spells rows of the chosen columns, or of all. It is for one goroutine.
type linePrinter struct {
	projection
	send func([]line) error

	labelled []string // the names that labels were made for
	labels   [][]byte

	buffer *[]byte // has the lines that are not yet sent
	ends   []int
}

func (p *linePrinter) print(m *query.Match) error {
	appendRow := p.rowsOf(m.Batch)
	for row, keep := range m.Keep {
		if !keep {
			continue
		}
		if p.buffer == nil {
			p.buffer = buffers.Get(lineBytesAtOnce) // which has room for one more line, unless that is long
			*p.buffer = (*p.buffer)[:0]
		}
		*p.buffer = append(appendRow(*p.buffer, row), '\n')
		if p.ends = append(p.ends, len(*p.buffer)); len(*p.buffer) >= lineBytesAtOnce {
			if err := p.flush(); err != nil {
				return err
			}
		}
	}
	return p.flush()
}

func (p *linePrinter) flush() error {
	if len(p.ends) == 0 {
		return nil
	}
	lines, start := make([]line, len(p.ends)), 0
	for i, end := range p.ends {
		lines[i].text, start = (*p.buffer)[start:end], end
	}
	lines[len(lines)-1].buffer = p.buffer
	p.buffer, p.ends = nil, p.ends[:0]
	return p.send(lines)
}

// rowsOf returns what appends a row of a batch as JSON.
func (p *linePrinter) rowsOf(b *value.Batch) func(dst []byte, row int) []byte {
	names := p.names
	var appendCell func(dst []byte, row, column int) []byte
	switch {
	case names != nil:
		cell := p.bind(b)
		appendCell = func(dst []byte, row, column int) []byte { return cell(row, column).AppendJSON(dst) }
	case b.Records != nil && len(b.Columns) == 0:
		return func(dst []byte, row int) []byte { return b.Records[row].AppendJSON(dst) }
	case b.Records != nil:
		return func(dst []byte, row int) []byte { return b.Row(row).AppendJSON(dst) }
	default:
		appendCell = func(dst []byte, row, column int) []byte { return b.Columns[column].AppendJSON(dst, row) }
		names = make([]string, len(b.Columns))
		for i := range b.Columns {
			names[i] = b.Columns[i].Name
		}
	}
	if !slices.Equal(names, p.labelled) {
		p.labelled, p.labels = names, labelsOf(names)
	}
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for column, label := range p.labels {
			dst = appendCell(append(dst, label...), row, column)
		}
		return append(dst, '}')
	}
}

// labelsOf returns what comes before each member's value in a JSON object.
func labelsOf(names []string) [][]byte {
	labels := make([][]byte, len(names))
	for i, name := range names {
		if i > 0 {
			labels[i] = []byte{','}
		}
		labels[i] = append(value.AppendQuoted(labels[i], name), ':')
	}
	return labels
}
