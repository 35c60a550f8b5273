package ids

import (
	"slices"

	"github.com/chunkdex/chunkdex/internal/value"
)

// MayReach reports whether a column of the output, or a member of it, was searched.
func (s *Search) MayReach(column string) bool {
	return s.In == EveryColumn || value.NewPath(s.In).Reaches(column) || value.NewPath(column).Reaches(s.In)
}

// Spans returns the start and end of each stretch of a printed text that shows a VALUE.
// It is for highlighting, so it looks for a whole value as for a token, and undoes no escapes.
func (s *Search) Spans(printed string) (spans [][2]int) {
	// Folded text may have other lengths, so each of its bytes remembers where its letter began.
	var text []byte
	var origins []int
	tables := &s.Values.exact
	if s.IgnoreCase {
		tables = &s.Values.folded
	}
	for at, letter := range printed {
		if s.IgnoreCase {
			text = value.AppendCaseFold(text, []byte(string(letter)))
		} else {
			text = append(text, string(letter)...)
		}
		for len(origins) < len(text) {
			origins = append(origins, at)
		}
	}
	origins = append(origins, len(printed))
	tables.substrings().each(text, func(start, end, _ int) {
		if s.Contains || !splitsRun(text, start) && !splitsRun(text, end) {
			spans = append(spans, [2]int{origins[start], origins[end]})
		}
	})
	for start, end := nextRun(text, 0); start < end && !s.Contains; start, end = nextRun(text, end) {
		if whole := max(end, compoundEnd(text, start, end)); whole-start >= plainGUID && tables.tokens().appendToken(nil, text[start:whole]) != nil {
			spans = append(spans, [2]int{origins[start], origins[whole]}) // a GUID, perhaps in another spelling
		}
	}
	return spans
}

// Apart sorts spans, and joins those that touch.
func Apart(spans [][2]int) (apart [][2]int) {
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	for _, span := range spans {
		if last := len(apart) - 1; last >= 0 && span[0] <= apart[last][1] {
			apart[last][1] = max(apart[last][1], span[1])
		} else if span[0] < span[1] {
			apart = append(apart, span)
		}
	}
	return apart
}
