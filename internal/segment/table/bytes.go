package table

import (
	"bytes"
	"slices"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// appendBytes appends at least one value under an encoding that suits Bytes,
// other than Dictionary. Lengths come first and contents after, since each
// compresses better among its own sort.
func appendBytes(dst []byte, values [][]byte, encoding Encoding) []byte {
	lengths := make([]int64, 0, len(values))
	contents := values
	switch encoding {
	case RunLength:
		var runs []int64
		contents = nil
		for i, v := range values {
			if i == 0 || !bytes.Equal(v, values[i-1]) {
				runs, contents = append(runs, 0), append(contents, v)
			}
			runs[len(runs)-1]++
		}
		dst = appendList(appendInts(dst, []int64{int64(len(runs))}, Varint), runs)
	case Prefix:
		shared := make([]int64, len(values))
		contents = slices.Clone(values)
		for i := 1; i < len(values); i++ {
			n := sharedPrefix(values[i-1], values[i])
			shared[i], contents[i] = int64(n), values[i][n:]
		}
		dst = appendList(dst, shared)
	}
	for _, v := range contents {
		lengths = append(lengths, int64(len(v)))
	}
	if encoding == Varint || encoding == Fixed {
		dst = appendInts(dst, lengths, encoding)
	} else {
		dst = appendList(dst, lengths)
	}
	for _, v := range contents {
		dst = append(dst, v...)
	}
	return dst
}

func sharedPrefix(a, b []byte) int {
	n := min(len(a), len(b))
	if bytes.Equal(a[:n], b[:n]) {
		return n
	}
	i := 0
	for a[i] == b[i] {
		i++
	}
	return i
}

// decodeBytes returns n values, and the bytes of contents that it allocated.
// The values share d's data and the dictionary's.
func decodeBytes(d *wire.Decoder, n int, encoding Encoding, dictionary [][]byte) (values [][]byte, allocated int) {
	switch encoding {
	case Varint, Fixed:
		return takeEach(d, decodeInts(d, n, encoding)), 0
	case RunLength:
		return decodeRuns(d, n), 0
	case Prefix:
		shared := decodeList(d, n)
		values = takeEach(d, decodeList(d, n))
		return values, restorePrefixes(d, values, shared)
	case Dictionary:
		values = make([][]byte, n)
		for i, code := range decodeList(d, n) {
			if code < 0 || code >= int64(len(dictionary)) {
				d.Fail("a code is not in the dictionary")
				break
			}
			values[i] = dictionary[code]
		}
		return values, 0
	}
	d.Fail("unknown encoding of bytes")
	return nil, 0
}

func takeEach(d *wire.Decoder, lengths []int64) [][]byte {
	values := make([][]byte, len(lengths))
	for i, n := range lengths {
		values[i] = d.Take(int(n))
	}
	return values
}

func decodeRuns(d *wire.Decoder, n int) [][]byte {
	count := d.Varint()
	if count < 1 || count > int64(n) {
		d.Fail("more runs than rows")
		return nil
	}
	runs := decodeList(d, int(count))
	values := make([][]byte, 0, n)
	for i, v := range takeEach(d, decodeList(d, int(count))) {
		for run := min(runs[i], int64(n+1-len(values))); run > 0; run-- {
			values = append(values, v)
		}
	}
	if len(values) != n {
		d.Fail("runs do not add up to the group")
	}
	return values
}

// restorePrefixes turns suffixes into whole values, in place, and returns the
// bytes that it allocated.
func restorePrefixes(d *wire.Decoder, values [][]byte, shared []int64) int {
	var total, length int64
	for i, suffix := range values {
		if shared[i] < 0 || shared[i] > length || total > maxDecoded {
			d.Fail("a shared prefix is too long")
			return 0
		}
		length = shared[i] + int64(len(suffix))
		if shared[i] > 0 && len(suffix) > 0 {
			total += length
		}
	}
	arena := make([]byte, 0, total)
	for i, suffix := range values {
		switch n := shared[i]; {
		case n == 0:
		case len(suffix) == 0:
			values[i] = values[i-1][:n:n]
		default:
			start := len(arena)
			arena = append(append(arena, values[i-1][:n]...), suffix...)
			values[i] = slices.Clip(arena[start:])
		}
	}
	return len(arena)
}
