package ids

import (
	"bytes"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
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

// HasKeys reports whether the column held a value that is no object.
func (t Traits) HasKeys() bool { return t&(1<<value.JSON-1) != 0 }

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

// LeafProbes returns hashes of which a key index has one for every chunk where
// a search for keys, an equality or an IN is true, or ambiguous, of some row. It is not ok for other
// tests, or if a column with these traits may hold an equal value in another form.
func LeafProbes(l *predicate.Leaf, traits Traits, seed uint64) (hashes []uint64, ok bool) {
	if Keys.Serves(l) != "" {
		return nil, false
	}
	return keyProbes(l, Keys, traits, seed)
}

func keyProbes(l *predicate.Leaf, rule Rule, traits Traits, seed uint64) (hashes []uint64, ok bool) {
	if search := SearchOf(l); search != nil {
		return search.Values.keyProbes(rule, seed), true
	}
	var s speller
	h := Hasher{rule: rule, seed: seed}
	if text, ok := l.EqualsFolded(); ok {
		for _, kind := range []value.Kind{value.Text, value.Numeral} {
			hashes = append(hashes, h.hashKey(s.stored(value.OfBytes(kind, text))[0]))
		}
		return distinct(hashes), true
	}
	for kind := value.Bool; !kind.Nested(); kind++ {
		if !value.Kinds(traits).Has(kind) {
			continue
		}
		equals, ok := equalsOfKind(l, kind, traits)
		if !ok {
			return nil, false
		}
		for _, v := range equals {
			hashes = append(hashes, h.hashKey(s.stored(v)[0]))
		}
	}
	return distinct(hashes), true
}

// equalsOfKind returns values that have the hashes of all of a kind that make l true.
func equalsOfKind(l *predicate.Leaf, kind value.Kind, traits Traits) (equals []value.Value, ok bool) {
	reading := l.Domain()
	switch {
	case kind == value.Numeral && reading == order.Text:
		equals, ok = l.EqualsAs(kind)
		for i, v := range equals {
			equals[i] = value.OfBytes(value.Numeral, v.Bytes())
		}
		return equals, ok
	case reading == order.TextAsNumber && (kind == value.Numeral || kind == value.Cell && traits&oddNumbers == 0):
	case reading == order.TextAsTime && kind == value.Cell && traits&oddTimes == 0:
	default:
		return l.EqualsAs(kind)
	}
	// Each such cell is spelt as the value that it reads as prints.
	keys, _ := l.Keys(reading)
	for i := 0; i < len(keys); i += 2 {
		if i+1 == len(keys) || keys[i+1] != order.After(keys[i]) {
			return nil, false
		}
		v := order.Value(reading, []byte(keys[i]))
		equals = append(equals, v)
		if date, ok := dateAt(v); ok {
			equals = append(equals, date)
		}
	}
	return equals, true
}
