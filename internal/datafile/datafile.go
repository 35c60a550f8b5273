// Package datafile reads one of a user's files where it lies, in whichever format it has.
package datafile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/chunks/orc"
	"github.com/chunkdex/chunkdex/chunks/parquet"
	"github.com/chunkdex/chunkdex/chunks/text"
	"github.com/chunkdex/chunkdex/internal/base/buffers"
	"github.com/chunkdex/chunkdex/internal/datafile/avro"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// formats are tried in order; the last takes anything.
var formats = []chunks.Format{parquet.Format, orc.Format, avro.Format, text.Format}

const (
	// A file up to wholeFile is scanned with one request. When only some
	// columns are wanted, reading them alone pays sooner.
	wholeFile        = 16 << 20
	wholeFileForSome = 4 << 20
	detectBytes      = 64
)

// CheckOptions reports reading options that mean nothing.
func CheckOptions(opts chunks.Options) error {
	if opts.ChunkRows < 0 || opts.ChunkBytes < 0 {
		return errors.New("the size of a chunk cannot be negative")
	}
	return text.CheckOptions(opts)
}

// FormatNamed returns the format that made a stored chunk.
func FormatNamed(name string) (chunks.Format, bool) {
	i := slices.IndexFunc(formats, func(f chunks.Format) bool { return f.Name() == name })
	if i < 0 {
		return nil, false
	}
	return formats[i], true
}

// Moved reports whether an error means that a file is no longer at the version that was asked for.
func Moved(err error) bool {
	return errors.Is(err, blobstore.ErrChanged) || errors.Is(err, blobstore.ErrNotFound)
}

// A File is one version of a user's file. Its reads fail once it has been replaced.
type File struct {
	blobstore.Object
	Overlay
	Store   *blobstore.Store
	Options chunks.Options
	// Projection is set for a file of a table. Reading it then fills in Deleted, for each batch before it is given.
	Projection *Projection
}

// A Scan says what to do with the whole of a file. One that has both a Gate and
// EndChunk builds an index, and so fetches none of a table's deletes.
type Scan struct {
	Columns chunks.Columns
	// Gate, if set, lets only a few files that are in memory, or are wide, be decoded at once.
	Gate *Gate
	// Growing lets a local file of text be read though lines are being added to it. The
	// rows are then those of a later moment than its version, so they must not be indexed.
	Growing bool

	Batch    func(*value.Batch) error
	EndChunk func(format chunks.Format, c chunks.Chunk) error // may be nil
}

// Scan reads the whole file, as chunks.Format's Scan does. Deleted rows are given too.
func (f *File) Scan(ctx context.Context, s Scan) (err error) {
	defer recoverFault(&err)
	if s.Gate != nil {
		ctx = s.Gate.decoders.Enter(ctx)
	}
	if f.Projection != nil {
		return f.scanProjected(ctx, s)
	}
	var content buffers.Loan
	file, format, err := f.open(content.Enter(ctx), s.Columns)
	if s.Growing {
		file, format, err = f.following(ctx, file, format, err)
	}
	if err != nil {
		return err
	}
	return f.scanOpened(ctx, file, &content, format, s)
}

// scanOpened scans a file that was opened under the loan.
func (f *File) scanOpened(ctx context.Context, file chunks.File, content *buffers.Loan, format chunks.Format, s Scan) error {
	if format.Name() == parquet.Format.Name() { // only it is known to keep none of the bytes
		defer content.Return()
	}
	if s.Gate != nil && f.fetchedWhole(s.Columns) {
		if err := s.Gate.cores.Acquire(ctx, 1); err != nil {
			return err
		}
		defer s.Gate.cores.Release(1)
	}
	return format.Scan(ctx, file, f.Options, s.Columns, sink{format, f.completed(s.Batch), s.EndChunk})
}

func (f *File) fetchedWhole(columns chunks.Columns) bool {
	return f.Size > 0 && (f.Size <= wholeFileForSome || f.Size <= wholeFile && columns == nil)
}

