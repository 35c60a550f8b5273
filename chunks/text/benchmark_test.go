package text

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/chunkdex/chunkdex/chunks"
)

func benchmarkScan(b *testing.B, name string, content []byte) {
	b.Run(name, func(b *testing.B) {
		b.SetBytes(int64(len(content)))
		b.ReportAllocs()
		for b.Loop() {
			if err := Format.Scan(b.Context(), chunks.InMemory("", content), chunks.Options{}, nil, new(counter)); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkStandardLibrary gives rates to compare BenchmarkScan's with.
func BenchmarkStandardLibrary(b *testing.B) {
	table, records := orders(2<<20, false), orders(2<<20, true)
	b.Run("CSV", func(b *testing.B) {
		b.SetBytes(int64(len(table)))
		for b.Loop() {
			r := csv.NewReader(bytes.NewReader(table))
			r.ReuseRecord = true
			for _, err := r.Read(); err == nil; {
				_, err = r.Read()
			}
		}
	})
	b.Run("JSON Lines", func(b *testing.B) {
		b.SetBytes(int64(len(records)))
		for b.Loop() {
			for line := range bytes.Lines(records) {
				json.Valid(line)
			}
		}
	})
}

// BenchmarkScan reads each shape at two sizes. The rates should be alike.
func BenchmarkScan(b *testing.B) {
	benchmarkScan(b, "50 rows of CSV", orders(3500, false))
	benchmarkScan(b, "50 rows of JSON in gzip", gzipped(orders(6000, true)))
	for _, size := range []int{2 << 20, 20 << 20} {
		fill := func(start, unit, end string) []byte {
			return append(append([]byte(start), bytes.Repeat([]byte(unit), size/len(unit))...), end...)
		}
		header := []byte("id")
		for i := range size / 400 {
			header = fmt.Appendf(header, ",c%d", i)
		}
		for _, c := range []struct {
			name    string
			content []byte
		}{
			{"CSV", orders(size, false)},
			{"JSON Lines", orders(size, true)},
			{"CSV in gzip", gzipped(orders(size, false))},
			{"ALB", fill("", balancerLine+"\n", "")},
			{"one CSV record", fill("id,a\n1,\"", "some \"\"text\"\",\n", "\"\n")},
			{"one JSON record", fill(`{"a":[`, `{"b":"text"},`, `1]}`)},
			{"tiny gzip members", fill("", string(gzipped(`{"id":1}`)), "")},
			{"tiny zstd frames", fill("", string(zstded(`{"id":1}`)), "")},
			{"wide rows", fill(string(header)+"\n", "1"+string(bytes.Repeat([]byte(",123"), size/400))+"\n", "")},
		} {
			benchmarkScan(b, fmt.Sprintf("%s/%d MiB", c.name, size>>20), c.content)
		}
	}
}
