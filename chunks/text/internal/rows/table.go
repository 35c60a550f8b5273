package rows

import (
	"strconv"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Table names the cells of rows.
type Table struct {
	names    []string // those declared, and then those made for longer rows
	declared int
	locale   value.Locale
	taken    map[string]bool
	lengths  uint64 // a bit for the length of each declared name, modulo 64
}

// NewTable returns a table with the given names, which must be distinct.
func NewTable(names []string, locale value.Locale) *Table {
	t := &Table{names: names[:len(names):len(names)], declared: len(names), locale: locale}
	for _, name := range names {
		t.lengths |= 1 << (len(name) % 64)
	}
	return t
}

// Reorders reports whether cells are the declared names in another order.
// Single letters are as likely to be values, so they prove nothing.
func (t *Table) Reorders(cells [][]byte) bool {
	if len(cells) != t.declared {
		return false
	}
	for _, cell := range cells {
		if len(cell) < 2 || t.lengths&(1<<(len(cell)%64)) == 0 {
			return false
		}
	}
	if t.taken == nil {
		t.taken = setOf(t.names)
	}
	moved := false
	for i, cell := range cells {
		if !t.taken[string(cell)] {
			return false
		}
		moved = moved || string(cell) != t.names[i]
	}
	distinct := map[string]bool{}
	for _, cell := range cells {
		distinct[string(cell)] = true
	}
	return moved && len(distinct) == len(cells)
}

// widen names columns until there are n.
func (t *Table) widen(n int) {
	if len(t.names) < n && t.taken == nil {
		t.taken = setOf(t.names)
	}
	for len(t.names) < n {
		name, _ := claim(t.taken, positional(len(t.names)), 1)
		t.names = append(t.names, name)
	}
}

// Distinct changes names so that none is empty or repeated. An empty third
// name becomes column3, and a second id becomes id_2.
func Distinct(names []string) []string {
	taken, last := setOf(names), make(map[string]int, len(names))
	for i, name := range names {
		switch {
		case name == "":
			names[i], _ = claim(taken, positional(i), 1)
		case last[name] == 0:
			last[name] = 1
		default:
			names[i], last[name] = claim(taken, name, last[name])
		}
	}
	return names
}

func positional(i int) string { return "column" + strconv.Itoa(i+1) }

// claim takes stem or, failing that, stem with the first free number after n.
func claim(taken map[string]bool, stem string, n int) (string, int) {
	name := stem
	for taken[name] {
		n++
		name = stem + "_" + strconv.Itoa(n)
	}
	taken[name] = true
	return name, n
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
