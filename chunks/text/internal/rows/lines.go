package rows

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080
)

// FieldEnd returns the index of the first delimiter, CR or LF in text from i
// on, or the length of text. It looks at eight bytes at a time.
func FieldEnd(text []byte, i int, delimiter byte) int {
	delimiters := ones * uint64(delimiter)
	for ; i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:])
		d, lf, cr := word^delimiters, word^(ones*'\n'), word^(ones*'\r')
		if found := ((d-ones)&^d | (lf-ones)&^lf | (cr-ones)&^cr) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(text) && text[i] != delimiter && !IsLineEnd(text[i]) {
		i++
	}
	return i
}

// IsLineEnd reports whether c is CR or LF.
func IsLineEnd(c byte) bool { return c == '\n' || c == '\r' }

// PastLineEnd returns the index after the line end at i: LF, CR, CRLF, or the
// CR CR LF that comes of translating CRLF twice. It returns 0 if more text is
// needed to tell.
func PastLineEnd(text []byte, i int, edge Edge) int {
	for j := i; j < i+3; j++ {
		switch {
		case j == len(text) && edge == Open, i == len(text) && edge == Broken:
			return 0
		case j == len(text) || !IsLineEnd(text[j]):
			return min(i+1, len(text))
		case text[j] == '\n':
			return j + 1
		}
	}
	return i + 1
}

// CutLine returns the first line of text and its length with its line end,
// which is 0 if the line is not whole.
func CutLine(text []byte, edge Edge) (line []byte, n int) {
	end := FieldEnd(text, 0, '\n')
	return text[:end], PastLineEnd(text, end, edge)
}

// Lines returns up to limit whole lines of text, without the blank ones.
func Lines(text []byte, edge Edge, limit int) [][]byte {
	lines := make([][]byte, 0, limit)
	for len(text) > 0 && len(lines) < limit {
		line, n := CutLine(text, edge)
		if n == 0 {
			break
		}
		if text = text[n:]; !IsBlank(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// IsBlank reports whether text has only spaces, tabs and padding.
func IsBlank(text []byte) bool {
	return len(text) == 0 || text[0] <= ' ' && len(bytes.TrimLeft(text, " \t"+Padding)) == 0
}
