package covering

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// A column chunk is one data page, perhaps after a dictionary page. Pages are
// made here, a column at a time, because a Parquet library takes a value at a
// time and would not say where in a page the values begin.

var (
	deltas     delta.BinaryPackedEncoding
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithEncoderConcurrency(maxWorkers), zstd.WithWindowSize(1<<20), zstd.WithAllLitEntropyCompression(true), zstd.WithZeroFrames(true)) // the options are valid
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true)) // the options are valid
		return d
	})
)

// A page is the sizes of a Parquet page's parts.
type page struct{ header, stored, size int64 }

func (p page) length() int64 { return p.header + p.stored }

// A locator says where a column chunk lies in its object, and how to decode it.
type locator struct {
	offset           int64
	checksum         uint32
	dictionary, data page // the first is zero if there is none
}

func (l *locator) span() wire.Range {
	return wire.Range{Offset: l.offset, Length: l.dictionary.length() + l.data.length()}
}

// encoding returns how a data page spells its values. Only differences are not compressed.
func (l *locator) encoding(as storage) format.Encoding {
	switch {
	case l.dictionary.header > 0:
		return format.RLEDictionary
	case as == asInts:
		return format.DeltaBinaryPacked
	case as == asFloats:
		return format.Plain
	}
	return format.DeltaLengthByteArray
}

func marshal(v any) []byte {
	data, _ := thrift.Marshal(new(thrift.CompactProtocol), v) // Parquet's own types always encode
	return data
}

func appendPage(dst []byte, header *format.PageHeader, body []byte, compress bool) ([]byte, page) {
	size := len(body)
	if compress {
		body = compressor().EncodeAll(body, nil)
	}
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(size), int32(len(body)), int32(crc32.ChecksumIEEE(body))
	head := marshal(header)
	return append(append(dst, head...), body...), page{int64(len(head)), int64(len(body)), int64(size)}
}

// A codec encodes and decodes column chunks, and holds the buffers for it.
type codec struct {
	body, entries, packed, codes []byte
	lengths                      []int64
}

// encode returns a column chunk, and its locator but for the offset.
func (e *codec) encode(c *column, f *field) (chunk []byte, l locator) {
	if n := e.findEntries(c, f); n > 0 {
		header := format.DictionaryPageHeader{NumValues: int32(n), Encoding: format.Plain}
		chunk, l.dictionary = appendPage(nil, &format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, e.entries, true)
	}
	body, encoding := appendLevels(e.body[:0], c), l.encoding(f.storage)
	switch encoding {
	case format.RLEDictionary:
		groups := (len(e.codes) + 7) / 8
		body = append(binary.AppendUvarint(append(body, 8), uint64(groups<<1|1)), e.codes...)
		body = append(body, make([]byte, 8*groups-len(e.codes))...)
	case format.DeltaBinaryPacked:
		body = e.appendDeltas(body, c.ints)
	case format.Plain:
		body, _ = binary.Append(body, binary.LittleEndian, c.ints) // integers always encode
	default:
		e.lengths = e.lengths[:0]
		for i, end := range c.offsets[1:] {
			e.lengths = append(e.lengths, int64(end-c.offsets[i]))
		}
		body = append(e.appendDeltas(body, e.lengths), c.data...)
	}
	header := format.DataPageHeader{NumValues: int32(c.rows), Encoding: encoding, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE}
	chunk, l.data = appendPage(chunk, &format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, body, encoding != format.DeltaBinaryPacked)
	e.body, l.checksum = body, wire.Checksum(chunk, 0)
	return chunk, l
}

func (e *codec) appendDeltas(dst []byte, ints []int64) []byte {
	e.packed, _ = deltas.EncodeInt64(e.packed[:0], ints) // integers always encode
	return append(dst, e.packed...)
}

