package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/chunkdex/chunkdex"
)

const (
	callers     = 64
	heapRounds  = 8
	wideColumns = 2000
)

// heap is what a handle adds to the live heap, in each round.
type heap struct {
	indexBytes, cacheBytes int64
	busy, resting          []int64
}

type memory struct {
	heap  heap
	peaks map[string]mebibytes // of create, by lake
}

func memorySuite(t *testing.T, c config) memory {
	return memory{measureHeap(t, c), measureCreate(t, c)}
}

func liveHeap() int64 {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func restingHeap() int64 {
	runtime.GC()
	runtime.GC() // the second empties pools
	return liveHeap()
}

// measureHeap cuts tiny chunks, so that the table of them, which a handle caches, is far larger than the cache.
func measureHeap(t *testing.T, c config) (h heap) {
	const rows = 1000
	folder, files := c.scratch(t, "heap"), max(c.rows/10/rows, 1)
	for i := range files {
		check(t, os.WriteFile(filepath.Join(folder, partName(i, "csv")), uniqueFile(i, rows), 0o666))
	}
	def := byRequestID
	def.ChunkBytes = 500
	builder := open(t, folder, chunkdex.Options{})
	create(t, builder, def, files*rows)
	status, err := builder.Status(t.Context())
	check(t, err)
	h.indexBytes, h.cacheBytes = status.IndexBytes, status.IndexBytes/4

	before := restingHeap()
	ds := open(t, folder, chunkdex.Options{CacheBytes: h.cacheBytes, IndexedOnly: true})
	each := max(files/20, 1)
	lines := []string{"lookups\tlive heap while busy\tat rest"}
	for round := range heapRounds {
		var wg sync.WaitGroup
		peaks := make([]int64, callers)
		for caller := range callers {
			wg.Go(func() {
				for i := range each {
					find(t, ds, guid(spread((round*callers+caller)*each+i, files*rows)), 1, smallColumns)
					peaks[caller] = max(peaks[caller], liveHeap()-before)
				}
			})
		}
		wg.Wait()
		h.busy, h.resting = append(h.busy, slices.Max(peaks)), append(h.resting, restingHeap()-before)
		lines = append(lines, fmt.Sprintf("%d\t%.1f MiB\t%.1f MiB", (round+1)*callers*each, inMiB(h.busy[round]), inMiB(h.resting[round])))
	}
	runtime.KeepAlive(ds)
	c.printf("%d callers, an index of %.1f MiB and a cache of %.1f MiB\n", callers, inMiB(h.indexBytes), inMiB(h.cacheBytes))
	c.table(lines...)
	atMost(t, "bytes held at rest", slices.Max(h.resting), 2*h.cacheBytes+1<<20)
	return h
}

func inMiB(bytes int64) float64 { return float64(bytes) / (1 << 20) }

func measureCreate(t *testing.T, c config) map[string]mebibytes {
	small := func(w io.Writer, n, rows int) error {
		_, err := w.Write(uniqueFile(n, rows))
		return err
	}
	program, peaks := c.program(t), map[string]mebibytes{}
	lines := []string{"\ncreate\tfiles\trows in each\tMB\tpeak memory\tCPU time"}
	for _, lake := range []struct {
		name, format string
		files, rows  int
		write        func(w io.Writer, n, rows int) error
	}{
		{"one CSV file", "csv", 1, c.rows, writeCSVLogs},
		{"one Parquet row group", "parquet", 1, c.rows, writeParquetLogs},
		{"small CSV files", "csv", c.files, 50, small},
		{"medium CSV files", "csv", max(c.files/500, 1), max(c.rows/200, 1), writeCSVLogs},
		{"CSV of 2,000 columns", "csv", 8, max(c.rows/4000, 1), writeWideCSV},
		{"Parquet of 2,000 columns", "parquet", 8, max(c.rows/4000, 1), writeWideParquet},
	} {
		folder := c.scratch(t, "create")
		for n := range lake.files {
			writeFile(t, filepath.Join(folder, partName(n, lake.format)), func(w io.Writer) error { return lake.write(w, n, lake.rows) })
		}
		cmd := exec.Command(program, "create", folder, "--key", "request_id")
		peaks[lake.name] = runWatched(t, cmd)
		status, err := open(t, folder, chunkdex.Options{}).Status(t.Context())
		if err != nil || status.Rows != int64(lake.files*lake.rows) {
			t.Fatalf("%s: %+v, %v", lake.name, status, err)
		}
		cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		lines = append(lines, fmt.Sprintf("%s\t%d\t%d\t%.0f\t%v\t%.1f s", lake.name, lake.files, lake.rows, float64(status.DataBytes)/1e6, peaks[lake.name], cpu.Seconds()))
		atMost(t, lake.name+": peak memory in MiB", int(peaks[lake.name]), 512)
	}
	c.table(lines...)
	return peaks
}

// wideName sorts before request_id, as Parquet's columns will.
func wideName(column int) string { return fmt.Sprintf("metric_%04d", column) }

func wideCell(row, column int) int64 { return int64(spread(row*wideColumns+column, 100_000)) }

func writeWideCSV(out io.Writer, n, rows int) error {
	w := bufio.NewWriter(out)
	for column := range wideColumns - 1 {
		fmt.Fprintf(w, "%s,", wideName(column))
	}
	fmt.Fprintln(w, "request_id")
	for row := n * rows; row < (n+1)*rows; row++ {
		for column := range wideColumns - 1 {
			fmt.Fprintf(w, "%d,", wideCell(row, column))
		}
		fmt.Fprintln(w, guid(row))
	}
	return w.Flush()
}

func writeWideParquet(out io.Writer, n, rows int) error {
	const last = wideColumns - 1
	columns := parquet.Group{"request_id": parquet.String()}
	for column := range last {
		columns[wideName(column)] = parquet.Int(64)
	}
	w := parquet.NewWriter(out, parquet.NewSchema("wide", columns), parquet.Compression(&parquet.Snappy), parquet.PageBufferSize(min(16*rows, 1<<20)))
	cells := make(parquet.Row, wideColumns)
	for row := n * rows; row < (n+1)*rows; row++ {
		for column := range last {
			cells[column] = parquet.Int64Value(wideCell(row, column)).Level(0, 0, column)
		}
		cells[last] = parquet.ByteArrayValue(appendGUID(nil, row)).Level(0, 0, last)
		if _, err := w.WriteRows([]parquet.Row{cells}); err != nil {
			return err
		}
	}
	return w.Close()
}
