package cell

import (
	"bytes"
	"encoding/binary"
)

// The first byte of the key of a number that is not negative.
const (
	keyZero     = 0x80
	keyTiny     = 0x81 // the exponent follows
	keyOrdinary = 0xa0 // plus an exponent from -30 to 92
	keyHuge     = 0xfd // the exponent follows
	keyInfinity = 0xfe
	keyNaN      = 0xff
)

// AppendKey appends bytes that sort as the numbers do.
func (n Num) AppendKey(dst []byte) []byte {
	start := len(dst)
	switch first := keyOrdinary + n.exp; {
	case n.class == zero:
		return append(dst, keyZero)
	case n.class == notANumber:
		return append(dst, keyNaN)
	case n.class == infinity:
		return append(dst, keyInfinity)
	case n.class == minusInfinity:
		return append(dst, ^byte(keyInfinity))
	case first > keyTiny && first < keyHuge:
		dst = append(dst, byte(first))
	default:
		dst = binary.BigEndian.AppendUint32(append(dst, byte(min(max(first, keyTiny), keyHuge))), uint32(n.exp))
	}
	dst = append(binary.BigEndian.AppendUint64(dst, n.head), n.tail...)
	if n.class == negative {
		dst = append(dst, 0) // so that more digits sort lower
		invert(dst[start:])
	}
	return dst
}

func invert(b []byte) {
	for i := range b {
		b[i] = ^b[i]
	}
}

// NumOfKey undoes AppendKey. The start of a key gives the digits that it
// holds, and other bytes give some number.
func NumOfKey(key []byte) Num {
	key = append(bytes.Clone(key), make([]byte, 13)...)
	n := Num{class: positive}
	if key[0] < keyZero {
		n.class = negative
		invert(key)
	}
	first, rest := key[0], key[1:]
	switch n.exp = int32(first) - keyOrdinary; first {
	case keyZero:
		return Num{}
	case keyNaN:
		return Num{class: notANumber}
	case keyInfinity:
		return Num{class: n.class * infinity}
	case keyTiny, keyHuge:
		n.exp, rest = int32(binary.BigEndian.Uint32(rest)), rest[4:]
	}
	n.head = min(max(binary.BigEndian.Uint64(rest), powersOfTen[headDigits-1]), powersOfTen[headDigits]-1)
	tail := scanner{b: rest[8:]}
	tail.number()
	n.tail = string(bytes.TrimRight(tail.b[:tail.at], "0"))
	return n
}
