// Package charset turns text into UTF-8. UTF-16 and UTF-32 are converted as a
// stream. Older encodings agree with ASCII on line ends and quotes, so they are
// converted a record at a time, wherever in a file they first show.
package charset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// A Form is the size and byte order of a text's code units. The numbers are stored.
type Form uint8

// The forms. Bytes is UTF-8 or a Legacy encoding.
const (
	Bytes Form = iota
	UTF16LE
	UTF16BE
	UTF32LE
	UTF32BE
)

// Mark is the byte order mark, as it reads after conversion.
const Mark = "\ufeff"

// ErrCut ends a wide text whose last character is not whole.
var ErrCut = errors.New("the text ends in the middle of a character")

var marks = []struct {
	bytes string
	form  Form
}{
	{Mark, Bytes}, {"\xff\xfe\x00\x00", UTF32LE}, {"\x00\x00\xfe\xff", UTF32BE}, {"\xff\xfe", UTF16LE}, {"\xfe\xff", UTF16BE},
}

// SniffForm tells the form of a text from its start: by a byte order mark, or
// by ASCII characters that have a zero beside them. A text that has neither,
// but has a line end in the stated form, is of that form.
func SniffForm(head []byte, stated Form) Form {
	for _, mark := range marks {
		if bytes.HasPrefix(head, []byte(mark.bytes)) {
			return mark.form
		}
	}
	if bytes.IndexByte(head, 0) < 0 {
		return Bytes
	}
	for form := UTF16LE; form <= UTF32BE; form++ {
		units, ascii, controls, lineEnds := 0, 0, 0, 0
		for rest := head; len(rest) >= form.width(); rest = rest[form.width():] {
			switch r := form.unit(rest); {
			case r == 0:
				continue
			case r == '\n' || r == '\r':
				lineEnds++
				ascii++
			case r == '\t' || r >= ' ' && r < 0x7f:
				ascii++
			case r < ' ' || r > utf8.MaxRune:
				controls++
			}
			units++
		}
		wide := form < UTF32LE && !bytes.Contains(bytes.TrimRight(head, "\x00"), []byte{0, 0, 0}) || form >= UTF32LE
		if wide && controls*8 <= ascii && (ascii >= 2 && ascii*2 > units || lineEnds > 0 && (form == stated || ascii*4 > units && ascii > 2)) {
			return form
		}
	}
	return Bytes
}

func (f Form) width() int {
	if f >= UTF32LE {
		return 4
	}
	return 2
}

func (f Form) unit(b []byte) uint32 {
	switch f {
	case UTF16LE:
		return uint32(binary.LittleEndian.Uint16(b))
	case UTF16BE:
		return uint32(binary.BigEndian.Uint16(b))
	case UTF32LE:
		return binary.LittleEndian.Uint32(b)
	}
	return binary.BigEndian.Uint32(b)
}

// Size returns how many bytes of the source a part of Reader's output came from.
func (f Form) Size(text []byte) int64 {
	if f == Bytes {
		return int64(len(text))
	}
	return f.wideSize(text)
}

func (f Form) wideSize(text []byte) (size int64) {
	width := int64(f.width())
	for _, c := range text {
		if c >= 0xf0 {
			size += 4
		} else if utf8.RuneStart(c) {
			size += width
		}
	}
	return size
}

// Reader returns src as UTF-8. A code unit that is no character becomes U+FFFD.
func (f Form) Reader(src io.Reader) io.Reader {
	if f == Bytes {
		return src
	}
	return &wideReader{form: f, src: src, raw: make([]byte, 0, 4096)}
}

type wideReader struct {
	form Form
	src  io.Reader
	err  error
	raw  []byte
	text bytes.Buffer
}

func (w *wideReader) Read(p []byte) (int, error) {
	for w.text.Len() == 0 {
		if w.err == io.EOF && len(bytes.Trim(w.raw, "\x00\x1a\n")) > 0 { //nolint:errorlint // Readers end with io.EOF itself.
			return 0, ErrCut
		} else if w.err != nil {
			return 0, w.err
		}
		var n int
		n, w.err = w.src.Read(w.raw[len(w.raw):cap(w.raw)])
		w.convert(w.raw[:len(w.raw)+n])
	}
	return w.text.Read(p)
}

// convert moves whole characters to text, and keeps the rest in raw.
func (w *wideReader) convert(raw []byte) {
	w.text.Reset()
	w.text.Grow(2 * len(raw))
	text, width := w.text.AvailableBuffer(), w.form.width()
	for len(raw) >= width {
		r, size := rune(w.form.unit(raw)), width
		if width == 2 && r >= 0xd800 && r < 0xdc00 {
			if len(raw) < 4 {
				break
			}
			if r = utf16.DecodeRune(r, rune(w.form.unit(raw[2:]))); r != utf8.RuneError {
				size = 4
			}
		}
		text, raw = utf8.AppendRune(text, r), raw[size:]
	}
	w.text.Write(text)
	w.raw = append(w.raw[:0], raw...)
}
