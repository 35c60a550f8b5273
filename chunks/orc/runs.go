package orc

import (
	"encoding/binary"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The functions here decode one run of a run-length encoding into s.run. Each
// gives at least one value, even from a stream that has failed.

// longestRun is that of booleans: 130 bytes of them.
const longestRun = 130 * 8

// sized returns a slice of n items, which reuses buffer if it can.
func sized[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }

func (s *stream) newRun(n int) []int64 {
	s.run = sized(s.run, n)
	return s.run
}

func progression(run []int64, first, step int64) {
	for i := range run {
		run[i] = first
		first += step
	}
}

// byteRun gives signed bytes.
func byteRun(s *stream) {
	header := int(int8(s.byte()))
	if header >= 0 {
		progression(s.newRun(header+3), int64(int8(s.byte())), 0)
		return
	}
	run := s.newRun(-header)
	for i, b := range s.take(len(run)) {
		run[i] = int64(int8(b))
	}
}

// bitRun gives 0 and 1.
func bitRun(s *stream) {
	byteRun(s)
	s.run = slices.Grow(s.run, 7*len(s.run))[:8*len(s.run)]
	for i := len(s.run) - 1; i >= 0; i-- {
		s.run[i] = s.run[i/8] >> (7 - i%8) & 1
	}
}

// A signedness says whether a stream's integers are zigzag encoded.
type signedness bool

const (
	signed   signedness = true
	unsigned signedness = false
)

func (sign signedness) decode(n uint64) int64 {
	if sign {
		return protowire.DecodeZigZag(n)
	}
	return int64(n)
}

func (sign signedness) runV1(s *stream) {
	header := int(int8(s.byte()))
	if header >= 0 {
		step := int64(int8(s.byte()))
		progression(s.newRun(header+3), sign.decode(s.uvarint()), step)
		return
	}
	for i := range s.newRun(-header) {
		s.run[i] = sign.decode(s.uvarint())
	}
}

// widths are the bit widths that version 2 can name.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
	26, 28, 30, 32, 40, 48, 56, 64,
}

func (sign signedness) runV2(s *stream) {
	const shortRepeat, direct, patchedBase, delta = 0, 1, 2, 3
	header := int(s.byte())
	if header>>6 == shortRepeat {
		progression(s.newRun(header&7+3), sign.decode(s.bigEndian(header>>3+1)), 0)
		return
	}
	widthCode := header >> 1 & 31
	run := s.newRun(header&1<<8 + int(s.byte()) + 1)
	switch header >> 6 {
	case direct:
		if s.unpack(run, widths[widthCode]); sign {
			for i, n := range run {
				run[i] = signed.decode(uint64(n))
			}
		}
	case patchedBase:
		s.patchedRun(run, widths[widthCode])
	case delta:
		first := sign.decode(s.uvarint())
		step := signed.decode(s.uvarint())
		if widthCode == 0 || len(run) <= 2 {
			progression(run, first, step)
			return
		}
		run[0], run[1] = first, first+step
		s.unpack(run[2:], widths[widthCode])
		direction := step>>63 | 1
		for i := 2; i < len(run); i++ {
			run[i] = run[i-1] + direction*run[i]
		}
	}
}

func (s *stream) patchedRun(run []int64, width int) {
	third, fourth := int(s.byte()), int(s.byte())
	baseBytes, patchWidth, gapWidth := third>>5+1, widths[third&31], fourth>>5+1
	magnitude, signBit := s.bigEndian(baseBytes), uint64(1)<<(8*baseBytes-1)
	base := int64(magnitude &^ signBit)
	if magnitude&signBit != 0 {
		base = -base
	}
	s.unpack(run, width)

	code, _ := slices.BinarySearch(widths[:], patchWidth+gapWidth)
	if code == len(widths) {
		s.faultf("a run before byte %d has patches that are too wide", s.reached())
		return
	}
	var buffer [31]int64
	patches := buffer[:fourth&31]
	s.unpack(patches, widths[code])
	var at uint64
	for _, patch := range patches {
		if at += uint64(patch) >> patchWidth; at >= uint64(len(run)) {
			s.faultf("a run before byte %d has a patch past its end", s.reached())
			return
		}
		run[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range run {
		run[i] += base
	}
}

func (s *stream) bigEndian(size int) (n uint64) {
	for _, b := range s.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

// unpack fills dst with integers of one of the widths, most significant bit first.
func (s *stream) unpack(dst []int64, width int) {
	packed := s.take((len(dst)*width + 7) / 8)
	for i := range dst {
		at := i * width
		word := packed[at>>3:]
		if len(word) < 8 {
			var padded [8]byte
			copy(padded[:], word)
			word = padded[:]
		}
		// No integer spans nine bytes, because widths over 32 are whole bytes.
		dst[i] = int64(binary.BigEndian.Uint64(word) << (at & 7) >> ((64 - width) & 63))
	}
}
