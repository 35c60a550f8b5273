package orc

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/slots"
)

const (
	pageEntries = 256 // the entries whose use is tracked together
	maxPieces   = 8   // keeps a locator short
)

// A dictionary holds all or some of the distinct strings of a stripe's column.
// It notes which are used, so that a chunk need not fetch the others.
type dictionary struct {
	pieces  []piece // what was loaded, in the order of entries
	entries *value.Vector
	pages   []piece
	used    []bool // by page
}

func (d *decoding) loadDictionary(typ *value.Type, pieces []piece, lengthRun func(*stream)) *dictionary {
	dict := &dictionary{pieces: pieces, entries: &value.Vector{Type: typ, Offsets: []uint32{0}}}
	for _, p := range pieces {
		if d.hold(p.count, 4) {
			dict.load(p, d.stream(p.lengths, lengthRun), d.stream(p.data, nil))
		}
	}
	if len(dict.entries.Offsets) == 1 { // so that the code in a NULL's slot is in range
		dict.entries.Offsets = append(dict.entries.Offsets, 0)
	}
	dict.used = make([]bool, len(dict.entries.Offsets)/pageEntries+1)
	return dict
}

func (dict *dictionary) load(p piece, lengths, data *stream) {
	entries := dict.entries
	for done := int64(0); done < p.count && data.err == nil; done += pageEntries {
		page := piece{first: p.first + done, count: min(pageEntries, p.count-done), lengths: lengths.mark(), data: data.mark()}
		size := 0
		for range page.count {
			length := lengths.int()
			if !data.hold(length, 1) || !data.fits(entries.Type, length) {
				return
			}
			size += int(length)
			entries.Offsets = append(entries.Offsets, uint32(len(entries.Data)+size))
		}
		if size > cap(entries.Data)-len(entries.Data) {
			// Expect the other pages to be like this one, as far as their stored bytes make that likely.
			const usualRatio = 4
			expected := min(int64(size)*((p.count-done-1)/pageEntries+1), usualRatio*p.data.Length, maxStripeBytes-data.held)
			entries.Data = slices.Grow(entries.Data, max(int(expected), len(entries.Data)/2))
		}
		entries.Data = data.appendBytes(entries.Data, size)
		page.lengths, page.data = lengths.since(page.lengths), data.since(page.data)
		dict.pages = append(dict.pages, page)
	}
}

// find returns the place in entries of a code, or -1.
func (dict *dictionary) find(code int64) int64 {
	var before int64
	for i := range dict.pieces {
		p := &dict.pieces[i]
		if code >= p.first && code-p.first < p.count {
			at := before + code - p.first
			dict.used[at/pageEntries] = true
			return at
		}
		before += p.count
	}
	return -1
}

// takeUsed returns a few pieces of a whole dictionary that hold every entry
// found since the last call.
func (dict *dictionary) takeUsed() (pieces []piece) {
	for i, page := range dict.pages {
		if dict.used[i] {
			pieces = append(pieces, page)
		}
	}
	clear(dict.used)
	for gap := int64(0); ; gap = 2*gap + 4096 {
		joined := pieces[:0]
		for _, p := range pieces {
			if len(joined) == 0 || p.data.Offset-joined[len(joined)-1].data.End() > gap {
				joined = append(joined, p)
				continue
			}
			last := &joined[len(joined)-1]
			last.count = p.first + p.count - last.first
			last.lengths.Length = p.lengths.End() - last.lengths.Offset
			last.data.Length = p.data.End() - last.data.Offset
		}
		if pieces = joined; len(pieces) <= maxPieces {
			return dict.roundedUp(pieces)
		}
	}
}

// roundedUp returns the whole dictionary for pieces that are nearly all of it. Chunks of
// random ids then have the same piece, and reading several of them decodes it only once.
func (dict *dictionary) roundedUp(pieces []piece) []piece {
	var entries int64
	for _, p := range pieces {
		entries += p.count
	}
	if len(dict.pieces) == 1 && entries < dict.pieces[0].count && entries >= dict.pieces[0].count-dict.pieces[0].count/64 {
		return dict.pieces
	}
	return pieces
}

// codedStrings decodes a column that has a dictionary.
type codedStrings struct {
	*rowReader
	codes *stream
	dict  *dictionary
}

func (c *codedStrings) next() int32 {
	code := c.codes.int()
	at := c.dict.find(code)
	if at < 0 {
		c.faultf("a row refers to entry %d, which its dictionary lacks", code)
	}
	return int32(at)
}

func (c *codedStrings) value() value.Value {
	at := c.next()
	if c.err != nil {
		return value.Value{}
	}
	v := c.dict.entries.At(int(at))
	c.spend(int64(len(v.Bytes())), 1)
	return v
}

func (c *codedStrings) fill(v *value.Vector, rows, present int) {
	v.Dict, v.Codes = c.dict.entries, sized(v.Codes, rows)
	for i := range present {
		v.Codes[i] = c.next()
	}
	v.Codes = slots.Spread(v.Codes[:present], v.Nulls)
}
