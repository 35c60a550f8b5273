package ids

import (
	"encoding/binary"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/value"
)

// An index of folded tokens serves searches in any letter case and any script. By the token rule
// a VALUE may begin or end inside a word that is not ASCII, as it must where words have no spaces
// between them. So the index holds, beside the tokens, every run of these many such letters.
var letterRuns = [...]int{4, 2}

// eachFolding visits text with its case folded. Where folding would join two tokens, it visits it with them apart too.
func eachFolding(buf *[]byte, text []byte, visit func(folded []byte)) {
	*buf = value.AppendCaseFold((*buf)[:0], text)
	if visit(*buf); len(*buf) != len(text) { // the letters that become ASCII get shorter, and none gets longer
		*buf = value.AppendCaseFoldApart((*buf)[:0], text)
		visit(*buf)
	}
}

func (h *Hasher) addFoldedTokens(text []byte) {
	eachFolding(&h.folded, text, func(folded []byte) {
		h.addTokens(folded)
		for _, letters := range letterRuns {
			eachLetterRun(folded, letters, func(run []byte) { h.addHash(xxh3.HashSeed(run, h.seed)) })
		}
	})
}

// eachLetterRun visits every run of so many characters that are not ASCII.
func eachLetterRun(text []byte, letters int, visit func(run []byte)) {
	var starts [4]int // of the last characters
	for at, n := firstNotASCII(text), 0; at < len(text); {
		r, size := utf8.DecodeRune(text[at:])
		if r < utf8.RuneSelf || size == 1 {
			at, n = at+1+firstNotASCII(text[at+1:]), 0
			continue
		}
		starts[n%letters] = at
		if at, n = at+size, n+1; n >= letters {
			visit(text[starts[n%letters]:at])
		}
	}
}

// firstNotASCII returns the length of text if all of it is ASCII.
func firstNotASCII(text []byte) (at int) {
	for ; at+8 <= len(text) && binary.LittleEndian.Uint64(text[at:])&0x8080808080808080 == 0; at += 8 {
	}
	for ; at < len(text) && text[at] < utf8.RuneSelf; at++ {
	}
	return at
}

// foldedTokenProbes returns hashes that an index of folded tokens has, all of them,
// wherever a VALUE matches as a token. There are none if it cannot tell.
func foldedTokenProbes(id []byte, ignoreCase bool, seed uint64) (hashes []uint64) {
	const runsProbed = 4
	if !utf8.Valid(id) {
		return nil
	}
	if ignoreCase {
		id = value.AppendCaseFold(nil, id)
	} else {
		id = value.AppendCaseFoldApart(nil, id)
	}
	for _, token := range selectiveTokens(id) {
		hashes = append(hashes, hashText(token, seed))
	}
	for _, letters := range letterRuns {
		var runs [][]byte
		eachLetterRun(id, letters, func(run []byte) { runs = append(runs, run) })
		n := min(len(runs), runsProbed)
		for i := range n { // spread evenly, from the first to the last
			hashes = append(hashes, xxh3.HashSeed(runs[i*(len(runs)-1)/max(n-1, 1)], seed))
		}
		if n > 0 {
			break
		}
	}
	return hashes
}

// HasOtherSpellings reports whether some VALUE may match a key of which it is no token in any
// letter case, as a number or a time does that is spelt otherwise.
func (s *Set) HasOtherSpellings() bool {
	s.respeltOnce.Do(func() {
		var speller speller
		respelt := func(f form) bool { return f.class == asNumber || f.class == asPrinted }
		s.respelt = slices.ContainsFunc(s.values, func(id string) bool {
			return strings.HasPrefix(id, "0x") || strings.HasPrefix(id, "0X") || slices.ContainsFunc(speller.pasted([]byte(id)), respelt)
		})
	})
	return s.respelt
}

// foldedHash is the hash that an index which ignores case stores for a form.
func (f form) foldedHash(buf *[]byte, seed uint64) uint64 {
	if f.class != asGUID {
		*buf = value.AppendCaseFold((*buf)[:0], f.bytes)
		f.bytes = *buf
	}
	return f.hash(seed)
}

// HasCase reports whether some VALUE has a letter with another case.
func (s *Set) HasCase() bool {
	return slices.ContainsFunc(s.values, func(id string) bool {
		return strings.ContainsFunc(id, func(r rune) bool { return unicode.SimpleFold(r) != r })
	})
}
