package charset

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/transform"
)

// Legacy says how to read records that are not UTF-8.
type Legacy struct {
	// Name is a WHATWG encoding name. If it is empty, Windows-1252 is assumed
	// for as long as that looks right.
	Name string
	// Always has it applied to records that could be UTF-8, too.
	Always bool
}

var spellings = map[string]string{
	"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "latin-1": "latin1", "utf-8-sig": "utf-8",
	"utf16": "utf-16", "utf16le": "utf-16le", "utf16be": "utf-16be", "utf-16-le": "utf-16le", "utf-16-be": "utf-16be",
}

// Parse returns the form or the Legacy name that a user's word stands for.
func Parse(word string) (Form, string, error) {
	if word == "" {
		return Bytes, "", nil
	}
	name := strings.ToLower(word)
	if usual, ok := spellings[name]; ok {
		name = usual
	}
	if found, err := htmlindex.Get(name); err == nil {
		switch name, _ = htmlindex.Name(found); name {
		case "utf-16le":
			return UTF16LE, "", nil
		case "utf-16be":
			return UTF16BE, "", nil
		case "replacement", "iso-2022-jp": // These do not agree with ASCII.
		default:
			return Bytes, name, nil
		}
	}
	return Bytes, "", fmt.Errorf("%q is not a known encoding: use a name such as utf-8, utf-16le, windows-1252, windows-1251, shift_jis, gbk or euc-kr", word)
}

// Choose returns how to read a text that begins with sample, given the name
// that Parse returned.
func Choose(name string, sample []byte) Legacy {
	if name == "" {
		return Legacy{}
	}
	good, bad := countSequences(sample)
	return Legacy{Name: name, Always: bad > good && bad > utf8.UTFMax}
}

// countSequences counts UTF-8's multibyte characters, and bytes that are in none.
func countSequences(text []byte) (good, bad int) {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRune(text[i:])
		if i += size; size > 1 {
			good++
		} else if r == utf8.RuneError {
			bad++
		}
	}
	return good, bad
}

// A Verdict says what decoding did.
type Verdict uint8

// The verdicts.
const (
	Unchanged Verdict = iota
	Converted
	Doubtful // converted from Windows-1252, which the text does not look like
)

// A Decoder applies a Legacy.
type Decoder struct {
	always bool
	named  *encoding.Decoder
	text   []byte
}

// NewDecoder returns a decoder. The name must be empty or come from Parse.
func NewDecoder(l Legacy) Decoder {
	d := Decoder{always: l.Always}
	if l.Name != "" {
		if found, err := htmlindex.Get(l.Name); err == nil {
			d.named = found.NewDecoder()
		}
	}
	return d
}

// Decode returns a record as UTF-8, valid until the next call.
func (d *Decoder) Decode(record []byte) ([]byte, Verdict) {
	if !d.always && utf8.Valid(record) {
		return record, Unchanged
	}
	if d.named != nil {
		// These decoders replace what they cannot read, and never fail.
		d.text, _, _ = transform.Append(d.named, d.text[:0], record)
		return d.text, Converted
	}
	good, bad := countSequences(record)
	mostlyUTF8 := good > bad
	verdict, run := Converted, 0
	d.text = d.text[:0]
	for i := 0; i < len(record); {
		r, size := utf8.DecodeRune(record[i:])
		if r < utf8.RuneSelf || size > 1 && mostlyUTF8 {
			run = 0
		} else {
			// Western words have few accented letters in a row, and the
			// words of other scripts have nothing else.
			r, size = charmap.Windows1252.DecodeByte(record[i]), 1
			if run++; run > 3 || r == utf8.RuneError {
				verdict = Doubtful
			}
		}
		d.text, i = utf8.AppendRune(d.text, r), i+size
	}
	return d.text, verdict
}
