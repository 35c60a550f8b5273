// Package chunktest checks that a chunks.Format keeps its contract.
package chunktest

import (
	"context"
	"fmt"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
)

// A Sink keeps what a Scan gives it, and fails a Scan that breaks the contract.
type Sink struct {
	Rows   []value.Value
	Chunks []chunks.Chunk
	Fields []value.Field // of the last batch

	ended int64 // rows in Chunks
}

// Batch implements chunks.Sink.
func (s *Sink) Batch(b *value.Batch) error {
	if b.FirstRow != int64(len(s.Rows)) {
		return fmt.Errorf("a batch starts at row %d, after %d rows", b.FirstRow, len(s.Rows))
	}
	s.Fields = s.Fields[:0]
	for i := range b.Columns {
		column := &b.Columns[i]
		if column.Len() != b.Rows {
			return fmt.Errorf("column %q has %d slots in a batch of %d rows", column.Name, column.Len(), b.Rows)
		}
		s.Fields = append(s.Fields, value.Field{Name: column.Name, Type: column.Type})
	}
	s.Rows = appendRows(s.Rows, b)
	return nil
}

// EndChunk implements chunks.Sink.
func (s *Sink) EndChunk(c chunks.Chunk) error {
	if c.Rows <= 0 || c.FirstRow != s.ended || c.FirstRow+c.Rows != int64(len(s.Rows)) {
		return fmt.Errorf("a chunk of %d rows at %d ends the batches from %d to %d", c.Rows, c.FirstRow, s.ended, len(s.Rows))
	}
	s.Chunks, s.ended = append(s.Chunks, c), c.FirstRow+c.Rows
	return nil
}

func appendRows(rows []value.Value, b *value.Batch) []value.Value {
	for i := range b.Rows {
		rows = append(rows, b.Row(i))
	}
	return rows
}

// Scan scans all the columns of content.
func Scan(format chunks.Format, content []byte, opts chunks.Options) (*Sink, error) {
	sink := new(Sink)
	return sink, format.Scan(context.Background(), chunks.InMemory("test", content), opts, nil, sink)
}

// Read returns the rows of some chunks, and fails if they are misnumbered.
func Read(format chunks.Format, f chunks.File, list []chunks.Chunk, columns chunks.Columns) ([]value.Value, error) {
	var rows []value.Value
	chunk, given := 0, int64(0)
	err := format.Read(context.Background(), f, list, columns, func(b *value.Batch) error {
		if b.Rows == 0 {
			return nil
		}
		if chunk == len(list) || b.FirstRow != list[chunk].FirstRow+given || given+int64(b.Rows) > list[chunk].Rows {
			return fmt.Errorf("a batch of %d rows at %d is not what follows in chunk %d", b.Rows, b.FirstRow, chunk)
		}
		if given += int64(b.Rows); given == list[chunk].Rows {
			chunk, given = chunk+1, 0
		}
		rows = appendRows(rows, b)
		return nil
	})
	return rows, err
}

// Check scans content and returns its rows. It reads each chunk back alone,
// then all of them, then every other one, and checks that the rows are the
// same, and that a chunk takes one round trip and no bytes outside its Ranges.
func Check(t testing.TB, format chunks.Format, content []byte, opts chunks.Options) []value.Value {
	t.Helper()
	sink, err := Scan(format, content, opts)
	if err != nil {
		t.Fatalf("Scan: %v", err)
	}
	if sink.ended != int64(len(sink.Rows)) {
		t.Fatalf("Scan gave %d rows, but its chunks have %d", len(sink.Rows), sink.ended)
	}
	scanned := describeAll(sink.Rows)
	readBack := func(list []chunks.Chunk) *File {
		t.Helper()
		file := NewFile(content)
		rows, err := Read(format, file, list, nil)
		if err != nil {
			t.Fatalf("Read of %d chunks from row %d: %v", len(list), list[0].FirstRow, err)
		}
		var want []string
		for _, c := range list {
			want = append(want, scanned[c.FirstRow:c.FirstRow+c.Rows]...)
		}
		sameRows(t, fmt.Sprintf("Read of %d chunks from row %d", len(list), list[0].FirstRow), describeAll(rows), "Scan", want)
		return file
	}
	var alternate []chunks.Chunk
	for i, c := range sink.Chunks {
		file := readBack(sink.Chunks[i : i+1])
		if file.Trips() > 1 {
			t.Fatalf("the chunk at row %d took %d round trips", c.FirstRow, file.Trips())
		}
		ranges, _, err := format.Ranges(c, nil)
		if err != nil {
			t.Fatalf("Ranges of the chunk at row %d: %v", c.FirstRow, err)
		}
		var promised int64
		for _, r := range ranges {
			promised += r.Length
		}
		if file.Bytes() > promised {
			t.Fatalf("the chunk at row %d took %d bytes, but its Ranges have %d", c.FirstRow, file.Bytes(), promised)
		}
		if i%2 == 1 {
			alternate = append(alternate, c)
		}
	}
	if len(sink.Chunks) > 1 {
		readBack(sink.Chunks)
		readBack(alternate)
	}
	return sink.Rows
}

// JSON returns each row as JSON, to compare with answers that are written out.
func JSON(rows []value.Value) []string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		lines[i] = string(row.AppendJSON(nil))
	}
	return lines
}

func sameRows(t testing.TB, name string, got []string, source string, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			at := 0
			for at < min(len(got[i]), len(want[i])) && got[i][at] == want[i][at] {
				at++
			}
			from := max(0, at-200)
			t.Fatalf("row %d differs at byte %d\n%s: %.400s\n%s: %.400s", i, at, name, got[i][from:], source, want[i][from:])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%s gave %d rows and %s %d", name, len(got), source, len(want))
	}
}
