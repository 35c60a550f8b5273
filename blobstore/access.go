package blobstore

import "github.com/chunkdex/chunkdex/internal/access/lend"

func init() {
	lend.Out(map[string]any{
		"blobstore.seeks":     (*Store).seeks,
		"blobstore.retention": (*Store).retention,
		"blobstore.tryPut":    (*Store).tryPut,
	})
}

// seeks reports whether a listing can start at any name at no cost. Where it cannot,
// one with [ListOptions.After] may read through all the names with its prefix.
func (s *Store) seeks() bool { return s.backend.seeks() }
