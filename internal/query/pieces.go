package query

// Pieces counts what a narrower query could skip: chunks or, where a covering
// index is read in their place, its row groups.
func (p *Plan) Pieces() (kept, all int64) {
	for _, s := range p.Segments {
		if c := s.cover; c != nil {
			kept, all = kept+int64(len(c.groups)), all+int64(c.section.Groups())
		} else {
			kept, all = kept+int64(s.Chunks.GetCardinality()), all+s.Live().Chunks
		}
	}
	return kept, all
}
