package parquet

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A schema tells how a file's leaf columns make up its rows.
type schema struct {
	root    *node
	columns []column
	leaves  []*node
}

// A column is a top-level field.
type column struct {
	name  string
	shape *shape
}

// A node is an element in its place in the tree.
type node struct {
	*element
	parent   *node
	fields   []*node
	def, rep int32 // the levels at which it is present, and repeats
	first    int   // its leaves are schema.leaves[first:end]
	end      int
	scalar   *value.Type // of a leaf
}

// A shape tells how to build a value from levels. It is the tree of nodes with
// the wrappers of lists and maps folded away.
type shape struct {
	typ        *value.Type
	def        int32 // below this level the value is NULL
	repeated   *node // of a list or map: below its level there are no items
	parts      []*shape
	names      []string // of a struct's parts
	first, end int      // as in node
}

func newSchema(elements []element) (*schema, error) {
	if len(elements) == 0 {
		return nil, errors.New("it is empty")
	}
	root := &node{element: &elements[0]}
	s := &schema{root: root}
	rest, err := s.addFields(root, elements[1:], 1)
	if err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, errors.New("it has fields outside its root")
	}
	for _, field := range root.fields {
		s.columns = append(s.columns, column{field.name, field.shape()})
	}
	return s, nil
}

// addFields takes a group's descendants from the front of elements.
func (s *schema) addFields(group *node, elements []element, depth int) (rest []element, err error) {
	if depth > maxSchemaDepth {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d levels", maxSchemaDepth)
	}
	for range group.children {
		if len(elements) == 0 {
			return nil, errors.New("a group lacks some of its fields")
		}
		n := &node{element: &elements[0], parent: group, def: group.def, rep: group.rep, first: len(s.leaves)}
		switch n.repetition {
		case format.Required:
		case format.Optional:
			n.def++
		case format.Repeated:
			n.def, n.rep = n.def+1, n.rep+1
		default:
			return nil, fmt.Errorf("field %q has an unknown repetition", n.path())
		}
		if elements = elements[1:]; n.children > 0 || n.physical == noType {
			elements, err = s.addFields(n, elements, depth+1)
		} else {
			err = s.addLeaf(n)
		}
		if err != nil {
			return nil, err
		}
		if n.end = len(s.leaves); n.end > n.first { // a group with no leaves stores nothing
			group.fields = append(group.fields, n)
		}
	}
	return elements, nil
}

func (s *schema) addLeaf(n *node) error {
	switch n.scalar = n.scalarType(); {
	case n.scalar == nil:
		return fmt.Errorf("column %q has an unknown physical type", n.path())
	case n.physical == format.FixedLenByteArray && (n.length <= 0 || n.length > maxPageBytes):
		return fmt.Errorf("column %q has values of %d bytes", n.path(), n.length)
	case n.scalar.Kind == value.Decimal && (n.scale < -maxDecimalScale || n.scale > maxDecimalScale):
		return fmt.Errorf("column %q has a scale of %d; the limit is %d", n.path(), n.scale, maxDecimalScale)
	}
	s.leaves = append(s.leaves, n)
	return nil
}

// relabel renames the elements below a group. The repeated field of a list
// keeps what its name says of the list's form.
func (n *node) relabel(label func(name string, id int32, top bool) string) {
	for _, field := range n.fields {
		field.relabel(label)
		switch wrapper := n.logical == logicalList && len(n.fields) == 1 && field.repetition == format.Repeated; {
		case !wrapper:
			field.name = label(field.name, field.id, n.parent == nil)
		case field.isListElement():
			field.name = "array"
		default:
			field.name = "list"
		}
	}
}

func (n *node) path() string {
	if n.parent.parent == nil {
		return n.name
	}
	return n.parent.path() + "." + n.name
}

// shape returns the shape of a field. One that repeats outside a list or a map
// is a list that cannot be NULL.
func (n *node) shape() *shape {
	if n.repetition == format.Repeated {
		return listOf(n, n.def-1, n.occurrence())
	}
	return n.occurrence()
}

// occurrence returns the shape of one occurrence of a field. It follows the
// format's rules for the lists and maps of older writers.
func (n *node) occurrence() *shape {
	if n.scalar != nil {
		return &shape{typ: n.scalar, def: n.def, first: n.first, end: n.end}
	}
	if inner := n.fields[0]; len(n.fields) == 1 && inner.repetition == format.Repeated {
		switch {
		case n.logical == logicalList && inner.isListElement():
			return listOf(inner, n.def, inner.occurrence())
		case n.logical == logicalList, n.logical == logicalMap && len(inner.fields) == 1:
			return listOf(inner, n.def, inner.fields[0].shape())
		case n.logical == logicalMap && len(inner.fields) == 2:
			return container(value.Map, inner, n.def, []string{"key", "value"}, inner.fields[0].shape(), inner.fields[1].shape())
		}
	}
	names, parts := make([]string, len(n.fields)), make([]*shape, len(n.fields))
	for i, field := range n.fields {
		names[i], parts[i] = field.name, field.shape()
	}
	return container(value.Struct, n, n.def, names, parts...)
}

// isListElement reports whether a list's repeated field is itself the element,
// and not a wrapper around it.
func (n *node) isListElement() bool {
	return len(n.fields) != 1 || n.fields[0].repetition == format.Repeated ||
		n.name == "array" || n.name == n.parent.name+"_tuple"
}

func listOf(repeated *node, def int32, item *shape) *shape {
	return container(value.List, repeated, def, []string{"element"}, item)
}

func container(kind value.Kind, n *node, def int32, names []string, parts ...*shape) *shape {
	s := &shape{typ: &value.Type{Kind: kind}, def: def, parts: parts, names: names, first: n.first, end: n.end}
	if kind != value.Struct {
		s.repeated = n
	}
	for i, part := range parts {
		s.typ.Fields = append(s.typ.Fields, value.Field{Name: names[i], Type: part.typ})
	}
	return s
}
