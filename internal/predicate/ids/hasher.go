package ids

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Hasher gives the hashes that an index stores for one column. It is for one goroutine.
type Hasher struct {
	path   value.Path
	tokens bool
	seed   uint64
	traits Traits

	speller speller
	reader  reader
	dst     []uint64
	dict    dictHashes
	// recent holds hashes given for this batch. Most tokens of a log are the
	// same few words, and dropping them here spares the sorter.
	recent *[4096]uint64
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

// NewHasher returns a hasher of a column's keys or tokens, under any spelling of its name.
func NewHasher(column string, tokens bool, seed uint64) *Hasher {
	h := &Hasher{path: value.NewPath(column).AnySpelling(), tokens: tokens, seed: seed}
	if tokens {
		h.recent = new([4096]uint64)
	}
	return h
}

// Traits describes all the keys seen so far.
func (h *Hasher) Traits() Traits { return h.traits }

// Append appends the hashes of a batch, in no order and perhaps more than once.
func (h *Hasher) Append(dst []uint64, b *value.Batch) []uint64 {
	bound := h.path.Bind(b)
	if bound.Empty() || b.Rows == 0 {
		return dst
	}
	h.dst = dst
	h.forgetRecent()
	switch flat := bound.Flat; {
	case flat == nil:
		add := h.add
		for row := range b.Rows {
			bound.Each(row, add)
		}
	case flat.Dict != nil:
		h.addCodes(flat, b.Rows)
	case !h.tokens && holdsText(flat):
		h.addTexts(flat, b.Rows)
	default:
		for row := range b.Rows {
			h.add(flat.At(row))
		}
	}
	dst, h.dst = h.dst, nil
	return dst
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
	case h.tokens:
		h.reader.each(v, h.addTokens)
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
		h.dst = append(h.dst, f.hash(h.seed))
	}
}

func (h *Hasher) addTokens(text []byte) {
	for start, end := nextRun(text, 0); start < end; start, end = nextRun(text, end) {
		h.addToken(text[start:end])
		if whole := compoundEnd(text, start, end); whole > 0 {
			h.addToken(text[start:whole])
		}
	}
}

func (h *Hasher) addToken(token []byte) {
	hash := hashText(token, h.seed)
	if h.recent != nil {
		slot := &h.recent[hash%uint64(len(h.recent))]
		if *slot == hash && hash != 0 {
			return
		}
		*slot = hash
	}
	h.dst = append(h.dst, hash)
}

func (h *Hasher) forgetRecent() {
	if h.recent != nil {
		clear(h.recent[:])
	}
}
