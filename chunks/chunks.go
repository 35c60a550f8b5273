// Package chunks says what a chunk is: a run of a file's rows that can be
// fetched and decoded alone. Each subpackage cuts one family of file formats
// into chunks and reads them back. Nothing here knows of any index.
//
// Programs use the root package; this one is its machinery.
package chunks

import (
	"context"
	"fmt"
	"io"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A File is one version of a user's file. It is safe for concurrent use.
type File interface {
	Name() string
	Size() int64
	// ReadRanges reads in one round trip, joining ranges that are near. The
	// bytes may be shared and must not be changed.
	ReadRanges(ctx context.Context, ranges []wire.Range) ([][]byte, error)
	Stream(ctx context.Context, r wire.Range) (io.ReadCloser, error)
}

// A Chunk is all that is needed to read a run of rows again, without the
// file's header or footer. Layout and Locator are stored in the index.
type Chunk struct {
	FirstRow int64 // counts data rows from 0
	Rows     int64
	Layout   []byte // what chunks and files tend to share: the schema, or the dialect and column names
	Locator  []byte // where this chunk's bytes are
}

// A Sink receives a file's rows in order, from one goroutine at a time.
type Sink interface {
	// Batch takes rows of the current chunk. A batch of no rows tells of columns:
	// a file that has a schema begins with one, and so does any that has columns and no rows.
	Batch(*value.Batch) error
	// EndChunk ends the chunk that the batches since the last call belong to.
	// It may keep the chunk's slices.
	EndChunk(Chunk) error
}

// Columns chooses top-level columns by name; nil chooses all. A format may
// give more columns than were chosen.
type Columns func(name string) bool

// A Format cuts files into chunks and reads chunks back. Its methods are safe
// for concurrent use.
//
// A fault in a file's content is reported as a *FormatError. Errors from the
// File, the Sink, a callback or the context are passed on so that errors.Is
// finds them, and are never taken for the end of the file or a fault in it.
type Format interface {
	// Name is stored with each chunk.
	Name() string

	// Detect reports whether a file that begins with head and ends with tail
	// is of this format. Each is 64 bytes long, or the whole file.
	Detect(head, tail []byte) bool

	// Scan reads the whole file in bounded memory. When part of the file is
	// faulty, it delivers in whole chunks what it can, then returns the fault.
	Scan(ctx context.Context, f File, opts Options, columns Columns, sink Sink) error

	// Read gives the rows of chunks that Scan made of this version of the
	// file, in order, exactly as Scan gave them. It takes one round trip, or
	// one for every few tens of megabytes, and reads shared bytes once.
	Read(ctx context.Context, f File, chunks []Chunk, columns Columns, visit func(*value.Batch) error) error

	// Ranges returns what Read would fetch for a chunk. alone is true when
	// that is one range of plain records, which any tool could read.
	Ranges(c Chunk, columns Columns) (ranges []wire.Range, alone bool, err error)
}

// A FormatError is a fault in a file's content, which reading again will not
// mend. Callers add the file's name. The reason says where the fault is and
// quotes no more of the data than it must.
type FormatError struct{ Reason string }

func (e *FormatError) Error() string { return e.Reason }

// Faultf returns a *FormatError.
func Faultf(format string, args ...any) error {
	return &FormatError{Reason: fmt.Sprintf(format, args...)}
}
