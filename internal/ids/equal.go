package ids

import (
	"bytes"

	"github.com/chunkdex/chunkdex/internal/cell"
	"github.com/chunkdex/chunkdex/internal/value"
)

// Traits says what a key column held. It is stored, and those of several
// files or segments combine by OR. The low 32 bits are value.Kinds.
type Traits uint64

const (
	// oddNumbers marks a cell such as 007 or 7.0, which equals a number whose form it lacks.
	oddNumbers Traits = 1 << (32 + iota)
	// oddTimes marks a cell that reads as a time but is not spelt as that time prints.
	oddTimes
)

func (t *Traits) addKind(k value.Kind) {
	if k != value.Null {
		*t |= Traits(value.KindsOf(k))
	}
}

func (t *Traits) addCell(text []byte, locale value.Locale) {
	if cell.Opaque(text) || isPlainInteger(text) {
		return
	}
	var buf [64]byte
	v := value.OfCell(text, locale)
	if *t&oddNumbers == 0 {
		if n, r := cell.Number(v); r == cell.Ambiguous || r == cell.Yes && !bytes.Equal(n.AppendText(buf[:0]), text) {
			*t |= oddNumbers
		}
	}
	if *t&oddTimes == 0 {
		if at, r := cell.Time(v); r == cell.Ambiguous || r == cell.Yes && !bytes.Equal(at.AppendText(buf[:0]), text) {
			*t |= oddTimes
		}
	}
}

func isPlainInteger(text []byte) bool {
	for _, c := range text {
		if c-'0' > 9 {
			return false
		}
	}
	return len(text) > 0 && len(text) < 40 && text[0] != '0'
}

// EqualProbes returns hashes of which a chunk must hold one if `column = literal`
// is true, or ambiguous, of any of its rows. It is not ok if a column with
// these traits may hold an equal value under some other hash.
func EqualProbes(literal value.Value, traits Traits, seed uint64) (hashes []uint64, ok bool) {
	var s speller
	for kind := value.Bool; kind <= value.Map; kind++ {
		if value.Kinds(traits).Has(kind) && !s.addEquals(literal, kind, traits) {
			return nil, false
		}
	}
	for _, f := range s.forms {
		hashes = append(hashes, f.hash(seed))
	}
	return distinct(hashes), true
}

// addEquals adds the forms of all values of a kind that equal the literal, if it can.
func (s *speller) addEquals(literal value.Value, kind value.Kind, traits Traits) bool {
	quoted := literal.Kind() == value.Text
	switch {
	case quoted && (kind == value.Text || kind == value.Cell):
		s.addText(literal.Bytes())
		return true
	case quoted && kind == value.UUID:
		s.addText(literal.Bytes())
		return s.forms[len(s.forms)-1].class == asGUID
	case kind == value.Int || kind == value.Uint || kind == value.Numeral || kind == value.Cell && traits&oddNumbers == 0:
		n, r := cell.Number(literal)
		s.add(asNumber, n.AppendText(s.buf))
		return r == cell.Yes && isPlainInteger(bytes.TrimPrefix(literal.AppendText(nil), []byte("-")))
	}
	return false
}
