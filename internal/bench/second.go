package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/testing/storetest/faulty"
)

// A countedFile adds what is read from it to a total.
type countedFile struct {
	io.ReaderAt
	total *atomic.Int64
}

func (f countedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.ReaderAt.ReadAt(p, offset)
	f.total.Add(int64(n))
	return n, err
}

// secondSuite returns the share of the lake's bytes that adding an index reads.
func secondSuite(t *testing.T, c config) (share float64) {
	folder, disk := c.scratch(t, "second"), faulty.New()
	var read atomic.Int64
	var lakeBytes int64
	for n := range c.files {
		path := filepath.Join(folder, partName(n, "parquet"))
		writeFile(t, path, func(out io.Writer) error { return writeParquetLogs(out, n, c.rows) })
		file, err := os.Open(path)
		check(t, err)
		defer file.Close()
		size, err := file.Seek(0, io.SeekEnd)
		check(t, err)
		disk.Mount(partName(n, "parquet"), io.NewSectionReader(countedFile{file, &read}, 0, size))
		lakeBytes += size
	}
	ds := open(t, "", chunkdex.Options{DataBucket: disk.Bucket(nil), Index: filepath.Join(folder, "index")})
	lines := []string{fmt.Sprintf("%.0f MB of Parquet\tdata read\tindex read and written\tindex added\tCPU time", float64(lakeBytes)/1e6)}
	var indexBytes int64
	for _, key := range []string{"request_id", "user_id"} {
		var traffic blobstore.Meter
		began := cpuTime()
		result, err := ds.Create(blobstore.WithMeter(t.Context(), &traffic), chunkdex.Definition{Keys: []string{key}}, nil)
		check(t, err)
		cpu, data := cpuTime()-began, read.Swap(0)
		status, err := ds.Status(t.Context())
		if check(t, err); result.Rows != int64(c.files*c.rows) {
			t.Fatalf("%s covers %d rows", key, result.Rows)
		}
		share = float64(data) / float64(lakeBytes)
		lines = append(lines, fmt.Sprintf("--key %s\t%.0f MB, %.0f%%\t%.0f MB\t%.0f MB\t%.1f s",
			key, float64(data)/1e6, 100*share, float64(traffic.Bytes()-data)/1e6, float64(status.IndexBytes-indexBytes)/1e6, cpu.Seconds()))
		indexBytes = status.IndexBytes
	}
	c.table(lines...)
	_, err := ds.Verify(t.Context(), &chunkdex.VerifyOptions{Data: true})
	check(t, err)
	atMost(t, "share of the lake that the second index reads", share, 0.3)
	return share
}