// open returns the file, in memory if it is small, and its format.
func (f *File) open(ctx context.Context, columns chunks.Columns) (file chunks.File, _ chunks.Format, err error) {
	if file = f.Content(); f.Size == 0 {
		file = chunks.InMemory(f.Name, nil)
	} else if f.fetchedWhole(columns) {
		content, err := file.ReadRanges(ctx, []wire.Range{{Length: f.Size}})
		if err != nil {
			return nil, nil, err
		}
		file = chunks.InMemory(f.Name, content[0])
	}
	n := min(f.Size, detectBytes)
	ends, err := file.ReadRanges(ctx, []wire.Range{{Length: n}, {Offset: f.Size - n, Length: n}})
	if err != nil {
		return nil, nil, err
	}
	format := detect(f.Name, ends[0], ends[1])
	if format.Name() == avro.Format.Name() && f.Options.Rules == 0 && f.Projection == nil {
		format = text.Format // which says that it cannot read it, as the first rules do
	}
	return file, format, nil
}

// UsesNewRules reports whether a release that knows only the first rules for reading would misread a chunk of the file.
func (f *File) UsesNewRules(format chunks.Format, c chunks.Chunk) bool {
	judge, can := format.(interface{ UsesNewRules(chunks.Chunk) bool })
	return can && judge.UsesNewRules(c) || f.Options.Rules > 0 && len(f.Outer) > 0
}

// detect goes by content. Text can begin with a binary format's magic, but where
// the name claims that format too, the file is a broken one of it, and no text.
func detect(name string, head, tail []byte) chunks.Format {
	switch extension := strings.ToLower(path.Ext(name)); {
	case extension == ".parquet" && bytes.HasPrefix(head, []byte("PAR1")):
		return parquet.Format
	case extension == ".orc" && bytes.HasPrefix(head, []byte("ORC")):
		return orc.Format
	}
	return formats[slices.IndexFunc(formats, func(f chunks.Format) bool { return f.Detect(head, tail) })]
}

type sink struct {
	format   chunks.Format
	batch    func(*value.Batch) error
	endChunk func(chunks.Format, chunks.Chunk) error
}

func (s sink) Batch(b *value.Batch) error { return s.batch(b) }

func (s sink) EndChunk(c chunks.Chunk) error {
	if s.endChunk == nil {
		return nil
	}
	return s.endChunk(s.format, c)
}

// Read gives the rows, deleted ones too, of chunks that Scan made of this version of the file.
func (f *File) Read(ctx context.Context, format chunks.Format, wanted []chunks.Chunk, columns chunks.Columns, visit func(*value.Batch) error) (err error) {
	defer recoverFault(&err)
	if f.Projection != nil {
		return f.project(ctx, columns, visit, func(p *projector, needed chunks.Columns) error {
			return format.Read(ctx, f.Content(), wanted, needed, f.completed(p.batch))
		})
	}
	return format.Read(ctx, f.Content(), wanted, columns, f.completed(visit))
}

// recoverFault keeps one file that trips a decoder from stopping the others.
func recoverFault(err *error) {
	if cause := recover(); cause != nil {
		*err = chunks.Faultf("chunkdex failed while decoding it, which is a bug: %v", cause)
	}
}

// pinned is a chunks.File in a store.
type pinned struct {
	store  *blobstore.Store
	object blobstore.Object
}

func (f pinned) Name() string { return f.object.Name }
func (f pinned) Size() int64  { return f.object.Size }

func (f pinned) check(r wire.Range) error {
	if f.object.Archived { // The listing says so, and a request would only say it again.
		return fmt.Errorf("%w: restore it first", blobstore.ErrArchived)
	}
	if r.Offset < 0 || r.Length < 0 || r.Length > f.object.Size-r.Offset {
		return chunks.Faultf("it refers to %d bytes at %d, but has only %d", r.Length, r.Offset, f.object.Size)
	}
	return nil
}

func (f pinned) ReadRanges(ctx context.Context, ranges []wire.Range) ([][]byte, error) {
	wanted := make([]blobstore.Range, len(ranges))
	for i, r := range ranges {
		if err := f.check(r); err != nil {
			return nil, err
		}
		wanted[i] = blobstore.Range(r)
	}
	parts, err := f.store.ReadRanges(ctx, f.object.Name, f.object.Version, wanted)
	if errors.Is(err, blobstore.ErrTruncated) { // the ranges fit the version that was asked for
		err = fmt.Errorf("%w: %w", blobstore.ErrChanged, err)
	}
	return parts, err
}

func (f pinned) Stream(ctx context.Context, r wire.Range) (io.ReadCloser, error) {
	if err := f.check(r); err != nil {
		return nil, err
	}
	return f.store.Stream(ctx, f.object.Name, f.object.Version, blobstore.Range(r))
}
