package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
)

// An encoding is how a node's values are written.
type encoding uint8

const (
	asNull encoding = iota
	asBoolean
	asLong
	asFloat
	asDouble
	asBytes
	asFixed
	asEnum
	asRecord
	asArray
	asMap
	asUnion
	asAncestor // a record that holds this node
)

// A node is one type in a schema.
type node struct {
	encoding encoding
	typ      *value.Type
	parts    []*node  // fields, items, a map's key and value, branches, or the ancestor
	names    []string // of fields, or an enum's symbols
	size     int      // of a fixed
	weight   int      // nodes at and below this one; 0 while a record is being parsed
}

var (
	textType = &value.Type{Kind: value.Text}
	// anyType is that of a union of unlike types, and of a record within itself.
	anyType = &value.Type{Kind: value.JSON}
)

var primitives = map[string]node{
	"null":    {encoding: asNull, typ: textType},
	"boolean": {encoding: asBoolean, typ: &value.Type{Kind: value.Bool}},
	"int":     {encoding: asLong, typ: &value.Type{Kind: value.Int, Bits: 32}},
	"long":    {encoding: asLong, typ: &value.Type{Kind: value.Int, Bits: 64}},
	"float":   {encoding: asFloat, typ: &value.Type{Kind: value.Float32}},
	"double":  {encoding: asDouble, typ: &value.Type{Kind: value.Float64}},
	"bytes":   {encoding: asBytes, typ: &value.Type{Kind: value.Binary}},
	"string":  {encoding: asBytes, typ: textType},
}

// timeTypes are the logical types of an int or a long.
var timeTypes = map[string]value.Type{
	"date":                   {Kind: value.Date},
	"time-millis":            {Kind: value.Time, Scale: 3},
	"time-micros":            {Kind: value.Time, Scale: 6},
	"timestamp-millis":       {Kind: value.Timestamp, Scale: 3, Zoned: true},
	"timestamp-micros":       {Kind: value.Timestamp, Scale: 6, Zoned: true},
	"timestamp-nanos":        {Kind: value.Timestamp, Scale: 9, Zoned: true},
	"local-timestamp-millis": {Kind: value.Timestamp, Scale: 3},
	"local-timestamp-micros": {Kind: value.Timestamp, Scale: 6},
	"local-timestamp-nanos":  {Kind: value.Timestamp, Scale: 9},
}

// Fields returns the columns that a file with this schema has.
func Fields(schema string) ([]value.Field, error) {
	root, err := parseSchema([]byte(schema), func(name string, _ int32, _ bool) string { return name })
	if err != nil {
		return nil, err
	}
	return root.typ.Fields, nil
}

type schemaParser struct {
	named map[string]*node
	label func(name string, id int32, top bool) string
}

// parseSchema returns a record. A schema that is not one becomes the field "value".
func parseSchema(text []byte, label func(name string, id int32, top bool) string) (*node, error) {
	var tree any
	var root *node
	err := json.Unmarshal(text, &tree)
	if err == nil {
		root, err = (&schemaParser{map[string]*node{}, label}).parse(tree, "", 0)
	}
	if err != nil {
		return nil, chunks.Faultf("the Avro schema cannot be read: %v", err)
	}
	if root.encoding != asRecord {
		root = container(asRecord, value.Struct, []string{"value"}, root)
	}
	return root, nil
}

func container(e encoding, kind value.Kind, names []string, parts ...*node) *node {
	n := &node{encoding: e, typ: &value.Type{Kind: kind}, parts: parts, names: names}
	for i, part := range parts {
		n.typ.Fields = append(n.typ.Fields, value.Field{Name: names[i], Type: part.typ})
	}
	return n
}

func (p *schemaParser) parse(tree any, namespace string, depth int) (n *node, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d levels", maxDepth)
	}
	switch tree := tree.(type) {
	case string:
		n, err = p.reference(tree, namespace)
	case []any:
		n, err = p.union(tree, namespace, depth)
	case map[string]any:
		n, err = p.object(tree, namespace, depth)
	default:
		err = errors.New("a type is missing")
	}
	if err != nil {
		return nil, err
	}
	n.weight = 1
	for _, part := range n.parts {
		n.weight += max(part.weight, 1)
	}
	if n.weight > maxFields {
		return nil, fmt.Errorf("it has more than the limit of %d fields", maxFields)
	}
	return n, nil
}

func (p *schemaParser) reference(name, namespace string) (*node, error) {
	if primitive, ok := primitives[name]; ok {
		return &primitive, nil
	}
	n := p.named[namespace+"."+name]
	if n == nil {
		n = p.named[name]
	}
	switch {
	case n == nil:
		return nil, fmt.Errorf("the type %q is not defined", name)
	case n.weight == 0:
		return &node{encoding: asAncestor, typ: anyType, parts: []*node{n}}, nil
	}
	return n, nil
}

