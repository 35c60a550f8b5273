package indexer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/chunkdex/chunkdex/internal/access"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/index/kinds"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	maxInputs = 64
	// slowestMerge, in bytes a second, is what a merge is trusted to reach before a deadline.
	slowestMerge = 8 << 20
)

// A Policy says which segments are worth merging. Only neighbours in order of
// arrival are joined, so that expiry drops whole segments.
type Policy struct {
	// largestShare is the most of a merge that one input may be. At a half,
	// each merge at least doubles the segment that a byte is in, which bounds
	// both the rewrites and the number of segments by a logarithm.
	largestShare float64
	smallBytes   int64   // up to this size, neighbours are merged whatever their shares
	deadShare    float64 // a segment with more than this dead is rewritten alone
	leftovers    bool    // and so is one that holds a removed section
	foldBytes    int64   // and one of up to this size that has a supplement

	mostBytes     int64 // of one merge, if not 0
	leastSegments int   // nothing is merged while there are fewer
	newest        bool  // only a run that ends with the newest segment is merged
	byParts       bool  // a merge that is too large for one process becomes a job
	planning      bool  // only such merges are wanted, and the limits are on what cannot be divided
	leastBytes    int64 // of one merge
}

// The policies, one for each occasion on which segments are merged.
var (
	// withinCommit is part of an ingest's commit, for which other writers may wait.
	withinCommit = Policy{largestShare: 0.5, deadShare: 0.5, mostBytes: 4 << 20}
	// afterCommit follows it, when they no longer wait.
	afterCommit   = Policy{largestShare: 0.5, deadShare: 0.5, mostBytes: 256 << 20, newest: true}
	duringRefresh = Policy{largestShare: 0.5, deadShare: 0.5, leastSegments: 33}
	afterRefresh  = Policy{largestShare: 0.5, deadShare: 0.5}

	// afterAdding saves a small segment a second object.
	afterAdding = Policy{deadShare: 1, foldBytes: 128 << 10}

	// Routine merges where that clearly pays, and Thorough wherever it helps at all.
	Routine  = Policy{largestShare: 0.5, smallBytes: 128 << 10, deadShare: 0.2, leftovers: true, byParts: true}
	Thorough = Policy{largestShare: 0.8, smallBytes: 256 << 20, leftovers: true, foldBytes: math.MaxInt64, byParts: true}
	// Erasing rewrites only what holds something deleted.
	Erasing = Policy{leftovers: true}
)

// within returns the policy kept to what d's temporary files may hold, since a merge is written to one first.
func (p Policy) within(d *dataset.Dataset) Policy {
	if d.TempBytes > 0 && p != Erasing { // What must be erased is never left undone.
		p.mostBytes = min(cmp.Or(p.mostBytes, math.MaxInt64), d.TempBytes)
	}
	return p
}

func liveBytes(s *invindex.Segment) int64 {
	return int64(float64(s.Stored()) * float64(s.Live().Chunks) / float64(s.Counts.Chunks))
}

// families groups the segments that can be merged with one another: those with
// the same sections, all of kinds that this release knows. The inputs of jobs are left to them.
func (p Policy) families(m *manifest.Manifest) (groups [][]*invindex.Segment) {
	positions := map[string]int{}
	for i := range m.Segments {
		s := &m.Segments[i]
		if !canMerge(m, s) || m.Jobs.Use(s.ID) && p != Erasing {
			continue
		}
		key := fmt.Sprint(s.Reading, s.Rules, s.Unread, slices.Sorted(maps.Keys(s.Sections)))
		if _, seen := positions[key]; !seen {
			positions[key], groups = len(groups), append(groups, nil)
		}
		groups[positions[key]] = append(groups[positions[key]], s)
	}
	return groups
}

func canMerge(m *manifest.Manifest, s *invindex.Segment) bool {
	for number := range s.Sections {
		index := m.Index(number)
		if index == nil {
			return false
		}
		if _, known := kinds.Of(index); !known {
			return false
		}
	}
	return true
}

// indivisibleBytes returns the part of liveBytes that is not postings, which one process must merge.
func indivisibleBytes(s *invindex.Segment) int64 {
	size := s.Stored()
	for _, section := range s.Sections {
		if section.Keys != nil {
			size -= section.Size
		}
	}
	return int64(float64(size) * float64(s.Live().Chunks) / float64(s.Counts.Chunks))
}

// bytesInTime returns how much can be merged before ctx's deadline.
func bytesInTime(ctx context.Context) int64 {
	if deadline, ok := ctx.Deadline(); ok {
		return int64((time.Until(deadline) - time.Second).Seconds() * slowestMerge)
	}
	return math.MaxInt64
}

// pick returns the longest run of segments that is worth merging and fits before ctx's deadline, or nil.
func (p Policy) pick(ctx context.Context, m *manifest.Manifest) (best []*invindex.Segment) {
	if len(m.Segments) < p.leastSegments {
		return nil
	}
	maxBytes := min(cmp.Or(p.mostBytes, math.MaxInt64), bytesInTime(ctx))
	for _, family := range p.families(m) {
		for first := range family {
			var bytes, limited, largest, chunks int64
			for n, s := range family[first:min(first+maxInputs, len(family))] {
				size := liveBytes(s)
				bytes, largest, chunks = bytes+size, max(largest, size), chunks+s.Live().Chunks
				if p.planning {
					size = indivisibleBytes(s)
				}
				if limited += size; limited > maxBytes || chunks > invindex.MaxChunks {
					break
				}
				worth := bytes <= p.smallBytes || float64(largest) <= p.largestShare*float64(bytes)
				if n == 0 {
					worth = float64(s.DeadCounts.Chunks) > p.deadShare*float64(s.Counts.Chunks) || s.Leftovers && p.leftovers ||
						bytes <= p.foldBytes && access.HasSupplement(s)
				}
				if worth && bytes >= p.leastBytes && (!p.newest || s == &m.Segments[len(m.Segments)-1]) && n+1 > len(best) {
					best = family[first : first+n+1]
				}
			}
		}
	}
	return best
}
