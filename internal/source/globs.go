package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Globs choose files by name within the data folder. A pattern with a slash is
// matched from the folder's top, and one without at any depth. A pattern that
// matches a folder takes in all that it holds.
type Globs []string

// Check reports a malformed pattern.
func (g Globs) Check() error {
	for _, pattern := range g {
		if strings.Trim(pattern, "/") == "" || !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a valid glob; put a backslash before a [ or { that is part of a name", pattern)
		}
	}
	return nil
}

func anchor(pattern string) (trimmed string, anchored bool) {
	return strings.Trim(strings.TrimPrefix(pattern, "./"), "/"), strings.Contains(pattern, "/")
}

// Match reports whether any pattern matches.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		pattern, anchored := anchor(pattern)
		for rest := name; rest != ""; rest = rest[:max(strings.LastIndexByte(rest, '/'), 0)] {
			candidate := rest
			if !anchored {
				candidate = rest[strings.LastIndexByte(rest, '/')+1:]
			}
			if candidate == pattern || doublestar.MatchUnvalidated(pattern, candidate) {
				return true
			}
		}
		return false
	})
}

// Allows is Match, but no patterns allow every name.
func (g Globs) Allows(name string) bool { return len(g) == 0 || g.Match(name) }

// Prefix returns what every matching name begins with.
func (g Globs) Prefix() (prefix string) {
	for i, pattern := range g {
		literal, anchored := anchor(pattern)
		if !anchored {
			return ""
		}
		if special := strings.IndexAny(literal, `*?[{\`); special >= 0 {
			literal = literal[:special]
		}
		if i == 0 {
			prefix = literal
		}
		for !strings.HasPrefix(literal, prefix) {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return strings.ToValidUTF8(prefix, "")
}
