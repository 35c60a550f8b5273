package stats

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

const (
	keyHeader = 2
	// maxText is the most of a value's text that is kept.
	maxText = 128
)

// A key is a value as a sketch holds it: its kind, its locale, and its text as
// it prints. Longer text than maxText is cut there and followed by its hash.
type key string

func appendKey(dst []byte, v value.Value) []byte {
	start := len(dst) + keyHeader
	dst = v.AppendText(append(dst, byte(v.Kind()), byte(v.Locale())))
	if text := dst[start:]; len(text) > maxText {
		return binary.LittleEndian.AppendUint64(dst[:start+maxText], xxh3.Hash(text))
	}
	return dst
}

func (k key) kind() value.Kind { return value.Kind(k[0]) }
func (k key) text() string     { return string(k[keyHeader:]) }
func (k key) isLong() bool     { return len(k) > keyHeader+maxText }

// cell returns the text as a cell, whose bytes must not be changed.
func (k key) cell() value.Value {
	return value.OfCell(unsafe.Slice(unsafe.StringData(k.text()), len(k.text())), value.Locale(k[1]))
}

// cut returns the key of at most n bytes of the text, in whole characters or hex pairs.
func (k key) cut(n int) key {
	end := keyHeader + n&^1
	if end >= len(k) {
		return k
	}
	for back := 1; back < utf8.UTFMax && end > keyHeader && !utf8.RuneStart(k[end]); back++ {
		end--
	}
	return k[:end]
}

// value undoes appendKey. Long text ends in an ellipsis.
func (k key) value() value.Value {
	if k.isLong() {
		return value.OfText(k.cut(maxText-2).text() + "…")
	}
	text := k.text()
	switch kind := k.kind(); kind {
	case value.Bool:
		return value.OfBool(text == "true")
	case value.Int:
		n, _ := strconv.ParseInt(text, 10, 64)
		return value.OfInt(n)
	case value.Uint:
		n, _ := strconv.ParseUint(text, 10, 64)
		return value.OfUint(n)
	case value.Float32:
		f, _ := strconv.ParseFloat(text, 32)
		return value.OfFloat32(float32(f))
	case value.Float64:
		f, _ := strconv.ParseFloat(text, 64)
		return value.OfFloat64(f)
	case value.Binary, value.UUID:
		if b, _ := hex.DecodeString(strings.ReplaceAll(text, "-", "")); kind == value.Binary || len(b) == 16 {
			return value.OfBytes(kind, b)
		}
	case value.Date, value.Timestamp:
		if t, r := cell.Time(k.cell()); r != cell.No {
			return t
		}
	case value.Time:
		if t, r := cell.TimeOfDay(k.cell()); r != cell.No {
			return t
		}
	case value.Cell:
		return k.cell().Clone()
	case value.Decimal, value.Numeral:
		if _, ok := cell.ParseNum([]byte(text)); ok && kind == value.Numeral {
			return value.OfJSON([]byte(text))
		} else if ok {
			return value.OfBytes(kind, []byte(text))
		}
	}
	return value.OfText(text)
}

// An order is a way to sort values. A cell takes part in each that it reads in.
type order int

const (
	byNumber order = iota
	byTime
	byText
	orders
)

// A point is a key with its place in one order.
type point struct {
	key    key
	number cell.Num // for a time, its seconds
	nanos  int32
}

func (o order) compare(a, b *point) int {
	if o == byText {
		return strings.Compare(a.key.text(), b.key.text())
	}
	if c := a.number.Compare(b.number); c != 0 {
		return c
	}
	return cmp.Compare(a.nanos, b.nanos)
}

var (
	numberKinds = value.KindsOf(value.Int, value.Uint, value.Float32, value.Float64, value.Decimal, value.Numeral)
	timeKinds   = value.KindsOf(value.Date, value.Timestamp)
)

// natural returns the order of a kind's values.
func natural(k value.Kind) order {
	switch {
	case numberKinds.Has(k):
		return byNumber
	case timeKinds.Has(k):
		return byTime
	}
	return byText
}

// place returns k's point, if it takes part in the order.
func (o order) place(k key) (p point, ok bool) {
	p.key = k
	switch {
	case natural(k.kind()) != o && (k.kind() != value.Cell || k.isLong()):
		return p, false
	case o == byNumber:
		n, r := cell.Number(k.cell())
		p.number = n
		return p, r != cell.No
	case o == byTime:
		t, r := cell.Time(k.cell())
		seconds, nanos := t.Instant()
		p.number, p.nanos = cell.OfInt(seconds, 0), nanos
		return p, r != cell.No
	}
	return p, true
}
