package schema

import (
	"encoding/binary"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	formatVersion = 1
	// maxTypeDepth is beyond what any reader accepts.
	maxTypeDepth = 10_000

	flagUnsigned = 1
	flagZoned    = 2
)

// Marshal returns the stored form, which docs/spec/values.md describes.
func (s *Schema) Marshal() []byte { return appendMembers([]byte{formatVersion}, s.root()) }

func appendMembers(dst []byte, c *Column) []byte {
	omitted := uint64(c.omitted) << 1
	if c.Partial {
		omitted |= 1
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, omitted), uint64(len(c.Children)))
	for _, child := range c.Children {
		dst = binary.AppendUvarint(wire.AppendBytes(dst, child.Name), uint64(child.Kinds))
		dst = binary.AppendUvarint(dst, uint64(len(child.Types)))
		for _, t := range child.Types {
			dst = appendType(dst, t)
		}
		dst = appendMembers(dst, child)
	}
	return dst
}

func appendType(dst []byte, t *value.Type) []byte {
	var flags byte
	if t.Unsigned {
		flags |= flagUnsigned
	}
	if t.Zoned {
		flags |= flagZoned
	}
	dst = append(dst, byte(t.Kind), flags, byte(t.Bits))
	dst = binary.AppendVarint(binary.AppendVarint(dst, int64(t.Precision)), int64(t.Scale))
	dst = binary.AppendUvarint(dst, uint64(len(t.Fields)))
	for _, field := range t.Fields {
		dst = appendType(wire.AppendBytes(dst, field.Name), field.Type)
	}
	return dst
}

// Unmarshal reads what Marshal wrote. No bytes at all are an empty schema.
func Unmarshal(data []byte) (*Schema, error) {
	s := new(Schema)
	if len(data) == 0 {
		return s, nil
	}
	d := wire.NewDecoder(data)
	if version := d.Byte(); version != formatVersion {
		return nil, wire.Corrupt("schema has format version %d, and this release reads %d", version, formatVersion)
	}
	var e editor
	e.readMembers(d, &e.top)
	if d.Len() > 0 {
		d.Fail("bytes follow the end")
	}
	if err := d.Err(); err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	s.keep(&e)
	return s, nil
}

func (e *editor) readMembers(d *wire.Decoder, c *Column) {
	omitted := d.Uvarint()
	c.omitted, c.Partial = value.Kinds(omitted>>1), omitted&1 != 0
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		if c.depth >= maxDepth {
			d.Fail("columns nest too deeply")
		}
		child := &Column{Name: string(d.Bytes()), Kinds: value.Kinds(d.Uvarint()), depth: c.depth + 1}
		for n := d.Count(); n > 0 && d.Err() == nil; n-- {
			child.Types = append(child.Types, readType(d, 0))
		}
		e.readMembers(d, child)
		c.Children = append(c.Children, child)
		if c.depth > 0 {
			e.nested++
		}
	}
}

func readType(d *wire.Decoder, depth int) *value.Type {
	kind, flags, bits := value.Kind(d.Byte()), d.Byte(), d.Byte()
	t := &value.Type{
		Kind: kind, Bits: int(bits), Unsigned: flags&flagUnsigned != 0, Zoned: flags&flagZoned != 0,
		Precision: int(d.Varint()), Scale: int(d.Varint()),
	}
	if depth > maxTypeDepth {
		d.Fail("types nest too deeply")
	}
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		t.Fields = append(t.Fields, value.Field{Name: string(d.Bytes()), Type: readType(d, depth+1)})
	}
	return t
}
