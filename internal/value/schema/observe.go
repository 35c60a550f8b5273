package schema

import (
	"bytes"
	"cmp"
	"unsafe"

	"github.com/chunkdex/chunkdex/internal/value"
)

var jsonKinds = value.KindsOf(value.Bool, value.Cell, value.Numeral, value.JSON)

// Observe adds a batch's columns. It reads rows only where they hold names:
// in records, maps and JSON.
func (s *Schema) Observe(b *value.Batch) {
	e := s.edit()
	e.opaqueText = b.OpaqueText
	tidied := e.nested
	afterRow := func() {
		if e.nested-tidied > maxKeys {
			e.tidy()
			tidied = e.nested
		}
	}
	for _, record := range b.Records {
		e.observe(&e.top, record)
		afterRow()
	}
	next := 0
	for i := range b.Columns {
		vector := &b.Columns[i]
		column := e.child(&e.top, vector.Name, &next)
		if column == nil {
			e.top.omitted |= kindsIn(vector.Type)
			continue
		}
		if column.addType(vector.Type) {
			e.declare(column, vector.Type)
		}
		if kinds := kindsIn(vector.Type); kinds.Has(value.Map) || kinds.Has(value.JSON) ||
			!b.OpaqueText && (vector.Type.Kind.Nested() && kinds.Has(value.Text) || !lacksBrace(vector) && vector.MayHoldObjectText()) {
			for row := range b.Rows {
				e.observe(column, vector.At(row))
				afterRow()
			}
		}
	}
	if e.nested != tidied {
		e.tidy()
	}
	s.keep(&e)
}

// lacksBrace is a quick way to tell that no text in a vector is a JSON object. It
// searches the bytes of all rows at once, unless a dictionary has far more than the rows do.
func lacksBrace(v *value.Vector) bool {
	const mostBytesPerRow = 256
	stored := cmp.Or(v.Dict, v)
	return len(stored.Offsets) > 0 && len(stored.Data) <= mostBytesPerRow*v.Len() && bytes.IndexByte(stored.Data, '{') < 0
}

// kindsIn returns the kinds that a value of type t may hold at any depth.
func kindsIn(t *value.Type) value.Kinds {
	if t.Kind == value.JSON {
		return jsonKinds
	}
	kinds := kindOf(t.Kind)
	for _, field := range t.Fields {
		kinds |= kindsIn(field.Type)
	}
	return kinds
}

// kindsWithin is kindsIn for a value.
func kindsWithin(v value.Value) value.Kinds {
	if v.Kind() == value.JSON {
		return jsonKinds
	}
	kinds := kindOf(v.Kind())
	for _, item := range v.Items() {
		kinds |= kindsWithin(item)
	}
	return kinds
}

func kindOf(k value.Kind) value.Kinds { return value.KindsOf(k) &^ value.KindsOf(value.Null) }

func (e *editor) declare(c *Column, t *value.Type) {
	c.Kinds |= kindOf(t.Kind)
	next := 0
	for _, field := range t.Fields {
		switch t.Kind {
		case value.List:
			e.declare(c, field.Type)
		case value.Struct:
			if child := e.child(c, field.Name, &next); child != nil {
				e.declare(child, field.Type)
			} else {
				c.omitted |= kindsIn(field.Type)
			}
		}
	}
}

func (e *editor) observe(c *Column, v value.Value) {
	c.Kinds |= kindOf(v.Kind())
	switch v.Kind() {
	case value.Text, value.Cell:
		e.observeText(c, v)
	case value.JSON:
		e.observeJSON(c, v.Bytes())
	case value.List:
		for _, item := range v.Items() {
			e.observe(c, item)
		}
	case value.Struct, value.Map:
		next := 0
		for name, member := range v.Members {
			if child := e.child(c, name, &next); child != nil {
				e.observe(child, member)
			} else {
				c.omitted |= kindsWithin(member)
			}
		}
	}
}

// observeText adds the members of text that is a JSON object. The column itself is still text.
func (e *editor) observeText(c *Column, text value.Value) {
	if e.opaqueText {
		return
	}
	if object, ok := value.ObjectInText(text); ok {
		kinds := c.Kinds
		e.observeJSON(c, object.Bytes())
		c.Kinds = kinds
	}
}

// observeJSON makes one pass over valid JSON. Value.Members would read each
// level of nesting again, and unescape strings that are of no interest here.
func (e *editor) observeJSON(c *Column, text []byte) {
	type container struct {
		column *Column
		next   int
		object bool
	}
	open := make([]container, 0, 16)
	inner, wantName := container{column: c}, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; b {
		case '"':
			start := i + 1
			i = endOfString(text, start)
			switch {
			case !wantName:
				c.Kinds |= 1 << value.Cell
				if quoted := text[start:i]; len(quoted) > 1 && (quoted[0] == '{' || quoted[0] == ' ' || quoted[0] == '\\') && c != &e.ignored {
					e.observeText(c, value.OfBytes(value.Text, value.Unescape(quoted)))
				}
			case c != &e.ignored:
				name := value.Unescape(text[start:i])
				if c = e.child(inner.column, unsafe.String(unsafe.SliceData(name), len(name)), &inner.next); c == nil {
					inner.column.omitted |= jsonKinds
					c = &e.ignored
				}
			}
			wantName = false
		case '{', '[':
			c.Kinds |= 1 << value.JSON
			open = append(open, inner)
			inner, wantName = container{column: c, object: b == '{'}, b == '{'
		case '}', ']':
			if len(open) == 0 {
				return
			}
			inner, open, wantName = open[len(open)-1], open[:len(open)-1], false
		case ',':
			c, wantName = inner.column, inner.object
		case ':', ' ', '\t', '\r', '\n':
		default:
			if b == 't' || b == 'f' {
				c.Kinds |= 1 << value.Bool
			} else if b != 'n' {
				c.Kinds |= 1 << value.Numeral
			}
			for i+1 < len(text) && text[i+1] != ',' && text[i+1] != '}' && text[i+1] != ']' {
				i++
			}
		}
	}
}

// endOfString returns where the string whose content begins at start closes.
func endOfString(text []byte, start int) int {
	for at := start; ; at++ {
		length := bytes.IndexByte(text[at:], '"')
		if length < 0 {
			return len(text)
		}
		at += length
		before := at
		for text[before-1] == '\\' {
			before--
		}
		if (at-before)%2 == 0 {
			return at
		}
	}
}
