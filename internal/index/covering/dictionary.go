package covering

import (
	"encoding/binary"
	"slices"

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
	n, codes := max(len(c.ints), len(c.offsets)-1), map[string]byte{}
	var entry []byte // as the dictionary page spells it
	for i := range n {
		if numeric {
			entry = binary.LittleEndian.AppendUint64(entry[:0], uint64(c.ints[i]))
		} else {
			text := c.data[c.offsets[i]:c.offsets[i+1]]
			entry = append(binary.LittleEndian.AppendUint32(entry[:0], uint32(len(text))), text...)
		}
		code, known := codes[string(entry)]
		if !known {
			if len(codes) == min(maxEntries, n/8) {
				return 0
			}
			code = byte(len(codes))
			codes[string(entry)], e.entries = code, append(e.entries, entry...)
		}
		e.codes = append(e.codes, code)
	}
	return len(codes)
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
		for _, code := range codes {
			c.codes = append(c.codes, int32(code))
		}
	} else {
		for _, code := range codes {
			c.ints = append(c.ints, numbers[code])
		}
	}
	return entries.Err() == nil && len(codes) > 0 && int(slices.Max(codes)) < n
}
