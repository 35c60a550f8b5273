// Package cell says how text that has no type reads as a number, a time or a
// boolean. Filters and stored bounds both depend on these rules, so reading
// more spellings changes the stored format.
package cell

import (
	"bytes"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Reading says whether a cell reads as what was asked for.
type Reading uint8

// The readings.
const (
	No Reading = iota
	Yes
	// Ambiguous means that there are two readings, which Alternatives gives.
	// What is returned with it is the first.
	Ambiguous
)

// Alternatives returns an ambiguous cell settled each way: with a decimal
// point and the month first, then with a decimal comma and the day first.
func Alternatives(v value.Value) [2]value.Value {
	return [2]value.Value{
		value.OfCell(v.Bytes(), value.DecimalPoint|value.MonthFirst),
		value.OfCell(v.Bytes(), value.DecimalComma|value.DayFirst),
	}
}

// Textual reports whether values of a kind are text that this package reads.
func Textual(k value.Kind) bool { return k == value.Cell || k == value.Text || k == value.Numeral }

// Bool reads a boolean: true, t, yes, y or 1, or their opposites, in any case.
func Bool(v value.Value) (truth bool, r Reading) {
	if v.Kind() == value.Bool {
		return v.Bool(), Yes
	}
	if b := trim(v.Bytes()); Textual(v.Kind()) && len(b) <= len("false") && (len(b) == 1 || len(b) > 1 && isLetter(b[0])) {
		var buf [8]byte
		switch string(appendLower(buf[:0], b)) {
		case "true", "t", "yes", "y", "1":
			return true, Yes
		case "false", "f", "no", "n", "0":
			return false, Yes
		}
	}
	return false, No
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func appendLower(dst, b []byte) []byte {
	for _, c := range b {
		if isLetter(c) {
			c |= 0x20
		}
		dst = append(dst, c)
	}
	return dst
}

func trim(b []byte) []byte {
	if n := len(b); n == 0 || b[0]-'!' <= '~'-'!' && b[n-1]-'!' <= '~'-'!' {
		return b
	}
	return bytes.TrimSpace(b)
}

// toASCII appends b with typographic and full-width signs as their plain
// twins, and any currency sign as $. It fails on other text.
func toASCII(dst, b []byte) ([]byte, bool) {
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		switch b = b[size:]; {
		case r < utf8.RuneSelf:
		case r >= '！' && r <= '～':
			r -= '！' - '!'
		case r == '\u2212':
			r = '-'
		case r == '\u00a0' || r == '\u2009' || r == '\u202f' || r == '\u3000':
			r = ' '
		case r == '’':
			r = '\''
		case r == '£' || r == '¥' || r >= '₠' && r <= '₿':
			r = '$'
		default:
			return nil, false
		}
		dst = append(dst, byte(r))
	}
	return dst, true
}