// appendLevels appends definition levels: one run if no row is NULL, and otherwise a bit a row.
func appendLevels(dst []byte, c *column) []byte {
	start := len(dst) + 4
	dst = append(dst, 0, 0, 0, 0)
	switch {
	case len(c.nulls) == 0:
		dst = append(binary.AppendUvarint(dst, uint64(c.rows<<1)), 1)
	default:
		dst = binary.AppendUvarint(dst, uint64((c.rows+7)/8<<1|1))
		for row, null := range c.nulls {
			if row%8 == 0 {
				dst = append(dst, 0)
			}
			if !null {
				dst[len(dst)-1] |= 1 << (row % 8)
			}
		}
	}
	binary.LittleEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

// readLevels returns how many rows are not NULL.
func readLevels(d *wire.Decoder, c *column) (present int) {
	levels := wire.NewDecoder(d.Take(int(d.Uint32())))
	if levels.Uvarint()&1 == 0 {
		return c.rows
	}
	bits := levels.Take((c.rows + 7) / 8)
	for row := 0; row < c.rows && bits != nil; row++ {
		if bits[row/8]>>(row%8)&1 == 0 {
			c.setNull(row)
		} else {
			present++
		}
	}
	if levels.Err() != nil {
		d.Fail("a column's levels are cut short")
	}
	return present
}

// inflate decompresses a page into buffer.
func inflate(buffer *[]byte, stored []byte, p page) (*wire.Decoder, error) {
	const maxRatio = 1 << 15 // of zstd
	if p.size > min(maxRatio*p.stored, math.MaxInt32) {
		return nil, wire.Corrupt("a page is impossibly large")
	}
	body, err := decompressor().DecodeAll(stored[p.header:p.length()], slices.Grow((*buffer)[:0], int(p.size)))
	if err != nil {
		return nil, wire.Corrupt("a page does not decompress: %v", err)
	}
	*buffer = body
	return wire.NewDecoder(body), nil
}

// decode fills a column from the bytes of a locator's span.
func (e *codec) decode(c *column, as storage, rows int, l *locator, chunk []byte) (err error) {
	if wire.Checksum(chunk, 0) != l.checksum {
		return wire.Corrupt("checksum mismatch at byte %d", l.offset)
	}
	c.reset(rows)
	stored, encoding := chunk[l.dictionary.length():], l.encoding(as)
	d := wire.NewDecoder(stored[l.data.header:])
	if encoding != format.DeltaBinaryPacked {
		if d, err = inflate(&e.body, stored, l.data); err != nil {
			return err
		}
	}
	switch present := readLevels(d, c); encoding {
	case format.RLEDictionary:
		entries, err := inflate(&e.entries, chunk, l.dictionary)
		if err != nil {
			return err
		}
		_, _ = d.Byte(), d.Uvarint() // the width, and the one run's header
		if !decodeEntries(c, as, entries, d.Take(present)) {
			d.Fail("a dictionary lacks an entry")
		}
	case format.DeltaBinaryPacked:
		c.ints = readDeltas(d, c.ints, present)
	case format.Plain:
		for bits := range slices.Chunk(d.Take(8*present), 8) {
			c.ints = append(c.ints, int64(binary.LittleEndian.Uint64(bits)))
		}
	default:
		e.lengths = readDeltas(d, e.lengths, present)
		var end int64
		for _, length := range e.lengths {
			if end += length; length < 0 || length > int64(d.Len()) || end > int64(d.Len()) {
				return wire.Corrupt("a value passes its page's end")
			}
			c.offsets = append(c.offsets, uint32(end))
		}
		c.data = append(c.data, d.Take(int(end))...)
	}
	return d.Err()
}

// The blocks of DELTA_BINARY_PACKED as the library writes them.
const (
	blockValues = 128
	miniblocks  = 4
)

// readDeltas decodes n integers. It finds their end, and checks what the library would trust.
func readDeltas(d *wire.Decoder, dst []int64, n int) []int64 {
	all := d.Take(d.Len())
	if d.Err() != nil {
		return dst[:0]
	}
	*d = *wire.NewDecoder(all)
	if d.Uvarint() != blockValues || d.Uvarint() != miniblocks || d.Uvarint() != uint64(n) {
		d.Fail("a page has the wrong number of values")
	}
	d.Varint()
	for left := n - 1; left > 0 && d.Err() == nil; {
		d.Varint()
		for _, width := range d.Take(miniblocks) {
			if width > 64 {
				d.Fail("a page's values are too wide")
			} else if left > 0 {
				d.Take(int(width) * blockValues / miniblocks / 8)
			}
			left -= blockValues / miniblocks
		}
	}
	if d.Err() != nil {
		return dst[:0]
	}
	dst, err := deltas.DecodeInt64(dst[:0], all[:len(all)-d.Len()])
	if err != nil || len(dst) != n {
		d.Fail("a page's values do not decode")
	}
	return dst
}
