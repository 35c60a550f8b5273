package table

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// appendInts appends at least one value under an encoding that suits Int.
// Differences wrap around, so every int64 is kept.
func appendInts(dst []byte, values []int64, encoding Encoding) []byte {
	var previous int64
	switch encoding {
	case Varint:
		for _, v := range values {
			dst = binary.AppendVarint(dst, v)
		}
	case Fixed:
		base := slices.Min(values)
		width := (bits.Len64(uint64(slices.Max(values)-base)) + 7) / 8
		dst = append(binary.AppendVarint(dst, base), byte(width))
		for _, v := range values {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(v-base))[:len(dst)+width]
		}
	case Delta:
		for _, v := range values {
			dst, previous = binary.AppendVarint(dst, v-previous), v
		}
	case RunLength:
		for len(values) > 0 {
			v, run := values[0], 1
			for run < len(values) && values[run] == v {
				run++
			}
			dst = binary.AppendVarint(binary.AppendUvarint(dst, uint64(run)), v-previous)
			previous, values = v, values[run:]
		}
	}
	return dst
}

func decodeInts(d *wire.Decoder, n int, encoding Encoding) []int64 {
	values := make([]int64, n)
	var previous int64
	switch encoding {
	case Varint:
		for i := range values {
			values[i] = d.Varint()
		}
	case Fixed:
		base, width := d.Varint(), int(d.Byte())
		if width > 8 {
			d.Fail("a fixed width above 8")
		}
		for i := range values {
			var word [8]byte
			copy(word[:], d.Take(width))
			values[i] = base + int64(binary.LittleEndian.Uint64(word[:]))
		}
	case Delta:
		for i := range values {
			previous += d.Varint()
			values[i] = previous
		}
	case RunLength:
		for i := 0; i < n && d.Err() == nil; {
			run := d.Uvarint()
			if run == 0 || run > uint64(n-i) {
				d.Fail("a run passes the end of its group")
				break
			}
			previous += d.Varint()
			for end := i + int(run); i < end; i++ {
				values[i] = previous
			}
		}
	default:
		d.Fail("unknown encoding of integers")
	}
	return values
}

// appendShortest appends the shortest of the encodings, the first on a tie.
func appendShortest(dst []byte, encodings []Encoding, encode func([]byte, Encoding) []byte) ([]byte, Encoding) {
	start, best := len(dst), encodings[0]
	dst = encode(dst, best)
	for _, e := range encodings[1:] {
		end := len(dst)
		if dst = encode(dst, e); len(dst)-end < end-start {
			dst, best = append(dst[:start], dst[end:]...), e
		} else {
			dst = dst[:end]
		}
	}
	return dst, best
}

// appendList appends integers that are part of a Bytes stream: the number of
// their shortest encoding, then the values.
func appendList(dst []byte, values []int64) []byte {
	dst, _ = appendShortest(dst, suitable[Int], func(b []byte, e Encoding) []byte {
		return appendInts(append(b, byte(e)), values, e)
	})
	return dst
}

func decodeList(d *wire.Decoder, n int) []int64 { return decodeInts(d, n, Encoding(d.Byte())) }
