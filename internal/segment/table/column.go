package table

import (
	"bytes"
	"slices"
)

var bytesEncodings = []Encoding{Varint, RunLength, Prefix}

// A columnBuilder holds one column's cells of the group being written.
type columnBuilder struct {
	Column
	ints       []int64
	values     [][]byte
	arena      []byte
	dictionary dictionaryBuilder
}

// add copies the cell, and returns how much it counts towards GroupBytes.
func (c *columnBuilder) add(cell Cell) int {
	if c.Kind == Int {
		c.ints = append(c.ints, cell.Int)
		if n := len(c.ints); n > 1 && c.ints[n-2] == cell.Int {
			return 0
		}
		return 8
	}
	if n := len(c.values); n > 0 && bytes.Equal(c.values[n-1], cell.Bytes) {
		c.values = append(c.values, c.values[n-1])
		return 0
	}
	start := len(c.arena)
	c.arena = append(c.arena, cell.Bytes...)
	c.values = append(c.values, slices.Clip(c.arena[start:]))
	return len(cell.Bytes)
}

// encode appends the group's cells. last says that no group will follow.
func (c *columnBuilder) encode(dst []byte, last bool) ([]byte, Encoding) {
	if c.Kind == Int {
		return appendShortest(dst, c.candidates(suitable[Int]), func(b []byte, e Encoding) []byte {
			return appendInts(b, c.ints, e)
		})
	}
	alone := last && c.dictionary.recent == nil
	if c.Encoding == Dictionary || c.Encoding == Auto && !alone && c.dictionary.recurs(c.values) {
		if codes := c.dictionary.encode(c.values); codes != nil {
			return appendList(dst, codes), Dictionary
		}
	}
	return appendShortest(dst, c.candidates(bytesEncodings), func(b []byte, e Encoding) []byte {
		return appendBytes(b, c.values, e)
	})
}

func (c *columnBuilder) candidates(all []Encoding) []Encoding {
	if c.Encoding == Auto || c.Encoding == Dictionary {
		return all
	}
	return []Encoding{c.Encoding}
}
