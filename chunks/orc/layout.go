package orc

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// A kind is one of ORC's types, numbered as in its footer.
type kind int64

const (
	kindBoolean kind = iota
	kindByte
	kindShort
	kindInt
	kindLong
	kindFloat
	kindDouble
	kindString
	kindBinary
	kindTimestamp
	kindList
	kindMap
	kindStruct
	kindUnion
	kindDecimal
	kindDate
	kindVarchar
	kindChar
	kindInstant
	kindGeometry
	kindGeography
)

var scalarTypes = map[kind]*value.Type{
	kindBoolean:   {Kind: value.Bool},
	kindByte:      {Kind: value.Int, Bits: 8},
	kindShort:     {Kind: value.Int, Bits: 16},
	kindInt:       {Kind: value.Int, Bits: 32},
	kindLong:      {Kind: value.Int, Bits: 64},
	kindFloat:     {Kind: value.Float32},
	kindDouble:    {Kind: value.Float64},
	kindString:    {Kind: value.Text},
	kindVarchar:   {Kind: value.Text},
	kindChar:      {Kind: value.Text},
	kindBinary:    {Kind: value.Binary},
	kindGeometry:  {Kind: value.Binary},
	kindGeography: {Kind: value.Binary},
	kindDate:      {Kind: value.Date},
	kindTimestamp: {Kind: value.Timestamp, Scale: 9},
	kindInstant:   {Kind: value.Timestamp, Scale: 9, Zoned: true},
}

// A layout is what decoding needs to know besides where the bytes are.
type layout struct {
	codec  codec
	julian bool   // days before 1582-10-15 are counted in the Julian calendar
	zone   string // the writer's
	nodes  []node // depth first, so that the index is ORC's column number
}

// A node is one column of the type tree.
type node struct {
	kind             kind
	arity            int64    // the number of children
	names            []string // of a struct's children
	precision, scale int64
	uuid             bool
	fieldID          int32 // Iceberg's, or -1; it is not stored

	// Set by link.
	id, end  int // the node and all below it are nodes[id:end]
	children []*node
	typ      *value.Type
}

// link checks that the nodes make a tree, and gives each its type.
func (l *layout) link() error {
	root, err := l.linkNode(0, 0)
	if err == nil && root.end != len(l.nodes) {
		return errBadSchema()
	}
	return err
}

func errBadSchema() error { return chunks.Faultf("its ORC schema is damaged") }

func (l *layout) linkNode(id, depth int) (*node, error) {
	if depth > maxDepth {
		return nil, chunks.Faultf("its columns are nested deeper than the limit of %d", maxDepth)
	}
	if id >= len(l.nodes) {
		return nil, errBadSchema()
	}
	n := &l.nodes[id]
	n.id, n.end = id, id+1
	for range n.arity {
		child, err := l.linkNode(n.end, depth+1)
		if err != nil {
			return nil, err
		}
		n.children, n.end = append(n.children, child), child.end
	}
	return n, n.setType()
}

func (n *node) setType() error {
	var names []string
	switch n.kind {
	case kindList:
		n.typ, names = &value.Type{Kind: value.List}, []string{"element"}
	case kindMap:
		n.typ, names = &value.Type{Kind: value.Map}, []string{"key", "value"}
	case kindStruct:
		n.typ, names = &value.Type{Kind: value.Struct}, n.names
	case kindUnion:
		n.typ = &value.Type{Kind: value.Struct, Fields: []value.Field{{Name: "tag", Type: scalarTypes[kindShort]}}}
		for i := range n.children {
			names = append(names, "field"+strconv.Itoa(i))
		}
	case kindDecimal:
		if n.precision > maxDigits || n.scale > maxDigits {
			return errLongDecimal()
		}
		n.typ = &value.Type{Kind: value.Decimal, Precision: int(n.precision), Scale: int(n.scale)}
		if n.precision == 0 { // Hive 0.11 declared none; these are what Apache's C++ reader gives it
			n.typ.Precision, n.typ.Scale = 38, 6
		}
	default:
		if n.typ = scalarTypes[n.kind]; n.typ == nil {
			return chunks.Faultf("it has a column of ORC type %d, which is not supported", n.kind)
		}
		if n.uuid && n.kind == kindBinary {
			n.typ = &value.Type{Kind: value.UUID}
		}
	}
	if len(names) != len(n.children) {
		return errBadSchema()
	}
	for i, name := range names {
		n.typ.Fields = append(n.typ.Fields, value.Field{Name: name, Type: n.children[i].typ})
	}
	return nil
}

