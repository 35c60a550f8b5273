package rows

import (
	"fmt"
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/base/charset"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	batchRows   = 4096
	batchBytes  = 512 << 10
	columnBytes = 64      // so that a batch of very wide rows still has several
	cellBytes   = 5       // what a slot takes beside its text
	keptBytes   = 8 << 20 // buffers that have grown past this are let go
)

var cellType, jsonType = &value.Type{Kind: value.Cell}, &value.Type{Kind: value.JSON}

// A Writer gathers rows into batches, and keeps count of faulty lines.
type Writer struct {
	// Row is the number of the next row.
	Row int64
	// Irregular is set on meeting text that is more than plain records.
	Irregular bool
	// UsedNewRules is set on meeting text that the first rules for reading take otherwise.
	UsedNewRules bool

	in      *Input
	columns chunks.Columns
	visit   func(*value.Batch) error
	decoder charset.Decoder

	batch      value.Batch
	rows, size int

	// Every row of a batch has the same table and width, so that a row's
	// columns do not depend on which rows share its batch.
	table   *Table
	width   int
	chosen  []int // the cell that each vector takes
	vectors []value.Vector

	text    []byte // JSON records
	ends    []int
	records []value.Value
	alias   string // under which paths reach the records too

	faults     int64
	firstFault string
	firstCode  advice.Code
}

// Reset starts on the rows of in, and keeps the writer's buffers.
func (w *Writer) Reset(in *Input, legacy charset.Legacy, columns chunks.Columns, visit func(*value.Batch) error) {
	*w = Writer{
		in: in, decoder: charset.NewDecoder(legacy), columns: columns, visit: visit,
		batch:  value.Batch{Columns: w.batch.Columns[:0]},
		chosen: w.chosen[:0], vectors: w.vectors[:0], text: w.text[:0], ends: w.ends[:0], records: w.records[:0],
	}
}

// Decode returns a record as UTF-8, valid until the next call, and whether
// that took any change.
func (w *Writer) Decode(record []byte) ([]byte, bool) {
	text, verdict := w.decoder.Decode(record)
	if verdict == charset.Doubtful {
		w.AdvisedFault(advice.SetEncoding, "is not UTF-8 and does not look like Windows-1252")
	}
	return text, verdict != charset.Unchanged
}

// Cells adds a row of the table. A nil cell is NULL.
func (w *Writer) Cells(t *Table, cells [][]byte) error {
	width := max(len(cells), t.declared)
	for width > t.declared && cells[width-1] == nil {
		width--
	}
	if t != w.table || width != w.width {
		if err := w.Flush(); err != nil {
			return err
		}
		w.shape(t, width)
	}
	size := cellBytes * len(w.chosen)
	for i, source := range w.chosen {
		v := &w.vectors[i]
		if source < len(cells) && cells[source] != nil {
			v.Data = append(v.Data, cells[source]...)
			size += len(cells[source])
		} else {
			v.Nulls = append(falseUpTo(v.Nulls, w.rows), true)
		}
		v.Offsets = append(v.Offsets, uint32(len(v.Data)))
	}
	return w.added(size)
}

func falseUpTo(nulls []bool, n int) []bool { return append(nulls, make([]bool, n-len(nulls))...) }

func (w *Writer) shape(t *Table, width int) {
	t.widen(width)
	w.table, w.width, w.chosen = t, width, w.chosen[:0]
	for i, name := range t.names[:width] {
		if w.columns == nil || w.columns(name) {
			w.chosen = append(w.chosen, i)
		}
	}
	w.vectors = slices.Grow(w.vectors[:0], len(w.chosen))[:len(w.chosen)]
	for i, source := range w.chosen {
		v := &w.vectors[i]
		v.Name, v.Type, v.Locale = t.names[source], cellType, t.locale
		empty(v)
	}
}

func empty(v *value.Vector) {
	v.Offsets, v.Data, v.Nulls = append(v.Offsets[:0], 0), v.Data[:0], v.Nulls[:0]
}

// Record adds a row that is the JSON object which the parts spell.
func (w *Writer) Record(parts ...[]byte) error { return w.AliasedRecord("", parts...) }

