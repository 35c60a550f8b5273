package ids

import "encoding/binary"

const (
	plainGUID  = 32
	dashedGUID = 36
	isPair     = 1 << 8
)

// hexPairs has, for two hex digits read as one little-endian number, their
// byte and isPair. Little of it is ever touched, so it stays in the cache.
var hexPairs [1 << 16]uint16

func init() {
	const digits = "0123456789abcdef0123456789ABCDEF"
	for high, first := range digits {
		for low, second := range digits {
			hexPairs[first|second<<8] = uint16(high%16<<4 | low%16 | isPair)
		}
	}
}

func pairAt(text []byte, at int) uint64 {
	return uint64(hexPairs[binary.LittleEndian.Uint16(text[at:at+2])])
}

// hexPair reads the two hex digits at the start of text.
func hexPair(text []byte) (b byte, ok bool) {
	if len(text) < 2 {
		return 0, false
	}
	pair := pairAt(text, 0)
	return byte(pair), pair != 0
}

func notHex(r rune) bool { return r > 'f' || hexPairs[r|'0'<<8] == 0 }

// parseGUID reads 32 hex digits in either case, with or without the usual four
// dashes, and with or without braces.
func parseGUID(guid *[16]byte, text []byte) bool {
	if n := len(text); (n == plainGUID+2 || n == dashedGUID+2) && text[0] == '{' && text[n-1] == '}' {
		text = text[1 : n-1]
	}
	dash := 0
	if len(text) == dashedGUID && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-' {
		dash = 1
	} else if len(text) != plainGUID {
		return false
	}
	// The pairs lie 16 bits apart: the even ones in one word, the odd ones in another.
	const flags = isPair * 0x0001_0001_0001_0001
	third, fourth, fifth := text[12+2*dash:][:4], text[16+3*dash:][:4], text[len(text)-12:][:12]
	even := pairAt(text, 0) | pairAt(text, 4)<<16 | pairAt(text, 8+dash)<<32 | pairAt(third, 0)<<48
	odd := pairAt(text, 2) | pairAt(text, 6)<<16 | pairAt(text, 10+dash)<<32 | pairAt(third, 2)<<48
	valid := even & odd & flags
	binary.LittleEndian.PutUint64(guid[:], (even^flags)|(odd^flags)<<8)
	even = pairAt(fourth, 0) | pairAt(fifth, 0)<<16 | pairAt(fifth, 4)<<32 | pairAt(fifth, 8)<<48
	odd = pairAt(fourth, 2) | pairAt(fifth, 2)<<16 | pairAt(fifth, 6)<<32 | pairAt(fifth, 10)<<48
	binary.LittleEndian.PutUint64(guid[8:], (even^flags)|(odd^flags)<<8)
	return valid&even&odd == flags
}
