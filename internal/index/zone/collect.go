package zone

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

const (
	// MaxColumns is the most columns that have facts in one chunk.
	MaxColumns = 512
	// maxName is the longest path that has a fact, in bytes.
	maxName = 1024
)

// A Collector makes the facts of one file's chunks, in turn.
type Collector struct {
	rows       int64 // in the chunk so far
	columns    map[string]*column
	incomplete bool

	row    int64  // that is being walked, counted in the chunk from 1
	path   []byte // folded, of the value that is being walked
	folded map[string]string
	key    []byte
	top    place // of records' members

	spareUses [][]int64 // from the columns of earlier chunks
}

// A column gathers what every spelling of one path reaches.
type column struct {
	summary
	reached               int64 // rows in which it is present
	reachedUpTo, lastNull int64 // the last rows that were counted

	// These are cheaper to keep up than the summary, which takes them in at the end.
	numbers extremes[cell.Num]
	times   extremes[instant]
	dict    *value.Vector
	uses    []int64 // of dict's entries
}

// NewCollector returns a collector at the start of a chunk.
func NewCollector() *Collector {
	return &Collector{columns: map[string]*column{}, folded: map[string]string{}}
}

// Add takes in more rows of the chunk.
func (c *Collector) Add(b *value.Batch) {
	if b.Rows == 0 {
		return
	}
	// Flat columns go first, so that a wide map cannot use up their places.
	walk := b.Records != nil
	for i := range b.Columns {
		if v := &b.Columns[i]; !isFlat(v) {
			walk = true
			c.enter(v.Name)
		} else if into := c.enter(v.Name); into != nil {
			if end := c.rows + int64(b.Rows); into.reachedUpTo < end {
				into.reached, into.reachedUpTo = into.reached+int64(b.Rows), end
			}
			c.addVector(into, v, b.Rows)
		}
		c.path = c.path[:0]
	}
	for row := 0; walk && row < b.Rows; row++ {
		c.row = c.rows + int64(row) + 1
		for i := range b.Columns {
			if v := &b.Columns[i]; !isFlat(v) {
				c.addMember(v.Name, v.At(row))
			}
		}
		if b.Records != nil {
			c.addRecord(b.Records[row])
		}
	}
	c.rows += int64(b.Rows)
}

func isFlat(v *value.Vector) bool { return v.Values == nil && !v.Type.Kind.Nested() }

// enter appends a name and a dot to the path, and returns its column. A column
// that is refused once is refused for the whole chunk, so facts are never partial.
func (c *Collector) enter(name string) *column {
	start := len(c.path)
	c.path = append(c.path, name...)
	for i, letter := range c.path[start:] {
		if letter >= 'A' && letter <= 'Z' {
			c.path[start+i] += 'a' - 'A'
		} else if letter <= ' ' || letter >= utf8.RuneSelf {
			c.path = append(c.path[:start], c.fold(name)...)
			break
		}
	}
	found := c.columns[string(c.path)]
	if found == nil && len(c.columns) < MaxColumns && len(c.path) <= maxName {
		found = new(column)
		c.columns[string(c.path)] = found
	}
	c.incomplete = c.incomplete || found == nil
	c.path = append(c.path, '.')
	return found
}

// fold is value.Fold, remembered because it allocates.
func (c *Collector) fold(name string) string {
	folded, ok := c.folded[name]
	if !ok {
		name = strings.Clone(name)
		if folded = value.Fold(name); len(c.folded) < 2*MaxColumns && len(name) <= maxName {
			c.folded[name] = folded
		}
	}
	return folded
}

func (c *Collector) addMember(name string, v value.Value) {
	parent := len(c.path)
	into := c.enter(name)
	if into != nil {
		into.reach(c.row, v.IsNull())
	}
	if len(c.path) <= maxName+1 {
		c.addValue(into, v)
	}
	c.path = c.path[:parent]
}

// reach counts a row in which the column is present, once however often it is.
func (c *column) reach(row int64, null bool) {
	if c.reachedUpTo < row {
		c.reached, c.reachedUpTo = c.reached+1, row
	}
	if null && c.lastNull < row {
		c.nulls, c.lastNull = c.nulls+1, row
	}
}

// addValue takes in a value or an element of the column at the path. That may
// have no place when its members have.
func (c *Collector) addValue(into *column, v value.Value) {
	if !v.Kind().Nested() {
		if into != nil {
			c.addScalar(into, v, 1)
		}
		return
	}
	empty := v.IsArray()
	for element := range v.Elements {
		empty = false
		c.addValue(into, element)
	}
	for name, member := range v.Members {
		c.addMember(name, member)
	}
	if into != nil {
		if into.flags |= hasNested; empty {
			into.flags |= hasEmptyList
		}
	}
}

// EndChunk returns the chunk's facts, sorted by Column, and starts the next. A
// column with no fact is NULL or absent in every row or, if the facts are not
// complete because there were too many columns, unknown.
func (c *Collector) EndChunk() (facts []Fact, complete bool) {
	facts, complete = make([]Fact, 0, len(c.columns)), !c.incomplete
	for name, column := range c.columns {
		if c.flushDict(column); column.uses != nil {
			c.spareUses = append(c.spareUses, column.uses)
		}
		column.flushPlain()
		column.rows, column.nulls = c.rows, min(column.nulls+c.rows-column.reached, c.rows)
		if column.nulls > 0 {
			column.flags |= hasNull
		}
		facts = append(facts, Fact{Column: name, Data: column.encode()})
	}
	slices.SortFunc(facts, func(a, b Fact) int { return strings.Compare(a.Column, b.Column) })
	clear(c.columns)
	c.rows, c.incomplete, c.top = 0, false, place{}
	return facts, complete
}
