package ids

import (
	"bytes"
	"fmt"
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/value"
	"github.com/chunkdex/chunkdex/internal/value/cell"
)

// A Rule says what an index hashes.
type Rule uint8

// The rules. Those that fold letter case serve exact searches too.
const (
	Keys Rule = iota
	Tokens
	FoldedKeys
	FoldedTokens
	Substrings
)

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
	rule       Rule
	ignoreCase bool
	seed       uint64
}

func (s *Set) remembered(key probesKey, compute func() Probes) Probes {
	once, _ := s.probes.LoadOrStore(key, sync.OnceValue(compute))
	return once.(func() Probes)()
}

// KeyProbes returns distinct hashes in order, which must not be changed. A
// chunk may match only if a key index has one of them for it.
func (s *Set) KeyProbes(seed uint64) []uint64 { return s.keyProbes(Keys, seed) }

func (s *Set) keyProbes(rule Rule, seed uint64) []uint64 {
	return s.remembered(probesKey{rule: rule, seed: seed}, func() Probes {
		keys, h := s.exact.keys(), Hasher{rule: rule, seed: seed}
		hashes := make([]uint64, len(keys.entries))
		for i := range keys.entries {
			hashes[i] = h.hashKey(keys.form(&keys.entries[i]))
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
	return s.textProbes(probesKey{rule: Tokens, seed: seed})
}

// textProbes returns a group for each VALUE. It is not ok if the index can say nothing of one.
func (s *Set) textProbes(key probesKey) (probes Probes, ok bool) {
	probes = s.remembered(key, func() (p Probes) {
		for _, id := range s.values {
			before := len(p.Hashes)
			switch key.rule {
			case Substrings:
				p.Hashes = append(p.Hashes, GramProbes([][]byte{[]byte(id)}, key.seed)...)
			case FoldedTokens:
				p.Hashes = append(p.Hashes, foldedTokenProbes([]byte(id), key.ignoreCase, key.seed)...)
			default:
				for _, token := range selectiveTokens([]byte(id)) {
					p.Hashes = append(p.Hashes, hashText(token, key.seed))
				}
			}
			if len(p.Hashes) > before {
				p.ends = append(p.ends, len(p.Hashes))
			}
		}
		return p
	})
	return probes, len(probes.ends) == len(s.values)
}

// Serves returns "" if an index of the leaf's column can judge the leaf, and otherwise why not.
func (r Rule) Serves(leaf *predicate.Leaf) (whyNot string) {
	search := SearchOf(leaf)
	_, caseBlind := leaf.EqualsFolded()
	switch {
	case r == Substrings && (search != nil && search.Contains || leaf.Pieces() != nil):
	case r == Substrings:
		return "it serves only searches for part of a word, LIKE and ILIKE"
	case search != nil && search.Contains:
		return "it does not serve a search for part of a word"
	case (caseBlind || search != nil && search.IgnoreCase) && (r == Keys || r == Tokens):
		return "it was not made to ignore letter case"
	case r == Keys || r == FoldedKeys:
		if search != nil && search.Tokens {
			return "it serves only searches for whole values"
		} else if search == nil && !caseBlind && leaf.Equals() == nil {
			return "it serves only = and IN"
		}
	case search != nil && search.Tokens:
	case r == Tokens || wholeTexts(leaf) == nil:
		return "it serves only searches for tokens, and for whole texts that are no numbers or times"
	}
	return ""
}

// wholeTexts returns VALUEs of which one is a token wherever a test of whole values is true, or nil.
func wholeTexts(leaf *predicate.Leaf) *Set {
	var texts []string
	search := SearchOf(leaf)
	if text, ok := leaf.EqualsFolded(); ok {
		texts = []string{string(text)}
	} else if search != nil && !search.Values.HasOtherSpellings() {
		return search.Values
	}
	for _, literal := range leaf.Equals() {
		// A string is also converted to a column's type, in more spellings than VALUEs are.
		_, boolean := cell.Bool(literal)
		_, number := cell.Number(literal)
		if literal.Kind() != value.Text || boolean != cell.No || number != cell.No || !isSpeltAsTyped(leaf, literal) {
			return nil
		}
		texts = append(texts, literal.String())
	}
	if set := NewSet(texts); len(texts) > 0 && !set.HasOtherSpellings() {
		return set
	}
	return nil
}

// Probes returns the hashes that judge a leaf which the rule serves, or why there are none.
func (r Rule) Probes(leaf *predicate.Leaf, traits Traits, seed uint64) (probes Probes, whyNot string) {
	search := SearchOf(leaf)
	_, caseBlind := leaf.EqualsFolded()
	key := probesKey{r, caseBlind || search != nil && search.IgnoreCase, seed}
	var ok bool
	switch r {
	case Keys, FoldedKeys:
		probes.Hashes, ok = keyProbes(leaf, r, traits, seed)
		whyNot = "the column holds values that could equal the literal in another spelling, such as 007 for 7"
	case Substrings:
		if search != nil {
			probes, ok = search.Values.textProbes(key)
		} else {
			probes.Hashes = GramProbes(leaf.Pieces(), seed)
			probes.ends, ok = []int{len(probes.Hashes)}, len(probes.Hashes) > 0
		}
		whyNot = fmt.Sprintf("a text of fewer than %d bytes is too short for it, so it is scanned for", GramBytes)
	default:
		if search != nil {
			probes, ok = search.Values.textProbes(key)
		} else {
			probes, ok = wholeTexts(leaf).textProbes(key)
		}
		whyNot = "a value with no letter or digit is not a token, so it is scanned for"
	}
	if ok {
		whyNot = ""
	}
	return probes, whyNot
}

// isSpeltAsTyped reports whether the UUIDs and the bytes that a string may be converted to have it for a token.
func isSpeltAsTyped(leaf *predicate.Leaf, literal value.Value) bool {
	var guid [16]byte
	uuids, _ := leaf.EqualsAs(value.UUID)
	return !bytes.Contains(literal.Bytes(), []byte(`\`)) && (len(uuids) == 0 || parseGUID(&guid, literal.Bytes()))
}
