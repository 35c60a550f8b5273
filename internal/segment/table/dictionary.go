package table

import (
	"bytes"

	"github.com/google/uuid"
	"github.com/zeebo/xxh3"
)

const (
	// Every cold reader fetches the dictionaries, so they stay small.
	maxDictionaryBytes = 64 << 10
	maxRemembered      = 4096
	longValues         = 256
)

// A dictionary holds values that the groups of one column share.
type dictionary struct {
	id     uuid.UUID
	values [][]byte
}

// A dictionaryBuilder grows one column's dictionary. Codes never change.
type dictionaryBuilder struct {
	dictionary
	codes  map[string]int64
	size   int
	recent map[uint64]struct{} // hashes of values in earlier groups
}

// recurs reports whether nearly all the distinct values were in earlier groups
// too. Short values that come in runs, such as a file's ETag, are better left
// to run lengths than loaded by every reader.
func (b *dictionaryBuilder) recurs(values [][]byte) bool {
	if b.recent == nil || len(b.recent) > maxRemembered {
		b.recent = map[uint64]struct{}{}
	}
	var known, novel, runs int
	distinct := map[uint64]struct{}{}
	for i, v := range values {
		if i > 0 && bytes.Equal(v, values[i-1]) {
			continue
		}
		runs++
		hash := xxh3.Hash(v)
		if _, again := distinct[hash]; again {
			continue
		}
		distinct[hash] = struct{}{}
		if _, ok := b.recent[hash]; ok {
			known += len(v)
		} else {
			novel += len(v)
			b.recent[hash] = struct{}{}
		}
	}
	return known > 4*novel && (known >= longValues || runs > 2*len(distinct))
}

// encode returns the values' codes, adding those that are new. If they do not
// all fit it adds none and returns nil.
func (b *dictionaryBuilder) encode(values [][]byte) []int64 {
	codes := make([]int64, len(values))
	count, size := len(b.values), b.size
	for i, v := range values {
		code, ok := b.codes[string(v)]
		if !ok {
			if size += len(v) + 1; size > maxDictionaryBytes {
				for _, added := range b.values[count:] {
					delete(b.codes, string(added))
				}
				b.values = b.values[:count]
				return nil
			}
			code = int64(len(b.values))
			b.codes[string(v)] = code
			b.values = append(b.values, bytes.Clone(v))
		}
		codes[i] = code
	}
	b.size = size
	return codes
}
