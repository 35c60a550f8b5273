package output

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chunkdex/chunkdex/internal/value"
)

// Records that are keyed by data would make a grid that grows with the square of their number.
// So past maxSparseColumns, at least one cell in sparsest must be filled.
const (
	maxSparseColumns = 4096
	sparsest         = 10
	maxColumns       = 100_000
)

// columns gives the members of rows their places, in order of first appearance.
//
// Names that differ only as value.Fold ignores share a column, which has the
// first spelling and holds what a path of that spelling reaches. If a row has
// several such members, each of the others gets a further column.
type columns struct {
	names []string // all different
	fixed bool     // they were given, and match exactly

	slots       []slot           // one for each name
	shared      map[string]int   // by folded name, the column that its spellings share
	further     map[string][]int // by spelling, its further columns
	taken       map[string]bool  // names
	rows, cells int64
}

// A slot is what a column is for, and which member took it last.
type slot struct {
	spelling string
	shared   bool

	row    int64
	member int    // its position in that row
	name   string // valid only during that row
}

func newColumns(given []value.Field) *columns {
	c := &columns{fixed: len(given) > 0, shared: map[string]int{}, further: map[string][]int{}, taken: map[string]bool{}}
	for _, field := range given {
		c.share(c.freeName(field.Name))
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

func (c *columns) freeName(name string) string {
	if c.taken[name] && c.taken[name+"_100"] {
		name += "_" + strconv.Itoa(len(c.names)) // counting up from 2 each time would be quadratic
	}
	return FreeName(name, func(name string) bool { return c.taken[name] })
}

func (c *columns) add(spelling string, shared bool) int {
	spelling = strings.Clone(spelling)
	name := c.freeName(spelling)
	c.names, c.taken[name] = append(c.names, name), true
	c.slots = append(c.slots, slot{spelling: spelling, shared: shared})
	return len(c.names) - 1
}

// share returns the column that all spellings of a name share, adding it if it is new.
func (c *columns) share(name string) int {
	key := name
	if !c.fixed {
		key = value.Fold(name)
	}
	place, known := c.shared[key]
	if !known {
		place = c.add(name, true)
		c.shared[strings.Clone(key)] = place
	}
	return place
}

// split returns a row's members and their places, reusing the slices.
func (c *columns) split(row value.Value, places []int, values []value.Value) ([]int, []value.Value, error) {
	c.rows++
	places, values = places[:0], values[:0]
	used := map[string]int{} // how many of each spelling's further columns the row has taken
	for name, member := range row.Members {
		at := len(places)
		place := at // as most members come in the columns' order
		if at >= len(c.slots) || !c.slots[at].shared || c.slots[at].spelling != name {
			place = c.share(name)
		}
		places, values = append(places, place), append(values, member)
		switch s := c.slots[place]; {
		case s.row != c.rows:
		case name == s.spelling && s.name != name: // the column's own spelling comes first
			places[s.member] = c.furtherColumn(s.name, used)
		default:
			places[at] = c.furtherColumn(name, used)
			continue
		}
		c.slots[place].row, c.slots[place].member, c.slots[place].name = c.rows, at, name
	}
	c.cells += int64(len(places))
	return places, values, c.checkWidth()
}

// furtherColumn returns the next of a spelling's further columns that the row has not used.
func (c *columns) furtherColumn(name string, used map[string]int) int {
	n := used[name]
	if n == len(c.further[name]) {
		c.further[strings.Clone(name)] = append(c.further[name], c.add(name, false))
	}
	used[name]++
	return c.further[name][n]
}

func (c *columns) checkWidth() error {
	const remedy = "choose some columns, or write JSON Lines (jsonl)"
	switch width := int64(len(c.names)); {
	case c.fixed:
	case width > maxColumns:
		return fmt.Errorf("the rows have more than %s different columns; %s", humanize.Comma(maxColumns), remedy)
	case width > maxSparseColumns && c.rows*width > sparsest*c.cells:
		return fmt.Errorf("the rows have more than %s different columns, and each row has few of them; %s", humanize.Comma(maxSparseColumns), remedy)
	}
	return nil
}

// declare gives an output with no rows the declared columns.
func (c *columns) declare(fields []value.Field) {
	if c.rows == 0 && !c.fixed {
		for _, field := range fields {
			c.share(field.Name)
		}
	}
}

// types returns the types that are declared for each column, those of its own spelling first.
func (c *columns) types(declared []value.Field) [][]*value.Type {
	byName := map[string][]value.Field{}
	for _, field := range declared {
		if field.Type != nil {
			byName[value.Fold(field.Name)] = append(byName[value.Fold(field.Name)], field)
		}
	}
	types := make([][]*value.Type, len(c.names))
	for place, s := range c.slots {
		var others []*value.Type
		for _, field := range byName[value.Fold(s.spelling)] {
			if field.Name == s.spelling {
				types[place] = append(types[place], field.Type)
			} else {
				others = append(others, field.Type)
			}
		}
		types[place] = append(types[place], others...)
	}
	return types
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
