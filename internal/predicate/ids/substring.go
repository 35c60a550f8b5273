package ids

import (
	"bytes"
	"encoding/binary"
	"slices"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/value"
)

// GramBytes is the length of the runs that a substring index holds. Shorter ones rule out
// nothing, since a chunk of hex ids has nearly all of them. So a shorter needle is scanned for.
const GramBytes = 5

// gramsProbed is how many of a needle's runs are looked up. Each costs a request in every segment.
const gramsProbed = 6

// hashGram hashes the GramBytes low bytes of a word. It is SplitMix64's finaliser, and is stored.
func hashGram(gram, seed uint64) uint64 {
	h := gram + seed
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}

func (h *Hasher) addGrams(text []byte) {
	h.folded = value.AppendCaseFold(h.folded[:0], text)
	var gram uint64
	for i, c := range h.folded {
		if gram = gram>>8 | uint64(c)<<(8*(GramBytes-1)); i >= GramBytes-1 {
			h.addHash(hashGram(gram, h.seed))
		}
	}
}

// GramProbes returns hashes that a substring index has, all of them, for a chunk in which one
// text contains all the pieces. There are none if the pieces are too short. It favours digits,
// which are rarer than words, and runs that do not overlap.
func GramProbes(pieces [][]byte, seed uint64) (hashes []uint64) {
	var text []byte
	var starts []int
	for _, piece := range pieces {
		if utf8.Valid(piece) { // the end of a letter is not folded as the whole is
			first := len(text)
			for text = value.AppendCaseFold(text, piece); first+GramBytes <= len(text); first++ {
				starts = append(starts, first)
			}
		}
	}
	worth := make([]int, len(text))
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			worth[i] = 192
		case inRun[c] || c >= utf8.RuneSelf:
			worth[i] = 64
		default:
			worth[i] = 16
		}
	}
	for len(starts) > 0 && len(hashes) < gramsProbed {
		best, most := 0, -1
		for i, start := range starts {
			sum := 0
			for _, w := range worth[start : start+GramBytes] {
				sum += w
			}
			if sum > most {
				best, most = i, sum
			}
		}
		var gram [8]byte
		for i := range copy(gram[:GramBytes], text[starts[best]:]) {
			worth[starts[best]+i] /= 4
		}
		hashes, starts = append(hashes, hashGram(binary.LittleEndian.Uint64(gram[:]), seed)), slices.Delete(starts, best, best+1)
	}
	return hashes
}

// A substringTable finds VALUEs anywhere in text.
type substringTable struct {
	few []needle // all the VALUEs, if one search for each is quickest

	values  table
	width   int // of the starts by which the VALUEs are known
	starts  sieve
	lengths map[string][]int // by start
	empty   []int
}

func newSubstringTable(values []string) *substringTable {
	const few, widest = 8, 8
	t := &substringTable{values: newTable(0), width: widest, starts: newSieve(len(values)), lengths: map[string][]int{}}
	for _, id := range values {
		if len(values) <= few {
			t.few = append(t.few, newNeedle(id))
		} else if id != "" {
			t.width = min(t.width, len(id))
		}
	}
	for i, id := range values[len(t.few):] {
		if id == "" {
			t.empty = append(t.empty, i)
			continue
		}
		start := id[:t.width]
		if t.values.add(form{asText, []byte(id)}, i); !slices.Contains(t.lengths[start], len(id)) {
			t.lengths[start] = append(t.lengths[start], len(id))
			t.starts.add(markOf([]byte(start)))
		}
	}
	return t
}

func (t *substringTable) appendFound(found []int, text []byte) []int {
	for i := range t.few {
		if t.few[i].isIn(text) {
			found = append(found, i)
		}
	}
	if t.few == nil {
		t.each(text, func(_, _, id int) { found = append(found, id) })
	}
	return append(found, t.empty...)
}

// each calls visit with every place at which a VALUE that is not empty occurs.
func (t *substringTable) each(text []byte, visit func(start, end, id int)) {
	for i, needle := range t.few {
		for start := 0; len(needle.text) > 0; start++ {
			next := bytes.Index(text[start:], needle.text)
			if next < 0 {
				break
			}
			start += next
			visit(start, start+len(needle.text), i)
		}
	}
	var buf [16]int
	for start := 0; t.few == nil && start+t.width <= len(text); start++ {
		if head := text[start : start+t.width]; t.starts.passes(markOf(head)) {
			for _, length := range t.lengths[string(head)] {
				if end := start + length; end <= len(text) {
					for _, id := range t.values.appendNumbers(buf[:0], form{asText, text[start:end]}) {
						visit(start, end, id)
					}
				}
			}
		}
	}
}
