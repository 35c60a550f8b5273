package covering

import (
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/wire"
)

// maxEntries lets a dictionary's codes be bytes.
const maxEntries = 256

// findEntries fills entries and codes, and returns the number of entries, or 0
// if a dictionary would not pay.
func (e *codec) findEntries(c *column, f *field) int {
	e.entries, e.codes = e.entries[:0], e.codes[:0]
	numeric := f.storage.numeric()
	if numeric && f.typ.Kind == value.Date { // its width is not known until the footer
		return 0
	}
	text := func(i int) []byte { return c.data[c.offsets[i]:c.offsets[i+1]] }
	const slotBits = 11
	var slots [1 << slotBits]struct {
		first int32 // where the entry was first met, from 1
		code  byte
	}
	n, entries := max(len(c.ints), len(c.offsets)-1), 0
	for i := range n {
		var at uint64
		if numeric {
			at = uint64(c.ints[i]) * mixer >> (64 - slotBits)
		} else {
			at = xxh3.Hash(text(i)) >> (64 - slotBits)
		}
		for ; slots[at].first > 0; at = (at + 1) % uint64(len(slots)) {
			if first := int(slots[at].first - 1); numeric && c.ints[first] == c.ints[i] || !numeric && string(text(first)) == string(text(i)) {
				break
			}
		}
		if slots[at].first == 0 {
			if entries == min(maxEntries, n/8) {
				return 0
			}
			slots[at].first, slots[at].code, entries = int32(i+1), byte(entries), entries+1
			if numeric {
				e.entries = binary.LittleEndian.AppendUint64(e.entries, uint64(c.ints[i]))
			} else {
				e.entries = append(binary.LittleEndian.AppendUint32(e.entries, uint32(len(text(i)))), text(i)...)
			}
		}
		e.codes = append(e.codes, slots[at].code)
	}
	return entries
}

// decodeEntries fills a column from a dictionary page and codes, and reports whether they agree.
func decodeEntries(c *column, as storage, entries *wire.Decoder, codes []byte) bool {
	var numbers [maxEntries]int64
	n := 0
	for ; entries.Len() > 0 && n < maxEntries; n++ {
		if as.numeric() {
			numbers[n] = int64(entries.Uint64())
		} else {
			c.data = append(c.data, entries.Take(int(entries.Uint32()))...)
			c.offsets = append(c.offsets, uint32(len(c.data)))
		}
	}
	if c.coded = !as.numeric(); c.coded {
		c.codes = slices.Grow(c.codes, len(codes))[:len(codes)]
		for i, code := range codes {
			c.codes[i] = int32(code)
		}
	} else {
		c.ints = slices.Grow(c.ints, len(codes))[:len(codes)]
		for i, code := range codes {
			c.ints[i] = numbers[code]
		}
	}
	return entries.Err() == nil && len(codes) > 0 && int(slices.Max(codes)) < n
}
