package indexer

import (
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/manifest"
)

// A range of names aims at a multiple of filesInRange, two of which nearly fill a listing's
// page: the least that keeps the ranges to about rangesInAll. It is split at twice that.
const (
	filesInRange = 480
	rangesInAll  = 128
)

// Rebalance splits the ranges of names that have grown, and joins those that
// have shrunk. With anew set it counts every range again from the segments, so
// that no bound is left of a file that is gone.
//
// Ranges also end where the active folders do, and are small within them, so that
// those can be listed alone, in parallel, and compared with no file table.
func Rebalance(ctx context.Context, d *dataset.Dataset, next *manifest.Manifest, anew bool) error {
	b := &balancer{quietTarget: targetFor(next.Live().Files)}
	if !anew && next.Live().Files >= onePage {
		b.follow(next)
	}
	for i, r := range next.Ranges {
		from, until := next.Bounds(i)
		cuts := b.edgesWithin(from, until)
		if r.Files <= 2*b.target(from) && !anew && len(cuts) == 0 {
			b.add(r)
			continue
		}
		records, err := d.At(next).Records(ctx, from, until)
		if err != nil {
			return err
		}
		if anew && i > 0 && len(records) > 0 {
			from = records[0].Name
		}
		for _, cut := range cuts {
			before, _ := slices.BinarySearchFunc(records, cut, func(r dataset.Record, name string) int { return strings.Compare(r.Name, name) })
			b.addRecords(from, records[:before])
			from, records = cut, records[before:]
		}
		b.addRecords(from, records)
	}
	next.Ranges = b.ranges
	return nil
}

func targetFor(files int64) int64 { return filesInRange * (1 + files/(rangesInAll*filesInRange)) }

// A balancer gathers ranges in order.
type balancer struct {
	ranges []manifest.NameRange
	// edges are where active names begin and end, by turns.
	edges                     []string
	quietTarget, activeTarget int64
}

func (b *balancer) follow(m *manifest.Manifest) {
	spans, _ := m.Recent.Activity.Spans()
	for _, span := range spans {
		b.edges = append(b.edges, span.From)
		if span.Until != "" {
			b.edges = append(b.edges, span.Until)
		}
	}
	var files int64
	for _, r := range m.Ranges {
		if b.edgesUpTo(string(r.From))%2 == 1 {
			files += r.Files
		}
	}
	b.activeTarget = targetFor(files)
}

// edgesUpTo counts the edges that do not sort after a name.
func (b *balancer) edgesUpTo(name string) int {
	return sort.Search(len(b.edges), func(i int) bool { return b.edges[i] > name })
}

func (b *balancer) edgesWithin(from, until string) []string {
	end := len(b.edges)
	if until != "" {
		end, _ = slices.BinarySearch(b.edges, until)
	}
	return b.edges[min(b.edgesUpTo(from), end):end]
}

func (b *balancer) target(from string) int64 {
	if b.edgesUpTo(from)%2 == 1 {
		return b.activeTarget
	}
	return b.quietTarget
}

func (b *balancer) add(r manifest.NameRange) {
	_, atEdge := slices.BinarySearch(b.edges, string(r.From))
	last := len(b.ranges) - 1
	if last < 0 || atEdge || r.Files > 0 && b.ranges[last].Files+r.Files > b.target(string(r.From)) {
		b.ranges = append(b.ranges, r)
		return
	}
	b.ranges[last].Files += r.Files
	b.ranges[last].Digest += r.Digest
}

// addRecords adds the files from a name on, among which there is no edge.
func (b *balancer) addRecords(from string, records []dataset.Record) {
	part, target := manifest.NameRange{From: []byte(from)}, b.target(from)
	for n, record := range records {
		if part.Files == target {
			b.add(part)
			part = manifest.NameRange{From: separator(records[n-1].Name, record.Name)}
		}
		part.Add(1, record.Name, record.Version)
	}
	b.add(part)
}

// separator returns the shortest start of after that sorts above before, in whole characters.
func separator(before, after string) []byte {
	for end := range after {
		if after[:end] > before {
			return []byte(after[:end])
		}
	}
	return []byte(after)
}
