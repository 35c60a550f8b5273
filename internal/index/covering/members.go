package covering

import (
	"unsafe"

	"github.com/chunkdex/chunkdex/internal/value"
)

// appendMembers appends a JSON object with only the chosen members, each byte
// for byte as written, which decoding and encoding them would not promise.
func appendMembers(dst, object []byte, chosen func(name string) bool) []byte {
	if len(object) == 0 || object[0] != '{' {
		return append(dst, object...)
	}
	dst = append(dst, '{')
	empty := len(dst)
	for start, depth, i := 1, 0, 1; i < len(object); i++ {
		switch c := object[i]; {
		case c == '"':
			for i++; i < len(object) && object[i] != '"'; i++ {
				if object[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == ',' || c == '}'):
			if name := value.OfJSON(object[start:i]).Bytes(); chosen(unsafe.String(unsafe.SliceData(name), len(name))) {
				if len(dst) > empty {
					dst = append(dst, ',')
				}
				dst = append(dst, object[start:i]...)
			}
			start = i + 1
		}
	}
	return append(dst, '}')
}
