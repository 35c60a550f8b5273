package value

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// AppendCaseFold appends text in a form that is the same for all that Unicode's simple
// folding takes for equal. Bytes that are not UTF-8 are kept. Indexes store hashes of this form.
func AppendCaseFold(dst, text []byte) []byte { return appendCaseFold(dst, text, true) }

// AppendCaseFoldApart is AppendCaseFold, but it keeps the Kelvin sign and the long s, which
// would become ASCII letters. So runs of ASCII letters and digits begin and end where they did.
func AppendCaseFoldApart(dst, text []byte) []byte { return appendCaseFold(dst, text, false) }

var lowerASCII = func() (lower [utf8.RuneSelf]byte) {
	for c := range lower {
		lower[c] = byte(unicode.ToLower(rune(c)))
	}
	return lower
}()

func appendCaseFold(dst, text []byte, intoASCII bool) []byte {
	dst = slices.Grow(dst, len(text))
	for i := 0; i < len(text); {
		if c := text[i]; c < utf8.RuneSelf {
			dst, i = append(dst, lowerASCII[c]), i+1
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		switch {
		case least == r, least < utf8.RuneSelf && !intoASCII:
			dst = append(dst, text[i:i+size]...)
		case least < utf8.RuneSelf:
			dst = append(dst, lowerASCII[least])
		default:
			dst = utf8.AppendRune(dst, least)
		}
		i += size
	}
	return dst
}
