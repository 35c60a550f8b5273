package covering

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/chunkdex/chunkdex/internal/predicate/ids"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/invindex"
)

// A Section is a covering index's share of one segment. It never changes, and
// is safe for concurrent use.
type Section struct {
	*Definition
	index  int
	traits []ids.Traits // of each indexed column
	shapes []*shape
	groups []*Group

	opaqueText bool // for its batches
}

// hasOpaqueText reports whether a segment's files were read by the first rules, in which no path enters text.
func hasOpaqueText(r *invindex.Reader) bool { return r.Rules == 0 }

// A Group is a row group: rows of one shape, in order of bucket and key.
type Group struct {
	shape, object, rows int
	runs                []run
	bounds              []bound // of each indexed column
	filter              wire.Range
	filterChecksum      uint32
	columns             []locator
}

// A run is the rows of one bucket in a row group.
type run struct{ bucket, rows int }

func (s *Section) marshal() (dst []byte) {
	dst = wire.AppendSizes(dst, s.traits...)
	dst = wire.AppendSizes(dst, len(s.shapes))
	for _, shape := range s.shapes {
		dst = append(dst, shape.stored...)
	}
	dst = wire.AppendSizes(dst, len(s.groups))
	for _, g := range s.groups {
		dst = wire.AppendSizes(dst, g.shape, g.object, len(g.runs))
		for _, r := range g.runs {
			dst = wire.AppendSizes(dst, r.bucket, r.rows)
		}
		for _, b := range g.bounds {
			if b.known {
				dst = wire.AppendBytes(append(dst, 1), b.fact)
			} else {
				dst = append(dst, 0)
			}
		}
		dst = binary.LittleEndian.AppendUint32(wire.AppendSizes(dst, g.filter.Offset, g.filter.Length), g.filterChecksum)
		for _, l := range g.columns {
			dst = binary.LittleEndian.AppendUint32(wire.AppendSizes(dst, l.offset), l.checksum)
			for _, p := range []page{l.dictionary, l.data} {
				if dst = wire.AppendSizes(dst, p.header); p.header > 0 {
					dst = wire.AppendSizes(dst, p.stored, p.size)
				}
			}
		}
	}
	return dst
}

// Open reads the metadata of a segment's section.
func Open(ctx context.Context, r *invindex.Reader, index int, definition *Definition) (*Section, error) {
	metadata, err := r.Metadata(ctx, index)
	if err != nil {
		return nil, err
	}
	s, err := unmarshal(metadata, index, definition)
	s.opaqueText = hasOpaqueText(r)
	return s, r.Blame(err)
}

func unmarshal(metadata []byte, index int, definition *Definition) (*Section, error) {
	s, d := &Section{Definition: definition, index: index}, wire.NewDecoder(metadata)
	for range s.Indexed {
		s.traits = append(s.traits, ids.Traits(d.Uvarint()))
	}
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		s.shapes = append(s.shapes, readShape(d))
	}
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		s.groups = append(s.groups, s.readGroup(d))
	}
	return s, d.Err()
}

func below(d *wire.Decoder, limit int) int {
	n := d.Size()
	if n >= int64(limit) {
		d.Fail("a number is out of range")
		return 0
	}
	return int(n)
}

func (s *Section) readGroup(d *wire.Decoder) *Group {
	g := &Group{shape: below(d, len(s.shapes)), object: below(d, math.MaxInt32)}
	for range below(d, s.Buckets+2) {
		r := run{below(d, s.Buckets+1), below(d, maxGroupRows+1-g.rows)}
		g.runs, g.rows = append(g.runs, r), g.rows+r.rows
	}
	g.bounds = make([]bound, s.Indexed)
	for i := range g.bounds {
		if d.Byte() == 1 {
			g.bounds[i] = bound{true, d.Bytes()}
		}
	}
	g.filter, g.filterChecksum = wire.Range{Offset: d.Size(), Length: d.Size()}, d.Uint32()
	if g.rows == 0 || g.filter.Length == 0 || g.filter.Length%filterBlock != 0 {
		d.Fail("a row group is malformed")
	}
	if d.Err() != nil {
		return g
	}
	g.columns = make([]locator, len(s.shapes[g.shape].fields))
	for i := range g.columns {
		g.columns[i] = locator{offset: d.Size(), checksum: d.Uint32(), dictionary: readPage(d), data: readPage(d)}
	}
	return g
}

func readPage(d *wire.Decoder) (p page) {
	if p.header = d.Size(); p.header > 0 {
		p.stored, p.size = d.Size(), d.Size()
	}
	return p
}

// Size returns about how much memory the section takes.
func (s *Section) Size() (bytes int) {
	for _, g := range s.groups {
		bytes += 256 + 16*len(g.runs) + 96*len(g.bounds) + 80*len(g.columns)
	}
	return bytes
}

// Groups returns the number of row groups.
func (s *Section) Groups() int { return len(s.groups) }
