package zone

import (
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// Bounds is a fact as people and other programs read it.
type Bounds struct {
	Rows int64 `json:"rows"`
	// Nulls counts the rows in which the column is NULL or absent. It may be
	// too high where a row reaches several values.
	Nulls int64 `json:"nulls"`
	// Values counts scalars that are not NULL, each element of a list apart.
	Values int64 `json:"values"`
	NaNs   int64 `json:"nans,omitempty"`
	Nested bool  `json:"nested,omitempty"` // some row holds an object or a list
	// Ranges has one range for each type, and for each way that text reads.
	Ranges []Range `json:"ranges,omitempty"`

	// Cells counts the Values that are text. The others count the cells that
	// could be given a type with no doubt and no loss.
	Cells      int64 `json:"cells,omitempty"`
	Integers   int64 `json:"integers,omitempty"`   // digits that fit an int64, without leading zeros
	Numbers    int64 `json:"numbers,omitempty"`    // Integers too, but not 007, nor digits that overflow an int64
	Dates      int64 `json:"dates,omitempty"`      // with no time of day
	Timestamps int64 `json:"timestamps,omitempty"` // with one
	Booleans   int64 `json:"booleans,omitempty"`   // the words true and false
}

// A Range holds the least and greatest values of a type, NaN aside.
type Range struct {
	Type string `json:"type"` // such as "integer", "text" or "text as number"
	Min  string `json:"min"`
	Max  string `json:"max"`
	// Shortened says that a bound may be only the start of a longer value.
	Shortened bool `json:"shortened,omitempty"`
}

// Describe decodes a fact.
func Describe(data []byte) (Bounds, error) {
	var b Bounds
	s, err := decode(data, func(e extent) {
		if b.NaNs += e.nans; e.domain == order.Text {
			b.Cells = e.values
		}
		if e.domain == order.Text || !e.domain.Textual() {
			b.Values += e.values + e.nans
		}
		if e.values > 0 {
			b.Ranges = append(b.Ranges, Range{
				Type: e.domain.String(), Min: order.Value(e.domain, e.low).String(), Max: order.Value(e.domain, e.high).String(),
				Shortened: max(len(e.low), len(e.high)) == order.MaxStored,
			})
		}
	})
	if err != nil {
		return Bounds{}, err
	}
	b.Rows, b.Nulls, b.Nested = s.rows, s.nulls, s.flags&hasNested != 0
	b.Integers, b.Numbers, b.Booleans = s.plain[integers], s.plain[numbers], s.plain[booleans]
	b.Dates, b.Timestamps = s.plain[dates], s.plain[timestamps]
	return b, nil
}

// An Extent is the least and greatest of what a fact covers in one domain.
type Extent struct {
	Domain    order.Domain
	Values    int64
	Low, High value.Value
}

// Extents decodes a fact. It is not whole if the fact covers more than its extents bound: a nested
// value, a NaN, or a value other than text whose bound was shortened.
func Extents(data []byte) (extents []Extent, whole bool, err error) {
	whole = true
	s, err := decode(data, func(e extent) {
		whole = whole && e.nans == 0 && (e.domain == order.Text || max(len(e.low), len(e.high)) < order.MaxStored)
		if e.values > 0 {
			extents = append(extents, Extent{e.domain, e.values, order.Value(e.domain, e.low), order.Value(e.domain, e.high)})
		}
	})
	return extents, whole && s.flags&hasNested == 0, err
}

// Doubt is the leaf's Doubt about what a fact of its column covers.
func Doubt(l *predicate.Leaf, data []byte) string {
	p := predicate.Profile{Counts: map[order.Domain]int64{}}
	s, err := decode(data, func(e extent) {
		if p.Counts[e.domain] = e.values + e.nans; e.domain == order.Text {
			isWord := func(key []byte) bool { return string(key) == "true" || string(key) == "false" }
			p.LowerCaseBooleans = isWord(e.low) && isWord(e.high)
		} else if e.domain.Numeric() && e.values > 0 {
			greatest, _ := cell.Number(order.Value(e.domain, e.high))
			p.Greatest = max(p.Greatest, greatest.Float())
		}
	})
	if err != nil {
		return "" // pruning reports it
	}
	p.Nulls = s.flags&hasNull != 0
	p.Integers, p.Numbers, p.Booleans, p.Dates, p.Timestamps = s.plain[integers], s.plain[numbers], s.plain[booleans], s.plain[dates], s.plain[timestamps]
	p.Objects = s.flags&(hasNested|hasEmptyList) == hasNested
	return l.Doubt(&p)
}

const sampledRows = 512

// FactOf returns the fact of what a path reaches in the first rows of a batch.
func FactOf(path value.Path, b *value.Batch) []byte {
	c, bound, into := NewCollector(), path.Bind(b), new(column)
	for row := range min(b.Rows, sampledRows) {
		null := true
		bound.Each(row, func(v value.Value) {
			null = null && v.IsNull()
			c.addValue(into, v)
		})
		if null {
			into.flags |= hasNull
		}
	}
	into.flushPlain()
	return into.encode()
}
