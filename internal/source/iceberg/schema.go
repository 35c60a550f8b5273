package iceberg

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/packed"
)

var scalarTypes = map[string]*value.Type{
	"boolean":        {Kind: value.Bool},
	"int":            {Kind: value.Int, Bits: 32},
	"long":           {Kind: value.Int, Bits: 64},
	"float":          {Kind: value.Float32},
	"double":         {Kind: value.Float64},
	"date":           {Kind: value.Date},
	"time":           {Kind: value.Time, Scale: 6},
	"timestamp":      {Kind: value.Timestamp, Scale: 6},
	"timestamptz":    {Kind: value.Timestamp, Scale: 6, Zoned: true},
	"timestamp_ns":   {Kind: value.Timestamp, Scale: 9},
	"timestamptz_ns": {Kind: value.Timestamp, Scale: 9, Zoned: true},
	"string":         {Kind: value.Text},
	"unknown":        {Kind: value.Text},
	"uuid":           {Kind: value.UUID},
	"binary":         {Kind: value.Binary},
	"fixed":          {Kind: value.Binary},
	"geometry":       {Kind: value.Binary},
	"geography":      {Kind: value.Binary},
}

type schema struct {
	ID     int `json:"schema-id"`
	Fields []field
}

type field struct {
	ID      int32
	Name    string
	Type    *dataType
	Default json.RawMessage `json:"initial-default"`
}

// A dataType is a name, or an object.
type dataType struct {
	name string
	nestedType
}

type nestedType struct {
	Type                string
	Fields              []field
	Element, Key, Value *dataType
}

func (t *dataType) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &t.name)
	}
	return json.Unmarshal(text, &t.nestedType)
}

// A mappedField gives a field id to the columns of files that were written without any.
type mappedField struct {
	ID     *int32 `json:"field-id"`
	Names  []string
	Fields []mappedField
}

// nameMapping has the names of each field id.
type nameMapping map[int32][]string

func (names nameMapping) add(fields []mappedField) {
	for _, f := range fields {
		if names.add(f.Fields); f.ID != nil {
			names[*f.ID] = f.Names
		}
	}
}

// identityName is the member of a partition that has a column's own value.
func identityName(id int32) string { return strconv.Itoa(int(id)) }

// columns returns the current schema, and table.Head's Keys.
func (m *metadata) columns() (datafile.Schema, map[int32]datafile.Column, error) {
	current := m.Schema
	m.Schemas = slices.DeleteFunc(m.Schemas, func(s *schema) bool { return s == nil })
	if i := slices.IndexFunc(m.Schemas, func(s *schema) bool { return m.CurrentSchemaID != nil && s.ID == *m.CurrentSchemaID }); i >= 0 {
		current = m.Schemas[i]
	}
	if current == nil {
		return datafile.Schema{}, nil, errors.New("its metadata lacks the current schema")
	}
	names := nameMapping{}
	if text := m.Properties.NameMapping; text != "" {
		var fields []mappedField
		if err := json.Unmarshal([]byte(text), &fields); err != nil {
			return datafile.Schema{}, nil, fmt.Errorf("its name mapping: %w", err)
		}
		names.add(fields)
	}
	root, err := names.structOf(current.Fields, "")
	if err != nil {
		return datafile.Schema{}, nil, err
	}
	keys := map[int32]datafile.Column{}
	for i := range root.Parts {
		root.Parts[i].Partition = identityName(root.Parts[i].ID)
		addKeys(keys, root.Parts[i], func(c datafile.Column) datafile.Column { return c })
	}
	// Rows stay deleted by a column that has been dropped.
	for _, old := range slices.Backward(m.Schemas) {
		for _, f := range old.Fields {
			c, err := names.field(f, "")
			if err != nil {
				continue
			}
			c.Name, c.Partition = datafile.Dropped+identityName(c.ID), identityName(c.ID)
			if i := slices.IndexFunc(root.Parts, func(now datafile.Column) bool { return now.ID == c.ID }); i >= 0 {
				c.Name = root.Parts[i].Name
			}
			addKeys(keys, c, func(c datafile.Column) datafile.Column { return c })
		}
	}
	return datafile.Schema{Columns: root.Parts, ByID: true}, keys, nil
}

