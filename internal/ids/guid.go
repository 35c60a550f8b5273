package ids

import "encoding/binary"

const (
	plainGUID  = 32
	dashedGUID = 36
	eachByte   = 0x01010101_01010101
)

// parseGUID reads 32 hex digits in either case, with or without the usual four
// dashes, and with or without braces.
func parseGUID(guid *[16]byte, text []byte) bool {
	if n := len(text); (n == plainGUID+2 || n == dashedGUID+2) && text[0] == '{' && text[n-1] == '}' {
		text = text[1 : n-1]
	}
	le := binary.LittleEndian
	var w0, w1, w2, w3 uint64
	switch {
	case len(text) == plainGUID:
		w0, w1, w2, w3 = le.Uint64(text), le.Uint64(text[8:]), le.Uint64(text[16:]), le.Uint64(text[24:])
	case len(text) == dashedGUID && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-':
		w0, w3 = le.Uint64(text), le.Uint64(text[28:])
		w1 = uint64(le.Uint32(text[9:])) | uint64(le.Uint32(text[14:]))<<32
		w2 = uint64(le.Uint32(text[19:])) | uint64(le.Uint32(text[24:]))<<32
	default:
		return false
	}
	if hexBytes(w0)&hexBytes(w1)&hexBytes(w2)&hexBytes(w3) != 0x80*eachByte {
		return false
	}
	le.PutUint64(guid[:], decodeHex(w0)|decodeHex(w1)<<32)
	le.PutUint64(guid[8:], decodeHex(w2)|decodeHex(w3)<<32)
	return true
}

// hexBytes sets the top bit of each byte of w that is a hex digit. Adding
// 0x80-c to an ASCII byte sets its top bit if it is at least c.
func hexBytes(w uint64) uint64 {
	lower := w | 0x20*eachByte
	digits := (w + (0x80-'0')*eachByte) &^ (w + (0x80-'9'-1)*eachByte)
	letters := (lower + (0x80-'a')*eachByte) &^ (lower + (0x80-'f'-1)*eachByte)
	return (digits | letters) &^ w & (0x80 * eachByte)
}

// decodeHex turns eight hex digits into four bytes, both in little-endian order.
func decodeHex(w uint64) uint64 {
	w = w&(0x0f*eachByte) + 9*(w>>6&eachByte)
	w = (w<<4 | w>>8) & 0x00ff00ff_00ff00ff
	w = (w | w>>8) & 0x0000ffff_0000ffff
	return (w | w>>16) & 0xffffffff
}

func notHex(r rune) bool { return (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'f') }
