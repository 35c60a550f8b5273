package predicate

import (
	"bytes"
	"fmt"
	"math"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// An AmbiguityError says that a cell has two readings, and that a row matches
// with only one of them.
type AmbiguityError struct {
	Column, Cell string
	IsTime       bool
}

func (e *AmbiguityError) Error() string {
	either := cell.Alternatives(value.OfText(e.Cell))
	if e.IsTime {
		monthFirst, _ := cell.Time(either[0])
		dayFirst, _ := cell.Time(either[1])
		return fmt.Sprintf("column %q holds %q, which may be %v or %v", e.Column, e.Cell, dayFirst, monthFirst)
	}
	point, _ := cell.Number(either[0])
	comma, _ := cell.Number(either[1])
	return fmt.Sprintf("column %q holds %q, which may be %v or %v", e.Column, e.Cell, point, comma)
}

// advised returns the error with the setting that would resolve it.
func (e *AmbiguityError) advised() error {
	if e.IsTime {
		return advice.With(advice.SetDateOrder, e)
	}
	return advice.With(advice.SetDecimal, e)
}

// Ambiguity returns the error of a cell that has two readings, with the setting that would resolve it.
func Ambiguity(column string, v value.Value) error { return ambiguityOf(column, v).advised() }

func ambiguityOf(column string, v value.Value) *AmbiguityError {
	_, r := cell.Time(v)
	return &AmbiguityError{Column: column, Cell: v.String(), IsTime: r != cell.No}
}

// settle answers for a comparison of an ambiguous cell, given both its answers.
func (d *doubts) settle(first, second bool, column string, v value.Value) bool {
	if first == second {
		return first
	}
	if d.first == nil {
		d.first = ambiguityOf(column, v)
	}
	return d.assume
}

// A matcher is a leaf with what one filter has worked out for it.
type matcher struct {
	*Leaf
	doubts *doubts
	key    []byte

	domain order.Domain // of the last value
	set    order.Set    // the leaf's keys in it

	edgesOf *value.Type
	edges   []int64

	dict    *value.Vector
	answers []answer // for dict's entries
}

type answer uint8

const (
	unasked answer = iota
	rejected
	accepted
)

func (m *matcher) apply(b *value.Batch, keep []bool) {
	if m.test.form == pair {
		m.applyPair(b, keep)
		return
	}
	switch bound := m.path.Bind(b); {
	case m.test.form == constant || bound.Empty():
		if !m.MatchesNull() {
			clear(keep)
		}
	case bound.Flat != nil && m.test.form != isNull:
		m.applyFlat(bound.Flat, keep)
	case bound.Flat != nil && bound.Flat.Values == nil:
		for row := range keep {
			keep[row] = keep[row] && (bound.Flat.Nulls != nil && bound.Flat.Nulls[row]) != m.negated
		}
	default:
		for row := range keep {
			keep[row] = keep[row] && m.matchesRow(&bound, row)
		}
	}
}

func (m *matcher) matchesRow(bound *value.Binding, row int) bool {
	if m.test.form == fused {
		return m.matchesFused(bound, row)
	}
	if m.test.form == isNull {
		null := true
		bound.Each(row, func(v value.Value) { null = null && v.IsNull() })
		return null != m.negated
	}
	match := m.negated
	eachScalar(bound, row, func(v value.Value) {
		if match == m.negated {
			match = m.accepts(v)
		}
	})
	if m.test.form == like && match == m.negated { // a list is also taken whole
		bound.Each(row, func(v value.Value) {
			if v.IsArray() && match == m.negated {
				match = m.accepts(v)
			}
		})
	}
	return match
}

// eachScalar visits what a row's column is compared by: NULL if it is absent,
// and nothing if it is an empty list.
func eachScalar(bound *value.Binding, row int, visit func(value.Value)) {
	if !bound.Each(row, func(v value.Value) { value.Flatten(v, visit) }) {
		visit(value.Value{})
	}
}

// accepts reports whether the test is true of v or, once negated, false of it.
func (m *matcher) accepts(v value.Value) bool {
	d := order.Of(v)
	if m.test.form == like && v.Kind().Nested() {
		m.key = v.AppendJSON(m.key[:0])
		return (m.test.pattern.match(m.key) || v.Kind() == value.JSON && m.test.pattern.match(v.Bytes())) != m.negated
	}
	if m.test.form == like {
		return d == order.Text && m.test.pattern.match(v.Bytes()) != m.negated
	}
	if d == order.Text {
		d = m.reading
	}
	if d != m.domain {
		m.domain, m.set = d, m.keys(d)
	}
	if d == order.Text {
		return m.set.Has(v.Bytes())
	}
	var r cell.Reading
	if m.key, r = order.AppendKey(m.key[:0], d, v); r == cell.No && m.orText && d == m.reading {
		return m.keys(order.Text).Has(v.Bytes())
	} else if r != cell.Ambiguous {
		return r == cell.Yes && m.set.Has(m.key)
	}
	either := cell.Alternatives(v)
	return m.doubts.settle(m.accepts(either[0]), m.accepts(either[1]), m.test.column, v)
}

// maxEdges is the size of set up to which finding its edges among plain
// integers is quicker than making a key for each row.
const maxEdges = 64

func (m *matcher) applyFlat(column *value.Vector, keep []bool) {
	for row, null := range column.Nulls {
		keep[row] = keep[row] && !null
	}
	if set := m.integers(); set != nil && column.Type.Kind == value.Int && set.apply(column, keep, m.negated) {
		return
	}
	switch keys := m.keys(order.OfType(column.Type)); {
	case column.Dict != nil:
		m.applyDict(column, keep)
	case len(column.Ints) > 0 && len(keys) <= maxEdges:
		edges, flip := m.findEdges(column.Type, keys), order.SignFlip(column.Type)
		keepInside(edges, flip, column.Ints, keep)
	case len(column.Floats) > 0 && len(keys) <= maxEdges:
		edges := m.findEdges(column.Type, keys)
		for row, f := range column.Floats {
			keep[row] = inside(edges, order.Rank(f)) && keep[row]
		}
	case len(column.Offsets) > 0 && cell.Textual(column.Type.Kind) && len(keys) == 2 && m.reading == order.Text && m.test.form != like:
		start, stop := []byte(keys[0]), []byte(keys[1])
		for row := range keep {
			if keep[row] {
				text := column.Data[column.Offsets[row]:column.Offsets[row+1]]
				keep[row] = bytes.Compare(text, start) >= 0 && bytes.Compare(text, stop) < 0
			}
		}
	default:
		for row := range keep {
			keep[row] = keep[row] && m.accepts(column.At(row))
		}
	}
}

func (m *matcher) applyDict(column *value.Vector, keep []bool) {
	if m.dict != column.Dict {
		m.dict, m.answers = column.Dict, append(m.answers[:0], make([]answer, column.Dict.Len())...)
	}
	for row, code := range column.Codes {
		switch {
		case !keep[row]:
		case m.answers[code] != unasked:
			keep[row] = m.answers[code] == accepted
		default:
			keep[row] = m.accepts(m.dict.At(int(code)))
			if m.doubts.first == nil { // a doubtful answer holds for one pass only
				if m.answers[code] = rejected; keep[row] {
					m.answers[code] = accepted
				}
			}
		}
	}
}

// findEdges translates keys into the integers at which the set starts and stops.
func (m *matcher) findEdges(t *value.Type, keys order.Set) []int64 {
	if m.edgesOf == t {
		return m.edges
	}
	m.edgesOf, m.edges = t, m.edges[:0]
	reaches := func(n int64, key string) bool {
		if t.Kind == value.Float32 || t.Kind == value.Float64 {
			m.key = order.AppendFloat(m.key[:0], order.OfRank(n))
		} else {
			m.key = order.AppendInt(m.key[:0], t, n^order.SignFlip(t))
		}
		return string(m.key) >= key
	}
	for _, key := range keys {
		low, high := intRange(t)
		if !reaches(high, key) {
			break
		}
		for low < high {
			if middle := low + int64(uint64(high-low)/2); reaches(middle, key) {
				high = middle
			} else {
				low = middle + 1
			}
		}
		m.edges = append(m.edges, low)
	}
	return m.edges
}

// intRange returns the integers that stand for values of a type without overflow.
func intRange(t *value.Type) (low, high int64) {
	switch t.Kind {
	case value.Bool:
		return 0, 1
	case value.Date:
		high = math.MaxInt64 / 86400
	case value.Time:
		high = math.MaxInt64 / t.OfInt(1).Int()
	default:
		return math.MinInt64, math.MaxInt64
	}
	return -high, high
}

// keepInside has a loop of its own for one range, which is what = and BETWEEN give.
func keepInside(edges []int64, flip int64, ints []int64, keep []bool) {
	keep = keep[:len(ints)]
	if len(edges) == 2 {
		low, width := edges[0], uint64(edges[1]-edges[0])
		for row, n := range ints {
			if uint64((n^flip)-low) >= width {
				keep[row] = false
			}
		}
		return
	}
	for row, n := range ints {
		keep[row] = inside(edges, n^flip) && keep[row]
	}
}

func inside(edges []int64, n int64) (odd bool) {
	for _, edge := range edges {
		odd = odd != (n >= edge)
	}
	return odd
}
