package value

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// OfJSON returns the value of valid JSON text: a string is a Cell, a number a
// Numeral, and an object or array stays as written. Readers check the syntax;
// on invalid text the result is unspecified, but nothing here panics or loops.
func OfJSON(text []byte) Value {
	v, _ := cutJSON(skipSeparators(text))
	return v
}

func skipSeparators(b []byte) []byte {
	for len(b) > 0 && (b[0] <= ' ' || b[0] == ',' || b[0] == ':') {
		b = b[1:]
	}
	return b
}

// cutJSON splits the first value off b. It always consumes something.
func cutJSON(b []byte) (Value, []byte) {
	if len(b) == 0 {
		return Value{}, nil
	}
	switch b[0] {
	case '"':
		end := closingQuote(b)
		return OfCell(Unescape(b[1:end]), DecimalPoint), b[min(end+1, len(b)):]
	case '{', '[':
		end := containerEnd(b)
		return Value{kind: JSON, b: b[:end]}, b[end:]
	}
	end := 1
	for end < len(b) && b[end] > ' ' && b[end] != ',' && b[end] != '}' && b[end] != ']' {
		end++
	}
	switch b[0] {
	case 'n':
		return Value{}, b[end:]
	case 't', 'f':
		return OfBool(b[0] == 't'), b[end:]
	}
	return Value{kind: Numeral, locale: DecimalPoint, b: b[:end]}, b[end:]
}

// closingQuote returns where the string that opens at b[0] closes, or len(b).
func closingQuote(b []byte) int {
	for at := 1; ; at++ {
		next := bytes.IndexByte(b[at:], '"')
		if next < 0 {
			return len(b)
		}
		at += next
		backslashes := 0
		for b[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at
		}
	}
}

func containerEnd(b []byte) int {
	depth := 0
	for i := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			i += closingQuote(b[i:])
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1
			}
		}
	}
	return len(b)
}

// Unescape undoes JSON's backslash escapes, and keeps what is not one. It
// returns b itself when there are none.
func Unescape(b []byte) []byte {
	first := bytes.IndexByte(b, '\\')
	if first < 0 {
		return b
	}
	out := append(make([]byte, 0, len(b)), b[:first]...)
	for i := first; i < len(b); i++ {
		if b[i] != '\\' || i+1 == len(b) {
			out = append(out, b[i])
		} else if short := bytes.IndexByte([]byte(`"\/bfnrt`), b[i+1]); short >= 0 {
			out = append(out, "\"\\/\b\f\n\r\t"[short])
			i++
		} else if r, ok := unicodeEscape(b[i:]); ok {
			i += 5
			if low, ok := unicodeEscape(b[i+1:]); ok && utf16.DecodeRune(r, low) != utf8.RuneError {
				r, i = utf16.DecodeRune(r, low), i+6
			}
			out = utf8.AppendRune(out, r)
		} else {
			out = append(out, b[i])
		}
	}
	return out
}

func unicodeEscape(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(n), err == nil
}

// appendCompact appends valid JSON without the white space between its tokens. A
// bare NaN or Infinity becomes a string, since other parsers refuse it.
func appendCompact(dst, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			end := min(i+closingQuote(text[i:])+1, len(text))
			dst, i = append(dst, text[i:end]...), end-1
		} else if text[i] == 'N' || text[i] == 'I' || text[i] == '-' && i+1 < len(text) && text[i+1] == 'I' {
			word, _ := cutJSON(text[i:])
			dst, i = AppendQuoted(dst, word.b), i+len(word.b)-1
		} else if text[i] > ' ' {
			dst = append(dst, text[i])
		}
	}
	return dst
}

// ObjectInText returns the JSON object that text spells, as log shippers wrap records. Any other value is returned as it is.
func ObjectInText(v Value) (object Value, ok bool) {
	if (v.kind == Text || v.kind == Cell) && mayBeObject(v.b) && json.Valid(v.b) {
		return OfJSON(v.b), true
	}
	return v, false
}

func mayBeObject(text []byte) bool {
	if len(text) < len("{}") || text[0] != '{' && text[0] > ' ' {
		return false
	}
	text = bytes.TrimLeft(text, " \t\r\n")
	return len(text) > 1 && text[0] == '{' && (text[1] == '"' || text[1] == '}' || text[1] <= ' ')
}

// CutJSON splits the value that valid JSON begins with, as OfJSON gives it, from what follows.
func CutJSON(text []byte) (v Value, rest []byte) { return cutJSON(text) }

// SkipSeparators drops the white space, commas and colons that JSON begins with.
func SkipSeparators(text []byte) []byte { return skipSeparators(text) }
