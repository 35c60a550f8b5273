package invindex

import (
	"github.com/chunkdex/chunkdex/internal/segment/table"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// MaxChunks is the most entries that one segment holds.
const MaxChunks = 1 << 30

// State says how far a file was indexed. The numbers are stored.
type State uint8

// The states of a file.
const (
	Indexed  State = iota
	Damaged        // its content is faulty; its chunks are what could be read
	Deferred       // it could not be read then, so it has no chunks and is scanned
)

// A File is the record of one version of a user's file.
type File struct {
	Name    string
	Version string
	Size    int64
	State   State
	Reason  string // why it is not Indexed
	Tried   int64  // Deferred: the seconds in which it could not be finished

	FirstChunk uint32 // the number of its first entry in the segment
	Chunks     uint32
	Rows       int64
}

// Counts measures the file.
func (f *File) Counts() Counts {
	counts := Counts{Files: 1, Chunks: int64(f.Chunks), Rows: f.Rows, Bytes: f.Size}
	if f.State != Indexed {
		counts.Problems = 1
	}
	return counts
}

// An Entry is a row of the chunk table, which is sorted by file name and then
// by row. It repeats its file's record, so that one read tells all that is
// needed to fetch the chunk. A file with no chunk has one entry of no rows.
type Entry struct {
	File  File
	Chunk uint32 // its number in the segment

	FirstRow, Rows  int64
	Format          string
	Layout, Locator []byte
	Schema          []byte // the file's, in its first entry only
}

// The chunk table's columns.
const (
	nameColumn = iota
	versionColumn
	sizeColumn
	stateColumn
	reasonColumn
	triedColumn
	fileChunksColumn
	fileRowsColumn
	positionColumn
	firstRowColumn
	rowsColumn
	formatColumn
	layoutColumn
	locatorColumn
	schemaColumn
)

var chunkColumns = []table.Column{
	nameColumn:       {Name: "name", Kind: table.Bytes},
	versionColumn:    {Name: "version", Kind: table.Bytes},
	sizeColumn:       {Name: "size", Kind: table.Int},
	stateColumn:      {Name: "state", Kind: table.Int},
	reasonColumn:     {Name: "reason", Kind: table.Bytes},
	triedColumn:      {Name: "tried", Kind: table.Int},
	fileChunksColumn: {Name: "file_chunks", Kind: table.Int},
	fileRowsColumn:   {Name: "file_rows", Kind: table.Int},
	positionColumn:   {Name: "position", Kind: table.Int},
	firstRowColumn:   {Name: "first_row", Kind: table.Int},
	rowsColumn:       {Name: "rows", Kind: table.Int},
	formatColumn:     {Name: "format", Kind: table.Bytes},
	layoutColumn:     {Name: "layout", Kind: table.Bytes, Encoding: table.Dictionary},
	locatorColumn:    {Name: "locator", Kind: table.Bytes},
	schemaColumn:     {Name: "schema", Kind: table.Bytes},
}

// cells returns the entry as a row. It holds no segment-wide number, so a
// merge can copy rows without decoding them.
func (e *Entry) cells() []table.Cell {
	return []table.Cell{
		nameColumn:       {Bytes: []byte(e.File.Name)},
		versionColumn:    {Bytes: []byte(e.File.Version)},
		sizeColumn:       {Int: e.File.Size},
		stateColumn:      {Int: int64(e.File.State)},
		reasonColumn:     {Bytes: []byte(e.File.Reason)},
		triedColumn:      {Int: e.File.Tried},
		fileChunksColumn: {Int: int64(e.File.Chunks)},
		fileRowsColumn:   {Int: e.File.Rows},
		positionColumn:   {Int: int64(e.Chunk - e.File.FirstChunk)},
		firstRowColumn:   {Int: e.FirstRow},
		rowsColumn:       {Int: e.Rows},
		formatColumn:     {Bytes: []byte(e.Format)},
		layoutColumn:     {Bytes: e.Layout},
		locatorColumn:    {Bytes: e.Locator},
		schemaColumn:     {Bytes: e.Schema},
	}
}

func fileAt(g *table.Group, i int) File {
	return File{
		Name:       string(g.Bytes(nameColumn, i)),
		Version:    string(g.Bytes(versionColumn, i)),
		Size:       g.Int(sizeColumn, i),
		State:      State(g.Int(stateColumn, i)),
		Reason:     string(g.Bytes(reasonColumn, i)),
		Tried:      g.Int(triedColumn, i),
		FirstChunk: uint32(int64(g.FirstRow+i) - g.Int(positionColumn, i)),
		Chunks:     uint32(g.Int(fileChunksColumn, i)),
		Rows:       g.Int(fileRowsColumn, i),
	}
}

func entryAt(g *table.Group, i int) Entry {
	return Entry{
		File:     fileAt(g, i),
		Chunk:    uint32(g.FirstRow + i),
		FirstRow: g.Int(firstRowColumn, i),
		Rows:     g.Int(rowsColumn, i),
		Format:   string(g.Bytes(formatColumn, i)),
		Layout:   g.Bytes(layoutColumn, i),
		Locator:  g.Bytes(locatorColumn, i),
		Schema:   g.Bytes(schemaColumn, i),
	}
}

// checkColumns makes sure that a table begins with the expected columns.
// Later releases may add others after them.
func checkColumns(t *table.Reader, want []table.Column) error {
	for i, column := range want {
		if stored := t.Columns(); i >= len(stored) || stored[i].Name != column.Name || stored[i].Kind != column.Kind {
			return wire.Corrupt("a table lacks its column %q", column.Name)
		}
	}
	return nil
}
