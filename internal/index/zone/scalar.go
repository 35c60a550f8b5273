package zone

import (
	"bytes"
	"cmp"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// The shapes in which cells are counted. Plain describes them.
const (
	integers = iota
	numbers
	dates
	timestamps
	booleans
	shapes
)

// addScalar takes in n copies of a value.
func (c *Collector) addScalar(into *column, v value.Value, n int64) {
	switch d := order.Of(v); d {
	case order.None:
	case order.Text:
		into.addKey(d, v.Bytes(), n)
		if !cell.Opaque(v.Bytes()) {
			c.addReadings(into, v.Bytes(), v.Locale(), n)
		}
	default:
		c.addAs(into, d, v, n)
	}
}

func (c *Collector) addAs(into *column, d order.Domain, v value.Value, n int64) {
	var r cell.Reading
	if c.key, r = order.AppendKey(c.key[:0], d, v); r == cell.Yes {
		into.addKey(d, c.key, n)
	} else if r == cell.Ambiguous {
		either := cell.Alternatives(v)
		c.addAs(into, d, either[0], n)
		c.addAs(into, d, either[1], n)
	}
}

func (s *summary) addKey(d order.Domain, key []byte, n int64) {
	e := s.in(d)
	if d.Numeric() && string(key) == d.NaN() {
		e.nans += n
		return
	}
	e.widen(key, e.values == 0)
	e.values += n
}

// addReadings takes in what text reads as. Nothing reads as more than one of a
// number, a time and a time of day.
func (c *Collector) addReadings(into *column, text []byte, locale value.Locale, n int64) {
	if unscaled, scale, ok := cell.PlainNumber(text, locale); ok {
		into.numbers.add(cell.OfInt(unscaled, scale), n)
		if scale == 0 {
			into.plain[integers] += n
		}
		if len(text) == 1 && unscaled <= 1 {
			c.addAs(into, order.TextAsBool, value.OfBool(unscaled == 1), n)
		}
	} else if seconds, nanos, ok := cell.PlainTimestamp(text); ok {
		into.times.add(instant{seconds, nanos}, n)
	} else {
		c.addOtherReadings(into, value.OfCell(text, locale), n)
	}
}

// extremes holds the least and greatest of n values.
type extremes[T interface{ Compare(T) int }] struct {
	low, high T
	n         int64
}

func (e *extremes[T]) add(v T, n int64) {
	switch {
	case e.n == 0:
		e.low, e.high = v, v
	case v.Compare(e.high) > 0:
		e.high = v
	case v.Compare(e.low) < 0:
		e.low = v
	}
	e.n += n
}

type instant struct{ seconds, nanos int64 }

func (t instant) Compare(u instant) int {
	return cmp.Or(cmp.Compare(t.seconds, u.seconds), cmp.Compare(t.nanos, u.nanos))
}

func (t instant) key() []byte {
	key, _ := order.AppendKey(nil, order.TextAsTime, value.OfTimestamp(t.seconds, t.nanos))
	return key
}

func (c *column) flushPlain() {
	if e := c.numbers; e.n > 0 {
		c.in(order.TextAsNumber).add(e.low.AppendKey(nil), e.high.AppendKey(nil), e.n)
		c.plain[numbers] += e.n
	}
	if e := c.times; e.n > 0 {
		c.in(order.TextAsTime).add(e.low.key(), e.high.key(), e.n)
		c.plain[timestamps] += e.n
	}
}

func (c *Collector) addOtherReadings(into *column, v value.Value, n int64) {
	text := v.Bytes()
	number, r := cell.Number(v)
	if _, r := cell.Bool(v); r == cell.Yes {
		c.addAs(into, order.TextAsBool, v, n)
		if word := bytes.TrimSpace(text); len(word) >= len("true") {
			into.plain[booleans] += n
		}
	}
	if r == cell.Yes {
		c.key = number.AppendKey(c.key[:0])
		into.addKey(order.TextAsNumber, c.key, n)
		into.countNumber(text, number, n)
		return
	}
	if r == cell.Ambiguous {
		c.addAs(into, order.TextAsNumber, v, n)
		return
	}
	switch t, r := cell.Time(v); {
	case r == cell.No:
		c.addAs(into, order.TextAsClock, v, n)
	case r == cell.Ambiguous:
		c.addAs(into, order.TextAsTime, v, n)
	case t.Kind() == value.Date:
		c.addAs(into, order.TextAsTime, t, n)
		into.plain[dates] += n
	default:
		c.addAs(into, order.TextAsTime, t, n)
		into.plain[timestamps] += n
	}
}

// countNumber counts a number unless it looks like a code or an id, which a
// numeric type would damage: 007, or more digits than an int64 holds.
func (s *summary) countNumber(text []byte, number cell.Num, n int64) {
	if text = bytes.TrimSpace(text); text[0] == '-' || text[0] == '+' {
		text = text[1:]
	}
	digits := 0
	for digits < len(text) && text[digits]-'0' <= 9 {
		digits++
	}
	if digits > 1 && text[0] == '0' {
		return
	}
	if digits == len(text) {
		if digits > 18 {
			if _, fits := number.Int64(); !fits {
				return
			}
		}
		s.plain[integers] += n
	}
	s.plain[numbers] += n
}