// AliasedRecord is Record for an object that paths also reach under a name, if that is not empty.
func (w *Writer) AliasedRecord(alias string, parts ...[]byte) error {
	if w.table != nil || alias != w.alias {
		if err := w.Flush(); err != nil {
			return err
		}
		w.table, w.chosen, w.alias = nil, w.chosen[:0], alias
	}
	start := len(w.text)
	for _, part := range parts {
		w.text = append(w.text, part...)
	}
	w.ends = append(w.ends, len(w.text))
	return w.added(len(w.text) - start)
}

func (w *Writer) added(size int) error {
	w.Row++
	w.rows++
	if w.size += size; w.rows < batchRows && w.size < max(batchBytes, columnBytes*len(w.chosen)) {
		return nil
	}
	return w.Flush()
}

// Announce tells the table's columns with a batch of no rows, if there was no row.
func (w *Writer) Announce(t *Table) error {
	if w.Row > 0 || t.declared == 0 {
		return nil
	}
	w.shape(t, t.declared)
	return w.flushCells()
}

// Flush passes on the rows that have been added.
func (w *Writer) Flush() error {
	switch {
	case w.rows == 0:
		return nil
	case w.table != nil:
		return w.flushCells()
	}
	start := 0
	for _, end := range w.ends {
		w.records = append(w.records, value.OfBytes(value.JSON, w.text[start:end:end]))
		start = end
	}
	w.batch = value.Batch{Records: w.records}
	if w.alias != "" {
		w.batch.Columns = []value.Vector{{Name: w.alias, Type: jsonType, Values: w.records, Alias: true}}
	}
	err := w.deliver()
	if cap(w.text) > keptBytes {
		w.text, w.records = nil, nil
	}
	w.text, w.ends, w.records = w.text[:0], w.ends[:0], w.records[:0]
	return err
}

func (w *Writer) flushCells() error {
	// The batch has its own vectors, since the receiver may append to them.
	w.batch = value.Batch{Columns: append(w.batch.Columns[:0], w.vectors...)}
	held := 0
	for i := range w.vectors {
		v := &w.vectors[i]
		if w.batch.Columns[i].Nulls = nil; len(v.Nulls) > 0 {
			v.Nulls = falseUpTo(v.Nulls, w.rows)
			w.batch.Columns[i].Nulls = v.Nulls
		}
		held += cap(v.Data)
	}
	err := w.deliver()
	for i := range w.vectors {
		if held > keptBytes {
			w.vectors[i].Data = nil
		}
		empty(&w.vectors[i])
	}
	return err
}

func (w *Writer) deliver() error {
	w.batch.FirstRow, w.batch.Rows = w.Row-int64(w.rows), w.rows
	w.rows, w.size = 0, 0
	return w.visit(&w.batch)
}

// Fault notes what is wrong with the line of the current step, which reading
// goes on after. The reason follows the words "line 3".
func (w *Writer) Fault(reason string) { w.AdvisedFault("", reason) }

// AdvisedFault is Fault where a remedy is known.
func (w *Writer) AdvisedFault(code advice.Code, reason string) {
	w.Irregular = true
	if w.faults++; w.faults == 1 {
		w.firstFault, w.firstCode = fmt.Sprintf("line %d %s", w.in.Line(), reason), code
	}
}

// Stop returns a fault in the line of the current step that ends the reading.
func (w *Writer) Stop(reason string) error {
	return chunks.Faultf("line %d %s", w.in.Line(), reason)
}

// TooWide returns the fault of a row that has more than MaxColumns cells.
func (w *Writer) TooWide() error {
	return w.Stop(fmt.Sprintf("has more than the limit of %d columns", MaxColumns))
}

// Faults returns what Fault noted, followed by the fault that stopped the reading. Either may be none.
func (w *Writer) Faults(stop error) error {
	if w.faults == 0 {
		return stop
	}
	reason := w.firstFault + " (1 bad record)"
	if w.faults > 1 {
		reason = fmt.Sprintf("%s (the first of %d bad records)", w.firstFault, w.faults)
	}
	if stop != nil {
		reason += "; and " + stop.Error()
	}
	return advice.With(w.firstCode, chunks.Faultf("%s", reason))
}

// Release lets go of all but the writer's buffers.
func (w *Writer) Release() { w.Reset(nil, charset.Legacy{}, nil, nil) }