func (p *schemaParser) union(branches []any, namespace string, depth int) (*node, error) {
	n := &node{encoding: asUnion}
	for _, tree := range branches {
		branch, err := p.parse(tree, namespace, depth+1)
		if err != nil {
			return nil, err
		}
		switch n.parts = append(n.parts, branch); {
		case branch.encoding == asNull:
		case n.typ == nil:
			n.typ = branch.typ
		default:
			n.typ = anyType
		}
	}
	if n.typ == nil {
		n.typ = textType
	}
	return n, nil
}

// define gives n the name in tree, and returns the namespace of what it holds.
func (p *schemaParser) define(n *node, tree map[string]any, namespace string) string {
	name, _ := tree["name"].(string)
	if own, ok := tree["namespace"].(string); ok {
		namespace = own
	}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	}
	p.named[strings.TrimPrefix(namespace+"."+name, ".")] = n
	return namespace
}

func (p *schemaParser) object(tree map[string]any, namespace string, depth int) (*node, error) {
	switch kind, _ := tree["type"].(string); kind {
	case "record", "error":
		return p.record(tree, namespace, depth)
	case "enum":
		n := &node{encoding: asEnum, typ: textType}
		symbols, _ := tree["symbols"].([]any)
		for _, symbol := range symbols {
			n.names = append(n.names, fmt.Sprint(symbol))
		}
		p.define(n, tree, namespace)
		return n, nil
	case "fixed":
		size, ok := tree["size"].(float64)
		if !ok || size < 0 || size > maxBlockBytes {
			return nil, errors.New("a fixed type has no possible size")
		}
		n := &node{encoding: asFixed, typ: primitives["bytes"].typ, size: int(size)}
		p.define(n, tree, namespace)
		return n, n.annotate(tree)
	case "array":
		item, err := p.parse(tree["items"], namespace, depth+1)
		if err != nil {
			return nil, err
		}
		if tree["logicalType"] == "map" && item.encoding == asRecord && len(item.parts) == 2 { // Iceberg's form for keys that are not strings
			return container(asMap, value.Map, []string{"key", "value"}, item.parts...), nil
		}
		return container(asArray, value.List, []string{"element"}, item), nil
	case "map":
		key := primitives["string"]
		item, err := p.parse(tree["values"], namespace, depth+1)
		if err != nil {
			return nil, err
		}
		return container(asMap, value.Map, []string{"key", "value"}, &key, item), nil
	default:
		if primitive, ok := primitives[kind]; ok {
			return &primitive, primitive.annotate(tree)
		}
	}
	return p.parse(tree["type"], namespace, depth+1)
}

func (p *schemaParser) record(tree map[string]any, namespace string, depth int) (*node, error) {
	n := &node{encoding: asRecord}
	namespace = p.define(n, tree, namespace)
	fields, ok := tree["fields"].([]any)
	if !ok {
		return nil, errors.New("a record has no list of fields")
	}
	var names []string
	var parts []*node
	for _, field := range fields {
		field, _ := field.(map[string]any)
		part, err := p.parse(field["type"], namespace, depth+1)
		if err != nil {
			return nil, err
		}
		name, _ := field["name"].(string)
		id, numbered := field["field-id"].(float64)
		if !numbered {
			id = -1
		}
		names, parts = append(names, p.label(name, int32(id), depth == 0)), append(parts, part)
	}
	*n = *container(asRecord, value.Struct, slices.Clip(names), parts...)
	return n, nil
}

// annotate applies a logical type. One that is unknown, or does not suit the node, is ignored.
func (n *node) annotate(tree map[string]any) error {
	logical, _ := tree["logicalType"].(string)
	precision, _ := tree["precision"].(float64)
	scale, _ := tree["scale"].(float64)
	switch timeType, isTime := timeTypes[logical]; {
	case isTime && n.encoding == asLong:
		timeType.Zoned = timeType.Zoned && tree["adjust-to-utc"] != false
		n.typ = &timeType
	case logical == "uuid" && n.encoding == asFixed && n.size == 16:
		n.typ = &value.Type{Kind: value.UUID}
	case logical == "decimal" && n.typ.Kind == value.Binary && precision >= 1 && scale >= 0 && scale <= precision:
		if precision > maxDigits {
			return fmt.Errorf("a decimal has more than the limit of %d digits", maxDigits)
		}
		n.typ = &value.Type{Kind: value.Decimal, Precision: int(precision), Scale: int(scale)}
	}
	return nil
}
