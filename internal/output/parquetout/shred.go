package parquetout

import (
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A shredder takes a row apart into the entries of its leaf columns.
type shredder struct {
	leaves  [][]parquet.Value
	scratch []byte // what converted values point into
	size    int    // about the row's bytes
}

func (s *shredder) reset() {
	for i := range s.leaves {
		s.leaves[i] = s.leaves[i][:0]
	}
	s.scratch, s.size = s.scratch[:0], 0
}

func (s *shredder) put(leaf int, v parquet.Value, rep, def int) {
	s.leaves[leaf], s.size = append(s.leaves[leaf], v.Level(rep, def, leaf)), s.size+8
}

// putNothing marks a NULL or an empty collection in each of a column's leaves.
func (s *shredder) putNothing(c *column, rep, def int) {
	for leaf := c.first; leaf < c.end; leaf++ {
		s.put(leaf, parquet.Value{}, rep, def)
	}
}

// add takes a value whose first entries repeat at the given level.
func (s *shredder) add(c *column, v value.Value, rep int) error {
	switch {
	case v.IsNull() && c.required:
		return fmt.Errorf("column %q: a Parquet map cannot have a NULL key", c.path)
	case v.IsNull():
		s.putNothing(c, rep, c.def-1)
	case c.parts == nil:
		scalar, ok := s.convert(&c.typ, v)
		if !ok {
			return c.misfit(v)
		}
		s.put(c.first, scalar, rep, c.def)
	case v.Kind() != c.typ.Kind:
		return c.misfit(v)
	case v.Kind() == value.Struct:
		return s.addStruct(c, v, rep)
	case len(v.Items()) == 0:
		s.putNothing(c, rep, c.def)
	default:
		for item := range slices.Chunk(v.Items(), len(c.parts)) {
			if err := s.addParts(c, item, rep); err != nil {
				return err
			}
			rep = c.rep
		}
	}
	return nil
}

func (s *shredder) addParts(c *column, items []value.Value, rep int) error {
	for i, part := range c.parts {
		if err := s.add(part, items[i], rep); err != nil {
			return err
		}
	}
	return nil
}

// addStruct matches members to fields by name. A field with no member is NULL.
func (s *shredder) addStruct(c *column, v value.Value, rep int) error {
	if slices.EqualFunc(c.parts, v.Names(), func(part *column, name string) bool { return part.name == name }) {
		return s.addParts(c, v.Items(), rep)
	}
	items := make([]value.Value, len(c.parts))
	for name, member := range v.Members {
		if member.IsNull() {
			continue
		}
		i := slices.IndexFunc(c.parts, func(part *column) bool { return part.name == name })
		if i < 0 || !items[i].IsNull() {
			return fmt.Errorf("column %q has no field for the member %q", c.path, name)
		}
		items[i] = member
	}
	return s.addParts(c, items, rep)
}

// misfit does not quote the value, which may be an id.
func (c *column) misfit(v value.Value) error {
	name := c.typ.Kind.String()
	switch t := c.typ; {
	case t.Kind == value.Int && t.Unsigned:
		name = fmt.Sprintf("unsigned %d-bit integer", t.Bits)
	case t.Kind == value.Int:
		name = fmt.Sprintf("%d-bit integer", t.Bits)
	case t.Kind == value.Decimal:
		name += fmt.Sprintf("(%d,%d)", t.Precision, t.Scale)
	case t.Kind == value.Time || t.Kind == value.Timestamp:
		name += fmt.Sprintf("(%d)", t.Scale)
	}
	return fmt.Errorf("column %q: its Parquet type, %s, cannot hold this %v value without loss", c.path, name, v.Kind())
}
