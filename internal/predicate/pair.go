package predicate

import (
	"bytes"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// applyPair compares one column with another.
func (m *matcher) applyPair(b *value.Batch, keep []bool) {
	left, right := m.path.Bind(b), m.other.Bind(b)
	for row := range keep {
		if !keep[row] {
			continue
		}
		match := m.negated
		eachScalar(&left, row, func(x value.Value) {
			eachScalar(&right, row, func(y value.Value) {
				if match == m.negated {
					match = m.acceptsPair(x, y)
				}
			})
		})
		keep[row] = match
	}
}

func (m *matcher) acceptsPair(x, y value.Value) bool {
	holds := func(x, y value.Value) bool {
		sign, known := compareValues(x, y)
		return known && m.test.op.holds(sign) != m.negated
	}
	if x.Kind() == value.Text && y.Kind() == value.Text {
		return holds(x, y)
	}
	xs, xInDoubt := readings(x)
	ys, yInDoubt := readings(y)
	switch {
	case xInDoubt:
		return m.doubts.settle(holds(xs[0], ys[0]), holds(xs[1], ys[1]), m.test.column, x)
	case yInDoubt:
		return m.doubts.settle(holds(x, ys[0]), holds(x, ys[1]), m.test.other, y)
	}
	return holds(x, y)
}

// readings returns both readings of an ambiguous cell, and any other value twice.
func readings(v value.Value) (either [2]value.Value, inDoubt bool) {
	if cell.Textual(v.Kind()) {
		_, number := cell.Number(v)
		if _, time := cell.Time(v); number == cell.Ambiguous || time == cell.Ambiguous {
			return cell.Alternatives(v), true
		}
	}
	return [2]value.Value{v, v}, false
}

func (op Op) holds(sign int) bool {
	return [...]bool{Eq: sign == 0, Ne: sign != 0, Lt: sign < 0, Le: sign <= 0, Gt: sign > 0, Ge: sign >= 0}[op]
}

// generality ranks the domains that the other side of a comparison is converted to.
var generality = [256]int{order.Text: 3, order.Float64: 2, order.Float32: 1}

// compareValues orders the values of two columns. Two cells are compared as
// numbers or as times if both read as such, and otherwise as text.
func compareValues(x, y value.Value) (sign int, known bool) {
	d := order.Of(x)
	switch {
	case generality[d] < generality[order.Of(y)]:
		sign, known = compareValues(y, x)
		return -sign, known
	case x.Kind() == value.Text && y.Kind() == value.Text:
		return compareIn(x, y, order.Text)
	case d == order.Text && order.Of(y) == order.Text:
		return compareIn(x, y, order.TextAsNumber, order.TextAsTime, order.Text)
	case d == order.Of(y), d == order.Float64 && y.Kind() == value.Float32:
		return compareIn(x, y, d)
	}
	l := literalOf(y)
	if d == order.Text {
		d = l.reading()
	}
	return l.against(x, d)
}

// compareIn orders two values in the first of the domains that has both.
func compareIn(x, y value.Value, domains ...order.Domain) (sign int, known bool) {
	var xBuf, yBuf [32]byte
	for _, d := range domains {
		xKey, xReads := order.AppendKey(xBuf[:0], d, x)
		if yKey, yReads := order.AppendKey(yBuf[:0], d, y); xReads != cell.No && yReads != cell.No {
			return bytes.Compare(xKey, yKey), true
		}
	}
	return 0, false
}

// against orders v, taken in a domain, and the literal.
func (l literal) against(v value.Value, d order.Domain) (sign int, known bool) {
	key, r := order.AppendKey(nil, d, v)
	start, stop, ok := l.span(d, l.Kind() == value.Float64)
	if string(key) < start {
		sign = -1
	} else if string(key) >= stop {
		sign = 1
	}
	return sign, ok && r != cell.No
}
