package zone

import (
	"encoding/binary"
	"math"

	"github.com/chunkdex/chunkdex/internal/cell"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
)

// addVector takes in a flat column, doing as little as it can for each row.
func (c *Collector) addVector(into *column, v *value.Vector, rows int) {
	present := int64(rows)
	for _, null := range v.Nulls {
		if null {
			present--
		}
	}
	switch into.nulls += int64(rows) - present; {
	case present == 0:
	case v.Dict != nil:
		c.addCodes(into, v)
	case len(v.Ints) > 0:
		c.addInts(into, v, present)
	case len(v.Floats) > 0:
		c.addFloats(into, v, present)
	case cell.Textual(v.Type.Kind):
		c.addTexts(into, v, nil)
	default:
		for row := range rows {
			c.addScalar(into, v.At(row), 1)
		}
	}
}

func (c *Collector) addInts(into *column, v *value.Vector, present int64) {
	low, high, flip := int64(math.MaxInt64), int64(math.MinInt64), order.SignFlip(v.Type)
	for row, n := range v.Ints {
		if v.Nulls == nil || !v.Nulls[row] {
			low, high = min(low, n^flip), max(high, n^flip)
		}
	}
	c.key = order.AppendInt(c.key[:0], v.Type, low^flip)
	middle := len(c.key)
	c.key = order.AppendInt(c.key, v.Type, high^flip)
	into.in(order.OfType(v.Type)).add(c.key[:middle], c.key[middle:], present)
}

func (c *Collector) addFloats(into *column, v *value.Vector, present int64) {
	low, high, nans := math.Inf(1), math.Inf(-1), int64(0)
	for row, f := range v.Floats {
		switch {
		case f >= low && f <= high, v.Nulls != nil && v.Nulls[row]:
		case math.IsNaN(f):
			nans++
		default:
			low, high = min(low, f), max(high, f)
		}
	}
	c.key = order.AppendFloat(order.AppendFloat(c.key[:0], low), high)
	e := into.in(order.OfType(v.Type))
	e.add(c.key[:8], c.key[8:], present-nans)
	e.nans += nans
}

// addCodes takes in each entry of a dictionary that is used, once.
func (c *Collector) addCodes(into *column, v *value.Vector) {
	entries := v.Dict.Len()
	if len(c.uses) < entries {
		c.uses = make([]int64, entries)
	}
	uses := c.uses[:entries]
	for row, code := range v.Codes {
		if v.Nulls == nil || !v.Nulls[row] {
			uses[code]++
		}
	}
	if entries <= 4*len(v.Codes) && len(v.Dict.Offsets) > 0 && cell.Textual(v.Dict.Type.Kind) {
		c.addTexts(into, v.Dict, uses)
		clear(uses)
		return
	}
	for row, code := range v.Codes {
		if (v.Nulls == nil || !v.Nulls[row]) && uses[code] > 0 {
			c.addScalar(into, v.Dict.At(int(code)), uses[code])
			uses[code] = 0
		}
	}
}

// addTexts takes in a vector of text: each row once, or as often as uses says.
func (c *Collector) addTexts(into *column, v *value.Vector, uses []int64) {
	text := extent{}
	low, high := uint64(math.MaxUint64), uint64(0) // how text's bounds begin
	for row, end := range v.Offsets[1:] {
		n := int64(1)
		if uses != nil {
			n = uses[row]
		}
		if n == 0 || v.Nulls != nil && v.Nulls[row] {
			continue
		}
		b := v.Data[v.Offsets[row]:end]
		start := leading(b)
		if start <= low {
			if low = start; text.values == 0 || string(b) < string(text.low) {
				text.low = b
			}
		}
		if start >= high {
			if high = start; string(b) > string(text.high) {
				text.high = b
			}
		}
		if text.values += n; !cell.Opaque(b) {
			c.addReadings(into, v.At(row), n)
		}
	}
	into.in(order.Text).add(text.low, text.high, text.values)
}

// leading returns the first eight bytes as a number that sorts as they do.
func leading(b []byte) (n uint64) {
	if len(b) >= 8 {
		return binary.BigEndian.Uint64(b)
	}
	for i, c := range b {
		n |= uint64(c) << (56 - 8*i)
	}
	return n
}
