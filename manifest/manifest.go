// Package manifest keeps an index's numbered versions in its bucket. A
// manifest lists index definitions and segments, never files, and a commit is
// one create-if-absent write of the next number.
//
// Objects are written before the manifest that names them, and deleted only
// after no kept manifest does. Clocks never decide safety.
//
// Programs use the root package; this one is its machinery.
package manifest

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/chunks"
	"github.com/chunkdex/chunkdex/internal/wire/lenient"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
	"github.com/chunkdex/chunkdex/invindex"
)

// A Manifest is one version of an index. One that has been read or committed
// must not be changed; Next gives a copy that may be.
type Manifest struct {
	Version   int64     `json:"version"`
	Commit    string    `json:"commit"` // tells a writer's own retried write from another's
	Time      time.Time `json:"time"`
	Operation string    `json:"operation"`
	Detail    string    `json:"detail,omitempty"` // never holds a file's name

	// The features without which a release must not read, or not write, this index.
	ToRead  []string `json:"to_read,omitempty"`
	ToWrite []string `json:"to_write,omitempty"`

	// Data is the URL that the data had when it was last refreshed. Format 1's first writers leave it out.
	Data string `json:"data,omitempty"`

	Source    string   `json:"source"`
	Seed      uint64   `json:"seed,string"` // of every key's hash
	Settings  Settings `json:"settings"`
	Indexes   []Index  `json:"indexes"`
	LastIndex int      `json:"last_index"`        // numbers are never used again
	Retired   []string `json:"retired,omitempty"` // deleted indexes that vacuum has removed

	Segments []invindex.Segment `json:"segments"` // oldest first
	Ranges   []NameRange        `json:"ranges"`
	Recent   Recent             `json:"recent,omitzero"`
	Listed   upkeep.Listing     `json:"listed,omitzero"`
	// Resume marks the range of names at which the last refresh ran out of time.
	Resume uint32      `json:"resume,omitempty"`
	Jobs   upkeep.Jobs `json:"jobs,omitempty"`

	// Versions below Oldest have expired, and their manifests may be gone.
	Oldest int64 `json:"oldest"`
	// Thinned names the versions below Oldest that are kept all the same.
	Thinned upkeep.Thinned `json:"thinned,omitzero"`
	// No commit may bring in a new object whose base version is below Fence.
	Fence int64 `json:"fence"`
	// Lag is the most that an object's base has ever been below the version that brought it in.
	Lag int64 `json:"lag"`

	revived *Manifest // the earlier version whose objects a draft brings back
	unknown lenient.Members
}

// Settings apply to the whole dataset.
type Settings struct {
	Only      []string       `json:"only,omitempty"`
	Skip      []string       `json:"skip,omitempty"`
	Options   chunks.Options `json:"options,omitzero"`
	Time      string         `json:"time,omitempty"`      // the column of a query's period
	Freshness string         `json:"freshness,omitempty"` // "recent", or empty for a full listing
	// Reading is the generation of the parser options. It goes up whenever Options
	// change in a way that may change rows. Each segment records the generation
	// that its files were parsed under, and is not used under any other.
	Reading int `json:"reading,omitempty"`
	// Rules is the generation of the rules by which files are read, from 0. As with Reading, a
	// segment records its own. A dataset keeps its rules until a full refresh upgrades them.
	Rules   int             `json:"rules,omitempty"`
	KeyBits int             `json:"key_bits"`
	Tuning  invindex.Tuning `json:"tuning,omitempty"`

	unknown lenient.Members
}

// An Index is the definition of a derived dataset. It covers the files of the
// segments that have a section with its number.
type Index struct {
	Number  int      `json:"number"`
	Name    string   `json:"name"`
	Kind    string   `json:"kind"`
	Rules   int      `json:"rules"` // the version of the kind's canonical forms and layout
	Columns []string `json:"columns,omitempty"`
	// Details is the rest of the definition, which only the kind understands.
	Details json.RawMessage `json:"details,omitempty"`
	// Objects are those of a kind that lies outside segments.
	Objects []NamedObject `json:"objects,omitempty"`
	// Deleted is the version that deleted it. It can be restored until that version is the oldest.
	Deleted int64 `json:"deleted,omitempty"`

	unknown lenient.Members
}

