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
	var dashed [dashedGUID]byte
	if len(text) == plainGUID {
		dashed = [dashedGUID]byte{8: '-', 13: '-', 18: '-', 23: '-'}
		*(*[8]byte)(dashed[0:]) = [8]byte(text)
		*(*[4]byte)(dashed[9:]) = [4]byte(text[8:])
		*(*[4]byte)(dashed[14:]) = [4]byte(text[12:])
		*(*[4]byte)(dashed[19:]) = [4]byte(text[16:])
		*(*[12]byte)(dashed[24:]) = [12]byte(text[20:])
		text = dashed[:]
	}
	return len(text) == dashedGUID && parseDashed(guid[:], text) == 1
}

// parseDashed reads GUIDs with dashes that lie end to end, into 16 bytes each. It
// returns how many it read before dst was full, or the text was something else.
func parseDashed(dst, text []byte) (n int) {
	for ; len(dst) >= 16 && len(text) >= dashedGUID; n, dst, text = n+1, dst[16:], text[dashedGUID:] {
		if text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
			break
		}
		// The pairs lie 16 bits apart: the even ones in one word, the odd ones in another.
		const flags = isPair * 0x0001_0001_0001_0001
		even := pairAt(text, 0) | pairAt(text, 4)<<16 | pairAt(text, 9)<<32 | pairAt(text, 14)<<48
		odd := pairAt(text, 2) | pairAt(text, 6)<<16 | pairAt(text, 11)<<32 | pairAt(text, 16)<<48
		valid := even & odd & flags
		binary.LittleEndian.PutUint64(dst, (even^flags)|(odd^flags)<<8)
		even = pairAt(text, 19) | pairAt(text, 24)<<16 | pairAt(text, 28)<<32 | pairAt(text, 32)<<48
		odd = pairAt(text, 21) | pairAt(text, 26)<<16 | pairAt(text, 30)<<32 | pairAt(text, 34)<<48
		binary.LittleEndian.PutUint64(dst[8:], (even^flags)|(odd^flags)<<8)
		if valid&even&odd != flags {
			break
		}
	}
	return n
}
