package zone

import (
	"encoding/binary"
	"math"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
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
		c.addRows(into, v)
	}
}

func (c *Collector) addInts(into *column, v *value.Vector, present int64) {
	low, high, flip := int64(math.MaxInt64), int64(math.MinInt64), order.SignFlip(v.Type)
	if v.Nulls == nil && flip == 0 {
		low, high = extremesOf(v.Ints)
	} else {
		for row, n := range v.Ints {
			if v.Nulls == nil || !v.Nulls[row] {
				low, high = min(low, n^flip), max(high, n^flip)
			}
		}
	}
	c.key = order.AppendInt(c.key[:0], v.Type, low^flip)
	middle := len(c.key)
	c.key = order.AppendInt(c.key, v.Type, high^flip)
	into.in(order.OfType(v.Type)).add(c.key[:middle], c.key[middle:], present)
}

// extremesOf takes numbers in pairs, so that each step waits for one earlier comparison and not two.
func extremesOf(ints []int64) (low, high int64) {
	low, high = ints[0], ints[0]
	for i := len(ints) % 2; i+1 < len(ints); i += 2 {
		a, b := ints[i], ints[i+1]
		low, high = min(low, min(a, b)), max(high, max(a, b))
	}
	return low, high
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

// addCodes counts the uses of a dictionary's entries, so that each is looked at
// once, unless there are far more entries than rows.
func (c *Collector) addCodes(into *column, v *value.Vector) {
	if into.dict != v.Dict {
		if v.Dict.Len() > 32*len(v.Codes) {
			c.addRows(into, v)
			return
		}
		c.flushDict(into)
		if last := len(c.spareUses) - 1; into.uses == nil && last >= 0 {
			into.uses, c.spareUses = c.spareUses[last], c.spareUses[:last]
		}
		into.dict, into.uses = v.Dict, append(into.uses[:0], make([]int64, v.Dict.Len())...)
	}
	uses, nulls := into.uses, v.Nulls
	for row, code := range v.Codes {
		if row >= len(nulls) || !nulls[row] {
			uses[code]++
		}
	}
}

func (c *Collector) flushDict(into *column) {
	if into.dict != nil && len(into.dict.Offsets) > 0 && cell.Textual(into.dict.Type.Kind) {
		c.addTexts(into, into.dict, into.uses)
		return
	}
	for code, n := range into.uses {
		if n > 0 {
			c.addScalar(into, into.dict.At(code), n)
		}
	}
}

func (c *Collector) addRows(into *column, v *value.Vector) {
	for row := range v.Len() {
		c.addScalar(into, v.At(row), 1)
	}
}

// addTexts takes in a vector of text: each row once, or as often as uses says.
func (c *Collector) addTexts(into *column, v *value.Vector, uses []int64) {
	text := extent{}
	low, high := uint64(math.MaxUint64), uint64(0) // how text's bounds begin
	for row := 0; row < len(v.Offsets)-1; row++ {
		if uses == nil && v.Nulls == nil && v.Offsets[row+1]-v.Offsets[row] == guidLength {
			skipped := guidsBetween(low, high, v.Data, v.Offsets[row:len(v.Offsets)-1])
			row, text.values = row+skipped, text.values+int64(skipped)
		}
		n := int64(1)
		if uses != nil {
			n = uses[row]
		}
		if n == 0 || v.Nulls != nil && v.Nulls[row] {
			continue
		}
		b := v.Data[v.Offsets[row]:v.Offsets[row+1]]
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
			c.addReadings(into, b, v.Locale, n)
		}
	}
	into.in(order.Text).add(text.low, text.high, text.values)
}

const guidLength = 36

// guidsBetween counts the first rows that are GUIDs and begin between low and
// high, and so change nothing but the count.
func guidsBetween(low, high uint64, data []byte, offsets []uint32) int {
	for row := 1; row < len(offsets); row++ {
		b := data[offsets[row-1]:offsets[row]]
		if !cell.LikeGUID(b) || leading(b) <= low || leading(b) >= high {
			return row - 1
		}
	}
	return len(offsets) - 1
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
