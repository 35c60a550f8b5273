package invindex

import (
	"cmp"
	"maps"

	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/internal/wire/lenient"
)

// A supplement holds sections that were added to a segment after it was written. It has a
// segment's form, with an ID of its own and no chunk table, and uses its host's chunk numbers.
// So adding an index rewrites nothing. A merge takes the sections in like any others.

// newSupplement starts a supplement to a segment of so many chunks, for a writer that last read version base.
func (s *Store) newSupplement(base, chunks int64, tuning Tuning) *Writer {
	w := s.NewWriter(base, 0, tuning)
	w.segment.Counts.Chunks, w.core, w.supplement = chunks, []byte{0}, true
	return w
}

// attach adds one of a supplement's sections. The segment's Sections must be its own.
func (s *Segment) attach(supplement Segment, index int) {
	section := supplement.Sections[index]
	supplement.Sections = map[int]Section{index: section}
	section.Supplement = &supplement
	if s.Sections == nil {
		s.Sections = map[int]Section{}
	}
	s.Sections[index] = section
}

// hasSupplement reports whether any section lies in a supplement.
func (s *Segment) hasSupplement() bool {
	for _, section := range s.Sections {
		if section.Supplement != nil {
			return true
		}
	}
	return false
}

// holder returns the segment or supplement whose objects hold a section.
func (r *Reader) holder(index int) *Reader {
	return r.store.Open(cmp.Or(r.Sections[index].Supplement, r.Segment))
}

type plainSegment Segment

// storedSegment has the supplements' sections apart from the segment's own.
// A release that knows of no supplements takes them for missing, and scans the files.
type storedSegment struct {
	plainSegment
	Supplements map[int]*Segment `json:"supplements,omitempty"`
}

// MarshalJSON keeps members that a later release wrote.
func (s Segment) MarshalJSON() ([]byte, error) {
	stored := storedSegment{plainSegment: plainSegment(s)}
	if s.hasSupplement() {
		stored.Sections, stored.Supplements = maps.Clone(s.Sections), map[int]*Segment{}
		for index, section := range s.Sections {
			if section.Supplement != nil {
				stored.Supplements[index] = section.Supplement
				delete(stored.Sections, index)
			}
		}
	}
	return lenient.Marshal(stored, s.unknown)
}

// UnmarshalJSON keeps members that a later release wrote.
func (s *Segment) UnmarshalJSON(data []byte) error {
	var stored storedSegment
	if err := lenient.Unmarshal(data, &stored, &stored.unknown); err != nil {
		return err
	}
	*s = Segment(stored.plainSegment)
	for index, supplement := range stored.Supplements {
		if supplement == nil || supplement.hasSupplement() {
			return wire.Corrupt("a supplement of segment %q is impossible", s.ID)
		}
		s.attach(*supplement, index)
	}
	return nil
}
