package orc

import "github.com/chunkdex/chunkdex/internal/value"

// valueBytes is about what a value.Value takes in memory.
const valueBytes = 48

// nested is what the decoders of lists, maps, structs and unions share.
type nested struct {
	*rowReader
	kind     value.Kind
	names    []string
	children []column
}

func (r *rowReader) nested(n *node) nested {
	c := nested{rowReader: r, kind: n.typ.Kind}
	for _, f := range n.typ.Fields {
		c.names = append(c.names, f.Name)
	}
	for _, child := range n.children {
		c.children = append(c.children, r.column(child))
	}
	return c
}

// newItems returns n NULLs that last as long as the batch. Its caller has spent for them.
func (r *rowReader) newItems(n int) []value.Value {
	if n > cap(r.items)-len(r.items) {
		r.items = make([]value.Value, 0, max(n, min(2*cap(r.items), batchBytes/valueBytes)))
	}
	start := len(r.items)
	r.items = r.items[:start+n]
	return r.items[start : start+n : start+n]
}

type structs struct{ nested }

func (c *structs) value() value.Value {
	if !c.spend(int64(len(c.children))+1, valueBytes) {
		return value.Value{}
	}
	items := c.newItems(len(c.children))
	for i := range items {
		items[i] = c.children[i].value()
	}
	return value.OfStruct(c.names, items)
}

// collections decodes lists, and maps, which have two children.
type collections struct {
	nested
	lengths *stream
}

func (c *collections) value() value.Value {
	length, width := c.lengths.int(), len(c.children)
	if !c.spend(length, int64(width)*valueBytes) || !c.spend(1, valueBytes) {
		return value.Value{}
	}
	items := c.newItems(int(length) * width)
	for i := 0; i < len(items) && c.err == nil; i++ {
		items[i] = c.children[i&(width-1)].value()
	}
	if c.kind == value.Map {
		return value.OfMap(items)
	}
	return value.OfList(items)
}

// unions gives a struct of the tag and one field for each alternative, so that
// every field has one type. Those that the tag does not choose are NULL.
type unions struct {
	nested
	tags *stream
}

func (c *unions) value() value.Value {
	tag := int(uint8(c.tags.int()))
	if tag >= len(c.children) {
		c.faultf("a union of %d types has the tag %d", len(c.children), tag)
	}
	if !c.spend(int64(len(c.names))+1, valueBytes) {
		return value.Value{}
	}
	items := c.newItems(len(c.names))
	items[0], items[1+tag] = value.OfInt(int64(tag)), c.children[tag].value()
	return value.OfStruct(c.names, items)
}
