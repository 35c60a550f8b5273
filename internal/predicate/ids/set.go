package ids

import (
	"encoding/hex"
	"slices"
	"strconv"
	"sync"

	"github.com/chunkdex/chunkdex/internal/value"
)

// A Set holds the VALUEs of a lookup. It is safe for concurrent use.
type Set struct {
	values        []string
	hasEmpty      bool
	exact, folded tables
	respeltOnce   sync.Once
	respelt       bool
	probes        sync.Map // from a probesKey to a func() Probes, since every segment asks
}

// tables are the ways to find a set's VALUEs. Each is made when it is first needed.
type tables struct {
	keys       func() *keyTable
	tokens     func() *tokenTable
	substrings func() *substringTable
}

// NewSet returns the set of the given VALUEs, which keep their places.
func NewSet(values []string) *Set {
	values = slices.Clone(values)
	tablesOf := func(ignoreCase bool) tables {
		texts := func() []string {
			texts := slices.Clone(values)
			for i := 0; ignoreCase && i < len(texts); i++ {
				texts[i] = string(value.AppendCaseFold(nil, []byte(texts[i])))
			}
			return texts
		}
		return tables{
			keys:       sync.OnceValue(func() *keyTable { return newKeyTable(values, ignoreCase) }),
			tokens:     sync.OnceValue(func() *tokenTable { return newTokenTable(texts()) }),
			substrings: sync.OnceValue(func() *substringTable { return newSubstringTable(texts()) }),
		}
	}
	return &Set{values: values, hasEmpty: slices.Contains(values, ""), exact: tablesOf(false), folded: tablesOf(true)}
}

// A keyTable leads from stored forms to the VALUEs that they match.
type keyTable struct {
	table
	texts    sieve // by markOf
	integers sieve // by their 64 bits
}

func newKeyTable(values []string, ignoreCase bool) *keyTable {
	t := &keyTable{newTable(len(values)), newSieve(len(values)), newSieve(len(values))}
	var s speller
	var buf []byte
	for i, id := range values {
		buf = append(buf[:0], id...)
		for _, f := range s.pasted(buf) {
			if ignoreCase && f.class == asText {
				f.bytes = value.AppendCaseFold(nil, f.bytes)
			}
			t.add(f, i)
			switch f.class {
			case asText:
				t.texts.add(markOf(f.bytes))
			case asGUID:
				var digits [plainGUID]byte
				t.texts.add(markOf(hex.AppendEncode(digits[:0], f.bytes)))
			case asNumber:
				if n, err := strconv.ParseInt(string(f.bytes), 10, 64); err == nil {
					t.integers.add(uint64(n))
				} else if n, err := strconv.ParseUint(string(f.bytes), 10, 64); err == nil {
					t.integers.add(n)
				}
			}
		}
	}
	return t
}

// A tokenTable finds VALUEs inside text. A VALUE's first run leads to the few
// spans around a run that could be one, and each span is looked up whole, so
// the work does not grow with the VALUEs that share a run.
type tokenTable struct {
	values table // a GUID or a text, to its VALUEs
	marks  sieve // of first runs, and of GUIDs

	anchors table // a first run, to places in spans
	spans   []span
	// runless has the lengths of the VALUEs that have no run, by first byte.
	runless map[byte][]int
}

// A span places a VALUE around its first run.
type span struct{ lead, length int }

func newTokenTable(values []string) *tokenTable {
	t := &tokenTable{values: newTable(len(values)), marks: newSieve(len(values)), anchors: newTable(0), runless: map[byte][]int{}}
	var s speller
	var id []byte
	for i := range values {
		id = append(id[:0], values[i]...)
		s.reset()
		s.addText(id)
		t.values.add(s.forms[0], i)
		switch start, end := nextRun(id, 0); {
		case s.forms[0].class == asGUID || end-start == len(id):
			t.marks.add(markOf(id))
		case start < end:
			t.addAnchor(form{asText, id[start:end]}, span{start, len(id)})
		case !slices.Contains(t.runless[id[0]], len(id)):
			t.runless[id[0]] = append(t.runless[id[0]], len(id))
		}
	}
	return t
}

func (t *tokenTable) addAnchor(run form, around span) {
	var buf [16]int
	if !slices.ContainsFunc(t.anchors.appendNumbers(buf[:0], run), func(i int) bool { return t.spans[i] == around }) {
		t.marks.add(markOf(run.bytes))
		t.anchors.add(run, len(t.spans))
		t.spans = append(t.spans, around)
	}
}

// appendFound appends the VALUEs that occur in one reading.
func (t *tokenTable) appendFound(found []int, text []byte) []int {
	if len(text) == 0 {
		return t.values.appendNumbers(found, form{asText, nil})
	}
	for start, end := nextRun(text, 0); start < end; start, end = nextRun(text, end) {
		if run := text[start:end]; t.marks.passes(markOf(run)) {
			found = t.appendToken(found, run)
			var buf [16]int
			for _, i := range t.anchors.appendNumbers(buf[:0], form{asText, run}) {
				found = t.appendSpan(found, text, start-t.spans[i].lead, t.spans[i].length)
			}
		}
		if end-start == 8 && compoundEnd(text, start, end) > 0 && t.marks.passes(markOf(text[start:start+dashedGUID])) {
			found = t.appendToken(found, text[start:start+dashedGUID])
		}
	}
	if len(t.runless) > 0 {
		for at, c := range text {
			for _, length := range t.runless[c] {
				found = t.appendSpan(found, text, at, length)
			}
		}
	}
	return found
}

func (t *tokenTable) appendToken(found []int, token []byte) []int {
	var guid [16]byte
	if parseGUID(&guid, token) {
		return t.values.appendNumbers(found, form{asGUID, guid[:]})
	}
	return t.values.appendNumbers(found, form{asText, token})
}

func (t *tokenTable) appendSpan(found []int, text []byte, start, length int) []int {
	if end := start + length; start >= 0 && end <= len(text) && !splitsRun(text, start) && !splitsRun(text, end) {
		return t.values.appendNumbers(found, form{asText, text[start:end]})
	}
	return found
}
