package value

import (
	"encoding/hex"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

const hexDigits = "0123456789abcdef"

// String returns AppendText as a string.
func (v Value) String() string { return string(v.AppendText(nil)) }

// AppendText appends the value as a person reads it: times in RFC 3339 and
// UTC, binary in hex, nested values as JSON, and NULL as nothing.
func (v Value) AppendText(dst []byte) []byte {
	switch v.kind {
	case Null:
		return dst
	case Bool:
		return strconv.AppendBool(dst, v.Bool())
	case Int:
		return strconv.AppendInt(dst, v.n, 10)
	case Uint:
		return strconv.AppendUint(dst, v.Uint(), 10)
	case Float32:
		return appendFloat(dst, v.Float(), 32)
	case Float64:
		return appendFloat(dst, v.Float(), 64)
	case Binary:
		return hex.AppendEncode(dst, v.b)
	case UUID:
		for i, b := range v.b {
			if i == 4 || i == 6 || i == 8 || i == 10 {
				dst = append(dst, '-')
			}
			dst = append(dst, hexDigits[b>>4], hexDigits[b&15])
		}
		return dst
	case Date:
		return v.UTC().AppendFormat(dst, time.DateOnly)
	case Time:
		return time.Unix(0, v.n).UTC().AppendFormat(dst, "15:04:05.999999999")
	case Timestamp:
		return v.UTC().AppendFormat(dst, time.RFC3339Nano)
	case JSON, List, Struct, Map:
		return v.AppendJSON(dst)
	}
	return append(dst, v.b...)
}

func appendFloat(dst []byte, f float64, bits int) []byte {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, bits)
}

// AppendJSON appends the value as JSON on one line. Numbers keep every digit;
// NaN and the infinities are strings.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case Null:
		return append(dst, "null"...)
	case Bool, Int, Uint, Decimal:
		return v.AppendText(dst)
	case Float32, Float64:
		if f := v.Float(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return v.AppendText(dst)
		}
	case Numeral:
		if last := len(v.b) - 1; last >= 0 && v.b[last] <= '9' { // not NaN or Infinity, which some writers emit
			return append(dst, v.b...)
		}
	case Text, Cell:
		return AppendQuoted(dst, v.b)
	case JSON:
		return appendCompact(dst, v.b)
	case List:
		dst = append(dst, '[')
		for _, item := range v.Items() {
			dst = append(item.AppendJSON(dst), ',')
		}
		return closeContainer(dst, ']')
	case Struct, Map:
		dst = append(dst, '{')
		for name, member := range v.Members {
			dst = append(member.AppendJSON(append(AppendQuoted(dst, name), ':')), ',')
		}
		return closeContainer(dst, '}')
	}
	return append(v.AppendText(append(dst, '"')), '"')
}

// AppendJSON is At(row).AppendJSON, and makes no Value of text or an integer.
func (c *Vector) AppendJSON(dst []byte, row int) []byte {
	switch kind := c.Type.Kind; {
	case c.Nulls != nil && c.Nulls[row]:
		return append(dst, "null"...)
	case c.Dict != nil:
		return c.Dict.AppendJSON(dst, int(c.Codes[row]))
	case len(c.Offsets) > 0 && (kind == Text || kind == Cell):
		return AppendQuoted(dst, c.Data[c.Offsets[row]:c.Offsets[row+1]])
	case len(c.Ints) > 0 && kind == Int:
		return strconv.AppendInt(dst, c.Ints[row], 10)
	}
	return c.At(row).AppendJSON(dst)
}

func closeContainer(dst []byte, bracket byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, bracket)
}

// AppendQuoted appends text as a JSON string. Bytes that are not UTF-8 become U+FFFD.
func AppendQuoted[T string | []byte](dst []byte, text T) []byte {
	plain := 0
	for plain < len(text) && standsForItself[text[plain]] {
		plain++
	}
	dst = append(append(dst, '"'), text[:plain]...)
	for _, r := range string(text[plain:]) {
		switch {
		case r == '"' || r == '\\':
			dst = append(dst, '\\', byte(r))
		case r == '\n':
			dst = append(dst, `\n`...)
		case r == '\r':
			dst = append(dst, `\r`...)
		case r == '\t':
			dst = append(dst, `\t`...)
		case r < ' ' || r >= 0x7f && r < 0xa0:
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[r>>4], hexDigits[r&15])
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return append(dst, '"')
}

// standsForItself marks the ASCII that AppendQuoted leaves as it is.
var standsForItself = func() (table [256]bool) {
	for b := ' '; b < 0x7f; b++ {
		table[b] = b != '"' && b != '\\'
	}
	return table
}()
