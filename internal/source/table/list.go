package table

import (
	"iter"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/base/syncx"
	"github.com/chunkdex/chunkdex/internal/wire"
)

const (
	blockBytes = 16 << 10
	// runEntries is how many entries a Builder holds before it compresses them.
	runEntries = 32 << 10
)

// An Entry is a name with what is known of it.
type Entry struct{ Name, Data string }

// Changes has the new Data of some names. It is empty for a name that is gone.
type Changes map[string]string

// A List holds entries in order of name, compressed, so that a million take tens of megabytes. It is never changed.
type List struct {
	Firsts []string // the first name in each block
	Blocks [][]byte
	Digest uint64 // of the entries
}

func newList(entries iter.Seq[Entry]) *List {
	l := &List{}
	var block []byte
	seal := func() {
		l.Blocks, l.Digest = append(l.Blocks, slices.Clone(s2.Encode(nil, block))), xxh3.HashSeed(block, l.Digest)
		block = block[:0]
	}
	for e := range entries {
		if len(block) == 0 {
			l.Firsts = append(l.Firsts, strings.Clone(e.Name))
		}
		if block = wire.AppendBytes(wire.AppendBytes(block, e.Name), e.Data); len(block) >= blockBytes {
			seal()
		}
	}
	if len(block) > 0 {
		seal()
	}
	return l
}

// Empty reports whether the list has no entries.
func (l *List) Empty() bool { return l == nil || len(l.Blocks) == 0 }

// Within yields the entries whose names begin with prefix.
func (l *List) Within(prefix string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if l.Empty() {
			return
		}
		first := sort.Search(len(l.Firsts), func(i int) bool { return l.Firsts[i] > prefix })
		var block []byte
		for _, stored := range l.Blocks[max(first-1, 0):] {
			block, _ = s2.Decode(block[:cap(block)], stored) // a list that was stored has passed a checksum
			for d := wire.NewDecoder(block); d.Len() > 0; {
				name, data := d.Bytes(), d.Bytes()
				switch start := name[:min(len(name), len(prefix))]; {
				case string(start) < prefix:
				case string(start) > prefix || !yield(Entry{string(name), string(data)}):
					return
				}
			}
		}
	}
}

// Get returns a name's Data, or "".
func (l *List) Get(name string) string {
	for e := range l.Within(name) {
		if e.Name == name {
			return e.Data
		}
		break
	}
	return ""
}

// With returns the list after some changes.
func (l *List) With(changes Changes) *List {
	if len(changes) == 0 {
		return l
	}
	return newList(changes.over(l, ""))
}

// over yields the entries that a list has after the changes, among those whose names begin with prefix.
func (c Changes) over(l *List, prefix string) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		names := c.within(prefix)
		next := func() bool {
			name := names[0]
			names = names[1:]
			return c[name] == "" || yield(Entry{name, c[name]})
		}
		for e := range l.Within(prefix) {
			for len(names) > 0 && names[0] <= e.Name {
				if !next() {
					return
				}
			}
			if _, changed := c[e.Name]; !changed && !yield(e) {
				return
			}
		}
		for len(names) > 0 && next() {
		}
	}
}

// within returns the names that begin with prefix, in order.
func (c Changes) within(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// A Builder makes a List of entries that come in any order. The zero value is ready.
type Builder struct {
	held []Entry
	runs []*List
}

// Add adds an entry. Of several with one name, only one is kept.
func (b *Builder) Add(e Entry) {
	if b.held = append(b.held, e); len(b.held) == runEntries {
		b.flush()
	}
}

func compareEntries(a, b Entry) int {
	if order := strings.Compare(a.Name, b.Name); order != 0 {
		return order
	}
	return strings.Compare(b.Data, a.Data)
}

func (b *Builder) flush() {
	slices.SortFunc(b.held, compareEntries)
	b.runs, b.held = append(b.runs, newList(slices.Values(b.held))), b.held[:0]
}

// List returns the entries that have been added.
func (b *Builder) List() *List {
	b.flush()
	var runs []iter.Seq2[Entry, error]
	for _, run := range b.runs {
		runs = append(runs, func(yield func(Entry, error) bool) {
			run.Within("")(func(e Entry) bool { return yield(e, nil) })
		})
	}
	*b = Builder{}
	return newList(func(yield func(Entry) bool) {
		last := ""
		for e := range syncx.Merge(runs, compareEntries) {
			if e.Name != last && !yield(e) {
				return
			}
			last = e.Name
		}
	})
}
