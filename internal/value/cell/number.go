package cell

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/value"
)

// maxExponent bounds the size of a number, so that Num.exp cannot overflow.
const maxExponent = 1e9

// Number reads text as a number, as programs or spreadsheets write one. Typed
// numbers read as they print.
//
// The locale settles only what has two readings. 1,234 is Ambiguous unless it
// names one decimal mark. 1.234 is a little over one unless it has
// DecimalComma, and Ambiguous if it has both marks.
func Number(v value.Value) (Num, Reading) {
	b := v.Bytes()
	switch v.Kind() {
	case value.Cell, value.Text, value.Numeral, value.Decimal:
	case value.Int:
		return OfInt(v.Int(), 0), Yes
	case value.Uint, value.Float32, value.Float64:
		b = v.AppendText(nil)
	default:
		return Num{}, No
	}
	if b = trim(b); len(b) == 0 || LikeGUID(b) {
		return Num{}, No
	}
	n, stop := scan(b)
	switch {
	case stop == len(b) && (v.Locale()&value.DecimalComma == 0 || bytes.IndexByte(b, '.') < 0):
		return n, Yes
	case stop < 0 || stop < len(b) && isLetter(b[stop]):
		return Num{}, No
	}
	return readFormatted(b, v.Locale())
}

// ParseNum reads a number only as programs write it: 7, -0.25, 1e300, NaN, inf.
func ParseNum(b []byte) (Num, bool) {
	n, stop := scan(b)
	return n, stop == len(b)
}

// scan reads what ParseNum takes. It returns len(b) if that is all of b, the
// offset of the byte that is in the way, or -1 if no formatting can explain it.
func scan(b []byte) (n Num, stop int) {
	i := 0
	if n.class = positive; len(b) > 0 && (b[0] == '-' || b[0] == '+') {
		if i++; b[0] == '-' {
			n.class = negative
		}
	}
	if i < len(b) && isLetter(b[i]) {
		return scanWord(b[i:], n.class, len(b))
	}
	var digits, exp int64
	var point, seen bool
	tailAt := 0
	for ; i < len(b); i++ {
		c := b[i] - '0'
		if c > 9 {
			if b[i] != '.' || point {
				break
			}
			point = true
			continue
		}
		if seen = true; digits == 0 && c == 0 {
			if point {
				exp--
			}
			continue
		}
		if digits++; digits <= headDigits {
			n.head, tailAt = n.head*10+uint64(c), i+1
		}
		if !point {
			exp++
		}
	}
	if i < len(b) && b[i]|0x20 != 'e' {
		return Num{}, i
	}
	shift, ok := scanExponent(b[i:])
	switch exp += shift; {
	case !seen || !ok || exp > maxExponent || exp < -maxExponent:
		return Num{}, -1
	case digits == 0:
		return Num{}, len(b)
	case digits <= headDigits:
		n.head *= powersOfTen[headDigits-digits]
	default:
		n.tail = strings.TrimRight(strings.Replace(string(b[tailAt:i]), ".", "", 1), "0")
	}
	n.exp = int32(exp)
	return n, len(b)
}

func scanWord(word []byte, sign class, end int) (Num, int) {
	if len(word) == len("inf") || len(word) == len("infinity") {
		var buf [8]byte
		switch string(appendLower(buf[:0], word)) {
		case "nan":
			return Num{class: notANumber}, end
		case "inf", "infinity":
			return Num{class: sign * infinity}, end
		}
	}
	return Num{}, -1
}

// scanExponent reads nothing, or a letter and a signed whole number.
func scanExponent(b []byte) (exp int64, ok bool) {
	if len(b) == 0 {
		return 0, true
	}
	b, minus := bytes.CutPrefix(b[1:], []byte("-"))
	if !minus {
		b = bytes.TrimPrefix(b, []byte("+"))
	}
	for _, c := range b {
		if exp = exp*10 + int64(c-'0'); !isDigit(c) || exp > 2*maxExponent {
			return 0, false
		}
	}
	if minus {
		exp = -exp
	}
	return exp, len(b) > 0
}

// readFormatted reads a number with separators, a currency sign or a minus
// that is written as accountants write it.
func readFormatted(b []byte, locale value.Locale) (Num, Reading) {
	var ascii [48]byte
	for _, c := range b {
		if c >= utf8.RuneSelf {
			var ok bool
			if b, ok = toASCII(ascii[:0], b); !ok {
				return Num{}, No
			}
			break
		}
		if c == ':' || c == '/' || c > '9' && c|0x20 != 'e' {
			return Num{}, No
		}
	}
	b, minus := cutSigns(b)
	point, isPoint := withMark(b, minus, '.')
	comma, isComma := withMark(b, minus, ',')
	switch marks := locale & (value.DecimalPoint | value.DecimalComma); {
	case !isPoint && !isComma:
		return Num{}, No
	case !isPoint || isComma && marks == value.DecimalComma:
		return comma, Yes
	case !isComma || point == comma || marks == value.DecimalPoint || marks == 0 && bytes.IndexByte(b, ',') < 0:
		return point, Yes
	}
	return point, Ambiguous
}

// cutSigns removes one sign and one currency symbol from around a number.
func cutSigns(b []byte) (rest []byte, minus bool) {
	var signed, priced bool
	for len(b) > 1 {
		switch first, last := b[0], b[len(b)-1]; {
		case first == ' ' || first == '$' && !priced:
			b, priced = b[1:], priced || first == '$'
		case last == ' ' || last == '$' && !priced:
			b, priced = b[:len(b)-1], priced || last == '$'
		case signed:
			return b, minus
		case first == '-' || first == '+':
			b, signed, minus = b[1:], true, first == '-'
		case last == '-':
			b, signed, minus = b[:len(b)-1], true, true
		case first == '(' && last == ')':
			b, signed, minus = b[1:len(b)-1], true, true
		default:
			return b, minus
		}
	}
	return b, minus
}

// withMark reads an unsigned number whose decimal mark is the one given.
func withMark(b []byte, minus bool, mark byte) (Num, bool) {
	var buf [48]byte
	plain := append(buf[:0], '+')
	if minus {
		plain[0] = '-'
	}
	var separator byte
	i, group := 0, 0
	for ; i < len(b) && b[i] != mark && !isLetter(b[i]); i++ {
		c := b[i]
		switch {
		case isDigit(c):
			plain, group = append(plain, c), group+1
			continue
		case separator == 0 && strings.IndexByte("., '", c) >= 0 && group >= 1 && group <= 3 && b[0] != '0':
		case separator != 0 && c == separator && (group == 3 || group == 2 && c == ','): // India writes 12,34,567
		default:
			return Num{}, false
		}
		separator, group = c, 0
	}
	if separator != 0 && (group != 3 || bytes.ContainsAny(b[i:], "eE")) {
		return Num{}, false
	}
	if i < len(b) && b[i] == mark {
		plain, i = append(plain, '.'), i+1
	}
	return ParseNum(append(plain, b[i:]...))
}
