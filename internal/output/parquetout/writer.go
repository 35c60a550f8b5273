// Package parquetout writes rows of values as a Parquet file.
package parquetout

import (
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A row group is held in memory, so it ends by itself at either of these.
const (
	maxGroupRows  = 1 << 20
	maxGroupBytes = 64 << 20 // before compression
)

// The columns share openPageBytes for the pages that they are filling.
const (
	openPageBytes = 32 << 20
	minPageBytes  = 4 << 10
	maxPageBytes  = 256 << 10
)

// A Writer writes one file, compressed with zstd. Columns keep their order and
// are all optional. Cells, JSON and structs with no fields are written as text.
// It is not safe for concurrent use.
type Writer struct {
	out     *parquet.GenericWriter[any]
	columns []*column
	row     shredder
	err     error // of the output, after which nothing more is written

	groupRows, groupBytes int
}

// NewWriter returns a Writer of rows with the given fields.
func NewWriter(w io.Writer, fields []value.Field) (*Writer, error) {
	writer := new(Writer)
	var leaves int
	root, columns, err := newGroup(fields, "", 0, 0, &leaves)
	if err != nil {
		return nil, err
	}
	writer.columns, writer.row.leaves = columns, make([][]parquet.Value, leaves)
	// Plain values in version 1 pages are what every reader takes.
	writer.out = parquet.NewGenericWriter[any](w, parquet.NewSchema("schema", root),
		parquet.Compression(&parquet.Zstd), parquet.DefaultEncoding(&parquet.Plain),
		parquet.DataPageVersion(1), parquet.DataPageStatistics(false),
		parquet.PageBufferSize(min(maxPageBytes, max(minPageBytes, openPageBytes/max(1, leaves)))))
	return writer, nil
}

// Write adds a row, with one value for each field, and keeps none of its memory.
// A value of another type is converted if nothing is lost. Otherwise the error
// names the column, the row is left out, and the Writer can still be used.
func (w *Writer) Write(row []value.Value) error {
	if w.err != nil {
		return w.err
	}
	if len(row) != len(w.columns) || len(row) == 0 {
		return fmt.Errorf("cannot write a row of %d values to a Parquet file of %d columns", len(row), len(w.columns))
	}
	w.row.reset()
	for i, c := range w.columns {
		if err := w.row.add(c, row[i], 0); err != nil {
			return err
		}
	}
	for i, leaf := range w.out.ColumnWriters() {
		if _, w.err = leaf.WriteRowValues(w.row.leaves[i]); w.err != nil {
			return w.err
		}
	}
	w.groupRows, w.groupBytes = w.groupRows+1, w.groupBytes+w.row.size
	if w.groupRows == maxGroupRows || w.groupBytes >= maxGroupBytes {
		return w.Flush()
	}
	return nil
}

// Flush ends the row group, if it has any rows.
func (w *Writer) Flush() error {
	if w.err == nil && w.groupRows > 0 {
		w.err, w.groupRows, w.groupBytes = w.out.Flush(), 0, 0
	}
	return w.err
}

// Close ends the file. It does not close the underlying writer.
func (w *Writer) Close() error {
	if w.err != nil {
		return w.err
	}
	return w.out.Close()
}
