package charset

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestWideForms(t *testing.T) {
	for form, theirs := range map[Form]encoding.Encoding{
		UTF16LE: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		UTF16BE: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		UTF32LE: utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
		UTF32BE: utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
	} {
		for _, text := range []string{"id,name\n1,é😀", Mark + "名前"} {
			wide, err := theirs.NewEncoder().Bytes([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			if got := SniffForm(wide, Bytes); got != form {
				t.Errorf("%q in form %d is taken for form %d", text, form, got)
			}
			got, err := io.ReadAll(form.Reader(iotest.OneByteReader(bytes.NewReader(wide))))
			if err != nil || string(got) != text || form.Size(got) != int64(len(wide)) {
				t.Errorf("form %d gave %q from %d bytes, %v; want %q from %d", form, got, form.Size(got), err, text, len(wide))
			}
			if _, err := io.ReadAll(form.Reader(bytes.NewReader(wide[:len(wide)-1]))); !errors.Is(err, ErrCut) {
				t.Errorf("%q cut short in form %d gave %v", text, form, err)
			}
		}
	}
	if got := SniffForm([]byte("id,name\n1,a stray \x00 byte\n"), Bytes); got != Bytes {
		t.Errorf("one zero made the form %d", got)
	}
}

func TestLegacyEncodings(t *testing.T) {
	for _, c := range []struct {
		word, record, want string
		verdict            Verdict
	}{
		{"", "café", "café", Unchanged},
		{"", "caf\xe9 \x80", "café €", Converted},
		{"", "éé caf\xe9", "éé café", Converted},
		{"", "\xcf\xf0\xe8\xe2\xe5\xf2", "Ïðèâåò", Doubtful},
		{"Windows-1251", "\xcf\xf0\xe8\xe2\xe5\xf2", "Привет", Converted},
		{"windows-1251", "Привет", "Привет", Unchanged},
		{"cp932", "\x93\xfa\x96\x7b", "日本", Converted},
	} {
		_, name, err := Parse(c.word)
		decoder := NewDecoder(Choose(name, []byte(c.record)))
		if got, verdict := decoder.Decode([]byte(c.record)); err != nil || string(got) != c.want || verdict != c.verdict {
			t.Errorf("%q as %q gave %q, %d, %v; want %q, %d", c.record, c.word, got, verdict, err, c.want, c.verdict)
		}
	}
	for _, word := range []string{"klingon", "iso-2022-jp"} {
		if _, _, err := Parse(word); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("Parse(%q) gave %v", word, err)
		}
	}
}
