package cluster

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/chunkdex/chunkdex/internal/base/advice"
	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
	"github.com/chunkdex/chunkdex/manifest"
)

const ambiguous = "holds an ambiguous number or date"

// A tracker checks that one file is sorted, and makes its chunks' facts. It
// finds each column's direction, the place of its NULLs and, for text, whether
// the order is that of text, of numbers or of times.
type tracker struct {
	facts    index.FactSink
	columns  []*column
	started  bool
	first    []value.Value      // of the chunk, or nil before its first row
	chunks   [][2][]value.Value // the first and last rows of each
	unsorted string
}

type column struct {
	path    value.Path
	domain  order.Domain // None until a value is seen
	orders  []*ordering  // that no row has broken yet
	current value.Value
	wasNull bool
	nulls   trend // of the step from a value to NULL
}

// An ordering is one way in which a column may be sorted.
type ordering struct {
	domain    order.Domain
	trend     trend
	key, next []byte
}

// A trend is a direction, 1 or -1, or 0 until a step shows it.
type trend int

// allows reports whether a step keeps to the trend.
func (t *trend) allows(step int) bool {
	if *t == 0 {
		*t = trend(step)
	}
	return step == 0 || *t == trend(step)
}

// newTracker returns a tracker for a file that may be sorted on the index's columns.
func newTracker(def *manifest.Index, into index.FactSink) index.FileBuilder {
	t := &tracker{facts: into}
	for _, name := range def.Columns {
		t.columns = append(t.columns, &column{path: value.NewPath(name).AnySpelling()})
	}
	return t
}

// Add takes in more rows of the chunk.
func (t *tracker) Add(_ uint32, b *value.Batch) error {
	if t.unsorted != "" || b.Rows == 0 {
		return nil
	}
	bindings := make([]value.Binding, len(t.columns))
	for i, c := range t.columns {
		bindings[i] = c.path.Bind(b)
	}
	for row := range b.Rows {
		tied := t.started
		for i, c := range t.columns {
			fault := c.read(&bindings[i], row)
			if fault == "" {
				tied, fault = c.step(tied)
			}
			if fault != "" {
				t.unsorted, t.chunks = fmt.Sprintf("column %q %s at row %d", c.path, fault, b.FirstRow+int64(row)), nil
				if fault == ambiguous {
					t.unsorted = advice.Tag(t.unsorted, advice.SetLocale)
				}
				return nil
			}
		}
		if t.started = true; t.first == nil {
			t.first = t.currentRow()
		}
	}
	for _, c := range t.columns {
		c.current = c.current.Clone()
	}
	return nil
}

func (t *tracker) currentRow() []value.Value {
	row := make([]value.Value, len(t.columns))
	for i, c := range t.columns {
		row[i] = c.current.Clone()
	}
	return row
}

func (c *column) read(bound *value.Binding, row int) (fault string) {
	reached := 0
	if c.current = (value.Value{}); bound.Flat != nil {
		c.current = bound.Flat.At(row)
	} else {
		bound.Each(row, func(v value.Value) { c.current, reached = v, reached+1 })
	}
	if reached > 1 || c.current.Kind().Nested() {
		return "holds more than a single value"
	}
	switch d := order.Of(c.current); {
	case d == order.None || d == c.domain:
	case c.domain != order.None:
		return "changes type"
	case d == order.Text:
		c.domain, c.orders = d, []*ordering{{domain: d}, {domain: order.TextAsNumber}, {domain: order.TextAsTime}}
	default:
		c.domain, c.orders = d, []*ordering{{domain: d}}
	}
	return ""
}

// step moves to the current value, which must keep the order if the columns
// before it are tied with the last row. A tie in any of the orders is a tie,
// so that the file is sorted whichever are chosen for its columns.
func (c *column) step(tied bool) (stillTied bool, fault string) {
	wasNull, isNull := c.wasNull, c.current.IsNull()
	if c.wasNull = isNull; tied && wasNull != isNull && !c.nulls.allows(int(value.OfBool(isNull).Int()*2-1)) {
		return false, "has NULLs out of order"
	}
	if isNull {
		return tied && wasNull, ""
	}
	fault = "is out of order"
	c.orders = slices.DeleteFunc(c.orders, func(o *ordering) bool {
		var r cell.Reading
		if o.next, r = order.AppendKey(o.next[:0], o.domain, c.current); r == cell.Ambiguous {
			fault = ambiguous
		}
		o.key, o.next = o.next, o.key
		if r != cell.Yes || !tied || wasNull {
			return r != cell.Yes
		}
		step := bytes.Compare(o.key, o.next)
		stillTied = stillTied || step == 0
		return !o.trend.allows(step)
	})
	if len(c.orders) > 0 {
		fault = ""
	}
	return stillTied, fault
}

// EndChunk ends a chunk and starts the next.
func (t *tracker) EndChunk(uint32) error {
	if t.unsorted == "" {
		t.chunks, t.first = append(t.chunks, [2][]value.Value{t.first, t.currentRow()}), nil
	}
	return nil
}

// Finish adds a fact for each chunk that was ended or, if the file is not
// sorted, the reason. That gives a row's number, from 0, and none of its data.
func (t *tracker) Finish(chunks []uint32) {
	if t.unsorted != "" {
		t.facts.Add(Unsorted, chunks[0], []byte(t.unsorted))
		return
	}
	for at, ends := range t.chunks[:min(len(t.chunks), len(chunks))] {
		f := make(fact, len(ends[0]))
		for i := range f {
			f[i] = t.columns[i].spans(ends[0][i], ends[1][i])
		}
		t.facts.Add(SortKeys, chunks[at], f.encode())
	}
}

func (c *column) spans(first, last value.Value) (spans []span) {
	orders := c.orders
	if len(orders) == 0 {
		orders = []*ordering{{}}
	}
	for _, o := range orders {
		s := span{domain: o.domain}
		if o.trend < 0 {
			s.flags |= descending
		}
		if c.nulls < 0 {
			s.flags |= nullsFirst
		}
		key := func(v value.Value, ifNull flags) []byte {
			if v.IsNull() {
				s.flags |= ifNull
				return nil
			}
			whole, _ := order.AppendKey(nil, o.domain, v)
			return order.Cut(whole)
		}
		s.first, s.last = key(first, firstIsNull), key(last, lastIsNull)
		spans = append(spans, s)
	}
	return spans
}
