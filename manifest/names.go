package manifest

import (
	"encoding/binary"
	"slices"
	"sort"

	"github.com/zeebo/xxh3"

	"github.com/chunkdex/chunkdex/internal/wire"
	"github.com/chunkdex/chunkdex/internal/wire/upkeep"
)

// A NameRange sums up the recorded files from one name up to the next range's.
// Where a listing gives the same sums, no file table has to be read.
type NameRange struct {
	From   []byte `json:"from,omitempty"`
	Files  int64  `json:"files"`
	Digest uint64 `json:"digest,string"`
}

// Add counts a file in, or with a sign of -1, out. Order does not matter.
func (r *NameRange) Add(sign int64, name, version string) {
	r.Files += sign
	r.Digest += uint64(sign) * xxh3.HashStringSeed(version, xxh3.HashString(name))
}

// RangeOf returns the position of the range that holds a name.
func (m *Manifest) RangeOf(name string) int {
	return sort.Search(len(m.Ranges), func(i int) bool { return string(m.Ranges[i].From) > name }) - 1
}

// Bounds returns the names [from, until) of range i. The last one's until is empty.
func (m *Manifest) Bounds(i int) (from, until string) {
	if i+1 < len(m.Ranges) {
		until = string(m.Ranges[i+1].From)
	}
	return string(m.Ranges[i].From), until
}

// What Recent holds before it forgets the oldest.
const (
	maxRecentNames = 768
	maxRecentSpans = 4
	maxRecentNotes = 192
	maxNamesAtOnce = 256 // a commit of more is kept as a span
)

// Recent remembers what the last commits looked at. File versions have no
// order, so a writer whose observation is older than another's commit of the
// same name must look at the file again. Recent may say "look again"
// needlessly, and never fails to.
type Recent struct {
	// Since is the version up to which commits have been forgotten.
	Since int64 `json:"since,omitempty"`
	// Names holds, oldest first, a varint of versions since the one before
	// (or since 0) and four bytes of a name's hash.
	Names []byte `json:"names,omitempty"`
	Spans []span `json:"spans,omitempty"`
	// Notes holds eight bytes of hash for each note that was taken in whole.
	Notes []byte `json:"notes,omitempty"`

	Activity upkeep.Activity `json:"activity,omitzero"`
}

type span struct {
	Version int64  `json:"version"`
	First   []byte `json:"first"`
	Last    []byte `json:"last"`
}

type touch struct {
	version int64
	hash    uint32
}

func (r *Recent) touches() (all []touch, err error) {
	var version int64
	d := wire.NewDecoder(r.Names)
	for d.Len() > 0 {
		version += d.Size()
		all = append(all, touch{version, d.Uint32()})
	}
	return all, d.Err()
}

// Touch records that the commit of version looked at names, which are sorted.
func (r *Recent) Touch(version int64, names []string) {
	if len(names) > maxNamesAtOnce {
		r.Spans = append(slices.Clip(r.Spans), span{version, []byte(names[0]), []byte(names[len(names)-1])})
		if len(r.Spans) > maxRecentSpans {
			r.Since, r.Spans = max(r.Since, r.Spans[0].Version), r.Spans[1:]
		}
		return
	}
	all, err := r.touches()
	if err != nil {
		r.Since, all = version, nil
	}
	for _, name := range names {
		all = append(all, touch{version, uint32(xxh3.HashString(name))})
	}
	if excess := len(all) - maxRecentNames; excess > 0 {
		r.Since, all = max(r.Since, all[excess-1].version), all[excess:]
	}
	r.Names = nil
	var previous int64
	for _, t := range all {
		r.Names = binary.LittleEndian.AppendUint32(binary.AppendUvarint(r.Names, uint64(t.version-previous)), t.hash)
		previous = t.version
	}
}

// Touched returns a function that reports whether a commit after version base
// may have looked at a name.
func (r *Recent) Touched() func(name string, base int64) bool {
	all, err := r.touches()
	last := map[uint32]int64{}
	for _, t := range all {
		last[t.hash] = t.version
	}
	since, spans := r.Since, r.Spans
	return func(name string, base int64) bool {
		return err != nil || since > base || last[uint32(xxh3.HashString(name))] > base ||
			slices.ContainsFunc(spans, func(s span) bool { return s.Version > base && string(s.First) <= name && name <= string(s.Last) })
	}
}

// Take records that a note's files are all covered.
func (r *Recent) Take(note string) {
	r.Notes = binary.LittleEndian.AppendUint64(slices.Clip(r.Notes), xxh3.HashString(note))
	r.Notes = r.Notes[max(len(r.Notes)-8*maxRecentNotes, 0):]
}

// Took reports whether Take was called for the note, lately.
func (r *Recent) Took(note string) bool {
	hash := xxh3.HashString(note)
	for d := wire.NewDecoder(r.Notes); d.Len() > 0; {
		if d.Uint64() == hash {
			return true
		}
	}
	return false
}
