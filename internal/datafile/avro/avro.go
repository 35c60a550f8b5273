// Package avro cuts Avro object container files into chunks and reads them back.
//
// A chunk is a run of whole blocks. Records are decoded straight into vectors,
// by the schema that the file carries. docs/spec/avro.md describes what is stored.
package avro

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// Format reads Avro.
var Format chunks.Format = format{}

// Limits, set well above real use. A file that passes one is refused.
const (
	maxHeaderBytes = 16 << 20
	maxBlockBytes  = 256 << 20 // stored or decompressed
	maxFields      = 100_000   // in a schema, counting each use of a named type
	maxDepth       = 256       // of a schema or a value
	maxRowValues   = 4 << 20
	maxEmptyRows   = 1 << 20 // in a block, beyond one for each byte
	maxDigits      = 1000    // of a decimal
)

const (
	magic         = "Obj\x01"
	syncBytes     = 16
	layoutVersion = 1
	// tripBytes is how much Read fetches at once, unless one chunk needs more.
	tripBytes = 32 << 20
)

type format struct {
	label func(name string, id int32, top bool) string // may be nil
}

func (format) Name() string { return "avro" }

func (format) Detect(head, _ []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

// UsesNewRules is true of every chunk, since the first rules for reading know no Avro.
func (format) UsesNewRules(chunks.Chunk) bool { return true }

// Labelled returns the format with each field of a record named as label says. id is -1 if it has none.
func (format) Labelled(label func(name string, id int32, top bool) string) chunks.Format {
	return format{label}
}

func (f format) Scan(ctx context.Context, file chunks.File, opts chunks.Options, columns chunks.Columns, sink chunks.Sink) error {
	stream, err := file.Stream(ctx, wire.Range{Length: file.Size()})
	if err != nil {
		return err
	}
	defer stream.Close()
	in := &input{source: bufio.NewReaderSize(stream, int(min(file.Size(), 256<<10))), end: file.Size()}
	h, err := in.header()
	if err != nil {
		return err
	}
	layout := wire.AppendBytes(wire.AppendBytes([]byte{layoutVersion}, h.codec), h.schema)
	root, err := parseSchema(h.schema, func(name string, id int32, top bool) string {
		if f.label != nil {
			name = f.label(name, id, top)
			layout = wire.AppendBytes(layout, name)
		}
		return name
	})
	if err != nil {
		return err
	}
	rows, err := newRowReader(root, h.codec, columns)
	if err != nil {
		return err
	}
	if err := sink.Batch(&rows.batch); err != nil {
		return err
	}
	wantRows, wantBytes := cmp.Or(opts.ChunkRows, chunks.DefaultChunkRows), cmp.Or(opts.ChunkBytes, chunks.DefaultChunkBytes)
	for in.offset < in.end {
		start, end, first := in.offset, in.offset, rows.next
		var fault error
		for fault == nil && end < in.end && rows.next-first < wantRows && end-start < wantBytes {
			var b block
			if b, fault = in.block(h.sync); fault == nil {
				end, fault = in.offset, rows.deliver(ctx, b, b.rows, sink.Batch)
			}
		}
		if passed, ok := errors.AsType[visitError](fault); ok {
			return passed.error
		}
		if _, ours := errors.AsType[*chunks.FormatError](fault); fault != nil && !ours {
			return fault
		}
		if rows.next > first { // the rows before a fault make a short chunk
			locator := append(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(start)), uint64(end-start)), h.sync...)
			if err := sink.EndChunk(chunks.Chunk{FirstRow: first, Rows: rows.next - first, Layout: layout, Locator: locator}); err != nil {
				return err
			}
		}
		if fault != nil {
			return fault
		}
	}
	return nil
}

func decodeLocator(stored []byte) (blocks wire.Range, sync []byte, err error) {
	d := wire.NewDecoder(stored)
	blocks, sync = wire.Range{Offset: d.Size(), Length: d.Size()}, d.Take(syncBytes)
	if d.Len() > 0 {
		d.Fail("an Avro locator has bytes left over")
	}
	return blocks, sync, d.Err()
}

func decodeLayout(stored []byte, columns chunks.Columns) (*rowReader, error) {
	d := wire.NewDecoder(stored)
	if version := d.Byte(); version != layoutVersion {
		return nil, wire.Corrupt("an Avro layout has the unknown version %d", version)
	}
	codec, schema := string(d.Bytes()), d.Bytes()
	labelled := d.Len() > 0
	root, err := parseSchema(schema, func(name string, _ int32, _ bool) string {
		if labelled {
			return string(d.Bytes())
		}
		return name
	})
	if err != nil || d.Err() != nil || d.Len() > 0 || codecs[codec] == nil {
		return nil, wire.Corrupt("an Avro layout does not parse")
	}
	return newRowReader(root, codec, columns)
}

func (format) Ranges(c chunks.Chunk, _ chunks.Columns) ([]wire.Range, bool, error) {
	blocks, _, err := decodeLocator(c.Locator)
	return []wire.Range{blocks}, false, err
}

