// Package ordering turns rows into keys that sort as the rows are to be given, and
// tells from a zone map how early in that order a chunk's rows may come.
package ordering

import (
	"bytes"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// A Column is one of those that rows are ordered by.
type Column struct {
	Name       string
	Descending bool
	IsTime     bool // its numbers are Unix times
}

// Parse reads columns that are written as in "ts" or "ts:desc".
func Parse(texts []string) (columns []Column) {
	for _, text := range texts {
		c := Column{Name: text}
		if at := strings.LastIndexByte(text, ':'); at > 0 && slices.Contains([]string{"asc", "desc"}, strings.ToLower(text[at+1:])) {
			c = Column{Name: text[:at], Descending: strings.EqualFold(text[at+1:], "desc")}
		}
		columns = append(columns, c)
	}
	return columns
}

// The first byte of a key. Where a column mixes these, they come in this order, or its reverse with NULL still last.
const (
	numberClass = iota + 1
	timeClass
	clockClass
	textClass
	nullKey = 0xff
)

// AppendKey appends the key of a value. No key is the start of another.
func (c Column) AppendKey(dst []byte, v value.Value) ([]byte, error) {
	if v.IsNull() {
		return append(dst, nullKey), nil
	}
	textual, own := cell.Textual(v.Kind()), order.Of(v)
	var buf [64]byte
	if own.Numeric() || textual {
		switch n, r := cell.Number(v); r {
		case cell.Ambiguous:
			return dst, predicate.Ambiguity(c.Name, v)
		case cell.Yes:
			if t, ok := cell.UnixTime(n); ok && c.IsTime {
				return c.AppendKey(dst, t)
			}
			return c.appendClass(dst, numberClass, n.AppendKey(buf[:0])), nil
		}
	}
	if own.Instants() || textual {
		switch key, r := order.AppendKey(buf[:0], order.TextAsTime, v); r {
		case cell.Ambiguous:
			return dst, predicate.Ambiguity(c.Name, v)
		case cell.Yes:
			return c.appendClass(dst, timeClass, key), nil
		}
	}
	if own == order.Clock || textual {
		if key, r := order.AppendKey(buf[:0], order.TextAsClock, v); r == cell.Yes {
			return c.appendClass(dst, clockClass, key), nil
		}
	}
	return c.appendClass(dst, textClass, v.AppendText(buf[:0])), nil
}

// appendClass ends a key with two zeros, and follows each zero within it by a one.
func (c Column) appendClass(dst []byte, class byte, key []byte) []byte {
	start := len(dst)
	dst = append(dst, class)
	for _, b := range key {
		if dst = append(dst, b); b == 0 {
			dst = append(dst, 1)
		}
	}
	dst = append(dst, 0, 0)
	for i := start; c.Descending && i < len(dst); i++ {
		dst[i] = ^dst[i]
	}
	return dst
}

// Earliest returns a key before which no value of a zone map's fact sorts. It is empty if nothing is known.
func (c Column) Earliest(fact []byte) ([]byte, error) {
	extents, whole, err := zone.Extents(fact)
	if err != nil || !whole {
		return nil, err
	}
	keys := [][]byte{{nullKey}}
	var text zone.Extent
	for _, e := range extents {
		switch {
		case e.Domain == order.Text:
			text = e
			continue
		case e.Domain == order.TextAsBool:
			continue
		case e.Domain.Textual():
			text.Values -= e.Values
		}
		if c.IsTime && e.Domain.Numeric() && !sameUnit(e.Low, e.High) {
			return nil, nil
		}
		for _, bound := range []value.Value{e.Low, e.High} {
			key, err := c.AppendKey(nil, bound)
			if err != nil {
				return nil, err
			}
			keys = append(keys, key)
		}
	}
	if text.Values > 0 { // some reads as nothing else, and its upper bound may have been shortened
		keys = append(keys, c.appendClass(nil, textClass, text.Low.Bytes()), c.appendClass(nil, textClass, append(slices.Clip(text.High.Bytes()), 0xff, 0xff)))
	}
	return slices.MinFunc(keys, bytes.Compare), nil
}

// sameUnit reports whether two numbers are Unix times in one unit, so that all between them keep their order as times.
func sameUnit(low, high value.Value) bool {
	first, _ := cell.Number(low)
	last, _ := cell.Number(high)
	_, firstIsTime := cell.UnixTime(first)
	_, lastIsTime := cell.UnixTime(last)
	return firstIsTime && lastIsTime && cell.UnixDigits(first.Float()) == cell.UnixDigits(last.Float())
}
