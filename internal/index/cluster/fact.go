// Package cluster is the index of files that are sorted. It keeps the sort keys
// of each chunk's first and last rows, and turns a predicate into ranges of
// keys. docs/spec/facts.md gives the stored bytes.
package cluster

import (
	"encoding/binary"
	"fmt"

	"github.com/chunkdex/chunkdex/internal/predicate/order"
	"github.com/chunkdex/chunkdex/internal/wire"
)

type flags byte

const (
	descending flags = 1 << iota
	nullsFirst
	firstIsNull
	lastIsNull
	allFlags = 1<<iota - 1
)

// A span is one sort column of a chunk, in one order that it keeps. Text may
// keep several, as ISO dates are sorted both as text and as times.
type span struct {
	domain      order.Domain // None if the file has only NULLs
	flags       flags
	first, last []byte
}

// A fact has the spans of each sort column. A chunk of no rows has no columns.
type fact [][]span

func (f fact) encode() []byte {
	dst := binary.AppendUvarint(nil, uint64(len(f)))
	for _, spans := range f {
		dst = append(dst, byte(len(spans)))
		for _, s := range spans {
			dst = order.AppendPair(append(dst, byte(s.domain), byte(s.flags)), s.first, s.last)
		}
	}
	return dst
}

func decode(data []byte) (fact, error) {
	d := wire.NewDecoder(data)
	f := make(fact, d.Count())
	for i := range f {
		for n := d.Byte(); n > 0 && d.Err() == nil; n-- {
			s := span{domain: order.Domain(d.Byte()), flags: flags(d.Byte())}
			if s.first, s.last = order.ReadPair(d); s.flags&^allFlags != 0 {
				d.Fail("unknown flags")
			}
			f[i] = append(f[i], s)
		}
		if len(f[i]) == 0 {
			d.Fail("a column has no order")
		}
	}
	if d.Len() > 0 {
		d.Fail("bytes follow the end")
	}
	if err := d.Err(); err != nil {
		return nil, fmt.Errorf("clustered index: %w", err)
	}
	return f, nil
}

// A Key describes one sort column of a chunk, in one order that it keeps.
type Key struct {
	Column     int    `json:"column"` // its place among the sort columns, from 0
	Type       string `json:"type"`   // such as "integer", "text" or "text as number"
	Descending bool   `json:"descending,omitempty"`
	NullsFirst bool   `json:"nulls_first,omitempty"`
	// First and Last are the values in the chunk's first and last rows, or the
	// starts of long ones. They are nil for NULL.
	First *string `json:"first"`
	Last  *string `json:"last"`
}

// Describe decodes a fact.
func Describe(data []byte) ([]Key, error) {
	f, err := decode(data)
	var keys []Key
	for i, spans := range f {
		for _, s := range spans {
			key := Key{Column: i, Type: s.domain.String(), Descending: s.flags&descending != 0, NullsFirst: s.flags&nullsFirst != 0}
			if s.flags&firstIsNull == 0 {
				key.First = new(order.Value(s.domain, s.first).String())
			}
			if s.flags&lastIsNull == 0 {
				key.Last = new(order.Value(s.domain, s.last).String())
			}
			keys = append(keys, key)
		}
	}
	return keys, err
}