// addKeys adds the scalars in a column that keys lacks. enclose puts one within the structs around the column.
func addKeys(keys map[int32]datafile.Column, c datafile.Column, enclose func(datafile.Column) datafile.Column) {
	if _, known := keys[c.ID]; !known && !c.Type.Kind.Nested() {
		keys[c.ID] = enclose(c)
	}
	if c.Type.Kind != value.Struct {
		return
	}
	for _, part := range c.Parts {
		addKeys(keys, part, func(inner datafile.Column) datafile.Column {
			outer := datafile.Nest(value.Struct, inner)
			outer.Name, outer.ID, outer.Stored = c.Name, c.ID, c.Stored
			return enclose(outer)
		})
	}
}

func (names nameMapping) structOf(fields []field, path string) (_ datafile.Column, err error) {
	parts := make([]datafile.Column, len(fields))
	for i, f := range fields {
		if parts[i], err = names.field(f, path); err != nil {
			return datafile.Column{}, err
		}
	}
	return datafile.Nest(value.Struct, parts...), nil
}

func (names nameMapping) field(f field, parent string) (datafile.Column, error) {
	path := strings.TrimPrefix(parent+"."+f.Name, ".")
	c, err := names.column(f.Type, path)
	if err != nil {
		return c, err
	}
	c.Name, c.ID, c.Stored = f.Name, f.ID, names[f.ID]
	if given := value.OfJSON(f.Default); !given.IsNull() {
		v, err := singleValue(given, &c)
		if err != nil {
			return c, fmt.Errorf("the default of its column %q: %w", path, err)
		}
		c.Default = packed.Append(nil, v)
	}
	return c, nil
}

// column returns a column of some type. path names it in errors.
func (names nameMapping) column(t *dataType, path string) (datafile.Column, error) {
	if t == nil {
		return datafile.Column{}, fmt.Errorf("its column %q has no type", path)
	}
	switch t.Type {
	case "struct":
		return names.structOf(t.Fields, path)
	case "list":
		element, err := names.column(t.Element, path)
		return datafile.Nest(value.List, element), err
	case "map":
		key, keyErr := names.column(t.Key, path)
		item, err := names.column(t.Value, path)
		return datafile.Nest(value.Map, key, item), errors.Join(keyErr, err)
	}
	name := t.name
	if end := strings.IndexAny(name, "[("); end >= 0 {
		name = name[:end]
	}
	c := datafile.Column{Type: scalarTypes[name]}
	if c.Type == nil {
		c.Type = table.DecimalType(t.name)
	}
	if c.Type == nil {
		return c, table.Unsupported("the type %q, for its column %q", t.name+t.Type, path)
	}
	return c, nil
}

// singleValue reads the JSON form of a column's value.
func singleValue(given value.Value, c *datafile.Column) (value.Value, error) {
	var items []value.Value
	var failure error
	add := func(item value.Value, part *datafile.Column) {
		v, err := singleValue(item, part)
		items, failure = append(items, v), errors.Join(failure, err)
	}
	switch kind := c.Type.Kind; {
	case given.IsNull():
		return given, nil
	case kind == value.Binary:
		content, err := hex.DecodeString(given.String())
		return value.OfBytes(kind, content), err
	case kind == value.List:
		for element := range given.Elements {
			add(element, &c.Parts[0])
		}
		return value.OfList(items), failure
	case kind == value.Map:
		keys, values := slices.Collect(table.Member(given, "keys").Elements), slices.Collect(table.Member(given, "values").Elements)
		for i := range min(len(keys), len(values)) {
			add(keys[i], &c.Parts[0])
			add(values[i], &c.Parts[1])
		}
		return value.OfMap(items), failure
	case kind == value.Struct:
		var names []string
		for i := range c.Parts {
			part := &c.Parts[i]
			names = append(names, part.Name)
			if add(table.Member(given, identityName(part.ID)), part); items[i].IsNull() {
				items[i] = part.DefaultValue()
			}
		}
		return value.OfStruct(names, items), failure
	}
	return table.ParseText(given.String(), c.Type)
}
