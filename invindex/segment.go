// Package invindex writes, reads and merges segments. A segment is an
// immutable index of some files: a table of their chunks, and one section for
// each named index, which holds key postings, facts about chunks, or objects
// of its own. Nothing here knows of any file format.
//
// An index may keep a chunk that does not match; it never drops one that does.
// Damage is an error that names the object, never a shorter answer.
//
// Programs use the root package; this one is its machinery.
package invindex

import (
	"crypto/rand"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/segment/postings"
	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/internal/wire/lenient"
)

// Folder is where segments' objects lie within an index.
const Folder = "segments/"

const (
	magic         = "CDXS"
	formatVersion = 1
)

// A Segment is what a manifest holds about a segment: enough to plan reads
// with no request. Its objects never change; Dead does, from version to version.
type Segment struct {
	ID       string `json:"id"`
	Size     int64  `json:"size"`     // of the main object
	Checksum uint32 `json:"checksum"` // of the main object, for verify

	// Where the main object's regions begin; each ends at the next.
	FactsAt    int64 `json:"facts_at"`
	ChunksAt   int64 `json:"chunks_at"`
	MetadataAt int64 `json:"metadata_at"` // the schema, then each section's metadata
	CoreAt     int64 `json:"core_at"`     // the chunk table's metadata

	SchemaSize int64  `json:"schema_size"`
	Counts     Counts `json:"counts"`
	FirstName  []byte `json:"first_name"`
	LastName   []byte `json:"last_name"`
	// Reading tells which of the dataset's reading options made the chunks.
	Reading int `json:"reading,omitempty"`
	// Rules tells which generation of the rules for reading files did.
	Rules    int             `json:"rules,omitempty"`
	Sections map[int]Section `json:"sections"` // by index number
	// Shadowed are the keys of key=value folders that some file has a column of its own for. If it is nil, any may be.
	Shadowed []string `json:"shadowed,omitzero"`

	// Dead is a roaring bitmap of the chunks whose files have been replaced or
	// removed. A large one lies in the object DeadID instead.
	Dead       []byte `json:"dead,omitempty"`
	DeadID     string `json:"dead_id,omitempty"`
	DeadCounts Counts `json:"dead_counts,omitzero"`
	// Leftovers is set when the main object holds a section that was removed.
	Leftovers bool `json:"leftovers,omitempty"`
	// Unread is set when its files could not be read to add a section. They are then tried one by one.
	Unread bool `json:"unread,omitempty"`

	unknown lenient.Members
}

// Counts measure a set of files.
type Counts struct {
	Files    int64 `json:"files,omitempty"`
	Chunks   int64 `json:"chunks,omitempty"` // entries: a file with no rows has one
	Rows     int64 `json:"rows,omitempty"`
	Bytes    int64 `json:"bytes,omitempty"`
	Problems int64 `json:"problems,omitempty"` // files that are not Indexed
}

// Plus returns c + sign × o.
func (c Counts) Plus(sign int64, o Counts) Counts {
	return Counts{
		c.Files + sign*o.Files, c.Chunks + sign*o.Chunks, c.Rows + sign*o.Rows,
		c.Bytes + sign*o.Bytes, c.Problems + sign*o.Problems,
	}
}

// A Section is one index's share of a segment.
type Section struct {
	Size     int64      `json:"size"`               // bytes in all, wherever they lie
	Metadata *[2]int64  `json:"metadata,omitempty"` // offset and length in the main object
	TableAt  int64      `json:"table_at,omitempty"` // where a facts table begins
	Keys     *keyLayout `json:"keys,omitempty"`
	Objects  []Object   `json:"objects,omitempty"` // for kinds that keep their own
	// Supplement, if set, holds the section, which was added after the segment was written.
	Supplement *Segment `json:"-"`

	unknown lenient.Members
}

// An Object is one of a section's own objects, named by its position.
type Object struct {
	Size     int64  `json:"size"`
	Checksum uint32 `json:"checksum"`
}

type keyLayout struct {
	Width  int             `json:"width"`
	Count  int64           `json:"count"`
	Traits uint64          `json:"traits"`
	Parts  []postings.Part `json:"parts"`
	// At is where the one small part lies in the main object. When it is zero,
	// each part is an object.
	At    int64     `json:"at,omitempty"`
	Bloom *[2]int64 `json:"bloom,omitempty"` // offset and length in the main object
	// Checksums are those of the parts that are objects. Only a supplement keeps them.
	Checksums []uint32 `json:"checksums,omitempty"`
}

func rangeOf(pair *[2]int64) wire.Range { return wire.Range{Offset: pair[0], Length: pair[1]} }

