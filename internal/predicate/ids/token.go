package ids

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/chunkdex/chunkdex/internal/value"
)

// maxUndoings is how many layers of escaping are read through.
const maxUndoings = 4

var inRun = func() (is [256]bool) {
	for c := range 128 {
		is[c] = c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
	}
	return is
}()

// nextRun returns the first maximal run of ASCII letters and digits in
// text[from:]. It is empty when there is none.
func nextRun(text []byte, from int) (start, end int) {
	for start = from; start < len(text) && !inRun[text[start]]; start++ {
	}
	for end = start; end < len(text) && inRun[text[end]]; end++ {
	}
	return start, end
}

// splitsRun reports whether a letter or digit stands on both sides of a place.
func splitsRun(text []byte, at int) bool {
	return at > 0 && at < len(text) && inRun[text[at-1]] && inRun[text[at]]
}

// compoundEnd returns the end of the dashed GUID or IPv4 address that begins
// with the run text[start:end], or 0. It looks at nothing outside the token but
// its edges, so a token of a VALUE is also one wherever that VALUE matches.
func compoundEnd(text []byte, start, end int) int {
	switch {
	case end == len(text):
	case text[end] == '-' && end-start == 8:
		var guid [16]byte
		if end = start + dashedGUID; end <= len(text) && !splitsRun(text, end) && parseGUID(&guid, text[start:end]) {
			return end
		}
	case text[end] == '.' && end-start <= 3:
		return addressEnd(text, start)
	}
	return 0
}

func addressEnd(text []byte, at int) int {
	for part := 1; ; part, at = part+1, at+1 {
		start := at
		for at < len(text) && at-start < 3 && text[at]-'0' <= 9 {
			at++
		}
		switch {
		case at == start || splitsRun(text, at):
			return 0
		case part == 4:
			return at
		case at == len(text) || text[at] != '.':
			return 0
		}
	}
}

// A reader gives the texts in which a value's tokens are looked for.
type reader struct {
	printed  []byte
	buf      []byte
	readings [][]byte
}

// each calls visit with every reading of every scalar and member name in v.
func (r *reader) each(v value.Value, visit func(text []byte)) {
	switch v = scalar(v); v.Kind() {
	case value.Null:
	case value.Text, value.Cell:
		r.read(v.Bytes(), visit)
	case value.JSON, value.List, value.Struct, value.Map:
		for element := range v.Elements {
			r.each(element, visit)
		}
		for name, member := range v.Members {
			r.read(unsafe.Slice(unsafe.StringData(name), len(name)), visit)
			r.each(member, visit)
		}
	case value.Binary:
		r.read(v.Bytes(), visit)
		fallthrough
	default:
		r.printed = v.AppendText(r.printed[:0])
		visit(r.printed)
	}
}

// hasEscapes reports whether text may have other readings than itself.
func hasEscapes(text []byte) bool {
	return bytes.IndexByte(text, '\\') >= 0 || bytes.IndexByte(text, '%') >= 0
}

// read visits text, and each other text that undoing escapes in any order gives.
func (r *reader) read(text []byte, visit func([]byte)) {
	r.buf, r.readings = r.buf[:0], append(r.readings[:0], text)
	for done, level := 0, 0; level < maxUndoings && done < len(r.readings); level++ {
		for last := len(r.readings); done < last; done++ {
			r.undo(r.readings[done], '\\', appendBackslashed)
			r.undo(r.readings[done], '%', appendPercented)
		}
	}
	for _, reading := range r.readings {
		visit(reading)
	}
}

// undo adds text with one layer of escapes undone, if that is a new reading.
// appendOne is given what begins at a mark, and says how much of it was used.
func (r *reader) undo(text []byte, mark byte, appendOne func(dst, escape []byte) ([]byte, int)) {
	at := bytes.IndexByte(text, mark)
	if at < 0 {
		return
	}
	grown := r.buf
	for ; at >= 0; at = bytes.IndexByte(text, mark) {
		var used int
		grown, used = appendOne(append(grown, text[:at]...), text[at:])
		text = text[at+used:]
	}
	grown = append(grown, text...)
	undone := grown[len(r.buf):]
	if !slices.ContainsFunc(r.readings, func(known []byte) bool { return bytes.Equal(known, undone) }) {
		r.buf, r.readings = grown, append(r.readings, undone)
	}
}

func appendPercented(dst, escape []byte) ([]byte, int) {
	if b, ok := hexPair(escape[1:]); ok {
		return append(dst, b), len("%3D")
	}
	return append(dst, '%'), 1
}

var shortEscapes = [256]byte{'"': '"', '\'': '\'', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// appendBackslashed undoes JSON's escapes, and \' and \xHH as logs have them.
func appendBackslashed(dst, escape []byte) ([]byte, int) {
	const unicodeEscape = len(`\u0000`)
	if len(escape) < 2 {
		return append(dst, '\\'), 1
	}
	if c := shortEscapes[escape[1]]; c != 0 {
		return append(dst, c), 2
	}
	if b, ok := hexPair(escape[2:]); ok && escape[1] == 'x' {
		return append(dst, b), len(`\x22`)
	}
	used := 0 // a whole run at once, so that surrogate pairs stay together
	for rest := escape; len(rest) >= unicodeEscape && rest[0] == '\\' && rest[1] == 'u' &&
		!bytes.ContainsFunc(rest[2:unicodeEscape], notHex); rest = rest[unicodeEscape:] {
		used += unicodeEscape
	}
	used = max(used, 1)
	return append(dst, value.Unescape(escape[:used])...), used
}

// selectiveTokens returns the few tokens of a VALUE that fewest rows are likely
// to share: the long ones, with digits. Each costs a read in every segment.
func selectiveTokens(id []byte) [][]byte {
	const most, telling, unique = 3, 16, 32
	var tokens [][]byte
	for start, end := nextRun(id, 0); start < end; start, end = nextRun(id, end) {
		end = max(end, compoundEnd(id, start, end))
		tokens = append(tokens, id[start:end])
	}
	slices.SortFunc(tokens, func(a, b []byte) int {
		if order := rarity(b) - rarity(a); order != 0 {
			return order
		}
		return bytes.Compare(a, b)
	})
	tokens = slices.CompactFunc(tokens, bytes.Equal)
	tokens = tokens[:min(len(tokens), most)]
	if len(tokens) > 0 && rarity(tokens[0]) >= unique {
		return slices.DeleteFunc(tokens, func(token []byte) bool { return rarity(token) < telling })
	}
	return tokens
}

// rarity is a token's length: doubled if it has a digit, and so is no word.
func rarity(token []byte) int {
	if bytes.ContainsAny(token, "0123456789") {
		return 2 * len(token)
	}
	return len(token)
}
