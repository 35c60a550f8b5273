package orc

import (
	"slices"

	"github.com/chunkdex/chunkdex/chunks"
)

// Pads reports whether one of the columns has, at any depth, the type CHAR in a chunk with this
// layout. Such text is read with the spaces that pad it, which some engines drop.
func (format) Pads(encoded []byte, columns chunks.Columns) (bool, error) {
	l, err := decodeLayout(encoded)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(l.choose(columns), func(column namedNode) bool {
		return slices.ContainsFunc(l.nodes[column.id:column.end], func(n node) bool { return n.kind == kindChar })
	}), nil
}