func (format) Read(ctx context.Context, f chunks.File, list []chunks.Chunk, columns chunks.Columns, visit func(*value.Batch) error) error {
	var rows *rowReader
	var layout []byte
	for len(list) > 0 {
		var ranges []wire.Range
		var syncs [][]byte
		for size := int64(0); len(ranges) < len(list) && size < tripBytes; {
			blocks, sync, err := decodeLocator(list[len(ranges)].Locator)
			if err != nil {
				return err
			}
			ranges, syncs, size = append(ranges, blocks), append(syncs, sync), size+blocks.Length
		}
		parts, err := f.ReadRanges(ctx, ranges)
		if err != nil {
			return err
		}
		for i, part := range parts {
			if rows == nil || !bytes.Equal(layout, list[i].Layout) {
				layout = list[i].Layout
				if rows, err = decodeLayout(layout, columns); err != nil {
					return err
				}
			}
			in := &input{source: bytes.NewReader(part), offset: ranges[i].Offset, end: ranges[i].End()}
			if err := rows.readChunk(ctx, in, syncs[i], list[i], visit); err != nil {
				return err
			}
		}
		list = list[len(parts):]
	}
	return nil
}

func (r *rowReader) readChunk(ctx context.Context, in *input, sync []byte, c chunks.Chunk, visit func(*value.Batch) error) error {
	r.next = c.FirstRow
	for end := c.FirstRow + c.Rows; r.next < end; {
		b, err := in.block(sync)
		if err == nil {
			err = r.deliver(ctx, b, min(b.rows, end-r.next), visit)
		}
		if passed, ok := errors.AsType[visitError](err); ok {
			return passed.error
		}
		if err != nil && r.next < end { // Scan has told of a fault that follows the chunk's rows
			return err
		}
	}
	return nil
}

// An input is a file's bytes from offset to end.
type input struct {
	source interface {
		io.Reader
		io.ByteReader
	}
	offset, end int64
	err         error // the first failure
	stored      []byte
}

func (in *input) has(n int64) bool {
	if in.err == nil && (n < 0 || n > in.end-in.offset) {
		in.err = chunks.Faultf("the Avro file is truncated or damaged at byte %d", in.offset)
	}
	return in.err == nil
}

func (in *input) long() int64 {
	var n uint64
	for shift := 0; shift < 64 && in.has(1); shift += 7 {
		var b byte
		b, in.err = in.source.ReadByte()
		in.offset++
		if n |= uint64(b&0x7f) << shift; b < 0x80 {
			return int64(n>>1) ^ -int64(n&1)
		}
	}
	in.has(-1)
	return 0
}

// take returns the next n bytes, which are valid until the next call.
func (in *input) take(n, limit int64, what string) []byte {
	if in.has(n) && n > limit {
		in.err = chunks.Faultf("the Avro %s at byte %d is longer than the limit", what, in.offset)
	}
	if in.err != nil {
		return nil
	}
	if int64(cap(in.stored)) < n {
		in.stored = make([]byte, n)
	}
	_, in.err = io.ReadFull(in.source, in.stored[:n])
	in.offset += n
	return in.stored[:n]
}

type header struct {
	codec        string
	schema, sync []byte
	metadata     map[string]string
}

// Metadata returns an entry of a file's header, or "".
func Metadata(content []byte, key string) string {
	h, _ := (&input{source: bytes.NewReader(content), end: int64(len(content))}).header() // scanning it reports a fault
	return h.metadata[key]
}

func (in *input) header() (header, error) {
	take := func(n int64) []byte { return in.take(n, maxHeaderBytes-in.offset, "header") }
	if start := take(int64(len(magic))); in.err == nil && string(start) != magic {
		return header{}, chunks.Faultf("it is not an Avro file")
	}
	h := header{metadata: map[string]string{}}
	for count := in.long(); count != 0 && in.err == nil; count = in.long() {
		if count < 0 {
			count = -count
			in.long() // the entries' size
		}
		for ; count > 0 && in.err == nil; count-- {
			key := string(take(in.long()))
			h.metadata[key] = string(take(in.long()))
		}
	}
	h.sync, h.schema, h.codec = bytes.Clone(take(syncBytes)), []byte(h.metadata["avro.schema"]), cmp.Or(h.metadata["avro.codec"], "null")
	return h, in.err
}

// A block is some rows, as they are stored.
type block struct {
	offset, rows int64
	stored       []byte
}

func (in *input) block(sync []byte) (block, error) {
	b := block{offset: in.offset, rows: in.long()}
	size := in.long()
	in.has(size)
	stored := in.take(size+syncBytes, maxBlockBytes, "block")
	if in.err != nil {
		return b, in.err
	}
	if b.stored = stored[:size]; b.rows < 0 || !bytes.Equal(stored[size:], sync) {
		return b, chunks.Faultf("the Avro block at byte %d is damaged: it does not end with the file's sync marker", b.offset)
	}
	return b, nil
}
