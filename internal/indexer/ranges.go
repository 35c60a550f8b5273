package indexer

import (
	"context"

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
func Rebalance(ctx context.Context, d *dataset.Dataset, next *manifest.Manifest, anew bool) error {
	target := filesInRange * (1 + next.Live().Files/(rangesInAll*filesInRange))
	var ranges []manifest.NameRange
	add := func(r manifest.NameRange) {
		if last := len(ranges) - 1; last >= 0 && (ranges[last].Files+r.Files <= target || r.Files == 0) {
			ranges[last].Files += r.Files
			ranges[last].Digest += r.Digest
		} else {
			ranges = append(ranges, r)
		}
	}
	for i, r := range next.Ranges {
		if r.Files <= 2*target && !anew {
			add(r)
			continue
		}
		from, until := next.Bounds(i)
		records, err := d.At(next).Records(ctx, from, until)
		if err != nil {
			return err
		}
		part := manifest.NameRange{From: r.From}
		for n, record := range records {
			if n == 0 && anew && i > 0 {
				part.From = []byte(record.Name)
			}
			if part.Files == target {
				add(part)
				part = manifest.NameRange{From: separator(records[n-1].Name, record.Name)}
			}
			part.Add(1, record.Name, record.Version)
		}
		add(part)
	}
	next.Ranges = ranges
	return nil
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
