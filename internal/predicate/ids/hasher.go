package ids

import (
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Hasher gives the hashes that an index stores for one column. It is for one goroutine.
type Hasher struct {
	path   value.Path
	every  bool // column, in place of the path
	rule   Rule
	seed   uint64
	traits Traits

	speller speller
	reader  reader
	folded  []byte
	dst     []uint64
	dict    dictHashes
	used    []bool // the entries of a dictionary
	// recent holds hashes given for this batch. Most tokens of a log are the
	// same few words, and dropping them here spares the sorter.
	recent []uint64 // a power of two of them
	sifted int      // how much of dst has been checked against recent
}

// dictHashes remembers the work done for a dictionary's entries.
type dictHashes struct {
	of      *value.Vector
	entries []dictEntry
	hashes  []uint64
	batch   uint32
}

type dictEntry struct {
	start, end uint32 // in hashes
	batch      uint32 // the last that it was given for; 0 until it is hashed
}

// NewHasher returns a hasher of a column's keys or tokens, as they are spelt.
func NewHasher(column string, tokens bool, seed uint64) *Hasher {
	if tokens {
		return Tokens.NewHasher(column, seed)
	}
	return Keys.NewHasher(column, seed)
}

// NewHasher returns a hasher of a column, under any spelling of its name, or of EveryColumn.
func (r Rule) NewHasher(column string, seed uint64) *Hasher {
	return &Hasher{path: value.NewPath(column).AnySpelling(), every: column == EveryColumn, rule: r, seed: seed}
}

var recentTables = sync.Pool{New: func() any { return new([1 << 16]uint64) }}

// Traits describes all the keys seen so far.
func (h *Hasher) Traits() Traits { return h.traits }

// Append appends the hashes of a batch, in no order and perhaps more than once.
func (h *Hasher) Append(dst []uint64, b *value.Batch) []uint64 {
	bound := h.path.Bind(b)
	if bound.Empty() && !h.every || b.Rows == 0 {
		return dst
	}
	if h.dst = dst; h.rule != Keys && h.rule != FoldedKeys {
		table := recentTables.Get().(*[1 << 16]uint64)
		defer recentTables.Put(table)
		h.recent = table[:min(len(table), 64<<bits.Len(uint(b.Rows)))]
		clear(h.recent)
		h.sifted = len(dst)
	}
	switch add := h.add; {
	case h.every:
		h.addEveryColumn(b)
	case bound.Flat != nil:
		h.addVector(bound.Flat, b.Rows)
	default:
		for row := range b.Rows {
			bound.Each(row, add)
		}
	}
	h.dropRecent()
	dst, h.dst, h.recent = h.dst, nil, nil
	return dst
}

func (h *Hasher) addEveryColumn(b *value.Batch) {
	for _, record := range b.Records {
		// Without escapes, a record's bytes have the tokens of its values, and only its names besides.
		switch text := record.Bytes(); {
		case hasEscapes(text):
			for _, member := range record.Members {
				h.add(member)
			}
		case h.foldASCII(text):
			h.addTokens(h.folded)
		default:
			h.addFoldedTokens(text)
		}
	}
	for i := range b.Columns {
		if column := &b.Columns[i]; !column.Alias {
			h.addVector(column, b.Rows)
		}
	}
}

func (h *Hasher) addVector(c *value.Vector, rows int) {
	switch {
	case c.Dict != nil && h.every: // a dictionary's hashes are not kept for each of many columns
		h.used = append(h.used[:0], make([]bool, c.Dict.Len())...)
		for row, code := range c.Codes[:rows] {
			if (c.Nulls == nil || !c.Nulls[row]) && !h.used[code] {
				h.used[code] = true
				h.add(c.Dict.At(int(code)))
			}
		}
	case c.Dict != nil && h.rule == Keys && holdsText(c.Dict) && c.Dict.Len() >= rows: // most rows would have entries of their own
		h.addTexts(c, rows)
	case c.Dict != nil:
		h.addCodes(c, rows)
	case h.rule == Keys && holdsText(c):
		h.addTexts(c, rows)
	default:
		for row := range rows {
			h.add(c.At(row))
		}
	}
}

func holdsText(c *value.Vector) bool {
	return len(c.Offsets) > 0 && (c.Type.Kind == value.Text || c.Type.Kind == value.Cell)
}

func (h *Hasher) addTexts(c *value.Vector, rows int) {
	stored := cmp.Or(c.Dict, c)
	dst, cells := slices.Grow(h.dst, rows), stored.Type.Kind == value.Cell
	if c.Dict == nil && c.Nulls == nil && !cells {
		dst = appendGUIDHashes(dst, c.Data, c.Offsets[:rows+1], h.seed)
	}
	for row := len(dst) - len(h.dst); row < rows; row++ {
		if c.Nulls != nil && c.Nulls[row] {
			continue
		}
		slot := row
		if c.Dict != nil {
			slot = int(c.Codes[row])
		}
		text := stored.Data[stored.Offsets[slot]:stored.Offsets[slot+1]]
		dst = append(dst, hashText(text, h.seed))
		if cells {
			h.traits.addCell(text, stored.Locale)
		}
	}
	if len(dst) > len(h.dst) {
		h.traits.addKind(stored.Type.Kind)
	}
	h.dst = dst
}

func (h *Hasher) addCodes(c *value.Vector, rows int) {
	d := &h.dict
	if d.batch++; d.of != c.Dict || d.batch == 0 {
		n := c.Dict.Len()
		*d = dictHashes{of: c.Dict, entries: slices.Grow(d.entries[:0], n)[:n], hashes: d.hashes[:0], batch: 1}
		clear(d.entries)
	}
	recent := h.recent
	h.recent = nil // what is remembered for an entry must be whole
	for row, code := range c.Codes[:rows] {
		if c.Nulls != nil && c.Nulls[row] {
			continue
		}
		switch entry := &d.entries[code]; entry.batch {
		case d.batch:
		case 0:
			before, start := len(h.dst), len(d.hashes)
			h.add(c.Dict.At(int(code)))
			d.hashes = append(d.hashes, h.dst[before:]...)
			*entry = dictEntry{uint32(start), uint32(len(d.hashes)), d.batch}
		default:
			h.dst, entry.batch = append(h.dst, d.hashes[entry.start:entry.end]...), d.batch
		}
	}
	h.recent, h.sifted = recent, len(h.dst)
}

func (h *Hasher) add(v value.Value) {
	switch {
	case h.rule == Tokens:
		h.reader.each(v, h.addTokens)
	case h.rule == FoldedTokens:
		h.reader.each(v, h.addFoldedTokens)
	case h.rule == Substrings:
		if h.reader.each(v, h.addGrams); v.Kind().Nested() { // LIKE sees its JSON, as written and as printed
			h.addGrams(v.Bytes())
			h.addGrams(v.AppendJSON(nil))
			for element := range v.Elements {
				if v.Kind() == value.List && element.Kind().Nested() {
					h.add(element)
				}
			}
		}
	case v.Kind().Nested():
		value.Flatten(v, h.addKey)
	default:
		h.addKey(v)
	}
}

func (h *Hasher) addKey(v value.Value) {
	v = scalar(v)
	h.traits.addKind(v.Kind())
	if v.Kind() == value.Cell {
		h.traits.addCell(v.Bytes(), v.Locale())
	}
	for _, f := range h.speller.stored(v) {
		h.dst = append(h.dst, h.hashKey(f))
	}
}

func (h *Hasher) hashKey(f form) uint64 {
	if h.rule == FoldedKeys {
		return f.foldedHash(&h.folded, h.seed)
	}
	return f.hash(h.seed)
}

func (h *Hasher) addTokens(text []byte) {
	start := -1 // of the run that is open
	for base := 0; base <= len(text); base += 64 {
		runs := runBits(text[base:min(base+64, len(text))])
		before := runs << 1
		if start >= 0 {
			before |= 1
		}
		for edges := runs ^ before; edges != 0; edges &= edges - 1 {
			at := base + bits.TrailingZeros64(edges)
			if start < 0 {
				start = at
				continue
			}
			h.addHash(hashText(text[start:at], h.seed))
			if whole := compoundEnd(text, start, at); whole > 0 {
				h.addHash(hashText(text[start:whole], h.seed))
			}
			start = -1
		}
	}
}

// These have the lowest and the highest bit of each of a word's bytes.
const ones, tops = 0x0101010101010101, 0x8080808080808080

// between sets the highest bit of each of a word's bytes that is from low to high, which are ASCII.
func between(word, low, high uint64) uint64 {
	ascii := word &^ tops // adding 0x80 - n to such a byte sets its highest bit if it is at least n
	return (ascii + (0x80-low)*ones) &^ (ascii + (0x7f-high)*ones) &^ word & tops
}

// foldASCII puts text in h.folded in lower case, eight bytes at a time, and reports whether it is all ASCII.
func (h *Hasher) foldASCII(text []byte) bool {
	padded := append(append(h.folded[:0], text...), make([]byte, 7)...)
	var seen uint64
	for rest := padded; len(rest) >= 8; rest = rest[8:] {
		word := binary.LittleEndian.Uint64(rest)
		binary.LittleEndian.PutUint64(rest, word|between(word, 'A', 'Z')>>2)
		seen |= word
	}
	h.folded = padded[:len(text)]
	return seen&tops == 0
}

// runBits returns a bit for each of up to 64 bytes, set if it is an ASCII letter or digit.
// It looks at eight at a time, so that finding runs mispredicts no branch at their ends.
func runBits(text []byte) (runs uint64) {
	at := 0
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		marks := between(word, '0', '9') | between(word|0x20*ones, 'a', 'z')
		runs |= marks >> 7 * 0x0102040810204080 >> 56 << at // the product gathers the marks in its top byte
	}
	for ; at < len(text); at++ {
		if inRun[text[at]] {
			runs |= 1 << at
		}
	}
	return runs
}

func (h *Hasher) addHash(hash uint64) {
	const siftedAtOnce = 1024
	if h.dst = append(h.dst, hash); len(h.dst) >= h.sifted+siftedAtOnce {
		h.dropRecent()
	}
}

// dropRecent drops the latest hashes that have been given already. Done for many
// together and with no branch, the table's cache misses overlap.
func (h *Hasher) dropRecent() {
	dst, recent, kept := h.dst, h.recent, h.sifted
	if recent == nil {
		return
	}
	for _, hash := range dst[kept:] {
		slot := &recent[hash&uint64(len(recent)-1)]
		isNew := 0
		if *slot != hash {
			isNew = 1
		}
		if hash == 0 { // which an empty slot holds
			isNew = 1
		}
		*slot, dst[kept] = hash, hash
		kept += isNew
	}
	h.dst, h.sifted = dst[:kept], kept
}
