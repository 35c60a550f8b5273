// Package output writes rows as a table, JSON Lines, CSV or Parquet, and keeps
// users' text from acting on a terminal or a spreadsheet.
package output

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/chunkdex/chunkdex/internal/value"
)

// The formats.
const (
	Table   = "table"
	JSONL   = "jsonl"
	CSV     = "csv"
	Parquet = "parquet"
)

// Formats lists the formats.
var Formats = []string{Table, JSONL, CSV, Parquet}

// Options say how rows are written.
type Options struct {
	// Format is one of Formats. The default is a table on a terminal, and otherwise jsonl.
	Format string
	// Raw leaves the cells of CSV as they are where a spreadsheet would take them for formulas.
	Raw bool
	// Fields, if set, are the columns of every row. They let CSV be streamed
	// and, if each has a type, Parquet too. Otherwise those two are written by Close.
	Fields []value.Field
	// Highlight, if set, gives the stretches of a column's text that a table shows in colour, in order and apart.
	Highlight func(column, text string) [][2]int
	// Declared, if set, is asked at Close for the types that values do not tell,
	// and for the columns of an answer with no rows. A name may come with several types.
	Declared func() ([]value.Field, error)
}

// A sink is one format. A row has a value for the columns at the given places.
type sink interface {
	write(places []int, values []value.Value) error
	flush() error
	finish() error
}

// patience is how long a row may wait in a buffer for the rows after it.
const patience = 300 * time.Millisecond

// A Writer writes rows, which may differ in their columns and in how they spell
// them. It keeps none of a row's memory. Close or Abort must be called.
type Writer struct {
	mu      sync.Mutex // the timer flushes beside the caller
	timer   *time.Timer
	out     *bufio.Writer
	err     error
	columns *columns
	sink    sink     // nil for JSON Lines
	held    heldRows // by a sink that needs them all before it writes any
	escape  bool

	line   []byte
	places []int
	values []value.Value
}

// New returns a Writer. If w is a terminal, control characters are escaped in
// every format, and Parquet is refused.
func New(w io.Writer, opts Options) (*Writer, error) { return newWriter(w, TerminalWidth(w), opts) }

func newWriter(w io.Writer, width int, opts Options) (*Writer, error) {
	writer := &Writer{out: bufio.NewWriterSize(w, 64<<10), columns: newColumns(opts.Fields), escape: width > 0}
	if opts.Format == "" && width > 0 {
		opts.Format = Table
	}
	if opts.Declared == nil {
		opts.Declared = func() ([]value.Field, error) { return nil, nil }
	}
	var err error
	switch opts.Format {
	case "", JSONL:
	case Table:
		writer.sink = &tableSink{out: writer.out, columns: writer.columns, room: width, highlight: opts.Highlight}
	case CSV:
		writer.sink = &csvSink{out: writer.out, columns: writer.columns, held: &writer.held, declared: opts.Declared, raw: opts.Raw, escape: writer.escape}
	case Parquet:
		if width > 0 {
			return nil, errors.New("will not write Parquet to a terminal; send it to a file, as in `> rows.parquet`")
		}
		writer.sink, err = newParquet(writer.out, writer.columns, &writer.held, opts)
	default:
		err = fmt.Errorf("%q is not an output format; use table, jsonl, csv or parquet", opts.Format)
	}
	if err != nil {
		return nil, err
	}
	return writer, nil
}

// Write adds a row that is an object: a Struct, or a JSON record.
func (w *Writer) Write(row value.Value) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return w.err
	}
	w.flushSoon()
	if w.sink == nil {
		if w.line = row.AppendJSON(w.line[:0]); w.escape {
			w.line = EscapeJSON(w.line)
		}
		w.line = append(w.line, '\n')
		_, w.err = w.out.Write(w.line)
	} else if w.places, w.values, w.err = w.columns.split(row, w.places, w.values); w.err == nil {
		w.err = w.sink.write(w.places, w.values)
	}
	return w.err
}

// TakesLines reports whether the output is JSON Lines just as Value.AppendJSON spells
// them, so that callers may spell rows themselves, on many goroutines.
func (w *Writer) TakesLines() bool { return w.sink == nil && !w.escape }

// WriteLine adds a row as a line of JSON, with its end. TakesLines must be true.
func (w *Writer) WriteLine(line []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.flushSoon()
		_, w.err = w.out.Write(line)
	}
	return w.err
}

func (w *Writer) flushSoon() {
	if w.timer == nil {
		w.timer = time.AfterFunc(patience, w.flush)
	}
}

// WriteValues adds a row with one value for each of Options.Fields.
func (w *Writer) WriteValues(row []value.Value) error {
	if !w.columns.fixed || len(row) != len(w.columns.names) {
		return fmt.Errorf("cannot write %d values as a row of %d columns", len(row), len(w.columns.names))
	}
	return w.Write(value.OfStruct(w.columns.names, row))
}

func (w *Writer) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer = nil; w.err == nil && w.sink != nil {
		w.err = w.sink.flush()
	}
	if w.err == nil {
		w.err = w.out.Flush()
	}
}

var errClosed = errors.New("the output is closed")

// Close writes all that is left. It does not close the underlying writer.
func (w *Writer) Close() error { return w.end(sink.finish) }

// Abort ends an output whose rows could not all be had. The lines of a format
// that streams are written, and nothing else is. After Close it does nothing.
func (w *Writer) Abort() { _ = w.end(sink.flush) }

func (w *Writer) end(last func(sink) error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
	}
	err := w.err
	if err == nil && w.sink != nil {
		err = last(w.sink)
	}
	w.held.buffer.Close()
	if w.err = errClosed; err != nil {
		return err
	}
	return w.out.Flush()
}
