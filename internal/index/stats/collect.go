// Package stats keeps mergeable sketches of a column: its rows, nulls, bounds,
// distinct values, distribution and frequent values. They guide the planner and
// inform people, and never decide whether a row is read. See docs/spec/values.md.
package stats

import (
	"fmt"

	"github.com/axiomhq/hyperloglog"
	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/index"
	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	// maxExact is the most distinct values that are stored one by one.
	maxExact = 256
	// maxPending is the most that are counted before they are sketched.
	maxPending = 4096
	// precision gives the distinct count a standard error of 0.57%.
	precision = 15
)

// state is a sketch being built or read. Each value is in exact or in rough.
type state struct {
	rows, nulls int64
	values      int64 // more than rows less nulls, if there are lists
	exact       tally
	rough       *rough // nil while the values are few
}

type rough struct {
	distinct *hyperloglog.Sketch
	frequent tally
	ranks    [orders]ranks
}

func newRough() *rough {
	r := new(rough)
	r.distinct, _ = hyperloglog.NewSketch(precision, true) // fails only for a precision out of range
	for o := range orders {
		r.ranks[o].order = o
	}
	return r
}

// flush moves the exact counts into the sketches.
func (s *state) flush() {
	if s.rough == nil {
		s.rough = newRough()
	}
	r := s.rough
	for _, c := range s.exact.counters {
		hash := xxh3.HashString(c.key.text())
		r.distinct.InsertHash(hash)
		for o := range orders {
			if p, ok := o.place(c.key); ok {
				r.ranks[o].add(p, c.seen, hash)
			}
		}
	}
	s.exact.merge(&r.frequent)
	s.exact.trim()
	r.frequent.reset()
	r.frequent.merge(&s.exact)
	s.exact.reset()
}

func (s *state) merge(o *state) error {
	s.rows, s.nulls, s.values = s.rows+o.rows, s.nulls+o.nulls, s.values+o.values
	if s.exact.merge(&o.exact); len(s.exact.counters) >= maxPending {
		s.flush()
	}
	if o.rough == nil {
		return nil
	}
	if s.rough == nil {
		s.rough = newRough()
	}
	for by := range orders {
		s.rough.ranks[by].merge(&o.rough.ranks[by])
	}
	if s.rough.frequent.merge(&o.rough.frequent); len(s.rough.frequent.counters) >= maxPending {
		s.rough.frequent.trim()
	}
	return s.rough.distinct.Merge(o.rough.distinct)
}

// Merge returns the sketch of all the rows of the given sketches.
func Merge(sketches [][]byte) ([]byte, error) {
	var all state
	for i, data := range sketches {
		s, err := decode(data)
		if err == nil {
			err = all.merge(s)
		}
		if err != nil {
			return nil, fmt.Errorf("sketch %d of %d: %w", i+1, len(sketches), err)
		}
	}
	return all.encode(), nil
}

// A collector sketches one column of one file, and is for one goroutine. The column
// may be nested: each element of a list counts as a value, and a row with no value as a null.
type collector struct {
	facts   index.FactSink
	path    value.Path
	state   state
	buf     []byte
	present bool // whether the row has shown a value
}

// Add takes in a batch's rows.
func (c *collector) Add(_ uint32, b *value.Batch) error {
	bound := c.path.Bind(b)
	add := c.add
	flatten := func(v value.Value) { value.Flatten(v, add) }
	for row := range b.Rows {
		if c.present = false; bound.Flat != nil {
			c.add(bound.Flat.At(row))
		} else {
			bound.Each(row, flatten)
		}
		if c.state.rows++; !c.present {
			c.state.nulls++
		}
	}
	return nil
}

func (c *collector) add(v value.Value) {
	if c.present = c.present || !v.IsNull(); v.IsNull() || v.Kind().Nested() {
		return
	}
	s := &c.state
	s.values++
	c.buf = appendKey(c.buf[:0], v)
	if place, ok := s.exact.places[key(c.buf)]; ok {
		s.exact.counters[place].seen++
		s.exact.counters[place].score++
	} else if s.exact.add(counter{key(c.buf), 1, 1}); len(s.exact.counters) >= maxPending {
		s.flush()
	}
}

func (c *collector) EndChunk(uint32) error { return nil }

// Finish keeps the file's sketch on its first chunk. A sketch cannot be subtracted, so that
// is what lets a merge forget a file. The same rows in the same order give the same bytes.
func (c *collector) Finish(chunks []uint32) {
	c.facts.Add(c.path.Folded(), chunks[0], c.state.encode())
}
