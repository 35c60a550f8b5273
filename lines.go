package chunkdex

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/query"
	"github.com/chunkdex/chunkdex/internal/value"
)

// lineBytesAtOnce is about how much text a goroutine spells before it writes.
const lineBytesAtOnce = 64 << 10

// writeLines gives what Rows would for a query with no order, counts or matches, as lines of JSON.
// It returns how many it wrote before the first error. write must not keep a line.
//
// The goroutines that read the files spell the lines, and take turns to write them. Handing them
// to another goroutine would move the readers from core to core, away from their cached pages.
func (r *Result) writeLines(write func(line []byte) error) (written int64, err error) {
	var mu sync.Mutex
	var ended error
	writeAll := func(text []byte, ends []int) error {
		mu.Lock()
		defer mu.Unlock()
		for i, start := 0, 0; i < len(ends) && ended == nil; i, start = i+1, ends[i] {
			if ended = write(text[start:ends[i]]); ended == nil {
				if written++; written == r.query.Limit {
					ended = query.ErrStop
				}
			}
		}
		return ended
	}
	err = r.run(syncx.WithTurns(r.ctx, runtime.GOMAXPROCS(0)), r.columns(), func(ctx context.Context, x *query.Execution) error {
		return x.Rows(ctx, func() query.Visitor {
			return (&linePrinter{projection: newProjection(r.columns()), write: writeAll}).print
		})
	})
	if ended != nil && !errors.Is(ended, query.ErrStop) {
		return written, ended
	}
	return written, err
}

// A linePrinter spells rows of the chosen columns, or of all. It is for one goroutine.
type linePrinter struct {
	projection
	write func(text []byte, ends []int) error

	labelled []string // the names that labels were made for
	labels   [][]byte
	ends     []int // of the lines that are not yet written
}

func (p *linePrinter) print(m *query.Match) error {
	buffer := buffers.Get(lineBytesAtOnce) // which has room for one more line, unless that is long
	defer buffers.Put(buffer)
	text, appendRow := (*buffer)[:0], p.rowsOf(m.Batch)
	p.ends = p.ends[:0]
	for row, keep := range m.Keep {
		if !keep {
			continue
		}
		text = append(appendRow(text, row), '\n')
		if p.ends = append(p.ends, len(text)); len(text) >= lineBytesAtOnce {
			if err := p.write(text, p.ends); err != nil {
				return err
			}
			text, p.ends = text[:0], p.ends[:0]
		}
	}
	return p.write(text, p.ends)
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
