package zone

import (
	"bytes"
	"unsafe"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A place is a member of a chunk's records. Records tend to spell the same members in the
// same order, so the next one is usually recognised by one comparison, with no lookup of its path.
type place struct {
	spelt   []byte // from the end of the previous member's value to the start of this one's
	column  *column
	path    []byte   // as Collector.path is within it
	members []*place // of the last object that had so many
}

// A chunk keeps places only so deep, and for so many members of an object.
const (
	placeDepth   = 2
	placeMembers = 64
)

// addRecord is addValue for a row's record, and quicker.
func (c *Collector) addRecord(record value.Value) {
	if record.Kind() == value.JSON && record.IsObject() {
		c.addObject(&c.top, record.Bytes(), 0)
	} else {
		c.addValue(nil, record)
	}
	c.path = c.path[:0]
}

// addObject takes in the members of the JSON object that text begins with, and returns what follows it.
func (c *Collector) addObject(parent *place, text []byte, depth int) (rest []byte) {
	rest = text[1:]
	for i := 0; ; i++ {
		var member *place
		if i < len(parent.members) && parent.members[i].opens(rest) {
			member = parent.members[i]
		} else if member = c.newPlace(parent, rest, i); member == nil {
			rest = value.SkipSeparators(rest)
			return rest[min(1, len(rest)):]
		}
		rest = rest[len(member.spelt):]
		if into := member.column; len(rest) > 0 && rest[0] == '{' && into != nil && depth < placeDepth {
			into.reach(c.row, false)
			into.flags |= hasNested
			rest = c.addObject(member, rest, depth+1)
			continue
		}
		var v value.Value
		if v, rest = value.CutJSON(rest); member.column != nil {
			member.column.reach(c.row, v.IsNull())
		}
		if !v.Kind().Nested() && member.column != nil {
			c.addScalar(member.column, v, 1)
		} else if len(member.path) <= maxName+1 {
			c.path = append(c.path[:0], member.path...)
			c.addValue(member.column, v)
		}
	}
}

// opens reports whether text begins with the place's spelling, and then its value.
func (p *place) opens(text []byte) bool {
	return len(text) > len(p.spelt) && text[len(p.spelt)] > ' ' && bytes.HasPrefix(text, p.spelt)
}

// newPlace returns the place of the i'th member of an object, which text begins with, or nil at the object's end.
func (c *Collector) newPlace(parent *place, text []byte, i int) *place {
	rest := value.SkipSeparators(text)
	if len(rest) == 0 || rest[0] != '"' {
		return nil
	}
	name, rest := value.CutJSON(rest)
	spelt := text[:len(text)-len(value.SkipSeparators(rest))]
	slot := min(i, placeMembers) // the later members share one
	if slot == len(parent.members) {
		parent.members = append(parent.members, new(place))
	}
	p := parent.members[slot]
	c.path = append(c.path[:0], parent.path...)
	p.column = c.enter(unsafe.String(unsafe.SliceData(name.Bytes()), len(name.Bytes())))
	if !bytes.Equal(p.path, c.path) {
		p.path, p.members = append(p.path[:0], c.path...), nil
	}
	p.spelt = append(p.spelt[:0], spelt...)
	return p
}
