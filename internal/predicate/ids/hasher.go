package ids

import (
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
	dst, h.dst, h.recent = h.dst, nil, nil
	return dst
}

func (h *Hasher) addEveryColumn(b *value.Batch) {
	for _, record := range b.Records {
		// Without escapes, a record's bytes have the tokens of its values, and only its names besides.
		if !hasEscapes(record.Bytes()) {
			h.addFoldedTokens(record.Bytes())
			continue
		}
		for _, member := range record.Members {
			h.add(member)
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
	dst, cells := slices.Grow(h.dst, rows), c.Type.Kind == value.Cell
	for row := range rows {
		if c.Nulls != nil && c.Nulls[row] {
			continue
		}
		text := c.Data[c.Offsets[row]:c.Offsets[row+1]]
		dst = append(dst, hashText(text, h.seed))
		if cells {
			h.traits.addCell(text, c.Locale)
		}
	}
	if len(dst) > len(h.dst) {
		h.traits.addKind(c.Type.Kind)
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
	h.recent = recent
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
	for start, end := nextRun(text, 0); start < end; start, end = nextRun(text, end) {
		h.addHash(hashText(text[start:end], h.seed))
		if whole := compoundEnd(text, start, end); whole > 0 {
			h.addHash(hashText(text[start:whole], h.seed))
		}
	}
}

func (h *Hasher) addHash(hash uint64) {
	if h.recent != nil {
		slot := &h.recent[hash&uint64(len(h.recent)-1)]
		if *slot == hash && hash != 0 {
			return
		}
		*slot = hash
	}
	h.dst = append(h.dst, hash)
}
