package schema

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chunkdex/chunkdex/internal/value"
)

// Find reports whether some row may have the path, in any spelling, and the
// kinds that it may hold. Every path under a partial parent may be there.
func (s *Schema) Find(path string) (kinds value.Kinds, found bool) {
	return s.root().find(value.Fold(path))
}

func (c *Column) find(path string) (kinds value.Kinds, found bool) {
	kinds, found = c.omitted, c.Partial
	for _, child := range c.Children {
		switch rest, ok := strings.CutPrefix(path, value.Fold(child.Name)); {
		case ok && rest == "":
			kinds, found = kinds|child.Kinds, true
		case ok && rest[0] == '.':
			more, inside := child.find(rest[1:])
			kinds, found = kinds|more, found || inside
		}
	}
	return kinds, found
}

// Paths returns every known name once, dotted, each before those of its members.
func (s *Schema) Paths() []string {
	var paths []string
	seen := map[string]bool{}
	var list func(prefix string, columns []*Column)
	list = func(prefix string, columns []*Column) {
		for _, c := range columns {
			path := prefix + c.Name
			if !seen[path] {
				paths, seen[path] = append(paths, path), true
			}
			list(path+".", c.Children)
		}
	}
	list("", s.Columns)
	return paths
}

// Suggest returns up to three names that are near path, the nearest first or,
// if none is near, the first few columns.
func (s *Schema) Suggest(path string) []string {
	const most, firstFew = 3, 5
	names := Near(path, s.Paths())
	if len(names) > 0 {
		return names[:min(len(names), most)]
	}
	for _, c := range s.Columns[:min(len(s.Columns), firstFew)] {
		names = append(names, c.Name)
	}
	return names
}

// Near returns those of the names that a person may have meant by what they typed, the nearest first.
func Near(typed string, names []string) (found []string) {
	distances := map[string]int{}
	for _, name := range names {
		if distance, near := nearness(typed, name); near {
			found, distances[name] = append(found, name), distance
		}
	}
	slices.SortStableFunc(found, func(a, b string) int { return distances[a] - distances[b] })
	return found
}

// nearness ranks other separators first, then a missing or needless parent,
// typos, and one name inside the other.
func nearness(typed, name string) (distance int, near bool) {
	a, b := letters(typed), letters(name)
	if edits, ok := typos(a, b); ok {
		return 2 * edits, true
	}
	last := func(path string) string { return letters(path[strings.LastIndexByte(path, '.')+1:]) }
	if edits, ok := typos(last(typed), last(name)); ok {
		return 3*edits + 1, true
	}
	if len(a) > len(b) {
		a, b = b, a
	}
	return 10 + len(b) - len(a), a == "id" && strings.HasSuffix(b, a) || len(a) >= 3 && strings.Contains(b, a)
}

func letters(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, value.Fold(name))
}

// typos counts the insertions, deletions, changes and swaps between two names,
// and reports whether they are few for the names' length.
func typos(typed, name string) (edits int, few bool) {
	a, b := []rune(typed), []rune(name)
	allowed := min((max(len(a), len(b))+2)/4, 3)
	if len(a) == 0 || len(b) == 0 || max(len(a)-len(b), len(b)-len(a)) > allowed {
		return 0, false
	}
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			best := old[j]
			if a[i] != b[j] {
				best = min(best, old[j+1], row[j]) + 1
			}
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				best = min(best, older[j-1]+1)
			}
			row[j+1] = best
		}
		if slices.Min(row) > allowed {
			return 0, false
		}
	}
	return row[len(b)], row[len(b)] <= allowed
}

var textKinds = value.KindsOf(value.Text, value.Cell)

// HasMembersInText reports whether some column may have members that lie inside text.
func (s *Schema) HasMembersInText() (has bool) {
	s.root().walk(func(c *Column) { has = has || c.Kinds&textKinds != 0 && len(c.Children) > 0 })
	return has
}

// PassesText reports whether a start of a dotted path holds text.
func (s *Schema) PassesText(path string) bool {
	for end, letter := range path {
		if kinds, _ := s.Find(path[:end]); letter == '.' && kinds&textKinds != 0 {
			return true
		}
	}
	return false
}

// OnlyObjects reports whether a path holds objects and no scalar, and gives the path of one of their members.
func (s *Schema) OnlyObjects(path string) (member string, only bool) {
	kinds, _ := s.Find(path)
	if kinds == 0 || kinds&(1<<value.JSON-1) != 0 {
		return "", false
	}
	for _, known := range s.Paths() {
		if kinds, _ := s.Find(known); strings.HasPrefix(value.Fold(known), value.Fold(path)+".") && kinds&(1<<value.JSON-1) != 0 {
			return known, true
		}
	}
	return "", false
}
