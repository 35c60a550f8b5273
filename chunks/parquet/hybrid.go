package parquet

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"

	"github.com/chunkdex/chunkdex/internal/base/buffers"
)

var errShort = errors.New("it has fewer values than its header says")

// A hybrid decodes the mix of repeated and bit-packed runs that holds levels,
// dictionary codes and booleans. Like every decoder here it works a batch at a
// time, so a page's count of values never decides an allocation.
type hybrid struct {
	data  []byte
	width int

	repeats int // of value, left in a repeated run
	value   int32

	packed  []byte // the groups of eight left in a bit-packed run
	inRun   int    // the values in them
	group   [8]int32
	inGroup []int32 // the rest of a group that a batch ended in

	highFirst bool // the deprecated BIT_PACKED encoding: one run, from each byte's high bit
	bit       int
}

func (h *hybrid) reset(data []byte, width int) { *h = hybrid{data: data, width: width} }

// skipRepeats skips the next n values if they are in one run of the given value.
func (h *hybrid) skipRepeats(value int32, n int) bool {
	if h.repeats == 0 && h.inRun == 0 && len(h.inGroup) == 0 && !h.highFirst && !h.nextRun() {
		return false
	}
	if h.repeats < n || h.value != value {
		return false
	}
	h.repeats -= n
	return true
}

func (h *hybrid) read(dst []int32) error {
	if h.highFirst {
		return h.readHighFirst(dst)
	}
	for len(dst) > 0 {
		n := 0
		switch {
		case len(h.inGroup) > 0:
			n = copy(dst, h.inGroup)
			h.inGroup = h.inGroup[n:]
		case h.repeats > 0:
			n = min(h.repeats, len(dst))
			for i := range dst[:n] {
				dst[i] = h.value
			}
			h.repeats -= n
		case h.inRun >= 8 && len(dst) >= 8:
			n = min(h.inRun, len(dst)) &^ 7
			h.unpack(dst[:n])
		case h.inRun > 0:
			h.inGroup = h.group[:min(h.inRun, 8)]
			h.unpack(h.inGroup)
		case !h.nextRun():
			return errShort
		}
		dst = dst[n:]
	}
	return nil
}

func (h *hybrid) nextRun() bool {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header >= 1<<32 {
		return false
	}
	count, data := int64(header>>1), h.data[n:]
	switch {
	case header&1 == 0:
		size := (h.width + 7) / 8
		if size > len(data) {
			return false
		}
		var word [4]byte
		copy(word[:], data[:size])
		h.repeats, h.value, h.data = int(count), int32(binary.LittleEndian.Uint32(word[:])), data[size:]
	case h.width == 0:
		h.repeats, h.value, h.data = int(min(8*count, 1<<31-1)), 0, data
	default: // some writers do not pad the last group
		size := min(count*int64(h.width), int64(len(data)))
		h.packed, h.inRun, h.data = data[:size], int(size*8/int64(h.width)), data[size:]
	}
	return true
}

func (h *hybrid) unpack(dst []int32) {
	h.packed = unpackBits(dst, h.packed, h.width)
	h.inRun -= len(dst)
}

// unpackBits fills dst from src, which must hold enough bits, and returns the rest of src.
func unpackBits[T int32 | int64](dst []T, src []byte, width int) []byte {
	size := (len(dst)*width + 7) / 8
	if cap(src) >= size+bitpack.PaddingInt64 {
		bitpack.Unpack(dst, src, uint(width))
	} else {
		padded := buffers.Get(size)
		copy(*padded, src)
		bitpack.Unpack(dst, *padded, uint(width))
		buffers.Put(padded)
	}
	return src[size:]
}

func (h *hybrid) readHighFirst(dst []int32) error {
	if h.bit+len(dst)*h.width > 8*len(h.data) {
		return errShort
	}
	for i := range dst {
		dst[i] = 0
		for range h.width {
			dst[i] = dst[i]<<1 | int32(h.data[h.bit/8]>>(7-h.bit%8)&1)
			h.bit++
		}
	}
	return nil
}

// cutPrefixed splits off bytes that follow their length, a 32-bit word.
func cutPrefixed(data []byte) (prefixed, rest []byte, err error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) > int64(len(data)-4) {
		return nil, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}