// Live measures the files that are not dead.
func (s *Segment) Live() Counts { return s.Counts.Plus(-1, s.DeadCounts) }

// Stored returns the bytes that the segment's objects take.
func (s *Segment) Stored() int64 {
	size := s.Size
	var counted []string
	for _, section := range s.Sections {
		if other := section.Supplement; other != nil && !slices.Contains(counted, other.ID) {
			size, counted = size+other.Size, append(counted, other.ID)
		}
		for _, object := range section.Objects {
			size += object.Size
		}
		if keys := section.Keys; keys != nil && keys.At == 0 {
			for _, part := range keys.Parts {
				size += part.Size
			}
		}
	}
	return size
}

// described returns the objects of the segment and its supplements by name, but for its tombstones.
func (s *Segment) described() map[string]Object {
	objects := map[string]Object{mainName(s.ID): {s.Size, s.Checksum}}
	for index, section := range s.Sections {
		if section.Supplement != nil {
			maps.Copy(objects, section.Supplement.described())
			continue
		}
		for n, object := range section.Objects {
			objects[partName(s.ID, index, n)] = object
		}
		for n := 0; section.Keys != nil && section.Keys.At == 0 && n < len(section.Keys.Parts); n++ {
			part := Object{Size: section.Keys.Parts[n].Size}
			if n < len(section.Keys.Checksums) {
				part.Checksum = section.Keys.Checksums[n]
			}
			objects[partName(s.ID, index, n)] = part
		}
	}
	return objects
}

// Objects returns the names of all the segment's objects, the main one first.
func (s *Segment) Objects() []string {
	names := []string{mainName(s.ID)}
	for index, section := range s.Sections {
		if section.Supplement != nil {
			names = append(names, section.Supplement.Objects()...)
			continue
		}
		count := len(section.Objects)
		if keys := section.Keys; keys != nil && keys.At == 0 {
			count = len(keys.Parts)
		}
		for n := range count {
			names = append(names, partName(s.ID, index, n))
		}
	}
	if s.DeadID != "" {
		names = append(names, deadName(s.DeadID))
	}
	return names
}

// NewID returns a unique name for objects whose writer last read version base.
// Garbage collection goes by that version, and never by a clock.
func NewID(base int64) string { return fmt.Sprintf("%012x-%s", base, rand.Text()[:16]) }

func mainName(id string) string { return Folder + id + ".segment" }
func deadName(id string) string { return Folder + id + ".dead" }
func partName(id string, index, n int) string {
	return fmt.Sprintf("%s%s.%d-%d.part", Folder, id, index, n)
}

var objectName = regexp.MustCompile(`^` + Folder + `([0-9a-f]{12})-[A-Z2-7]{16}\.(segment|dead|view|\d+-\d+\.part)$`)

// BaseOf returns the base version in the name of an object under Folder. It
// reports false for a name that chunkdex would not have written.
func BaseOf(name string) (base int64, ours bool) {
	match := objectName.FindStringSubmatch(name)
	if match == nil {
		return 0, false
	}
	base, err := strconv.ParseInt(match[1], 16, 64)
	return base, err == nil
}

// salt ties checksums to one section of one segment; section 0 is the segment's own.
func salt(id string, index int) uint64 { return xxh3.HashStringSeed(id, uint64(index)) }

// Check reports numbers that no writer would have produced.
func (s *Segment) Check() error {
	_, named := BaseOf(mainName(s.ID))
	ordered := 0 < s.FactsAt && s.FactsAt <= s.ChunksAt && s.ChunksAt <= s.MetadataAt && s.MetadataAt <= s.CoreAt && s.CoreAt < s.Size
	if !named || !ordered || s.Counts.Chunks <= 0 || s.Counts.Chunks > MaxChunks {
		return wire.Corrupt("the entry of segment %q is impossible", s.ID)
	}
	for _, section := range s.Sections {
		if other := section.Supplement; other != nil && (other.Check() != nil || other.Counts.Chunks != s.Counts.Chunks) {
			return wire.Corrupt("a supplement of segment %q is impossible", s.ID)
		}
	}
	return nil
}

// MarshalJSON keeps members that a later release wrote.
func (s Section) MarshalJSON() ([]byte, error) {
	type plain Section
	return lenient.Marshal(plain(s), s.unknown)
}

// UnmarshalJSON keeps members that a later release wrote.
func (s *Section) UnmarshalJSON(data []byte) error {
	type plain Section
	return lenient.Unmarshal(data, (*plain)(s), &s.unknown)
}
