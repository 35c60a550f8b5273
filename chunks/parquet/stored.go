package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// This file holds the bytes of a chunk's Layout and Locator, which
// docs/spec/parquet.md describes.

const layoutVersion = 1

type layout struct {
	*schema
	codecs []format.CompressionCodec // of each leaf
}

func encodeLayout(elements []element, columns []columnChunk) []byte {
	out := binary.AppendUvarint([]byte{layoutVersion}, uint64(len(elements)-1))
	out = binary.AppendVarint(out, elements[0].children)
	for _, e := range elements[1:] {
		var flag int64
		if e.flag {
			flag = 1
		}
		out = wire.AppendBytes(out, e.name)
		for _, n := range [...]int64{int64(e.repetition), e.children, int64(e.physical), e.length, e.logical, e.size, e.scale, flag} {
			out = binary.AppendVarint(out, n)
		}
	}
	for _, c := range columns {
		out = binary.AppendVarint(out, int64(c.codec))
	}
	return out
}

func decodeLayout(data []byte) (*layout, error) {
	d := wire.NewDecoder(data)
	if version := d.Byte(); version != layoutVersion {
		return nil, wire.Corrupt("a Parquet layout has the unknown version %d", version)
	}
	elements := make([]element, 1+min(d.Count(), maxSchemaFields))
	elements[0].children = d.Varint()
	for i := 1; i < len(elements); i++ {
		elements[i] = element{
			name:       string(d.Bytes()),
			repetition: format.FieldRepetitionType(d.Varint()),
			children:   d.Varint(),
			physical:   format.Type(d.Varint()),
			length:     d.Varint(),
			annotation: annotation{logical: d.Varint(), size: d.Varint(), scale: d.Varint(), flag: d.Varint() != 0},
		}
		if elements[i].physical != format.FixedLenByteArray && elements[i].length != 0 {
			d.Fail("a Parquet layout gives a length to a type that has none")
		}
	}
	if d.Err() != nil {
		return nil, d.Err()
	}
	s, err := newSchema(elements)
	if err != nil {
		return nil, wire.Corrupt("a Parquet layout's schema: %v", err)
	}
	l := &layout{schema: s, codecs: make([]format.CompressionCodec, len(s.leaves))}
	for i := range l.codecs {
		l.codecs[i] = format.CompressionCodec(d.Varint())
	}
	return l, finish(d)
}

// A span is where one leaf column keeps a chunk's rows.
type span struct {
	pages      wire.Range
	skip       int64      // entries of the first page that belong to earlier rows
	dictionary wire.Range // empty unless the pages need one that precedes them
}

func encodeLocator(spans []span) []byte {
	out := make([]byte, 0, 16*len(spans))
	var end int64
	for _, s := range spans {
		out = binary.AppendVarint(out, s.pages.Offset-end)
		out = binary.AppendUvarint(out, uint64(s.pages.Length))
		out = binary.AppendUvarint(out, uint64(s.skip))
		if out = binary.AppendUvarint(out, uint64(s.dictionary.Length)); s.dictionary.Length > 0 {
			out = binary.AppendUvarint(out, uint64(s.pages.Offset-s.dictionary.End()))
		}
		end = s.pages.End()
	}
	return out
}

func decodeLocator(data []byte, leaves int) ([]span, error) {
	d, spans := wire.NewDecoder(data), make([]span, leaves)
	var end int64
	for i := range spans {
		s := &spans[i]
		s.pages = wire.Range{Offset: end + d.Varint(), Length: d.Size()}
		s.skip = d.Size()
		if length := d.Size(); length > 0 {
			s.dictionary = wire.Range{Offset: s.pages.Offset - d.Size() - length, Length: length}
		}
		if s.pages.Offset < 0 || s.pages.Offset > 1<<60 || s.pages.Length == 0 || s.dictionary.Offset < 0 {
			d.Fail("a Parquet locator has an impossible range")
		}
		end = s.pages.End()
	}
	return spans, finish(d)
}

func finish(d *wire.Decoder) error {
	if d.Len() > 0 {
		d.Fail("a Parquet chunk's description has bytes left over")
	}
	return d.Err()
}
