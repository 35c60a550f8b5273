// Package layout reasons about the names in a folder of files, so that a query
// can list some of them: where new files arrive, and which folders have dates.
package layout

import (
	"slices"
	"strings"
)

// A Span is the names from From up to, and not including, Until. An empty Until is no bound.
type Span struct{ From, Until string }

// Under returns the names within a folder, whose name is empty or ends in a slash.
func Under(folder string) Span {
	if folder == "" {
		return Span{}
	}
	return Span{folder, folder[:len(folder)-1] + "0"} // the character after the slash
}

// Has reports whether a name is in the span.
func (s Span) Has(name string) bool { return s.From <= name && (s.Until == "" || name < s.Until) }

// Holds reports whether all of o is in the span.
func (s Span) Holds(o Span) bool {
	return s.From <= o.From && (s.Until == "" || o.Until != "" && o.Until <= s.Until)
}

// Meet returns the names that two spans share, if there are any.
func (s Span) Meet(o Span) (shared Span, ok bool) {
	shared = Span{max(s.From, o.From), min(s.Until, o.Until)}
	if shared.Until == "" {
		shared.Until = max(s.Until, o.Until)
	}
	return shared, shared.Has(shared.From)
}

// Folder returns the innermost folder that holds all of the span.
func (s Span) Folder() string {
	folder := FolderOf(s.From)
	for !Under(folder).Holds(s) {
		folder = Parent(folder)
	}
	return folder
}

// Union returns the names of some spans as spans that are in order and do not touch.
func Union(spans []Span) (joined []Span) {
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return strings.Compare(a.From, b.From) }) {
		last := len(joined) - 1
		switch {
		case last < 0 || joined[last].Until != "" && joined[last].Until < s.From:
			joined = append(joined, s)
		case !joined[last].Holds(s):
			joined[last].Until = s.Until
		}
	}
	return joined
}

// FolderOf returns a name up to and including its last slash.
func FolderOf(name string) string { return name[:strings.LastIndexByte(name, '/')+1] }

// Parent returns the folder that holds a folder. The top is its own parent.
func Parent(folder string) string { return FolderOf(strings.TrimSuffix(folder, "/")) }
