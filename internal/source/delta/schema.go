package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/internal/datafile"
	"github.com/chunkdex/chunkdex/internal/source/table"
	"github.com/chunkdex/chunkdex/internal/value"
)

type metadata struct {
	ID               string
	Format           struct{ Provider string }
	SchemaString     string
	PartitionColumns []string
	Configuration    struct {
		Mode string `json:"delta.columnMapping.mode"`
	}
}

var scalarTypes = map[string]*value.Type{
	"boolean":       {Kind: value.Bool},
	"byte":          {Kind: value.Int, Bits: 8},
	"short":         {Kind: value.Int, Bits: 16},
	"integer":       {Kind: value.Int, Bits: 32},
	"long":          {Kind: value.Int, Bits: 64},
	"float":         {Kind: value.Float32},
	"double":        {Kind: value.Float64},
	"string":        {Kind: value.Text},
	"void":          {Kind: value.Text},
	"binary":        {Kind: value.Binary},
	"date":          {Kind: value.Date},
	"timestamp":     {Kind: value.Timestamp, Scale: 6, Zoned: true},
	"timestamp_ntz": {Kind: value.Timestamp, Scale: 6},
}

// A dataType is a name, or an object.
type dataType struct {
	name string
	nestedType
}

type nestedType struct {
	Type                                     string
	Fields                                   []field
	ElementType, KeyType, ValueType, SQLType *dataType
}

func (t *dataType) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		return json.Unmarshal(text, &t.name)
	}
	return json.Unmarshal(text, &t.nestedType)
}

type field struct {
	Name     string
	Type     *dataType
	Metadata struct {
		ID           *int32 `json:"delta.columnMapping.id"`
		PhysicalName string `json:"delta.columnMapping.physicalName"`
	}
}

// A mapping is a table's mode of column mapping.
type mapping string

func (m *metadata) schema(p protocol) (datafile.Schema, error) {
	mode := mapping(strings.ToLower(m.Configuration.Mode))
	if mode == "" || p.MinReaderVersion != 2 && !slices.Contains(p.ReaderFeatures, "columnMapping") {
		mode = "none"
	}
	var root dataType
	switch {
	case m.SchemaString == "":
		return datafile.Schema{}, errors.New("its log has no schema")
	case m.Format.Provider != "parquet":
		return datafile.Schema{}, table.Unsupported("data files of the format %q", m.Format.Provider)
	case mode != "none" && mode != "name" && mode != "id":
		return datafile.Schema{}, table.Unsupported("column mapping by %q", mode)
	case json.Unmarshal([]byte(m.SchemaString), &root) != nil || root.Type != "struct":
		return datafile.Schema{}, errors.New("its schema does not parse")
	}
	all, err := mode.column(&root, "")
	if err != nil {
		return datafile.Schema{}, err
	}
	for _, name := range m.PartitionColumns {
		i := slices.IndexFunc(root.Fields, func(f field) bool { return strings.EqualFold(f.Name, name) })
		if i < 0 {
			return datafile.Schema{}, fmt.Errorf("its schema lacks the partition column %q", name)
		}
		if all.Parts[i].Partition = name; mode != "none" {
			all.Parts[i].Partition = root.Fields[i].Metadata.PhysicalName
		}
	}
	return datafile.Schema{Columns: all.Parts, ByID: mode == "id"}, nil
}

// column returns a column of some type. path names it in errors.
func (mode mapping) column(t *dataType, path string) (datafile.Column, error) {
	if t == nil {
		return datafile.Column{}, fmt.Errorf("its column %q has no type", path)
	}
	switch t.Type {
	case "struct":
		return mode.structOf(t.Fields, path)
	case "udt":
		return mode.column(t.SQLType, path)
	case "array":
		element, err := mode.column(t.ElementType, path)
		return datafile.Nest(value.List, element), err
	case "map":
		key, keyErr := mode.column(t.KeyType, path)
		item, err := mode.column(t.ValueType, path)
		return datafile.Nest(value.Map, key, item), errors.Join(keyErr, err)
	}
	name := t.name
	if strings.HasPrefix(name, "varchar(") || strings.HasPrefix(name, "char(") {
		name = "string"
	}
	c := datafile.Column{Type: scalarTypes[name]}
	if c.Type == nil {
		c.Type = table.DecimalType(name)
	}
	if c.Type == nil {
		return c, table.Unsupported("the type %q, for its column %q", t.name+t.Type, path)
	}
	return c, nil
}

func (mode mapping) structOf(fields []field, path string) (datafile.Column, error) {
	parts := make([]datafile.Column, len(fields))
	for i, f := range fields {
		own := strings.TrimPrefix(path+"."+f.Name, ".")
		c, err := mode.column(f.Type, own)
		if err != nil {
			return c, err
		}
		c.Name, c.ID, c.Stored = f.Name, int32(i), []string{f.Name}
		if mode != "none" {
			if f.Metadata.ID == nil || f.Metadata.PhysicalName == "" {
				return c, fmt.Errorf("its columns are mapped, but %q lacks its id or its physical name", own)
			}
			if c.ID, c.Stored = *f.Metadata.ID, nil; mode == "name" {
				c.Stored = []string{f.Metadata.PhysicalName}
			}
		}
		parts[i] = c
	}
	return datafile.Nest(value.Struct, parts...), nil
}
