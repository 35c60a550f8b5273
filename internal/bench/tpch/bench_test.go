//go:build cgo

package tpch

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chunkdex/chunkdex"
	"github.com/chunkdex/chunkdex/blobstore"
	"github.com/chunkdex/chunkdex/internal/testing/storetest"
)

var (
	scale  = flag.Float64("scale", 1, "TPC-H's scale factor")
	rounds = flag.Int("rounds", 3, "runs of each query, of which the median counts")
	seed   = flag.Uint64("seed", 0, "of the queries' parameters; 0 draws one")
	python = flag.String("duckdb", "", "a Python with duckdb and httpfs, to time plain DuckDB on the store and not on local disk")
)

const (
	delay          = 30 * time.Millisecond
	bytesPerSecond = 90e6
	root           = "s3://tpch"
)

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A rig runs the real program against a lake in MinIO.
type rig struct {
	*testing.B
	program, dir string
	proxy        *storetest.Proxy
}

func newRig(b *testing.B) *rig {
	server := storetest.MinIO(b)
	server.MakeBucket(b, "tpch")
	server.Setenv(b)
	r := &rig{B: b, program: filepath.Join(b.TempDir(), "chunkdex-sql"), dir: b.TempDir()}
	if out, err := exec.CommandContext(b.Context(), "go", "build", "-o", r.program, "../../../cmd/chunkdex-sql").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	check(b, Generate(b.Context(), r.dir, *scale))
	store, err := blobstore.Open(b.Context(), root, nil)
	check(b, err)
	defer store.Close()
	files, err := filepath.Glob(filepath.Join(r.dir, "*", "*"))
	check(b, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(b, err)
		check(b, store.Put(b.Context(), filepath.ToSlash(file[len(r.dir)+1:]), data))
	}
	check(b, Index(b.Context(), root, 0))
	r.proxy = storetest.Delay(server.Endpoint, delay)
	r.proxy.LimitSpeed(bytesPerSecond)
	b.Cleanup(r.proxy.Close)
	r.sql(strings.Join(Views, ";"))
	return r
}

type measure struct {
	seconds float64
	bytes   int64
	rows    []string
}

func (r *rig) sql(query string, flags ...string) measure {
	for _, t := range Tables {
		flags = append(flags, "--table", t.Name+"="+root+"/"+t.Name)
	}
	r.proxy.Reset()
	began := time.Now()
	out := r.run(r.program, append(flags, query)...)
	return measure{time.Since(began).Seconds(), r.proxy.Bytes(), slices.Sorted(strings.Lines(out))}
}

// run returns the output of a program that reaches the store through the proxy.
func (r *rig) run(program string, args ...string) string {
	command := exec.CommandContext(r.Context(), program, args...)
	var stderr bytes.Buffer
	command.Env, command.Stderr = append(os.Environ(), (&storetest.Server{Endpoint: r.proxy.Endpoint}).Env()...), &stderr
	out, err := command.Output()
	if err != nil {
		r.Fatalf("%v: %s", err, &stderr)
	}
	return string(out)
}

// remote has a Python's DuckDB read the files through the proxy. Python's start is not counted.
func (r *rig) remote(query string) (m measure) {
	var tables []string
	for _, t := range Tables {
		tables = append(tables, fmt.Sprintf("%s AS NOT MATERIALIZED (FROM '%s/%[1]s/*.parquet')", t.Name, root))
	}
	query = "WITH " + strings.Join(tables, ", ") + " FROM (" + strings.TrimRight(query, "; \n") + ")"
	out := r.run(*python, "../peer_duckdb.py", "--sql", query)
	var rows int
	_, err := fmt.Sscan(out, &m.seconds, &rows)
	check(r.B, err)
	m.rows = make([]string, rows)
	return m
}

func (r *rig) plain(query string) measure {
	if *python != "" {
		return r.remote(query)
	}
	began := time.Now()
	db, err := Plain(r.Context(), r.dir)
	check(r.B, err)
	defer db.Close()
	result, err := db.All(r.Context(), query)
	check(r.B, err)
	return measure{seconds: time.Since(began).Seconds(), rows: make([]string, len(result.Rows))}
}

func (r *rig) printIndexes() {
	for _, t := range Tables {
		ds, err := chunkdex.Open(r.Context(), root+"/"+t.Name, nil)
		check(r.B, err)
		status, err := ds.Status(r.Context())
		check(r.B, err)
		check(r.B, ds.Close())
		for _, index := range status.Indexes {
			fmt.Printf("%-9s %-15s %-10s %6.2f MB  %s\n", t.Name, index.Name, index.Kind, float64(index.Bytes)/1e6, strings.Join(index.Columns, ","))
		}
	}
}

// BenchmarkTPCH prints each query's time with indexes and without, each in a
// new process. Without -duckdb, plain DuckDB reads the same files from local disk, as the embedded one has no S3 client.
func BenchmarkTPCH(b *testing.B) {
	r := newRig(b)
	r.printIndexes()
	if *seed == 0 {
		*seed = rand.Uint64N(1e6) + 1
	}
	queries, err := Queries(b.Context(), *scale, *seed)
	check(b, err)
	fmt.Printf("\nScale %g, seed %d, median of %d\n\n", *scale, *seed, *rounds)
	fmt.Println("| Query | Indexes (s) | None (s) | Gain | MB | MB with none | Plain DuckDB (s) |\n|--:|--:|--:|--:|--:|--:|--:|")
	var gains, lags []float64
	for i, query := range queries {
		var runs [3][]measure
		for range *rounds {
			for way, m := range []measure{r.sql(query), r.sql(query, "--no-indexes"), r.plain(query)} {
				runs[way] = append(runs[way], m)
			}
		}
		indexed, none, plain := median(runs[0]), median(runs[1]), median(runs[2])
		if !slices.Equal(indexed.rows, none.rows) || len(indexed.rows) != len(plain.rows) {
			b.Errorf("query %d has another answer with indexes", i+1)
		}
		gains, lags = append(gains, none.seconds/indexed.seconds), append(lags, indexed.seconds/plain.seconds)
		fmt.Printf("| %d | %.2f | %.2f | %.2f | %.1f | %.1f | %.2f |\n", i+1, indexed.seconds, none.seconds, gains[i], float64(indexed.bytes)/1e6, float64(none.bytes)/1e6, plain.seconds)
	}
	fmt.Printf("\nGain: geometric mean %.2f, best %.1f, worst %.2f. Time against plain DuckDB: geometric mean %.2f.\n", mean(gains), slices.Max(gains), slices.Min(gains), mean(lags))
	b.ReportMetric(mean(gains), "gain")
	b.ReportMetric(0, "ns/op")
}

func median(runs []measure) measure {
	slices.SortFunc(runs, func(a, b measure) int { return cmp.Compare(a.seconds, b.seconds) })
	return runs[len(runs)/2]
}

func mean(ratios []float64) float64 {
	var logs float64
	for _, ratio := range ratios {
		logs += math.Log(ratio)
	}
	return math.Exp(logs / float64(len(ratios)))
}
