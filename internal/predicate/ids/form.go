// Package ids defines what it means for a row to hold an id. One set of
// canonical forms gives an index its hashes, a lookup its probes and each row
// its final check, so that they cannot disagree. See docs/spec/values.md.
package ids

import (
	"bytes"
	"encoding/hex"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// Version numbers the forms, the hash, Traits and the token rule. An index
// built under another version cannot be probed.
const Version = 1

// guidTag is XORed into the seed for GUIDs, to keep them apart from text of 16 bytes.
const guidTag = 0x47554944_47554944

// A class says what a form stands for. The hash ignores it, so that the text 7
// and the number 7 cost one probe; the final check does not.
type class uint8

const (
	asText class = iota
	asGUID       // 16 bytes
	asNumber
	asHex
	asPrinted // a boolean, a date or a time
)

// A form is one canonical spelling of a value.
type form struct {
	class class
	bytes []byte
}

func (f form) hash(seed uint64) uint64 {
	if f.class == asGUID {
		return xxh3.HashSeed(f.bytes, seed^guidTag)
	}
	return hashText(f.bytes, seed)
}

func hashText(text []byte, seed uint64) uint64 {
	var guid [16]byte
	if parseGUID(&guid, text) {
		return xxh3.HashSeed(guid[:], seed^guidTag)
	}
	return xxh3.HashSeed(text, seed)
}

// appendGUIDHashes is hashText for the first texts of a column, as long as they are GUIDs with
// dashes. Parsing many before hashing any is a fifth faster.
func appendGUIDHashes(dst []uint64, data []byte, offsets []uint32, seed uint64) []uint64 {
	const atOnce = 64
	var guids [16 * atOnce]byte
	for {
		most := 0
		for most < atOnce && most+1 < len(offsets) && offsets[most+1]-offsets[most] == dashedGUID {
			most++
		}
		n := parseDashed(guids[:16*most], data[offsets[0]:])
		for i := range n {
			dst = append(dst, xxh3.HashSeed(guids[16*i:][:16], seed^guidTag))
		}
		if offsets = offsets[n:]; n < atOnce {
			return dst
		}
	}
}

// A speller finds forms. They are valid until its next call.
type speller struct {
	forms []form
	buf   []byte
}

func (s *speller) reset() { s.forms, s.buf = s.forms[:0], s.buf[:0] }

// add takes the result of appending a form to s.buf.
func (s *speller) add(c class, grown []byte) {
	s.forms, s.buf = append(s.forms, form{c, grown[len(s.buf):]}), grown
}

func (s *speller) addText(text []byte) {
	var guid [16]byte
	if parseGUID(&guid, text) {
		s.add(asGUID, append(s.buf, guid[:]...))
	} else {
		s.forms = append(s.forms, form{asText, text})
	}
}

func (s *speller) addBinary(b []byte) {
	if len(b) == 16 {
		s.forms = append(s.forms, form{asGUID, b})
	} else {
		s.add(asHex, hex.AppendEncode(s.buf, b))
	}
}

func (s *speller) addNumber(text []byte) bool {
	n, ok := cell.ParseNum(text)
	if ok {
		s.add(asNumber, n.AppendText(s.buf))
	}
	return ok
}

// addInstant adds a time as a timestamp and, at midnight, as a date.
func (s *speller) addInstant(t value.Value) {
	seconds, nanos := t.Instant()
	t = value.OfTimestamp(seconds, int64(nanos))
	s.add(asPrinted, t.AppendText(s.buf))
	if date, ok := dateAt(t); ok {
		s.add(asPrinted, date.AppendText(s.buf))
	}
}

// dateAt returns the date that begins at v, if v is a timestamp at midnight.
func dateAt(v value.Value) (date value.Value, ok bool) {
	seconds, nanos := v.Instant()
	return value.OfDate(seconds / 86400), v.Kind() == value.Timestamp && seconds%86400 == 0 && nanos == 0
}

// stored returns the forms of a value in a row. NULLs and objects have none.
func (s *speller) stored(v value.Value) []form {
	s.reset()
	switch v.Kind() {
	case value.Text, value.Cell:
		s.addText(v.Bytes())
	case value.UUID:
		s.addBinary(v.Bytes())
	case value.Binary:
		s.addBinary(v.Bytes())
		if b := v.Bytes(); bytes.IndexByte(b, 0) < 0 && utf8.Valid(b) {
			s.addText(b) // old writers store strings as binary
		}
	case value.Int, value.Uint:
		s.add(asNumber, v.AppendText(s.buf))
	case value.Decimal, value.Numeral:
		if !s.addNumber(v.Bytes()) {
			s.addText(v.Bytes())
		}
	case value.Float32, value.Float64:
		s.addFloat(v)
	case value.Bool, value.Date, value.Time, value.Timestamp:
		s.add(asPrinted, v.AppendText(s.buf))
	}
	return s.forms
}

// addFloat adds the shortest digits and, for a large whole number, the exact
// ones, which is how the integer that it was made from is most likely spelt.
func (s *speller) addFloat(v value.Value) {
	var digits [48]byte
	s.addNumber(v.AppendText(digits[:0]))
	if f := v.Float(); math.Abs(f) > 1<<24 && f == math.Trunc(f) {
		s.addNumber(strconv.AppendFloat(digits[:0], f, 'f', 0, 64))
		if last := len(s.forms) - 1; bytes.Equal(s.forms[last].bytes, s.forms[last-1].bytes) {
			s.forms = s.forms[:last]
		}
	}
}

// pasted returns every stored form that a VALUE matches.
func (s *speller) pasted(id []byte) []form {
	s.reset()
	s.addText(id)
	s.addNumber(id)
	if s.forms[0].class == asGUID {
		return s.forms
	}
	digits := id
	if len(id) > 2 && id[0] == '0' && id[1]|0x20 == 'x' {
		digits = id[2:]
	}
	if len(digits)%2 == 0 && !bytes.ContainsFunc(digits, notHex) {
		b, _ := hex.AppendDecode(nil, digits)
		s.addBinary(b)
	}
	if bytes.EqualFold(id, []byte("true")) || bytes.EqualFold(id, []byte("false")) {
		s.add(asPrinted, append(s.buf, bytes.ToLower(id)...))
	}
	text := value.OfCell(id, 0)
	if t, r := cell.Time(text); r == cell.Yes {
		s.addInstant(t)
	} else if t, r := cell.TimeOfDay(text); r == cell.Yes {
		s.add(asPrinted, t.AppendText(s.buf))
	} else if len(id) >= len("0000-00-00") && id[len(id)-3] == '-' || bytes.HasSuffix(id, []byte("Z")) {
		s.forms = append(s.forms, form{asPrinted, id}) // years that print but do not parse
	}
	return s.forms
}

// scalar turns a JSON column's bare string or number into what it spells.
func scalar(v value.Value) value.Value {
	if v.Kind() == value.JSON && !v.IsObject() && !v.IsArray() {
		return value.OfJSON(v.Bytes())
	}
	return v
}
