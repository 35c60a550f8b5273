package output

import (
	"fmt"
	"io"
	"os"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// TerminalWidth returns how many columns w has, or 0 if it is not a terminal.
// A writer with an Unwrap method stands for the one that it wraps.
func TerminalWidth(w io.Writer) int {
	if wrapper, ok := w.(interface{ Unwrap() io.Writer }); ok {
		return TerminalWidth(wrapper.Unwrap())
	}
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 80
}

// acts reports whether a terminal would act on a character, or hide it.
func acts(r rune) bool {
	if r < 0xa0 {
		return r < ' ' || r >= 0x7f
	}
	return r == '\u200b' || r == '\u2028' || r == '\u2029' || r == '\ufeff' || unicode.Is(unicode.Bidi_Control, r)
}

// Escape returns text as one line that a terminal only shows. Control and
// bidirectional characters, and bytes that are not UTF-8, become Go's escapes.
func Escape(text string) string { return string(appendEscaped(nil, []byte(text), false)) }

// EscapeLines is Escape for text whose line feeds and tabs are its layout.
func EscapeLines(text string) string { return string(appendEscaped(nil, []byte(text), true)) }

func appendEscaped(dst, text []byte, layout bool) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\x%02x`, text[0])
		case !acts(r), layout && (r == '\n' || r == '\t'):
			dst = append(dst, text[:size]...)
		default:
			quoted := fmt.Sprintf("%+q", r)
			dst = append(dst, quoted[1:len(quoted)-1]...)
		}
		text = text[size:]
	}
	return dst
}

// EscapeJSON returns JSON of the same meaning that a terminal only shows.
func EscapeJSON(text []byte) []byte {
	escaped := make([]byte, 0, len(text))
	for _, r := range string(text) {
		if acts(r) && r != '\n' {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// Width returns how many columns of a terminal escaped text takes.
func Width(text string) int { return uniseg.StringWidth(text) }
