package datafile

import (
	"slices"
	"sync"

	"github.com/chunkdex/chunkdex/internal/value"
)

// Shadows gathers the keys of key=value folders that do not settle a column's value,
// since a file within has such a column of its own, or the key is repeated. It is safe for concurrent use.
type Shadows struct {
	mu   sync.Mutex
	keys []string
}

// Observe takes in a batch that a file's Scan gave.
func (s *Shadows) Observe(f *File, b *value.Batch) {
	for i := range f.Partitions {
		partition := &f.Partitions[i]
		path := value.NewPath(partition.Name)
		reached := func(c value.Vector) bool { return path.Reaches(c.Name) }
		repeated := slices.ContainsFunc(f.Partitions[:i], reached) || slices.ContainsFunc(f.Partitions[i+1:], reached) ||
			slices.ContainsFunc(f.Outer, func(c value.Vector) bool { return reached(c) || c.Name == partition.Name+"_2" })
		// A folder's column is told from the file's by the very Type that the overlay gave it.
		own := slices.ContainsFunc(b.Columns, func(c value.Vector) bool { return c.Type != partition.Type && reached(c) })
		if repeated || own || hasMember(b.Records, path) {
			s.add(path.Folded())
		}
	}
}

func hasMember(records []value.Value, path value.Path) bool {
	for _, record := range records {
		for name := range record.Members {
			if path.Reaches(name) {
				return true
			}
		}
	}
	return false
}

func (s *Shadows) add(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.keys, key) {
		s.keys = append(s.keys, key)
	}
}

// Keys returns the keys after value.Fold, in order. It never returns nil, which a segment keeps for "unknown".
func (s *Shadows) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]string{}, slices.Sorted(slices.Values(s.keys))...)
}
