package query

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/chunkdex/chunkdex/internal/index/zone"
	"github.com/chunkdex/chunkdex/internal/predicate"
	"github.com/chunkdex/chunkdex/internal/source/folder/layout"
	"github.com/chunkdex/chunkdex/internal/value"
)

// mayMatch reports whether the condition may be true where each column has a value
// between the least and the greatest of its slots. Of other columns nothing is known.
func (f *folderFilter) mayMatch(columns []value.Vector) bool {
	return mayHold(f.tree, func(leaf *predicate.Leaf) bool {
		known, may := false, false
		for _, column := range columns {
			if value.SameName(column.Name, leaf.Column()) && slices.Contains(f.leaves, leaf) {
				fact := zone.FactOf(value.NewPath(column.Name), &value.Batch{Rows: column.Len(), Columns: []value.Vector{column}})
				matches, _ := zone.MayMatch(leaf, fact) // which is true after an error
				known, may = true, may || matches
			}
		}
		return may || !known
	})
}

// mayMatchWithin is mayMatch for the folders in parent whose key has a value from low to high.
func (f *folderFilter) mayMatchWithin(ctx context.Context, parent, key, low, high string) bool {
	lows, highs := f.partitions(ctx, parent+key+"="+low+"/"), f.partitions(ctx, parent+key+"="+high+"/")
	own := &lows[len(lows)-1]
	own.Data = slices.Concat(own.Data, highs[len(highs)-1].Data)
	own.Nulls, own.Offsets = nil, append(own.Offsets, uint32(len(own.Data)))
	return f.mayMatch(lows)
}

// nothingBetween reports whether no folder that may match, and is named like two ruled-out folders, can sort between them.
func (f *folderFilter) nothingBetween(ctx context.Context, before, after string) bool {
	if before == "" || after == "" || before == after {
		return false
	}
	parent := layout.Span{From: before, Until: layout.Under(after).Until}.Folder()
	key, low := f.step(parent, before)
	otherKey, high := f.step(parent, after)
	if key == "" || key != otherKey || f.mayLieBetween(ctx, parent, key, low, high) {
		return false
	}
	// Where they lie deeper, the rest of the one's folders and the start of the other's are between them too.
	for _, folder := range []string{before, after} {
		for inner := folder; layout.Parent(inner) != parent; inner = layout.Parent(inner) {
			around := layout.Parent(inner)
			key, number := f.step(around, inner)
			if outerKey, _ := f.step(layout.Parent(around), around); key == "" || outerKey == "" || !isDigits(number) {
				return false
			}
			low, high := number, ":" // which sorts after every digit
			if folder == after {
				low, high = "", number
			}
			if f.numberMayLieBetween(ctx, around, key, low, high, false) {
				return false
			}
		}
	}
	return true
}

// step returns the key and the value, as written, of the folder in parent that leads to
// folder. The key is empty unless the condition tests it.
func (f *folderFilter) step(parent, folder string) (key, text string) {
	name, _, _ := strings.Cut(folder[len(parent):], "/")
	key, text, found := strings.Cut(name, "=")
	if !found || f.keys[value.Fold(key)] == nil {
		return "", ""
	}
	return key, text
}

// mayLieBetween reports whether a value that may match can sort between two others, as folders' names spell them.
func (f *folderFilter) mayLieBetween(ctx context.Context, parent, key, low, high string) bool {
	plain := func(text string) string { return string(f.partitions(ctx, "key="+text+"/")[0].Data) }
	// Other spellings are tried for the outermost key alone, since each may cost a listing for every folder around it.
	outermost := !slices.ContainsFunc(f.partitions(ctx, parent), func(c value.Vector) bool { return f.keys[value.Fold(c.Name)] != nil })
	switch {
	case (outermost || !isDigits(low)) && f.keys[value.Fold(key)].askedBetween(low, high):
		return true
	case isDigits(low) && isDigits(high):
		return f.numberMayLieBetween(ctx, parent, key, low, high, outermost)
	case layout.SameDateForm(plain(low), plain(high)):
		return f.mayMatchWithin(ctx, parent, key, low, high)
	}
	// Any other text between them shares their start, and goes on with a character from the one's to the other's.
	same := 0
	for same < len(low) && same < len(high) && low[same] == high[same] {
		same++
	}
	start := low[:same]
	switch {
	case low == "" || low[0] < 'A' || !utf8.ValidString(start) || strings.Contains(start, "%"):
		return true // it could be a number, a time or an escape
	case low <= hiveNull && hiveNull <= high && f.mayMatch(f.partitions(ctx, parent+key+"="+hiveNull+"/")):
		return true
	case same == len(low) || same == len(high) || min(low[same], high[same]) <= '/' || high[same] >= utf8.RuneSelf:
		return f.mayMatchWithin(ctx, parent, key, start, start+lastRune)
	}
	return f.mayMatchWithin(ctx, parent, key, low[:same+1], high[:same+1]+lastRune)
}

