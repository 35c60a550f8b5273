// Package schema records which columns a file or a dataset has, so that a
// misspelt name is an error and not an empty answer.
package schema

import (
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/value"
)

const (
	// maxNames caps top-level names and, apart from them, all nested names.
	maxNames = 4096
	// An object or a map with more than maxKeys names is taken to be keyed by
	// data, and keeps only keptKeys of them as examples.
	maxKeys  = 256
	keptKeys = 16

	maxDepth     = 64
	maxNameBytes = 1024
)

// A Schema lists columns in order of first appearance. The zero Schema is
// empty. Observe and Merge change it; all else may run concurrently.
type Schema struct {
	Columns []*Column
	// Partial says that top-level names were left out, so absence proves nothing.
	Partial bool

	omitted value.Kinds
	places  map[string]int
	nested  int // names below the top level
}

// A Column is a top-level column or a member of one.
type Column struct {
	Name     string
	Types    []*value.Type // distinct declared types, for top-level columns of vectors only
	Kinds    value.Kinds   // seen or declared here, through arrays too; never Null
	Children []*Column     // members, through arrays; a map's keys as seen
	// Partial says that some of this column's members were left out.
	Partial bool

	omitted value.Kinds    // what the members left out may hold, at any depth
	places  map[string]int // of Children; nil until a guess has failed
	depth   int            // 1 at the top level
}

// root returns the schema as the parent of its columns.
func (s *Schema) root() *Column {
	return &Column{Children: s.Columns, Partial: s.Partial, omitted: s.omitted, places: s.places}
}

// An editor changes a schema through its root.
type editor struct {
	top        Column
	ignored    Column // stands in for JSON members that have no room
	nested     int
	opaqueText bool
}

func (s *Schema) edit() editor { return editor{top: *s.root(), nested: s.nested} }

func (s *Schema) keep(e *editor) {
	*s = Schema{Columns: e.top.Children, Partial: e.top.Partial, omitted: e.top.omitted, places: e.top.places, nested: e.nested}
}

// child returns parent's member of that name, added if need be, or nil if
// there is no room for it. Names mostly come in one order, so *next is tried first.
func (e *editor) child(parent *Column, name string, next *int) *Column {
	if *next >= len(parent.Children) || parent.Children[*next].Name != name {
		place, ok := parent.place(name)
		if !ok {
			if !e.makeRoom(parent, name) {
				parent.Partial = true
				return nil
			}
			place = e.add(parent, strings.Clone(name))
		}
		*next = place
	}
	*next++
	return parent.Children[*next-1]
}

func (c *Column) place(name string) (int, bool) {
	if c.places == nil {
		c.places = make(map[string]int, len(c.Children))
		for i, child := range c.Children {
			c.places[child.Name] = i
		}
	}
	place, ok := c.places[name]
	return place, ok
}

func (e *editor) add(parent *Column, name string) int {
	if parent.depth > 0 {
		e.nested++
	}
	parent.places[name] = len(parent.Children)
	parent.Children = append(parent.Children, &Column{Name: name, depth: parent.depth + 1})
	return len(parent.Children) - 1
}

func (e *editor) makeRoom(parent *Column, name string) bool {
	switch {
	case len(name) > maxNameBytes || parent.depth >= maxDepth:
		return false
	case parent.depth == 0:
		return len(parent.Children) < maxNames
	case parent.Partial && len(parent.Children) >= keptKeys:
		return false
	case parent.keyed() && len(parent.Children) > maxKeys:
		return false
	}
	return e.nested < 2*maxNames // leaves tidy the choice of what to drop
}

// tidy enforces the caps on nested names, widest parents first, so that one
// map keyed by ids takes no room from the rest. It runs between rows, when no
// walk is inside a member that it drops.
func (e *editor) tidy() {
	var wide []*Column
	e.top.walk(func(c *Column) {
		if c.depth > 0 && len(c.Children) > keptKeys {
			wide = append(wide, c)
		}
	})
	slices.SortStableFunc(wide, func(a, b *Column) int { return len(b.Children) - len(a.Children) })
	for _, c := range wide {
		if c.keyed() && len(c.Children) > maxKeys || len(c.Children) > keptKeys && e.nested > maxNames {
			e.drop(c, keptKeys)
		}
	}
}

// keyed reports whether the column's members are named by its data.
func (c *Column) keyed() bool {
	return c.Kinds&value.KindsOf(value.JSON, value.Map, value.Text, value.Cell) != 0
}

// drop removes all but the first keep of c's members.
func (e *editor) drop(c *Column, keep int) {
	for _, child := range c.Children[keep:] {
		e.drop(child, 0)
		c.omitted |= child.Kinds | child.omitted
		e.nested--
	}
	c.Children, c.Partial, c.places = slices.Clone(c.Children[:keep]), true, nil
}

func (c *Column) walk(visit func(*Column)) {
	visit(c)
	for _, child := range c.Children {
		child.walk(visit)
	}
}

// addType reports whether t is new to the column.
func (c *Column) addType(t *value.Type) bool {
	if slices.ContainsFunc(c.Types, func(known *value.Type) bool { return sameType(known, t) }) {
		return false
	}
	c.Types = append(c.Types, t)
	return true
}

func sameType(a, b *value.Type) bool {
	return a == b || a.Kind == b.Kind && a.Bits == b.Bits && a.Unsigned == b.Unsigned &&
		a.Precision == b.Precision && a.Scale == b.Scale && a.Zoned == b.Zoned &&
		slices.EqualFunc(a.Fields, b.Fields, func(x, y value.Field) bool { return x.Name == y.Name && sameType(x.Type, y.Type) })
}

// Merge adds o's columns to s. They share only types, which never change.
func (s *Schema) Merge(o *Schema) {
	if o == nil {
		return
	}
	e := s.edit()
	e.merge(&e.top, o.root())
	if e.nested != s.nested {
		e.tidy()
	}
	s.keep(&e)
}

func (e *editor) merge(into, from *Column) {
	into.Kinds |= from.Kinds
	for _, t := range from.Types {
		into.addType(t)
	}
	next := 0
	for _, child := range from.Children {
		if own := e.child(into, child.Name, &next); own != nil {
			e.merge(own, child)
		} else {
			child.walk(func(c *Column) { into.omitted |= c.Kinds | c.omitted })
		}
	}
	into.omitted |= from.omitted
	into.Partial = into.Partial || from.Partial
}
