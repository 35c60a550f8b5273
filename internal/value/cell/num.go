package cell

import (
	"cmp"
	"math"
	"math/bits"
	"strconv"
	"strings"
)

// A Num is a decimal number of any length, an infinity or NaN. Equal numbers
// are ==, and the zero Num is 0. It shares no memory with its cell.
type Num struct {
	// The size is 0.DIGITS × 10^exp, and the first digit is not 0.
	head  uint64 // the first headDigits digits, padded with zeros
	tail  string // the others, without trailing zeros
	exp   int32
	class class
}

// class orders numbers before their digits are looked at.
type class int8

const (
	minusInfinity class = iota - 2
	negative
	zero
	positive
	infinity
	notANumber
)

const (
	headDigits = 19
	// maxPadding is the most zeros that the canonical text spells out.
	maxPadding = 40
)

var powersOfTen = func() (p [headDigits + 1]uint64) {
	p[0] = 1
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1] * 10
	}
	return p
}()

// OfInt returns unscaled × 10^-scale.
func OfInt(unscaled int64, scale int) Num {
	if unscaled == 0 {
		return Num{}
	}
	size, sign := uint64(unscaled), positive
	if unscaled < 0 {
		size, sign = -size, negative
	}
	digits := bits.Len64(size) * 1233 >> 12 // log10(2) is nearly 1233/4096
	if size >= powersOfTen[digits] {
		digits++
	}
	return Num{head: size * powersOfTen[headDigits-digits], exp: int32(digits - scale), class: sign}
}

// Compare returns -1, 0 or 1. NaN equals itself and is above every number.
func (n Num) Compare(m Num) int {
	switch {
	case n.class != m.class:
		return cmp.Compare(n.class, m.class)
	case n.exp != m.exp:
		return int(n.class) * cmp.Compare(n.exp, m.exp)
	case n.head != m.head:
		return int(n.class) * cmp.Compare(n.head, m.head)
	}
	return int(n.class) * strings.Compare(n.tail, m.tail)
}

// IsNaN reports whether n is NaN.
func (n Num) IsNaN() bool { return n.class == notANumber }

// IsFinite reports whether n is neither NaN nor an infinity.
func (n Num) IsFinite() bool { return n.class >= negative && n.class <= positive }

// Int64 returns n if it is a whole number that fits.
func (n Num) Int64() (int64, bool) {
	if n.class == zero || !n.IsFinite() || n.tail != "" || n.exp < 1 || n.exp > headDigits {
		return 0, n.class == zero
	}
	unit := powersOfTen[headDigits-n.exp]
	whole := int64(n.head/unit) * int64(n.class)
	return whole, n.head%unit == 0 && (whole < 0) == (n.class == negative)
}

// Float returns the nearest float64.
func (n Num) Float() float64 { return n.float(64) }

// Float32 returns the nearest float32.
func (n Num) Float32() float32 { return float32(n.float(32)) }

func (n Num) float(size int) float64 {
	if n.IsNaN() {
		return math.NaN()
	}
	var buf [32]byte
	f, _ := strconv.ParseFloat(string(n.AppendText(buf[:0])), size) // out of range gives an infinity
	return f
}

// String returns the canonical text.
func (n Num) String() string { return string(n.AppendText(nil)) }

// AppendText appends the canonical text, which equal numbers share: 7, -0.25,
// NaN, Infinity, and 1.5e300 where more than 40 zeros would be needed.
func (n Num) AppendText(dst []byte) []byte {
	if n.class < zero {
		dst = append(dst, '-')
	}
	switch n.class {
	case zero:
		return append(dst, '0')
	case notANumber:
		return append(dst, "NaN"...)
	case infinity, minusInfinity:
		return append(dst, "Infinity"...)
	}
	var buf [40]byte
	digits := append(strconv.AppendUint(buf[:0], n.head, 10), n.tail...)
	for digits[len(digits)-1] == '0' {
		digits = digits[:len(digits)-1]
	}
	switch whole := int(n.exp); {
	case whole < -maxPadding || whole > len(digits)+maxPadding:
		if dst = append(dst, digits[0]); len(digits) > 1 {
			dst = append(append(dst, '.'), digits[1:]...)
		}
		return strconv.AppendInt(append(dst, 'e'), int64(whole-1), 10)
	case whole <= 0:
		return append(appendZeros(append(dst, "0."...), -whole), digits...)
	case whole >= len(digits):
		return appendZeros(append(dst, digits...), whole-len(digits))
	default:
		return append(append(append(dst, digits[:whole]...), '.'), digits[whole:]...)
	}
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}