const (
	hiveNull = "__HIVE_DEFAULT_PARTITION__"
	lastRune = "\U0010FFFF"
)

// A spelling is how one key's values are written.
type spelling struct {
	asked []string // the values that the condition lists, each with a slash, numbers with leading zeros too; in order
	// Of the numbers in recorded folders:
	narrowest, widest int
	padded            bool
}

func spellingsOf(leaves []*predicate.Leaf) map[string]*spelling {
	const mostDigits = 12
	keys := map[string]*spelling{}
	for _, leaf := range leaves {
		key := value.Fold(leaf.Column())
		if keys[key] == nil {
			keys[key] = &spelling{narrowest: math.MaxInt}
		}
		s := keys[key]
		for _, literal := range leaf.Equals() {
			text := literal.String()
			s.asked = append(s.asked, text+"/")
			for padded := cmp.Or(strings.TrimLeft(text, "0"), "0"); isDigits(text) && len(padded) <= mostDigits; padded = "0" + padded {
				s.asked = append(s.asked, padded+"/")
			}
		}
	}
	for _, s := range keys {
		slices.Sort(s.asked)
	}
	return keys
}

func (f *folderFilter) learnSpelling(folder string) {
	for ; folder != ""; folder = layout.Parent(folder) {
		if key, text := f.step(layout.Parent(folder), folder); key != "" && isDigits(text) {
			s := f.keys[value.Fold(key)]
			s.narrowest, s.widest = min(s.narrowest, len(text)), max(s.widest, len(text))
			s.padded = s.padded || len(text) > 1 && text[0] == '0'
		}
	}
}

func (s *spelling) askedBetween(low, high string) bool {
	next, _ := slices.BinarySearch(s.asked, low+"/\x00")
	return next < len(s.asked) && s.asked[next] < high+"/"
}

// widths returns how many digits a new folder's number may have, and whether it may begin with 0.
// Years and dates keep their width. So do padded numbers, unless any spelling is to be tried.
func (s *spelling) widths(anySpelling bool) (least, most int, padded bool) {
	if s.padded && !anySpelling || !s.padded && s.narrowest == s.widest && s.widest >= 4 {
		return s.narrowest, s.widest, s.padded
	}
	return 1, s.widest + 1, anySpelling
}

// numberMayLieBetween is mayLieBetween for digits, which sort by value only among those of one width: 100 lies between 10 and 11.
func (f *folderFilter) numberMayLieBetween(ctx context.Context, parent, key, low, high string, anySpelling bool) bool {
	least, most, padded := f.keys[value.Fold(key)].widths(anySpelling)
	for width := least; width <= most; width++ {
		zeros := strings.Repeat("0", width)
		first, last := (low + zeros)[:width], (high + zeros)[:width]
		if first <= low {
			first = stepDigits(first, 1)
		}
		if high == ":" {
			last = strings.Repeat("9", width)
		} else if last >= high {
			last = stepDigits(last, -1)
		}
		if first != "" && !padded && width > 1 {
			first = max(first, "1"+zeros[1:])
		}
		if first == "" || first > last {
			continue
		}
		if len(low) == width && len(high) == width && isDigits(high) { // these may read as dates, where the next numbers do not
			first, last = low, high
		}
		if f.mayMatchWithin(ctx, parent, key, first, last) {
			return true
		}
	}
	return false
}

// stepDigits adds 1 or -1 to a number, keeping its width. It returns "" if the result does not fit.
func stepDigits(number string, by int) string {
	digits := []byte(number)
	for i := len(digits) - 1; i >= 0; i-- {
		if next := int(digits[i]) + by; '0' <= next && next <= '9' {
			digits[i] = byte(next)
			return string(digits)
		}
		digits[i] = '0' + '9' - digits[i]
	}
	return ""
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
