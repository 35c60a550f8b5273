package indexer

import (
	"encoding/binary"
	"encoding/json"

	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

const noteVersion = 1

// A change is what one writer saw of some files. Taking it in twice changes nothing.
type change struct {
	segment      *invindex.Segment // holds the observations' records; nil if there are none
	base         int64             // the segment's base version
	seed         uint64            // of the index that it is for, which may since have been removed and made anew
	observations []observation
	// replace prefers the new records to old ones of the same version.
	replace bool
	// failures says why other files could not be observed. It is not committed.
	failures map[string]error
}

// An observation is what one file was found to be.
type observation struct {
	name    string
	version string         // empty if the file was gone
	base    int64          // a version that was read before the file was
	record  *invindex.File // nil if the file was gone, or was recorded already
}

// file returns the observation's record or, if it needs none, the file's name and version.
func (o observation) file() invindex.File {
	if o.record != nil {
		return *o.record
	}
	return invindex.File{Name: o.name, Version: o.version}
}

// encode returns the change as a note holds it.
func (c *change) encode() ([]byte, error) {
	segment, err := json.Marshal(c.segment)
	data := binary.LittleEndian.AppendUint64(wire.AppendBytes([]byte{noteVersion}, segment), c.seed)
	data = binary.AppendUvarint(binary.AppendUvarint(data, uint64(c.base)), uint64(len(c.observations)))
	for _, o := range c.observations {
		data = binary.AppendUvarint(wire.AppendBytes(wire.AppendBytes(data, o.name), o.version), uint64(o.base))
		if o.record == nil {
			data = append(data, 0)
			continue
		}
		r := o.record
		for _, n := range []int64{int64(r.Chunks), int64(r.FirstChunk), r.Size, r.Rows, int64(r.State)} {
			data = binary.AppendUvarint(data, uint64(n))
		}
	}
	return data, err
}

func decodeChange(data []byte) (*change, error) {
	d, c := wire.NewDecoder(data), &change{}
	if d.Byte() != noteVersion || json.Unmarshal(d.Bytes(), &c.segment) != nil || c.segment != nil && c.segment.Check() != nil {
		d.Fail("the note is not one that this release wrote")
	}
	c.seed, c.base = d.Uint64(), d.Size()
	for range d.Count() {
		o := observation{name: string(d.Bytes()), version: string(d.Bytes()), base: d.Size()}
		if chunks := d.Size(); chunks > 0 {
			first := d.Size()
			if c.segment == nil || first+chunks > c.segment.Counts.Chunks {
				d.Fail("a record lies outside its segment")
			}
			o.record = &invindex.File{
				Name: o.name, Version: o.version, Chunks: uint32(chunks), FirstChunk: uint32(first),
				Size: d.Size(), Rows: d.Size(), State: invindex.State(d.Size()),
			}
		}
		c.observations = append(c.observations, o)
	}
	return c, d.Err()
}
