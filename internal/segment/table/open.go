package table

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sort"

	"github.com/google/uuid"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// A Reader reads one table. It is safe for concurrent use, and nothing that
// it returns may be changed.
type Reader struct {
	fetch        wire.Fetch
	salt         uint64
	columns      []Column
	dictionaries []dictionary
	lastKey      []byte
	footersAfter bool
	stripes      []stripe
	groups       []GroupInfo
	offsets      []int64 // of each group
	rows, size   int
}

type stripe struct {
	footer
	data, footerAt wire.Range // footerAt is empty if the metadata holds the footer
	firstGroup     int
}

// Open reads what Writer.Finish returned. It fetches nothing, unless footers
// follow their stripes.
func Open(ctx context.Context, metadata []byte, salt uint64, fetch wire.Fetch) (*Reader, error) {
	r := &Reader{fetch: fetch, salt: salt}
	footers, err := r.decodeMetadata(metadata)
	if err == nil && r.footersAfter && len(r.stripes) > 0 {
		footers, err = r.fetchFooters(ctx)
	}
	for i := 0; err == nil && i < len(footers); i++ {
		err = r.addStripe(&r.stripes[i], footers[i])
	}
	if err != nil {
		return nil, fmt.Errorf("table metadata: %w", err)
	}
	for i := range r.stripes {
		s := &r.stripes[i]
		s.groups = r.groups[s.firstGroup:][:len(s.groups)] // one copy is enough
	}
	return r, nil
}

// decodeMetadata returns the footers, if the metadata holds them.
func (r *Reader) decodeMetadata(metadata []byte) (footers [][]byte, err error) {
	body, err := unpack(metadata, metadataSalt(r.salt))
	if err != nil {
		return nil, err
	}
	r.size = 256 + len(body)
	d := wire.NewDecoder(body)
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		r.columns = append(r.columns, Column{Name: string(d.Bytes()), Kind: Kind(d.Byte())})
	}
	if len(r.columns) == 0 || r.columns[0].Kind != Bytes || slices.ContainsFunc(r.columns, func(c Column) bool { return c.Kind > Bytes }) {
		d.Fail("unknown kind of column")
	}
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		var dict dictionary
		copy(dict.id[:], d.Take(len(dict.id)))
		for n := d.Count(); n > 0 && d.Err() == nil; n-- {
			dict.values = append(dict.values, d.Bytes())
		}
		r.dictionaries = append(r.dictionaries, dict)
		r.size += sliceSize * cap(dict.values)
	}
	r.lastKey, r.footersAfter = d.Bytes(), d.Byte() != 0
	var offset int64
	for n := d.Count(); n > 0 && d.Err() == nil; n-- {
		s := stripe{data: wire.Range{Offset: offset, Length: d.Size()}}
		s.footerAt.Offset = s.data.End()
		if r.footersAfter {
			s.footerAt.Length = d.Size()
		} else {
			footers = append(footers, d.Bytes())
		}
		if offset = s.footerAt.End(); offset > 1<<60 || s.footerAt.Length > 2*maxDecoded {
			d.Fail("a stripe is too long")
		}
		r.stripes = append(r.stripes, s)
	}
	return footers, d.Err()
}

func (r *Reader) fetchFooters(ctx context.Context) ([][]byte, error) {
	ranges := make([]wire.Range, len(r.stripes))
	for i, s := range r.stripes {
		ranges[i] = s.footerAt
	}
	packed, err := r.fetch(ctx, ranges)
	if err != nil {
		return nil, err
	}
	footers := make([][]byte, len(ranges))
	for i, at := range ranges {
		if footers[i], err = unpack(packed[i], saltAt(r.salt, at.Offset)); err != nil {
			return nil, fmt.Errorf("footer at byte %d: %w", at.Offset, err)
		}
	}
	return footers, nil
}

func (r *Reader) addStripe(s *stripe, encoded []byte) (err error) {
	if s.footer, err = decodeFooter(encoded, r.columns); err != nil {
		return err
	}
	s.firstGroup = len(r.groups)
	offset := s.data.Offset
	for _, g := range s.groups {
		g.FirstRow = r.rows
		r.groups, r.offsets = append(r.groups, g), append(r.offsets, offset)
		r.rows += g.Rows
		offset += g.Bytes
		r.size += 96 + len(g.FirstKey)
	}
	r.size += 128 + 8*len(s.streams) + 16*len(r.columns)
	if r.footersAfter {
		r.size += len(encoded)
	}
	if offset != s.data.End() {
		return wire.Corrupt("streams do not fill their stripe")
	}
	return nil
}

func findDictionary(all []dictionary, id uuid.UUID) [][]byte {
	for _, d := range all {
		if d.id == id {
			return d.values
		}
	}
	return nil
}

// Rows is the number of rows in the table.
func (r *Reader) Rows() int { return r.rows }

// Groups lists the row groups in order.
func (r *Reader) Groups() []GroupInfo { return r.groups }

// Columns lists the columns' names and kinds.
func (r *Reader) Columns() []Column { return r.columns }

// Size is about the bytes of memory that the reader holds.
func (r *Reader) Size() int { return r.size }

// GroupOf returns the group that holds one of the table's rows.
func (r *Reader) GroupOf(row int) int {
	return sort.Search(len(r.groups), func(i int) bool { return r.groups[i].FirstRow > row }) - 1
}

// GroupsFor returns the groups [first, end) that may hold keys from lo to hi,
// both included. A nil hi is unbounded.
func (r *Reader) GroupsFor(lo, hi []byte) (first, end int) {
	if bytes.Compare(lo, r.lastKey) > 0 || hi != nil && bytes.Compare(lo, hi) > 0 {
		return 0, 0
	}
	// Keys repeat, so lo may also end the group before one that it begins.
	first = sort.Search(len(r.groups), func(i int) bool { return bytes.Compare(r.groups[i].FirstKey, lo) >= 0 })
	end = sort.Search(len(r.groups), func(i int) bool { return hi != nil && bytes.Compare(r.groups[i].FirstKey, hi) > 0 })
	return min(max(first-1, 0), end), end
}

func (r *Reader) stripeOf(group int) *stripe {
	return &r.stripes[sort.Search(len(r.stripes), func(i int) bool { return r.stripes[i].firstGroup > group })-1]
}
