package output

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

// maxColumns stops records that are keyed by data, whose grid would grow with the square of their number.
const maxColumns = 100_000

// columns gives each name a place, in order of first appearance.
type columns struct {
	names    []string
	fixed    bool
	declared func() ([]value.Field, error)

	places  map[string]int
	repeats map[int]int // the place for a further member of the same name
	usedBy  []int64     // the last row that had each column
	rows    int64
}

func newColumns(opts Options) *columns {
	c := &columns{fixed: len(opts.Fields) > 0, declared: opts.Declared, places: map[string]int{}, repeats: map[int]int{}}
	if c.declared == nil {
		c.declared = func() ([]value.Field, error) { return nil, nil }
	}
	for _, field := range opts.Fields {
		c.add(field.Name)
	}
	return c
}

// FreeName returns name or, if that is taken, the first of name_2, name_3 and so on that is not.
func FreeName(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = name + "_" + strconv.Itoa(n)
	}
	return free
}

func (c *columns) has(name string) bool {
	_, taken := c.places[name]
	return taken
}

func (c *columns) add(name string) int {
	if c.has(name) && c.has(name+"_100") {
		name += "_" + strconv.Itoa(len(c.names)) // counting up from 2 each time would be quadratic
	}
	name = FreeName(strings.Clone(name), c.has)
	c.places[name] = len(c.names)
	c.names, c.usedBy = append(c.names, name), append(c.usedBy, 0)
	return len(c.names) - 1
}

// split appends a row's members and their places. A member whose name the row
// has had already gets a column of its own.
func (c *columns) split(row value.Value, places []int, values []value.Value) ([]int, []value.Value, error) {
	c.rows++
	var last map[int]int // for a repeated name, the place that it took last
	for name, member := range row.Members {
		place, known := len(places), true
		if place >= len(c.names) || c.names[place] != name {
			place, known = c.places[name]
		}
		if first := place; known && c.usedBy[place] == c.rows {
			if last == nil {
				last = map[int]int{}
			}
			place = c.repeat(name, max(first, last[first]))
			last[first] = place
		} else if !known {
			place = c.add(name)
		}
		if len(c.names) > maxColumns {
			return nil, nil, fmt.Errorf("the rows have more than %d different columns; select some, or write jsonl", maxColumns)
		}
		c.usedBy[place] = c.rows
		places, values = append(places, place), append(values, member)
	}
	return places, values, nil
}

func (c *columns) repeat(name string, place int) int {
	for c.usedBy[place] == c.rows {
		if _, known := c.repeats[place]; !known {
			c.repeats[place] = c.add(name)
		}
		place = c.repeats[place]
	}
	return place
}

// settle returns each column's declared types. An output with no rows takes the declared columns.
func (c *columns) settle() (map[string][]*value.Type, error) {
	fields, err := c.declared()
	types := map[string][]*value.Type{}
	for _, field := range fields {
		if c.rows == 0 && !c.fixed && !c.has(field.Name) {
			c.add(field.Name)
		}
		if field.Type != nil {
			types[field.Name] = append(types[field.Name], field.Type)
		}
	}
	return types, err
}

// spread returns a row with a value for every column, reusing row.
func (c *columns) spread(row []value.Value, places []int, values []value.Value) []value.Value {
	row = slices.Grow(row[:0], len(c.names))[:len(c.names)]
	clear(row)
	for i, place := range places {
		row[place] = values[i]
	}
	return row
}
