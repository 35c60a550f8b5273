package main

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gocloud.dev/blob"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

const requestTime = 30 * time.Millisecond

// simulate runs work on a fake clock.
func simulate(t *testing.T, work func(*testing.T)) {
	// The shared zstd coders make channels at first use, which must not belong to one simulation.
	bucket := faulty.New().Bucket(nil)
	for i := range 50 {
		put(t, bucket, partName(i, "csv"), uniqueFile(i, 1))
	}
	create(t, open(t, "", chunkdex.Options{DataBucket: bucket}), byRequestID, 50)
	find(t, open(t, "", chunkdex.Options{DataBucket: bucket}), guid(0), 1, smallColumns)
	synctest.Test(t, work)
}

// A cost is what some work asked of a store, and of the processor.
type cost struct {
	requests, listings, trips int
	cpu                       time.Duration
}

// A meter counts a bucket's requests. It works under synctest, where nothing
// but the requests takes time, so that the time taken gives the round trips.
type meter struct {
	measuring          atomic.Bool // otherwise requests take no time
	requests, listings atomic.Int64
}

func (m *meter) hook(_ context.Context, op faulty.Op) faulty.Fault {
	if m.measuring.Load() {
		m.requests.Add(1)
		if op.Kind == faulty.List && !strings.Contains(op.Name, "manifests/") {
			m.listings.Add(1)
		}
		time.Sleep(requestTime)
	}
	return faulty.None
}

func (m *meter) measure(work func()) cost {
	m.measuring.Store(true)
	began := time.Now()
	work()
	synctest.Wait()
	m.measuring.Store(false)
	return cost{requests: int(m.requests.Swap(0)), listings: int(m.listings.Swap(0)), trips: int(time.Since(began) / requestTime)}
}

// worst returns the larger of each figure.
func (c cost) worst(o cost) cost {
	return cost{max(c.requests, o.requests), max(c.listings, o.listings), max(c.trips, o.trips), max(c.cpu, o.cpu)}
}

func put(t *testing.T, b *blob.Bucket, name string, content []byte) {
	check(t, b.WriteAll(t.Context(), name, content, &blob.WriterOptions{ContentType: "text/csv"}))
}

// meteredFolder returns a folder's present files as a bucket, without loading them.
func meteredFolder(t *testing.T, folder string, m *meter) *blob.Bucket {
	disk := faulty.New()
	check(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(filepath.Join(folder, name))
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		size, err := file.Seek(0, io.SeekEnd)
		disk.Mount(name, io.NewSectionReader(file, 0, size))
		return err
	}))
	return disk.Bucket(m.hook)
}
