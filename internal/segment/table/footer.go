package table

import (
	"encoding/binary"
	"slices"

	"github.com/google/uuid"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// GroupInfo is what the metadata says of a row group.
type GroupInfo struct {
	FirstRow, Rows int
	FirstKey       []byte
	Summary        []byte // as given to Writer.EndGroup
	Bytes          int64  // stored size of all its columns
}

// A stream is one column of one group.
type stream struct {
	length   uint32 // stored, with the checksum
	encoding Encoding
	codec    Codec
}

// A footer describes a stripe. Nothing in it depends on where the stripe lies,
// which is what lets a merge copy both unchanged.
type footer struct {
	salt         uint64
	dictionaries []uuid.UUID // by column; zero for none
	groups       []GroupInfo
	streams      []stream // by group, then by column
}

func (f *footer) encode() []byte {
	out := binary.LittleEndian.AppendUint64(nil, f.salt)
	out = binary.AppendUvarint(out, uint64(len(f.groups)))
	var previous []byte
	for _, g := range f.groups {
		shared := sharedPrefix(previous, g.FirstKey)
		out = wire.AppendSizes(out, g.Rows, shared)
		out = wire.AppendBytes(wire.AppendBytes(out, g.FirstKey[shared:]), g.Summary)
		previous = g.FirstKey
	}
	columns := len(f.dictionaries)
	for c, id := range f.dictionaries {
		if id == uuid.Nil {
			out = append(out, 0)
		} else {
			out = wire.AppendBytes(out, id[:])
		}
		for i := c; i < len(f.streams); i += columns {
			out = append(out, byte(f.streams[i].codec)<<4|byte(f.streams[i].encoding))
		}
		for i := c; i < len(f.streams); i += columns {
			out = binary.AppendUvarint(out, uint64(f.streams[i].length))
		}
	}
	return out
}

// decodeFooter leaves each group's FirstRow to the caller.
func decodeFooter(data []byte, columns []Column) (footer, error) {
	d := wire.NewDecoder(data)
	f := footer{salt: d.Uint64(), dictionaries: make([]uuid.UUID, len(columns))}
	count := d.Count()
	if count == 0 || count > d.Len()/len(columns) {
		return f, wire.Corrupt("a stripe of %d groups", count)
	}
	f.groups, f.streams = make([]GroupInfo, count), make([]stream, count*len(columns))
	var key []byte
	keyBytes := 0
	for i := range f.groups {
		rows, shared := d.Size(), d.Size()
		if rows < 1 || rows > maxGroupRows || shared > int64(len(key)) || keyBytes > maxDecoded {
			return f, wire.Corrupt("a group's rows or key are out of range")
		}
		key = slices.Concat(key[:shared], d.Bytes())
		keyBytes += len(key)
		f.groups[i] = GroupInfo{Rows: int(rows), FirstKey: key, Summary: d.Bytes()}
	}
	for c, column := range columns {
		copy(f.dictionaries[c][:], d.Bytes())
		for g, tag := range d.Take(count) {
			length := d.Size()
			s := stream{uint32(length), Encoding(tag & 15), Codec(tag >> 4)}
			if length > 2*maxDecoded || !s.encoding.suits(column.Kind) || s.codec < None || s.codec > Zstd {
				d.Fail("a stream's length, encoding or codec is out of range")
			}
			f.streams[g*len(columns)+c] = s
			f.groups[g].Bytes += length
		}
	}
	return f, d.Err()
}
