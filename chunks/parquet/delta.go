package parquet

import (
	"encoding/binary"
	"errors"
)

const (
	deltaGroup    = 32 // a miniblock is a whole number of these
	maxDeltaBlock = 1 << 16
)

var errDelta = errors.New("its delta encoding is damaged")

// A deltas decodes DELTA_BINARY_PACKED. Sums wrap at 64 bits, so the low 32 are
// right for a 32-bit column too.
type deltas struct {
	data                     []byte
	miniblocks, perMiniblock int
	left                     int // values not yet unpacked

	last, minDelta int64
	widths         []byte // of the block's later miniblocks
	width          int
	packed         []byte // the rest of the miniblock
	inMiniblock    int

	group      [deltaGroup]int64
	next, stop int // group[next:stop] is unread
}

// reset starts on a run of at most the given number of values.
func (d *deltas) reset(data []byte, most int64) error {
	var header [3]uint64
	for i := range header {
		var n int
		if header[i], n = binary.Uvarint(data); n <= 0 {
			return errDelta
		}
		data = data[n:]
	}
	block, miniblocks, count := header[0], header[1], header[2]
	first, n := binary.Varint(data)
	if n <= 0 || block > maxDeltaBlock || miniblocks == 0 || miniblocks > block || block%(miniblocks*deltaGroup) != 0 || count > uint64(most) {
		return errDelta
	}
	*d = deltas{data: data[n:], miniblocks: int(miniblocks), perMiniblock: int(block / miniblocks), last: first}
	if count > 0 {
		d.group[0], d.stop, d.left = first, 1, int(count-1)
	}
	return nil
}

func (d *deltas) len() int { return d.left + d.stop - d.next }

func (d *deltas) read(dst []int64) error {
	if len(dst) > d.len() {
		return errShort
	}
	for {
		n := copy(dst, d.group[d.next:d.stop])
		if dst, d.next = dst[n:], d.next+n; len(dst) == 0 {
			return nil
		}
		if err := d.unpackGroup(); err != nil {
			return err
		}
	}
}

func (d *deltas) unpackGroup() error {
	if d.inMiniblock == 0 {
		if err := d.nextMiniblock(); err != nil {
			return err
		}
	}
	group := d.group[:min(deltaGroup, d.left)]
	if d.width == 0 {
		clear(group)
	} else {
		d.packed = unpackBits(group, d.packed, d.width)
	}
	last := d.last
	for i, delta := range group {
		last += d.minDelta + delta
		group[i] = last
	}
	d.last, d.next, d.stop = last, 0, len(group)
	d.left, d.inMiniblock = d.left-len(group), d.inMiniblock-len(group)
	return nil
}

func (d *deltas) nextMiniblock() error {
	if len(d.widths) == 0 {
		var n int
		if d.minDelta, n = binary.Varint(d.data); n <= 0 || len(d.data)-n < d.miniblocks {
			return errDelta
		}
		d.widths, d.data = d.data[n:n+d.miniblocks], d.data[n+d.miniblocks:]
	}
	d.width, d.widths = int(d.widths[0]), d.widths[1:]
	d.inMiniblock = min(d.perMiniblock, d.left)
	if d.width > 64 || d.inMiniblock*d.width > 8*len(d.data) {
		return errDelta
	}
	size := min(d.perMiniblock*d.width/8, len(d.data))
	d.packed, d.data = d.data[:size], d.data[size:]
	return nil
}

// resetLengths is reset for a run of lengths. It looks through them for the
// longest, and for the bytes that follow the run.
func (d *deltas) resetLengths(data []byte, most int64) (longest int, rest []byte, err error) {
	if err := d.reset(data, most); err != nil {
		return 0, nil, err
	}
	ahead := *d
	for {
		for _, length := range ahead.group[:ahead.stop] {
			if int32(length) < 0 || int32(length) > maxPageBytes {
				return 0, nil, errDelta
			}
			longest = max(longest, int(int32(length)))
		}
		if ahead.left == 0 {
			return longest, ahead.data, nil
		}
		if err := ahead.unpackGroup(); err != nil {
			return 0, nil, err
		}
	}
}
