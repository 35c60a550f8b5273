package dataset

import (
	"context"
	"iter"

	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/manifest"
)

// Sweep is Compare for a folder that may be too large to list in one go. It begins with range first of
// the manifest's names and goes round to the one before, and calls ended once it has yielded all of each. It
// holds one range at a time. It ignores Comparison.Only.
func (d *Dataset) Sweep(ctx context.Context, c Comparison, first int, ended func()) iter.Seq2[Difference, error] {
	return func(yield func(Difference, error) bool) {
		s, err := c.Snapshot()
		if err != nil {
			yield(Difference{}, err)
			return
		}
		w := &sweep{Comparison: c, d: d, s: s, ended: ended, yield: yield}
		if w.run(ctx, first, len(s.Ranges)) && first > 0 {
			w.run(ctx, 0, first)
		}
	}
}

// A sweep's methods report whether to go on.
type sweep struct {
	Comparison
	d     *Dataset
	s     *Snapshot
	ended func()
	yield func(Difference, error) bool

	at    int    // the range that is being listed
	from  string // where files begins
	files []blobstore.Object
}

// run compares the ranges from first up to end.
func (w *sweep) run(ctx context.Context, first, end int) bool {
	start, _ := w.s.Bounds(first)
	w.at, w.from = first, start
	opts := blobstore.ListOptions{After: justBefore(start), Skip: w.d.jumpedOver(), Splits: func() []string { return splits(w.s.Manifest, "") }}
	for object, err := range w.s.Source.List(ctx, opts) {
		if err != nil {
			w.yield(Difference{}, err)
			return false
		}
		if !w.endRanges(ctx, min(w.s.RangeOf(object.Name), end)) {
			return false
		}
		if w.at == end {
			return true
		}
		if object.Name >= start && !w.d.Owns(object.Name) && !w.add(ctx, object) {
			return false
		}
	}
	return w.endRanges(ctx, end)
}

func (w *sweep) add(ctx context.Context, object blobstore.Object) bool {
	if reason := w.s.PassedOver(object.Name); reason != "" {
		if w.PassedOver != nil {
			w.PassedOver(object.Name, reason)
		}
		return true
	}
	if int64(len(w.files)) >= w.s.Ranges[w.at].Files+listingPage && !w.compare(ctx, object.Name) {
		return false
	}
	if w.Chosen != nil {
		w.Chosen()
	}
	w.files = append(w.files, object)
	return true
}

// endRanges compares what remains of the ranges before next.
func (w *sweep) endRanges(ctx context.Context, next int) bool {
	for ; w.at < next; w.at++ {
		if _, until := w.s.Bounds(w.at); !w.compare(ctx, until) {
			return false
		}
		w.ended()
	}
	return true
}

// compare yields the differences of the files that have been listed, which are all those before until.
func (w *sweep) compare(ctx context.Context, until string) bool {
	from, files := w.from, w.files
	w.from, w.files = until, nil
	var sum manifest.NameRange
	for _, file := range files {
		sum.Add(1, file.Name, file.Version)
	}
	rangeFrom, rangeUntil := w.s.Bounds(w.at)
	recorded := w.s.Ranges[w.at]
	var differences []Difference
	if w.All || from != rangeFrom || until != rangeUntil || sum.Files != recorded.Files || sum.Digest != recorded.Digest {
		records, err := w.s.Records(ctx, from, until)
		if err != nil {
			w.yield(Difference{}, err)
			return false
		}
		differences = join(files, records)
	}
	if w.Listed != nil {
		w.Listed(files, (&piece{differences: differences}).unrecorded())
	}
	for _, difference := range differences {
		if (w.All || !difference.Same()) && !w.yield(difference, nil) {
			return false
		}
	}
	return true
}
