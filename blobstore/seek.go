package blobstore

// Seeks reports whether a listing can start at any name at no cost. Where it cannot,
// one with [ListOptions.After] may read through all the names with its prefix.
func (s *Store) Seeks() bool { return s.backend.seeks() }
