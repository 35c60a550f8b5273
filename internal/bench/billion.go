package main

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
)

const (
	chunkRows     = 20_000
	largeSegments = 8
)

// largeIndex is what is measured of one index.
type largeIndex struct {
	keys, chunks, bytes    int64
	written, segments      int // before and after merging
	build, merge           time.Duration
	peak                   mebibytes
	absent, falsePositives int
	listed, indexedOnly    cost // the worst of the lookups
	indexBytes             int64
}

func billionSuite(t *testing.T, c config) (both [2]largeIndex) {
	for i, files := range []int{max(c.files/50, 1), c.files} {
		x := &both[i]
		c.files = files
		folder := c.scratch(t, "billion")
		x.create(t, c, folder)
		simulate(t, func(t *testing.T) { x.probe(t, c, folder) })
		atMost(t, "peak memory in MiB", int(x.peak), 1024)
	}
	line := func(title string, cell func(largeIndex) string) string {
		return title + "\t" + cell(both[0]) + "\t" + cell(both[1])
	}
	rate := func(x largeIndex, cpu time.Duration) string {
		return fmt.Sprintf("%.1f s, %.1f million keys a second", cpu.Seconds(), float64(x.keys)/1e6/cpu.Seconds())
	}
	traffic := func(c cost) string { return fmt.Sprintf("%d round trips, %d requests", c.trips, c.requests) }
	c.table(
		line("keys", func(x largeIndex) string { return fmt.Sprintf("%d in %d chunks", x.keys, x.chunks) }),
		line("segments", func(x largeIndex) string { return fmt.Sprintf("%d, merged into %d", x.written, x.segments) }),
		line("bytes a key", func(x largeIndex) string { return fmt.Sprintf("%.2f", float64(x.bytes)/float64(x.keys)) }),
		line("peak memory", func(x largeIndex) string { return x.peak.String() }),
		line("build, CPU time", func(x largeIndex) string { return rate(x, x.build) }),
		line("merge, CPU time", func(x largeIndex) string {
			if x.written == x.segments {
				return "-"
			}
			return rate(x, x.merge)
		}),
		line("false positives", func(x largeIndex) string { return fmt.Sprintf("%d in %d absent ids", x.falsePositives, x.absent) }),
		line("cold lookup", func(x largeIndex) string { return traffic(x.listed) }),
		line("cold lookup, indexed only", func(x largeIndex) string { return traffic(x.indexedOnly) }),
		line("index read by it", func(x largeIndex) string { return fmt.Sprintf("%.0f kB", float64(x.indexBytes)/1e3) }),
	)
	atMost(t, "round trips", both[1].listed.trips, both[0].listed.trips)
	atMost(t, "round trips, indexed only", both[1].indexedOnly.trips, both[0].indexedOnly.trips)
	return both
}

func (x *largeIndex) create(t *testing.T, c config, folder string) {
	forgetPeakMemory()
	data := generatedLake(c.files, c.rows, new(meter))
	ds := open(t, "", chunkdex.Options{DataBucket: data, Index: folder})
	def := byRequestID
	def.ChunkBytes = int64(chunkRows * generatedRow)
	check(t, ds.Ensure(t.Context(), def))
	_, err := ds.Delete(t.Context(), "zones")
	check(t, err)

	s, began := newShortcut(t, data, folder, c.rows), cpuTime()
	x.written = min(largeSegments, c.files)
	for i := range x.written {
		s.addSegment(i*c.files/x.written, (i+1)*c.files/x.written)
	}
	x.build = cpuTime() - began
	_, err = ds.Compact(t.Context(), nil)
	check(t, err)
	x.merge, x.peak = cpuTime()-began-x.build, peakMemory(os.Getpid())

	status, err := ds.Status(t.Context())
	check(t, err)
	x.keys, x.chunks, x.bytes, x.segments = status.Rows, status.Chunks, status.IndexBytes, len(status.Segments)
}

func (x *largeIndex) probe(t *testing.T, c config, folder string) {
	var m meter
	data, index := generatedLake(c.files, c.rows, &m), meteredFolder(t, folder, &m)
	cold := func(indexedOnly bool) *chunkdex.Dataset {
		return open(t, "", chunkdex.Options{DataBucket: data, IndexBucket: index, IndexedOnly: indexedOnly})
	}
	// locate reads the index alone.
	locate := func(ids ...string) chunkdex.Cost {
		result := cold(true).Query(t.Context(), chunkdex.Query{Values: ids})
		for _, err := range result.Chunks() {
			check(t, err)
		}
		return result.Summary().Cost
	}
	for i := range min(100, c.files) {
		id := guid(spread(i, c.files*c.rows))
		x.listed = x.listed.worst(m.measure(func() { find(t, cold(false), id, 1, 2) }))
		x.indexedOnly = x.indexedOnly.worst(m.measure(func() { find(t, cold(true), id, 1, 2) }))
		x.indexBytes = max(x.indexBytes, locate(id).Bytes)
	}
	// So few ids go at once that two hardly ever hit the same chunk.
	ids := make([]string, 2000)
	for ; x.absent*2000 < c.files*c.rows; x.absent += len(ids) {
		for i := range ids {
			ids[i] = absentGUID(x.absent + i)
		}
		x.falsePositives += int(locate(ids...).Chunks)
	}
}
