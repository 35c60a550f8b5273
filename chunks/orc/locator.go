package orc

import (
	"encoding/binary"

	"github.com/chunkdex/chunkdex/internal/wire"
)

// A span is the part of a stream that holds a run of values. The first of them
// may be inside a compression block, and inside a run of its encoding.
type span struct {
	wire.Range
	skipBytes  int64 // decompressed bytes before the first run
	skipValues int64 // values of that run before the first one
}

// The streams that a column reads from row to row.
const (
	presentStream = iota
	dataStream
	secondStream // lengths, scales or nanoseconds
	streamsPerColumn
)

// A locator says where a run of rows is, by column number.
type locator []place

// A place says where one column's values are. Spans that hold nothing have no length.
type place struct {
	runsV2     bool
	dictionary bool
	streams    [streamsPerColumn]span
	pieces     []piece // the parts of the dictionary that the rows use
}

// A piece is a run of a dictionary's entries.
type piece struct {
	first, count  int64
	lengths, data span
}

// A place's first byte has a bit for each stream that it holds, and then these.
const (
	runsV2Flag = 1 << (streamsPerColumn + iota)
	dictionaryFlag
)

// ranges returns the bytes that decoding the chosen columns reads.
func (loc locator) ranges(chosen []namedNode) (ranges []wire.Range) {
	add := func(spans ...span) {
		for _, s := range spans {
			if s.Length > 0 {
				ranges = append(ranges, s.Range)
			}
		}
	}
	if len(chosen) > 0 && chosen[0].id > 0 {
		add(loc[0].streams[presentStream])
	}
	for _, column := range chosen {
		column.walk(func(id int) {
			add(loc[id].streams[:]...)
			for _, part := range loc[id].pieces {
				add(part.lengths, part.data)
			}
		})
	}
	return ranges
}

// walk visits the numbers of a node and of all below it.
func (n *node) walk(visit func(id int)) {
	visit(n.id)
	for _, child := range n.children {
		child.walk(visit)
	}
}

func (loc locator) encode() []byte {
	var b []byte
	var previous int64
	numbers := func(numbers ...int64) {
		for _, n := range numbers {
			b = binary.AppendUvarint(b, uint64(n))
		}
	}
	put := func(s span) {
		b, previous = binary.AppendVarint(b, s.Offset-previous), s.End()
		numbers(s.Length, s.skipBytes, s.skipValues)
	}
	for _, p := range loc {
		flags := len(b)
		b = append(b, bit(p.runsV2)*runsV2Flag|bit(p.dictionary)*dictionaryFlag)
		for i, s := range p.streams {
			if s.Length > 0 {
				b[flags] |= 1 << i
				put(s)
			}
		}
		if p.dictionary {
			numbers(int64(len(p.pieces)))
			for _, part := range p.pieces {
				numbers(part.first, part.count)
				put(part.lengths)
				put(part.data)
			}
		}
	}
	return b
}

func decodeLocator(stored []byte, l *layout) (locator, error) {
	d := wire.NewDecoder(stored)
	var previous int64
	get := func() span {
		s := span{wire.Range{Offset: previous + d.Varint(), Length: d.Size()}, d.Size(), d.Size()}
		if previous = s.End(); s.Offset < 0 || s.Offset > 1<<60 || s.skipValues > longestRun {
			d.Fail("a span is out of range")
		}
		return s
	}
	loc := make(locator, len(l.nodes))
	for id := range loc {
		p, flags := &loc[id], d.Byte()
		p.runsV2, p.dictionary = flags&runsV2Flag != 0, flags&dictionaryFlag != 0
		for i := range p.streams {
			if flags&(1<<i) != 0 {
				p.streams[i] = get()
			}
		}
		if p.dictionary {
			for range min(d.Count(), maxPieces) {
				p.pieces = append(p.pieces, piece{d.Size(), d.Size(), get(), get()})
			}
		}
	}
	if d.Err() != nil || d.Len() > 0 {
		return nil, wire.Corrupt("an ORC locator does not parse")
	}
	return loc, nil
}
