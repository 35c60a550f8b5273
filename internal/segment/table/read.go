package table

import (
	"context"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	sliceSize = 24
	scanBytes = 8 << 20 // fetched at once by CopyStripes
)

// A Group holds the decoded columns of one row group.
type Group struct {
	FirstRow, Rows int
	ints           [][]int64
	bytes          [][][]byte
	size           int
}

// Int returns a cell of the group's i'th row, in a column of kind Int.
func (g *Group) Int(column, i int) int64 { return g.ints[column][i] }

// Bytes is Int for a column of kind Bytes. The cell must not be changed.
func (g *Group) Bytes(column, i int) []byte { return g.bytes[column][i] }

// Size is about the bytes of memory that the group holds.
func (g *Group) Size() int { return g.size }

// Read decodes groups, in one call of Fetch with one range for each.
func (r *Reader) Read(ctx context.Context, groups []int) ([]*Group, error) {
	if len(groups) == 0 {
		return nil, nil
	}
	ranges := make([]wire.Range, len(groups))
	for i, g := range groups {
		if g < 0 || g >= len(r.groups) {
			return nil, wire.Corrupt("the table has no group %d", g)
		}
		ranges[i] = wire.Range{Offset: r.offsets[g], Length: r.groups[g].Bytes}
	}
	stored, err := r.fetch(ctx, ranges)
	if err != nil {
		return nil, err
	}
	decoded := make([]*Group, len(groups))
	for i, g := range groups {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if decoded[i], err = r.decodeGroup(g, stored[i]); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

// eachStream checks the streams in a group's stored bytes, and passes them to visit unless it is nil.
func (r *Reader) eachStream(group int, data []byte, visit func(column int, s stream, stored []byte) error) error {
	stripe, offset := r.stripeOf(group), r.offsets[group]
	for c, s := range stripe.streams[(group-stripe.firstGroup)*len(r.columns):][:len(r.columns)] {
		stored, err := wire.Unseal(data[:s.length], saltAt(stripe.salt, offset-stripe.data.Offset))
		if err == nil && visit != nil {
			err = visit(c, s, stored)
		}
		if err != nil {
			return fmt.Errorf("table column %q at byte %d: %w", r.columns[c].Name, offset, err)
		}
		data = data[s.length:]
		offset += int64(s.length)
	}
	return nil
}

func (r *Reader) decodeGroup(group int, data []byte) (*Group, error) {
	n := len(r.columns)
	g := &Group{
		FirstRow: r.groups[group].FirstRow, Rows: r.groups[group].Rows,
		ints: make([][]int64, n), bytes: make([][][]byte, n), size: 80 + 2*sliceSize*n,
	}
	err := r.eachStream(group, data, func(c int, s stream, stored []byte) error {
		raw, err := decompress(stored, s.codec)
		if err != nil {
			return err
		}
		d := wire.NewDecoder(raw)
		if r.columns[c].Kind == Int {
			g.ints[c] = decodeInts(d, g.Rows, s.encoding)
			g.size += 8 * g.Rows
		} else {
			var allocated int
			dictionary := findDictionary(r.dictionaries, r.stripeOf(group).dictionaries[c])
			g.bytes[c], allocated = decodeBytes(d, g.Rows, s.encoding, dictionary)
			g.size += sliceSize*g.Rows + cap(raw) + allocated
		}
		if d.Len() > 0 {
			d.Fail("bytes follow the last cell")
		}
		return d.Err()
	})
	return g, err
}

// scan passes on each group's stored bytes in order, with checksums checked.
func (r *Reader) scan(ctx context.Context, visit func(group int, data []byte) error) error {
	for first, end := 0, 0; first < len(r.groups); first = end {
		if err := ctx.Err(); err != nil {
			return err
		}
		for end < len(r.groups) && r.offsets[end]-r.offsets[first] < scanBytes {
			end++
		}
		start := r.offsets[first]
		span, err := r.fetch.One(ctx, wire.Range{Offset: start, Length: r.offsets[end-1] + r.groups[end-1].Bytes - start})
		for g := first; g < end && err == nil; g++ {
			data := span[r.offsets[g]-start:][:r.groups[g].Bytes]
			if err = r.eachStream(g, data, nil); err == nil {
				err = visit(g, data)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
