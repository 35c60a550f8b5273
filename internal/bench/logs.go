package main

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

const (
	logColumns = 7
	pageRows   = 20_000
	filterBits = 11 // for each key, which lets under 1% through
)

// A request is a row of the benchmark's logs.
type request struct {
	ID      string  `parquet:"request_id,plain"`
	Time    int64   `parquet:"ts,timestamp(microsecond)"`
	User    int64   `parquet:"user_id"`
	Service string  `parquet:"service,dict"`
	Status  int32   `parquet:"status,dict"`
	Latency float64 `parquet:"latency_ms"`
	Path    string  `parquet:"path,dict"`
}

// requests yields the n-th hour of logs, row by row. Its GUIDs follow those of the hour before.
func requests(n, rows int) iter.Seq2[int, request] {
	return func(yield func(int, request) bool) {
		services := []string{"admin", "api", "checkout", "feed", "images", "login", "search", "web"}
		paths := make([]string, 5000)
		for i := range paths {
			paths[i] = fmt.Sprintf("/v%d/items/%d", 1+i%3, spread(i, 100_000))
		}
		random := rand.New(rand.NewPCG(1, uint64(n)))
		hour := time.Date(2026, 1, 1, n, 0, 0, 0, time.UTC).UnixMicro()
		step := max(time.Hour.Microseconds()/int64(rows), 1)
		for row := range rows {
			r := request{
				ID:      guid(n*rows + row),
				Time:    hour + int64(row)*step + random.Int64N(step),
				User:    int64(random.ExpFloat64() * 400_000),
				Service: services[random.IntN(len(services))],
				Status:  200,
				Latency: math.Round(100*math.Exp(3+random.NormFloat64())) / 100,
				Path:    paths[random.IntN(len(paths))],
			}
			if failure := random.IntN(100); failure < 3 {
				r.Status = [...]int32{404, 404, 500}[failure]
			}
			if !yield(row, r) {
				return
			}
		}
	}
}

// writeParquetLogs writes one row group, with a Bloom filter on the GUID.
func writeParquetLogs(out io.Writer, n, rows int) error {
	w := parquet.NewGenericWriter[request](out, parquet.Compression(&parquet.Zstd), parquet.PageBufferSize(4<<20),
		parquet.DataPageVersion(1), parquet.BloomFilters(parquet.SplitBlockFilter(filterBits, "request_id")))
	for row, r := range requests(n, rows) {
		_, err := w.Write([]request{r})
		if (row+1)%pageRows == 0 {
			for _, column := range w.ColumnWriters() {
				err = cmp.Or(err, column.Flush())
			}
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}

func writeCSVLogs(out io.Writer, n, rows int) error {
	w := bufio.NewWriter(out)
	fmt.Fprintln(w, "request_id,ts,user_id,service,status,latency_ms,path")
	for _, r := range requests(n, rows) {
		when := time.UnixMicro(r.Time).UTC().Format(time.RFC3339Nano)
		fmt.Fprintf(w, "%s,%s,%d,%s,%d,%v,%s\n", r.ID, when, r.User, r.Service, r.Status, r.Latency, r.Path)
	}
	return w.Flush()
}

// writeFile gives a file its name only once it is whole.
func writeFile(t *testing.T, path string, write func(io.Writer) error) {
	file, err := os.Create(path + ".tmp")
	check(t, err)
	check(t, write(file))
	check(t, file.Close())
	check(t, os.Rename(file.Name(), path))
}