// A NamedObject is an object under invindex.Folder that belongs to no segment.
type NamedObject struct {
	Name     string `json:"name"`
	Size     int64  `json:"size"`
	Checksum uint32 `json:"checksum"`
}

// Next returns a copy of m to be changed and committed as the next version.
// Its slices and maps are its own down to each segment's Sections.
func (m *Manifest) Next(operation string) *Manifest {
	next := *m
	next.revived, next.Recent.Activity = nil, m.nextActivity()
	next.Version, next.Commit, next.Operation, next.Detail = m.Version+1, "", operation, ""
	next.Indexes, next.Retired = slices.Clone(m.Indexes), slices.Clone(m.Retired)
	next.Segments, next.Ranges = slices.Clone(m.Segments), slices.Clone(m.Ranges)
	next.Jobs, next.Settings.Tuning = slices.Clone(m.Jobs), maps.Clone(m.Settings.Tuning)
	for i := range next.Segments {
		next.Segments[i].Sections = maps.Clone(next.Segments[i].Sections)
	}
	return &next
}

// Revive is Next, with the indexes, settings and segments of an earlier version.
func (m *Manifest) Revive(old *Manifest, operation string) *Manifest {
	next, state := m.Next(operation), old.Next(operation)
	next.Settings, next.Indexes, next.Segments, next.Ranges = state.Settings, state.Indexes, state.Segments, state.Ranges
	next.Retired, next.revived = state.Retired, old
	next.Recent = Recent{Since: next.Version} // any name may have changed
	return next
}

// Index returns the definition with the given number, or nil.
func (m *Manifest) Index(number int) *Index {
	if i := slices.IndexFunc(m.Indexes, func(x Index) bool { return x.Number == number }); i >= 0 {
		return &m.Indexes[i]
	}
	return nil
}

// Segment returns the position of the segment with the given id, or -1.
func (m *Manifest) Segment(id string) int {
	return slices.IndexFunc(m.Segments, func(s invindex.Segment) bool { return s.ID == id })
}

// Live measures the files that this version records.
func (m *Manifest) Live() (total invindex.Counts) {
	for i := range m.Segments {
		total = total.Plus(1, m.Segments[i].Live())
	}
	return total
}

// Objects returns the names of the objects that this version needs, itself aside.
func (m *Manifest) Objects() map[string]bool {
	names := map[string]bool{}
	for i := range m.Segments {
		for _, name := range m.Segments[i].Objects() {
			names[name] = true
		}
	}
	for _, index := range m.Indexes {
		for _, object := range index.Objects {
			names[object.Name] = true
		}
	}
	return names
}

// MarshalJSON keeps members that a later release wrote.
func (m Manifest) MarshalJSON() ([]byte, error) {
	type plain Manifest
	m.Indexes = m.withSupplementsListed()
	return lenient.Marshal(plain(m), m.unknown)
}

// UnmarshalJSON keeps members that a later release wrote.
func (m *Manifest) UnmarshalJSON(data []byte) error {
	type plain Manifest
	if err := lenient.Unmarshal(data, (*plain)(m), &m.unknown); err != nil {
		return err
	}
	m.dropUnlistedSupplements()
	m.dropVoid()
	return nil
}

// MarshalJSON keeps members that a later release wrote.
func (s Settings) MarshalJSON() ([]byte, error) {
	type plain Settings
	return lenient.Marshal(plain(s), s.unknown)
}

// UnmarshalJSON keeps members that a later release wrote.
func (s *Settings) UnmarshalJSON(data []byte) error {
	type plain Settings
	return lenient.Unmarshal(data, (*plain)(s), &s.unknown)
}

// MarshalJSON keeps members that a later release wrote.
func (x Index) MarshalJSON() ([]byte, error) {
	type plain Index
	return lenient.Marshal(plain(x), x.unknown)
}

// UnmarshalJSON keeps members that a later release wrote.
func (x *Index) UnmarshalJSON(data []byte) error {
	type plain Index
	return lenient.Unmarshal(data, (*plain)(x), &x.unknown)
}