// relabel renames the fields of a linked layout's structs.
func (l *layout) relabel(label func(name string, id int32, top bool) string) {
	for i := range l.nodes {
		if n := &l.nodes[i]; n.kind == kindStruct {
			for place, child := range n.children {
				n.names[place] = label(n.names[place], child.fieldID, i == 0)
				n.typ.Fields[place].Name = n.names[place]
			}
		}
	}
}

// A namedNode is a top-level column.
type namedNode struct {
	name string
	*node
}

// choose returns the chosen top-level columns.
func (l *layout) choose(columns chunks.Columns) (chosen []namedNode) {
	root := &l.nodes[0]
	names, nodes := root.names, root.children
	if root.kind != kindStruct {
		names, nodes = []string{"value"}, []*node{root}
	}
	for i, name := range names {
		if columns == nil || columns(name) {
			chosen = append(chosen, namedNode{name, nodes[i]})
		}
	}
	return chosen
}

// inZone returns the layout for a stripe written in a zone. The zone is left
// out where it changes no value, so that more files share a layout.
func (l layout) inZone(zone string) *layout {
	if zone != "GMT" && zone != "UTC" && slices.ContainsFunc(l.nodes, func(n node) bool { return n.kind == kindTimestamp }) {
		l.zone = zone
	}
	return &l
}

const layoutVersion = 1

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}

func (l *layout) encode() []byte {
	b := wire.AppendBytes([]byte{layoutVersion, byte(l.codec), bit(l.julian)}, l.zone)
	for i := range l.nodes {
		n := &l.nodes[i]
		switch b = append(b, byte(n.kind)); n.kind {
		case kindBinary:
			b = append(b, bit(n.uuid))
		case kindDecimal:
			b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(n.precision)), uint64(n.scale))
		case kindList, kindMap, kindUnion:
			b = binary.AppendUvarint(b, uint64(n.arity))
		case kindStruct:
			b = binary.AppendUvarint(b, uint64(n.arity))
			for _, name := range n.names {
				b = wire.AppendBytes(b, name)
			}
		}
	}
	return b
}

func decodeLayout(stored []byte) (*layout, error) {
	d := wire.NewDecoder(stored)
	if version := d.Byte(); version != layoutVersion {
		return nil, wire.Corrupt("an ORC layout has the unknown version %d", version)
	}
	l := &layout{codec: codec(d.Byte()), julian: d.Byte() != 0, zone: string(d.Bytes())}
	for d.Len() > 0 && len(l.nodes) < maxColumns {
		n := node{kind: kind(d.Byte())}
		switch n.kind {
		case kindBinary:
			n.uuid = d.Byte() != 0
		case kindDecimal:
			n.precision, n.scale = d.Size(), d.Size()
		case kindList, kindMap, kindUnion:
			n.arity = d.Size()
		case kindStruct:
			n.arity = int64(d.Count())
			for range n.arity {
				n.names = append(n.names, string(d.Bytes()))
			}
		}
		l.nodes = append(l.nodes, n)
	}
	if d.Err() != nil || d.Len() > 0 || l.codec.refusal() != nil || l.link() != nil {
		return nil, wire.Corrupt("an ORC layout does not parse")
	}
	return l, nil
}
