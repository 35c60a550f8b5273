// Package passes reads a row group that is too wide to decode at once.
//
// A columnar decoder holds a page and a dictionary of each column, so its memory
// grows with a file's width. Here it is run on a few columns at a time. Each
// pass leaves its values in a temporary file, cut into blocks of a few rows, and
// the passes' blocks are then joined into batches of whole rows. Whoever takes
// the batches cannot tell the difference.
package passes

import (
	"cmp"
	"sort"

	"github.com/chunkdex/chunkdex/internal/value"
)

// Limits are amounts of memory, as a format estimates them. Zero stands for the default.
type Limits struct {
	Whole int64 // the most for which all columns are decoded at once
	Pass  int64 // what one pass takes otherwise
}

// Passes cost time and disk, so they begin only where a build's budget would be at risk.
const (
	defaultWhole = 192 << 20
	defaultPass  = 64 << 20
)

// Fits reports whether columns that take so many bytes are decoded at once.
func (l Limits) Fits(bytes int64) bool { return bytes <= cmp.Or(l.Whole, defaultWhole) }

// A Column is a top-level column, or a part of one.
type Column struct {
	Name  string
	Type  *value.Type
	Bytes int64 // that decoding it takes, with its parts
	// Parts are a struct's fields or a list's element. Without them, the column is never divided between passes.
	Parts []*Column

	first, last int      // the passes that read some of it
	names       []string // of the parts, if they are dealt apart
}

// In reports whether a pass reads any of the column. Of a divided column, a pass
// gives structs that have only the fields that are in it.
func (c *Column) In(pass int) bool { return c.first <= pass && pass <= c.last }

// Divided reports whether the column's parts are spread over several passes.
func (c *Column) Divided() bool { return c.first < c.last }

// A Plan deals columns to passes, in their order.
type Plan struct {
	Columns []*Column

	passes    int
	undivided int   // columns and parts
	room      int64 // left in the last pass
}

// NewPlan returns nil if one pass will do.
func NewPlan(columns []*Column, limits Limits) *Plan {
	var total int64
	for _, c := range columns {
		total += c.Bytes
	}
	if limits.Fits(total) {
		return nil
	}
	p := &Plan{Columns: columns}
	for _, c := range columns {
		p.deal(c, cmp.Or(limits.Pass, defaultPass))
	}
	if p.passes == 1 {
		return nil
	}
	return p
}

func (p *Plan) deal(c *Column, passBytes int64) {
	if c.Bytes > passBytes && len(c.Parts) > 0 {
		for _, part := range c.Parts {
			p.deal(part, passBytes)
			c.names = append(c.names, part.Name)
		}
		c.first, c.last = c.Parts[0].first, c.Parts[len(c.Parts)-1].last
		return
	}
	if p.passes == 0 || c.Bytes > p.room {
		p.passes, p.room = p.passes+1, passBytes
	}
	c.first, c.last = p.passes-1, p.passes-1
	p.room -= c.Bytes
	p.undivided++
}

// partsFrom leaves out the parts that earlier passes have read in full.
func (c *Column) partsFrom(pass int) []*Column {
	return c.Parts[sort.Search(len(c.Parts), func(i int) bool { return c.Parts[i].last >= pass }):]
}
