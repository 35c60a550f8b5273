package ids

import (
	"encoding/hex"
	"slices"
	"strconv"
	"sync"
)

// A Set holds the VALUEs of a lookup. It is safe for concurrent use.
type Set struct {
	values []string
	keys   func() *keyTable
	tokens func() *tokenTable
	probes sync.Map // from a probesKey to a func() Probes, since every segment asks
}

// NewSet returns the set of the given VALUEs, which keep their places.
func NewSet(values []string) *Set {
	values = slices.Clone(values)
	return &Set{
		values: values,
		keys:   sync.OnceValue(func() *keyTable { return newKeyTable(values) }),
		tokens: sync.OnceValue(func() *tokenTable { return newTokenTable(values) }),
	}
}

// Probes are hashes in groups. A chunk may match only if an index has, for that
// chunk, all the hashes of some group.
type Probes struct {
	Hashes []uint64
	ends   []int // of the groups; nil if each hash is one
}

// Groups yields the groups.
func (p Probes) Groups(yield func([]uint64) bool) {
	for group, start := 0, 0; start < len(p.Hashes); group++ {
		end := start + 1
		if p.ends != nil {
			end = p.ends[group]
		}
		if !yield(p.Hashes[start:end]) {
			return
		}
		start = end
	}
}

type probesKey struct {
	tokens bool
	seed   uint64
}

func (s *Set) remembered(key probesKey, compute func() Probes) Probes {
	once, _ := s.probes.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() Probes)()
}

// KeyProbes returns distinct hashes in order, which must not be changed. A
// chunk may match only if a key index has one of them for it.
func (s *Set) KeyProbes(seed uint64) []uint64 {
	return s.remembered(probesKey{false, seed}, func() Probes {
		keys := s.keys()
		hashes := make([]uint64, len(keys.entries))
		for i := range keys.entries {
			hashes[i] = keys.form(&keys.entries[i]).hash(seed)
		}
		return Probes{Hashes: distinct(hashes)}
	}).Hashes
}

func distinct(hashes []uint64) []uint64 {
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// TokenProbes returns a group of up to three hashes for each VALUE. It is not
// ok if some VALUE has no ASCII letter or digit, since any chunk may match that.
func (s *Set) TokenProbes(seed uint64) (probes Probes, ok bool) {
	probes = s.remembered(probesKey{true, seed}, func() (p Probes) {
		for _, id := range s.values {
			tokens := selectiveTokens([]byte(id))
			for _, token := range tokens {
				p.Hashes = append(p.Hashes, hashText(token, seed))
			}
			if len(tokens) > 0 {
				p.ends = append(p.ends, len(p.Hashes))
			}
		}
		return p
	})
	return probes, len(probes.ends) == len(s.values)
}

// A keyTable leads from stored forms to the VALUEs that they match.
type keyTable struct {
	table
	texts    sieve // by markOf
	integers sieve // by their 64 bits
}

func newKeyTable(values []string) *keyTable {
	t := &keyTable{newTable(len(values)), newSieve(len(values)), newSieve(len(values))}
	var s speller
	var buf []byte
	for i, id := range values {
		buf = append(buf[:0], id...)
		for _, f := range s.pasted(buf) {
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
