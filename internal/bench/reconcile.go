package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"sort"
	"sync/atomic"
	"testing"
	"time"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/gcerrors"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/dataset"
	"github.com/chunkdex/chunkdex/internal/indexer"
	"github.com/chunkdex/chunkdex/invindex"
	"github.com/chunkdex/chunkdex/manifest"
)

const (
	listingTime    = 40 * time.Minute // of all pages in turn, so that it takes several runs
	maintainerTime = 15 * time.Minute
	ranges         = 64 // which is as few, and so as large, as an index has them
	changes        = 200
)

// A virtualLake is a bucket of files that exist only as numbers. Since it was indexed, some
// have been added, changed or deleted with no event, evenly over its names.
type virtualLake struct {
	driver.Bucket // the calls that nothing makes
	files         int
	pages         atomic.Int64
}

func virtualName(n int) string {
	return fmt.Sprintf("AWSLogs/123456789012/CloudTrail/day=%04d/%08d_%s.json", n/15_000, n, guid(n)[:18])
}

// editions returns which content a file was indexed with, and which it has. 0 is none.
func (l *virtualLake) editions(n int) (indexed, now byte) {
	every := l.files / changes
	if n%every != every-1 {
		return 1, 1
	}
	both := [...][2]byte{{0, 1}, {1, 2}, {1, 0}}[n/every%3]
	return both[0], both[1]
}

func virtualSum(n int, edition byte) []byte {
	return binary.BigEndian.AppendUint64([]byte{edition, 7: 0}, uint64(n))
}

var virtualContent = []byte(`{"request_id":"r"}`)

func (l *virtualLake) find(name string) int {
	return sort.Search(l.files, func(n int) bool { return virtualName(n) >= name })
}

type listStart = struct{ After string }

func (l *virtualLake) ListPaged(ctx context.Context, opts *driver.ListOptions) (*driver.ListPage, error) {
	if opts.Prefix != "" { // it holds no table's log
		return &driver.ListPage{}, nil
	}
	start := &listStart{After: string(opts.PageToken)}
	if opts.BeforeList != nil {
		if err := opts.BeforeList(func(i any) bool { *i.(**listStart) = start; return true }); err != nil {
			return nil, err
		}
	}
	select {
	case <-time.After(listingTime * time.Duration(opts.PageSize) / time.Duration(l.files)):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if opts.PageSize > 1 {
		l.pages.Add(1)
	}
	page := &driver.ListPage{}
	for n := l.find(start.After + "\x00"); n < l.files; n++ {
		if len(page.Objects) == opts.PageSize {
			page.NextPageToken = []byte(page.Objects[len(page.Objects)-1].Key)
			break
		}
		if _, now := l.editions(n); now > 0 {
			page.Objects = append(page.Objects, &driver.ListObject{Key: virtualName(n), Size: int64(len(virtualContent)), MD5: virtualSum(n, now)})
		}
	}
	return page, nil
}

func (l *virtualLake) Attributes(_ context.Context, name string) (*driver.Attributes, error) {
	n := l.find(name)
	if _, now := l.editions(n); now > 0 {
		return &driver.Attributes{Size: int64(len(virtualContent)), MD5: virtualSum(n, now)}, nil
	}
	return nil, os.ErrNotExist
}

func (l *virtualLake) NewRangeReader(context.Context, string, int64, int64, *driver.ReaderOptions) (driver.Reader, error) {
	return virtualReader{io.NopCloser(bytes.NewReader(virtualContent))}, nil // a small file is read whole
}

func (*virtualLake) As(i any) bool {
	_, seeks := i.(**listStart)
	return seeks
}

func (*virtualLake) ErrorCode(err error) gcerrors.ErrorCode {
	if errors.Is(err, os.ErrNotExist) {
		return gcerrors.NotFound
	}
	return gcerrors.Unknown
}

type virtualReader struct{ io.ReadCloser }

func (virtualReader) As(any) bool { return false }
func (virtualReader) Attributes() *driver.ReaderAttributes {
	return &driver.ReaderAttributes{Size: int64(len(virtualContent))}
}

// index records the files as they were, in one segment that has only its chunk table.
func (l *virtualLake) index(t *testing.T, opts chunkdex.Options) {
	ds := open(t, "", opts)
	check(t, ds.Ensure(t.Context(), chunkdex.Definition{}))
	version, err := ds.Delete(t.Context(), "zones")
	check(t, err)
	d, err := dataset.Open(t.Context(), "", dataset.Options{DataBucket: opts.DataBucket, Index: opts.Index})
	check(t, err)
	w := d.Segments.NewWriter(version, 0, nil)
	defer w.Close()
	sums := make([]manifest.NameRange, ranges)
	check(t, w.WriteEntries(func(yield func(invindex.Entry, error) bool) {
		var chunk uint32
		for n := range l.files {
			indexed, _ := l.editions(n)
			if indexed == 0 {
				continue
			}
			file := invindex.File{Name: virtualName(n), Version: fmt.Sprintf("%x", virtualSum(n, indexed)), FirstChunk: chunk, Chunks: 1}
			sum := &sums[n*ranges/l.files]
			if sum.Files == 0 && n > 0 {
				sum.From = []byte(file.Name)
			}
			sum.Add(1, file.Name, file.Version)
			if !yield(invindex.Entry{File: file, Chunk: chunk}, nil) {
				return
			}
			chunk++
		}
	}))
	segment, err := w.Finish(t.Context())
	check(t, err)
	_, err = indexer.Update(t.Context(), d, func(parent *manifest.Manifest) (*manifest.Manifest, error) {
		next := parent.Next("refresh")
		segment.Rules = next.Settings.Rules
		next.Segments, next.Ranges = []invindex.Segment{segment}, sums
		return next, nil
	})
	check(t, err)
}

// reconcileSuite returns how many runs of the maintainer it takes to find every change.
func reconcileSuite(t *testing.T, c config) (runs int) {
	folder := c.scratch(t, "reconcile")
	simulate(t, func(t *testing.T) {
		lake := &virtualLake{files: c.files}
		opts := chunkdex.Options{DataBucket: blob.NewBucket(lake), Index: folder}
		lake.index(t, opts)
		var changed []string
		for n := range c.files {
			if indexed, now := lake.editions(n); indexed != now {
				changed = append(changed, virtualName(n))
			}
		}
		behind := func() (files int) {
			d, err := dataset.Open(t.Context(), "", dataset.Options{DataBucket: opts.DataBucket, Index: folder})
			check(t, err)
			s, err := d.Latest(t.Context())
			check(t, err)
			records, err := s.Find(t.Context(), changed)
			check(t, err)
			for _, name := range changed {
				now, err := d.Stat(t.Context(), s.Manifest, name)
				if check(t, err); records[name].Version != now.Version {
					files++
				}
			}
			return files
		}
		forgetPeakMemory()
		for left := behind(); left > 0; {
			ctx, cancel := context.WithTimeout(t.Context(), maintainerTime)
			check(t, newHandler(t, open(t, "", opts)).Maintain(ctx))
			cancel()
			was := left
			left, runs = behind(), runs+1
			if c.printf("run %d: %d of %d changes are left, after %d pages\n", runs, left, len(changed), lake.pages.Load()); left == was {
				t.Fatal("the run found nothing")
			}
		}
		peak := peakMemory(os.Getpid())
		c.printf("peak memory: %v\n", peak)
		atMost(t, "peak memory in MiB", int(peak), 512)
	})
	return runs
}
