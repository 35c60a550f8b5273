package table

import (
	"context"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	sliceSize = 24
	scanBytes = 8 << 20 // fetched at once by Verify and CopyStripes
)

// A Group holds decoded columns of one row group. A column that was not read,
// such as -1, gives zero values.
type Group struct {
	FirstRow, Rows int
	ints           [][]int64
	bytes          [][][]byte
	size           int
}

// Int returns a cell of the group's i'th row.
func (g *Group) Int(column, i int) int64 {
	if column < 0 || g.ints[column] == nil {
		return 0
	}
	return g.ints[column][i]
}

// Bytes returns a cell of the group's i'th row, which must not be changed.
func (g *Group) Bytes(column, i int) []byte {
	if column < 0 || g.bytes[column] == nil {
		return nil
	}
	return g.bytes[column][i]
}

// Size is about the bytes of memory that the group holds.
func (g *Group) Size() int { return g.size }

// Read decodes columns (nil means all) of groups, in one call of Fetch with
// one range for each group's run of adjacent columns. Column -1 is ignored.
func (r *Reader) Read(ctx context.Context, groups, columns []int) ([]*Group, error) {
	wanted := r.allColumns()
	if columns != nil {
		clear(wanted)
	}
	for _, c := range columns {
		if c >= len(wanted) {
			return nil, fmt.Errorf("table: no column %d", c)
		} else if c >= 0 {
			wanted[c] = true
		}
	}
	var ranges []wire.Range
	for _, g := range groups {
		if g < 0 || g >= len(r.groups) {
			return nil, wire.Corrupt("the table has no group %d", g)
		}
		ranges = r.appendRanges(ranges, g, wanted)
	}
	var pieces [][]byte
	var err error
	if len(ranges) > 0 {
		if pieces, err = r.fetch(ctx, ranges); err != nil {
			return nil, err
		}
	}
	decoded := make([]*Group, len(groups))
	for i, g := range groups {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if decoded[i], pieces, err = r.decodeGroup(g, wanted, pieces); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

func (r *Reader) streamsOf(group int) (*stripe, []stream) {
	s := r.stripeOf(group)
	return s, s.streams[(group-s.firstGroup)*len(r.columns):][:len(r.columns)]
}

func (r *Reader) appendRanges(ranges []wire.Range, group int, wanted []bool) []wire.Range {
	_, streams := r.streamsOf(group)
	offset := r.offsets[group]
	for c, s := range streams {
		if wanted[c] {
			if c == 0 || !wanted[c-1] {
				ranges = append(ranges, wire.Range{Offset: offset})
			}
			ranges[len(ranges)-1].Length += int64(s.length)
		}
		offset += int64(s.length)
	}
	return ranges
}

// eachStream checks the wanted streams of a group and passes them on. It takes
// the pieces that appendRanges asked for, and returns those left over.
func (r *Reader) eachStream(group int, wanted []bool, pieces [][]byte, visit func(column int, s stream, stored []byte) error) ([][]byte, error) {
	stripe, streams := r.streamsOf(group)
	offset := r.offsets[group]
	var piece []byte
	for c, s := range streams {
		if wanted[c] {
			if c == 0 || !wanted[c-1] {
				piece, pieces = pieces[0], pieces[1:]
			}
			stored, err := wire.Unseal(piece[:s.length], saltAt(stripe.salt, offset-stripe.data.Offset))
			if err == nil && visit != nil {
				err = visit(c, s, stored)
			}
			if err != nil {
				return nil, fmt.Errorf("table column %q at byte %d: %w", r.columns[c].Name, offset, err)
			}
			piece = piece[s.length:]
		}
		offset += int64(s.length)
	}
	return pieces, nil
}

func (r *Reader) decodeGroup(group int, wanted []bool, pieces [][]byte) (*Group, [][]byte, error) {
	n := len(r.columns)
	g := &Group{
		FirstRow: r.groups[group].FirstRow, Rows: r.groups[group].Rows,
		ints: make([][]int64, n), bytes: make([][][]byte, n), size: 80 + 2*sliceSize*n,
	}
	pieces, err := r.eachStream(group, wanted, pieces, func(c int, s stream, stored []byte) error {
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
	return g, pieces, err
}

func (r *Reader) allColumns() []bool {
	all := make([]bool, len(r.columns))
	for c := range all {
		all[c] = true
	}
	return all
}

// scan passes on each group's stored bytes in order, with checksums checked.
func (r *Reader) scan(ctx context.Context, visit func(group int, data []byte) error) error {
	all := r.allColumns()
	for first, end := 0, 0; first < len(r.groups); first = end {
		if err := ctx.Err(); err != nil {
			return err
		}
		for end < len(r.groups) && r.offsets[end]-r.offsets[first] < scanBytes {
			end++
		}
		start := r.offsets[first]
		span, err := r.fetch(ctx, []wire.Range{{Offset: start, Length: r.offsets[end-1] + r.groups[end-1].Bytes - start}})
		for g := first; g < end && err == nil; g++ {
			data := span[0][r.offsets[g]-start:][:r.groups[g].Bytes]
			if _, err = r.eachStream(g, all, [][]byte{data}, nil); err == nil {
				err = visit(g, data)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Verify fetches, checks and decodes every stored byte.
func (r *Reader) Verify(ctx context.Context) error {
	if r.footersAfter {
		if _, err := r.fetchFooters(ctx); err != nil {
			return err
		}
	}
	all := r.allColumns()
	return r.scan(ctx, func(group int, data []byte) error {
		_, _, err := r.decodeGroup(group, all, [][]byte{data})
		return err
	})
}
