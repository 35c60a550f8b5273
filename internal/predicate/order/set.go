package order

import (
	"slices"
	"strings"
)

// A Set of keys is held as the ascending keys at which it starts and stops: it
// has the keys from Set[0] up to but not Set[1], from Set[2] up to Set[3], and
// so on, and has no end if their number is odd. A Set is never changed.
type Set []string

// All returns the set of every key.
func All() Set { return Set{""} }

// After returns the key that follows key, with none between.
func After(key string) string { return key + "\x00" }

// Span returns the keys from start up to but not stop.
func Span(start, stop string) Set {
	if start >= stop {
		return nil
	}
	return Set{start, stop}
}

// WithPrefix returns the keys that begin with prefix.
func WithPrefix(prefix string) Set {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xff {
			return Set{prefix, prefix[:i] + string([]byte{prefix[i] + 1})}
		}
	}
	return Set{prefix}
}

// Union returns the keys that are in any of the spans. It reorders them.
func Union(spans [][2]string) Set {
	slices.SortFunc(spans, func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
	s := make(Set, 0, 2*len(spans))
	for _, span := range spans {
		if last := len(s) - 1; last > 0 && span[0] <= s[last] {
			s[last] = max(s[last], span[1])
		} else if span[0] < span[1] {
			s = append(s, span[0], span[1])
		}
	}
	return s
}

// Not returns the other keys.
func (s Set) Not() Set {
	if len(s) > 0 && s[0] == "" {
		return s[1:]
	}
	return append(All(), s...)
}

// And returns the keys that are in both sets.
func (s Set) And(t Set) Set {
	var both Set
	for i, j := 0, 0; i < len(s) || j < len(t); {
		var key string
		if j == len(t) || i < len(s) && s[i] <= t[j] {
			key, i = s[i], i+1
		} else {
			key = t[j]
		}
		if j < len(t) && t[j] == key {
			j++
		}
		if i&j&1 != len(both)&1 {
			both = append(both, key)
		}
	}
	return both
}

// Or returns the keys that are in either set.
func (s Set) Or(t Set) Set { return s.Not().And(t.Not()).Not() }

// passed counts the starts and stops that are not above key.
func passed[K string | []byte](s Set, key K) int {
	low, high := 0, len(s)
	for low < high {
		if middle := (low + high) / 2; s[middle] <= string(key) {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// Has reports whether key is in the set.
func (s Set) Has(key []byte) bool { return passed(s, key)&1 == 1 }

// Meets reports whether two sets have a key in common. It is quickest when t
// is the smaller.
func (s Set) Meets(t Set) bool {
	for i := 0; i < len(t); i += 2 {
		if at := passed(s, t[i]); at&1 == 1 || at < len(s) && (i+1 == len(t) || s[at] < t[i+1]) {
			return true
		}
	}
	return false
}
